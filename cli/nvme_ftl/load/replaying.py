# SPDX-License-Identifier: MIT
"""The operation `replay`: a load on a drive, with no guest, and with its files and checks."""

import json
from typing import NamedTuple

from ..drive import replayer
from ..drive.drive import Drive
from ..results import cautions
from ..results.checks import Checks, Gates, Judgement
from ..results.outputs import Outputs
from ..results.result import Result
from ..support import files, output
from ..support.errors import BadInput
from .load import Load


class Replayed(NamedTuple):
    result: Result
    judgement: Judgement


def _result_text(arguments: list[str]) -> str:
    said: replayer.Messages = []
    tree = json.loads(replayer.call("replay", arguments, said))
    return output.as_json(cautions.added(tree, replayer.cautions_among(said)))


def _replay_into(out: files.Claim, arguments: list[str]) -> str:
    """Bad input leaves an earlier run's files alone. After any other end, they are gone."""
    draft = out.folder / ".details.json.draft"
    is_refused = False
    try:
        result_text = _result_text([*arguments, f"--details={draft}"])
        details_text = draft.read_text()
    except BadInput:
        is_refused = True
        raise
    finally:
        draft.unlink(missing_ok=True)
        if not is_refused:
            out.begin()
    output.write_atomically(out.folder / "details.json", details_text)
    output.write_atomically(out.folder / "result.json", result_text)
    return result_text


def replay(load: Load, drive: Drive, outputs: Outputs, gates: Gates) -> Replayed:
    """Raises BadInput or RunFailed if there is no result."""
    load.check()
    if outputs.timeline and not outputs.out:
        raise BadInput("--timeline needs --out, the folder that `explain` then reads")
    claim = None
    if outputs.out:
        output.refuse_mixing(outputs.out, "a comparison", "a guest's run")
        claim = files.Claim(outputs.out, ["result.json", "details.json"], output.VIEWS)

    def flags() -> list[str]:
        return drive.replayer_arguments() + load.replayer_arguments()

    with files.owning(claim, load, drive, outputs, gates):
        checks = Checks(gates, lambda: replayer.ask("blank", flags()), False, load.no_place)
        with checks.reporting_failure():
            arguments = flags()
            arguments += [f"--log-requests={outputs.log_requests}"] * bool(outputs.log_requests)
            arguments += map("--timeline-{}-ns={}".format, ("from", "to"), outputs.timeline or ())
            measured = Result(_replay_into(claim, arguments) if claim else _result_text(arguments))
    return Replayed(measured, checks.apply([measured.tree]))
