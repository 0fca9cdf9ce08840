# SPDX-License-Identifier: MIT
"""Runs a load on a drive, with no guest.

result = replay(Drive("textbook"), Load(workload="rw=randwrite,number_ios=1000"))
"""

import json
from collections.abc import Sequence
from pathlib import Path

from ..drive import replayer
from ..drive.drive import Drive
from ..results import cautions, result
from ..results.result import Result
from ..support import files, output
from ..support.errors import BadInput
from .load import Load


def claim(folder: Path) -> files.Claim:
    output.refuse_mixing(folder, "a comparison", "a guest's run")
    return files.Claim(folder, ["result.json", "details.json"], output.VIEWS)


def _replay(arguments: list[str]) -> str:
    warnings: list[str] = []
    tree = json.loads(replayer.call("replay", arguments, cautions=warnings))
    return result.as_text(cautions.added(tree, warnings))


def _replay_into(out: files.Claim, arguments: list[str]) -> str:
    """Bad input leaves an earlier run's files alone. After any other end, they are gone."""
    draft = out.folder / ".details.json.draft"
    is_refused = False
    try:
        result_text = _replay([*arguments, f"--details={draft}"])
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


def replay(
    drive: Drive,
    load: Load,
    out: files.Claim | None = None,
    timeline_ns: Sequence[int] | None = None,
    log_requests: Path | None = None,
) -> Result:
    """`out` gets result.json and details.json, with all NAND work between the timeline's ends.

    Raises BadInput or RunFailed.
    """
    drive.check()
    load.check()
    arguments = drive.replayer_arguments() + load.replayer_arguments()
    if log_requests:
        arguments.append(f"--log-requests={log_requests}")
    if timeline_ns:
        if not out:
            raise BadInput("--timeline needs --out, the folder that `explain` then reads")
        arguments += map("--timeline-{}-ns={}".format, ("from", "to"), timeline_ns)
    return Result(_replay_into(out, arguments) if out else _replay(arguments))


def blank(drive: Drive, load: Load) -> Result:
    """The result of no requests, with every field that this load's would have."""
    return Result(replayer.call("blank", drive.replayer_arguments() + load.replayer_arguments()))
