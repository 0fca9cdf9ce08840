# SPDX-License-Identifier: MIT
"""`replay`: a trace or a generated load, with no guest."""

import argparse
import json

from .. import checks, drive, load, output, replayer
from ..errors import Failure


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for flags in (load, drive, output, checks):
        flags.add_arguments(parser)


def run(args: argparse.Namespace) -> int:
    chosen = load.from_args(args)
    chosen.check()
    arguments = drive.from_args(args).replayer_arguments() + chosen.replayer_arguments()
    gates = checks.Checks(args, lambda: json.loads(replayer.call("blank", arguments)))
    if args.out:
        output.prepare_folder(args.out)
        arguments.append(replayer.details_flag(args.out))
    try:
        result_text = replayer.call("replay", arguments)
    except Failure as failure:
        gates.run_failed(str(failure))
        raise
    if args.out:
        output.write_atomically(args.out / "result.json", result_text)
    output.show(result_text, args.json)
    return gates.apply(json.loads(result_text))
