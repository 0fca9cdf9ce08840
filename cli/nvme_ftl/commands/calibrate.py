# SPDX-License-Identifier: MIT
"""`calibrate`: the jobs that measure a real drive, and the profile that fits their output."""

import shlex
import textwrap
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

from ..drive.drive import Drive
from ..results import charts
from ..searches.calibrate import fitting, jobs
from ..searches.calibrate.measurement import STATES
from ..searches.calibrate.model import MOST_AGED_BYTES
from ..support import progress, table
from ..support.errors import BadInput, RunFailed
from ..support.option import Option

_SET_HELP = "a key that you know, such as ftl.capacity, which the fit then leaves alone"
_STATE_HELP = "the drive's, under jobs whose names do not start with one (default: filled)"
_HOW = """\
WARNING: these jobs DESTROY ALL DATA on the drive that you run them on.
They name no device, and nvme-ftl never runs them on one. With fio 3.39 or so, as root:

  cd {folder}
  DEVICE=/dev/...    # an unmounted drive that holds nothing you need
{first}
  nvme smart-log "$DEVICE" -o json >smart-before.json            # these five lines are
  nvme ocp smart-add-log "$DEVICE" -o json >ocp-before.json      # optional: they give
{last}
  nvme smart-log "$DEVICE" -o json >smart-after.json             # the write amplification,
  nvme ocp smart-add-log "$DEVICE" -o json >ocp-after.json       # if it has OCP's log

They write the drive four or five times over. On a common 1 TB drive they take about
{hours:.1f} hours, and more on a larger or slower one. Then, on any machine:

  nvme-ftl calibrate {folder} --out my-drive.ini"""


class _Request(NamedTuple):
    """Measuring a drive, and fitting a profile to it."""

    folder: Annotated[
        Path | None,
        Option("DIR", "the output of fio or pg_test_fsync, of one drive", Path, is_operand=True),
    ] = None
    jobs: Annotated[
        Path | None, Option("DIR", "write the fio jobs that measure a drive, and stop", Path)
    ] = None
    datasheet: Annotated[
        Path | None, Option("FILE", "fit a few rated figures, in place of DIR", Path)
    ] = None
    out: Annotated[
        Path | None, Option("FILE.ini", "the profile; its plot and table go beside it", Path)
    ] = None
    set: Annotated[Sequence[str], Option("SECTION.KEY=VALUE", _SET_HELP, gather=tuple)] = ()
    state: Annotated[str | None, Option("STATE", _STATE_HELP, choices=STATES)] = None


def _write_jobs(folder: Path) -> None:
    seconds = jobs.write(folder)
    rows = [[str(path), f"about {each / 60:.0f} minutes"] for path, each in seconds.items()]
    *first, last = (
        f'  fio --filename="${{DEVICE:?}}" --output-format=json --output={job.stem}.json {job.name}'
        for job in seconds
    )
    how = _HOW.format(
        folder=shlex.quote(str(folder)),
        first="\n".join(first),
        last=last,
        hours=sum(seconds.values()) / 3600,
    )
    print(table.render(rows, text_columns=2), how, sep="\n\n")


def run(args: _Request) -> int:
    if args.jobs:
        if args.folder or args.datasheet or args.out or args.set or args.state:
            raise BadInput(
                "--jobs DIR only writes the jobs. Fit their output with another command."
            )
        _write_jobs(args.jobs)
        return 0
    if args.datasheet and (args.folder or args.state):
        raise BadInput(
            "--datasheet takes the place of measurements: give no DIR or --state with it"
        )
    if not ((source := args.folder or args.datasheet) and args.out):
        raise BadInput(
            "give --jobs DIR to measure a drive; or to fit a profile, DIR --out FILE.ini or "
            "--datasheet FILE --out FILE.ini"
        )
    if args.out.is_dir():
        raise BadInput(f"--out: {args.out} is a folder; name a file, as in my-drive.ini")
    if args.out.suffix.lower() in (".svg", ".png", ".pdf", ".csv", ".json"):
        raise BadInput(f"--out: {args.out} is to be a profile, so name it FILE.ini")
    if args.out.exists() and source.exists() and args.out.samefile(source):
        raise BadInput(f"--out: {args.out} is the file that is being read; name another")
    if args.datasheet:
        found = fitting.to_datasheet(source, args.set, args.out)
    else:
        found = fitting.to_measurements(source, args.state, args.set, args.out)
    name = args.out.stem
    fitting.save(args.out, found.profile(name), charts.files_of(found.chart(name)))
    print(table.render(found.table(), text_columns=4), end="\n\n")
    has_steady_loads = args.folder and any(row.load.state == "steady" for row in found.rows)
    if has_steady_loads and found.fit.keys["ftl.capacity"] > MOST_AGED_BYTES:
        print(f"Steady loads were modelled on {MOST_AGED_BYTES // 2**30} GiB of the drive.")
    undetermined = ", ".join(found.undetermined()) or "none"
    print(textwrap.fill(f"Keys that the measurements do not determine: {undetermined}", 100))
    print(textwrap.fill(found.verdict(), 100))
    print(f"The profile is {args.out}, and its plot and table are beside it")
    try:
        Drive(str(args.out.absolute())).describe()
    except BadInput as refusal:
        raise RunFailed(f"the fitted drive cannot work at its full size: {refusal}") from refusal
    if found.is_poor:
        raise RunFailed("the fit is poor: do not take this profile for the drive")
    if found.has_misses:
        progress.warn('the fit is poor for the figures marked "!"')
    return 0
