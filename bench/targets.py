# SPDX-License-Identifier: MIT
"""Measures the replayer and the guest against its targets. Exits with 1 if it misses any."""

import argparse
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

import crash_states
import faults
import flows
import guest_cpus
import guests
import images
import imitation
import mqsim
import policies
import real_sizes
import reliability
import scaling
import schemes
from measure import LAUNCHER, Target

BENCHMARKS: dict[str, Callable[[argparse.Namespace, Path], Iterator[Target]]] = {
    "speed": lambda args, scratch: mqsim.speed(scratch, args.installed, args.mqsim, args.repeat),
    "growth": lambda args, _: scaling.growth(args.repeat),
    "size": lambda _args, _: scaling.size(),
    "ageing": lambda args, scratch: scaling.ageing(scratch, args.repeat),
    "steady": lambda _args, _: real_sizes.steady(),
    "built": lambda _args, _: real_sizes.agreement(),
    "commits": lambda _args, scratch: real_sizes.commits(scratch),
    "images": lambda _args, scratch: images.images(scratch),
    "export": lambda _args, scratch: images.export(scratch),
    "strategies": lambda args, _: schemes.strategies(args.repeat),
    "maps": lambda args, _: schemes.cached_maps(args.repeat),
    "hybrids": lambda args, _: schemes.hybrids(args.repeat),
    "zones": lambda _args, _: schemes.zones(),
    "flows": lambda args, _: flows.flows(args.against),
    "plugins": lambda _args, scratch: policies.plugins(scratch),
    "inspect": lambda args, scratch: imitation.cost(scratch, args.repeat),
    "imitation": lambda args, _: imitation.likeness(args.trace),
    "start": lambda args, _: guests.start(args.against, args.repeat),
    "guest": lambda args, _: guests.requests(args.against, args.repeat),
    "pgbench": lambda args, _: guests.application(args.against),
    "exec": lambda args, _: guests.command(args.repeat),
    "cpus": lambda _args, _: guest_cpus.cpus(),
    "crash": lambda args, _: crash_states.crash_states(args.against),
    "faults": lambda args, scratch: faults.faults(scratch, args.against),
    "energy": lambda _args, _: flows.energy(),
    "reliability": lambda args, _: reliability.cost(args.against),
    "log": lambda _args, _: flows.log(),
    "fio": lambda _args, scratch: flows.job_file(scratch),
}


def _arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="bench/run", description=__doc__)
    parser.add_argument("names", nargs="*", metavar="NAME", help=f"of {', '.join(BENCHMARKS)}")
    parser.add_argument("--mqsim", type=Path, metavar="BINARY", help="run MQSim beside ours")
    parser.add_argument(
        "--installed",
        type=Path,
        default=LAUNCHER,
        metavar="COMMAND",
        help="for speed: the nvme-ftl to time, such as the wheels' (default: this checkout's)",
    )
    parser.add_argument(
        "--against",
        type=Path,
        metavar="CHECKOUT",
        help="for flows, reliability, start, guest, pgbench, crash and faults",
    )
    parser.add_argument(
        "--trace", action="append", default=[], metavar="'FILE [FLAG...]'", help="for imitation"
    )
    parser.add_argument("--repeat", type=int, default=3, metavar="N", help="take the best of N")
    args = parser.parse_args()
    if unknown := set(args.names) - set(BENCHMARKS):
        parser.error(f"no benchmark {unknown.pop()}; there are {', '.join(BENCHMARKS)}")
    if "imitation" in args.names and not args.trace:
        parser.error("imitation needs a --trace")
    if args.repeat < 1:
        parser.error("--repeat is at least 1")
    if args.mqsim:
        args.mqsim = args.mqsim.absolute()
        if not (args.mqsim.is_file() and os.access(args.mqsim, os.X_OK)):
            parser.error(f"--mqsim: {args.mqsim} is not a program")
    return args


def main() -> int:
    args = _arguments()
    missed = False
    with tempfile.TemporaryDirectory() as scratch:
        for name in args.names or BENCHMARKS:
            for target in BENCHMARKS[name](args, Path(scratch)):
                verdict = ""
                if target.limit is not None:
                    met = 0 < target.figure <= target.limit  # noise can upset a difference
                    missed |= not met
                    verdict = f"{'within' if met else 'MISSES'} {target.limit:g}"
                line = f"{target.name:<36}{target.figure:>9.2f} {target.unit:<7}{verdict:<13}"
                print((line + target.detail).rstrip(), flush=True)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
