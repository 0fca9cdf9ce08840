# SPDX-License-Identifier: MIT
"""`replay`: a trace or a generated load, with no guest."""

import argparse
import json

from .. import checks, drive, load, output, replayer
from ..errors import BadInput, Failure


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for flags in (load, drive, output, checks):
        flags.add_arguments(parser)
    output.add_timeline_argument(parser)


def run(args: argparse.Namespace) -> int:
    chosen = load.from_args(args)
    chosen.check()
    arguments = drive.from_args(args).replayer_arguments() + chosen.replayer_arguments()
    gates = checks.Checks(args, lambda: json.loads(replayer.call("blank", arguments)))
    if args.timeline:
        if not args.out:
            raise BadInput("--timeline needs --out, the folder that `explain` then reads")
        arguments += map("--timeline-{}-ns={}".format, ("from", "to"), args.timeline)
    if args.out:
        output.prepare_for_run(args.out)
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
