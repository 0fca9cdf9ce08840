# SPDX-License-Identifier: MIT
"""`replay`: a trace or a generated load, with no guest."""

import argparse
import json
from pathlib import Path

from .. import checks, drive, load, output, replayer
from ..errors import BadInput, Failure


def add_arguments(parser: argparse.ArgumentParser) -> None:
    for flags in (load, drive, output, checks):
        flags.add_arguments(parser)
    output.add_timeline_argument(parser)


def _replay_into(folder: Path, arguments: list[str]) -> str:
    """Bad input leaves an earlier run's files alone. After any other end, they are gone."""
    output.prepare_for_replay(folder)
    draft = folder / ".details.json.draft"
    is_refused = False
    try:
        result_text = replayer.call("replay", [*arguments, f"--details={draft}"])
        details_text = draft.read_text()
    except BadInput:
        is_refused = True
        raise
    finally:
        draft.unlink(missing_ok=True)
        if not is_refused:
            output.clear(folder, "result.json", "details.json")
    output.write_atomically(folder / "details.json", details_text)
    output.write_atomically(folder / "result.json", result_text)
    return result_text


def run(args: argparse.Namespace) -> int:
    chosen = load.from_args(args)
    chosen.check()
    arguments = drive.from_args(args).replayer_arguments() + chosen.replayer_arguments()
    gates = checks.Checks(args, lambda: json.loads(replayer.call("blank", arguments)))
    if args.timeline:
        if not args.out:
            raise BadInput("--timeline needs --out, the folder that `explain` then reads")
        arguments += map("--timeline-{}-ns={}".format, ("from", "to"), args.timeline)
    try:
        result_text = (
            _replay_into(args.out, arguments) if args.out else replayer.call("replay", arguments)
        )
    except Failure as failure:
        gates.run_failed(str(failure))
        raise
    output.show(result_text, args.json)
    return gates.apply(json.loads(result_text))
