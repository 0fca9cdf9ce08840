# SPDX-License-Identifier: MIT
"""Picks the command, and turns its outcome into an exit status.

A command is a module whose run() takes groups of options. If the module names an OPERATION, which
it shares with the API, then run() gets that operation's groups too.
"""

import argparse
import atexit
import gc
import importlib
import signal
import sys
from collections import ChainMap

from ..building import core
from ..support.errors import Failure
from ..support.progress import note
from . import flags, standard_output, terminal, usage

COMMANDS = {
    "demo": "boot a guest and watch fio fall off the write cliff",
    "run": "run a fio job or a script in a headless guest",
    "exec": "run a command of yours in a guest, with its files on the drive",
    "shell": "open a shell in a guest",
    "replay": "replay block traces, generated loads or a fio job, with no guest",
    "inspect": "show a trace's statistics, and a workload that imitates it",
    "compare": "run every combination of some settings, and print one table",
    "report": "make one page of plots from a run's or a comparison's folder",
    "explain": "say what a run's slowest requests waited for",
    "reproduce": "print a paper's figures beside ours, or with `drives`, real drives'",
    "export": "write an image's contents as a sparse raw disk",
    "crash-test": "run a script under repeated power cuts, with a check after each",
    "fault-test": "run a script under one drive fault after another, with a check after each",
    "calibrate": "fit a profile to fio's measurements of a real drive",
    "conform": "check a drive's keys and plug-ins with cuts and faults",
    "describe": "show a drive's keys, capacity, limits and host memory",
    "profiles": "list the built-in profiles, or every key",
    "qemu": "build the patched QEMU, for your own command line",
    "doctor": "say what this machine lacks, and how to get it",
}
_TAKE_A_COMMAND = ("exec", "compare", "crash-test", "fault-test")


def add_command(name: str, parser: argparse.ArgumentParser) -> None:
    module = importlib.import_module(f".{name.replace('-', '_')}", __package__)
    operations = [module.OPERATION, module.run] if hasattr(module, "OPERATION") else [module.run]
    for operation in operations:
        flags.add(parser, operation)
    parser.epilog = module.run.__doc__
    parser.set_defaults(run_command=module.run, operations=operations)


def _parser(chosen: str | None) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="nvme-ftl", description="An NVMe SSD for QEMU with a real FTL inside."
    )
    parser.add_argument("--version", action="version", version=f"nvme-ftl {core.version()}")
    commands = parser.add_subparsers(metavar="COMMAND", required=True)
    for name in [chosen] if chosen in COMMANDS else COMMANDS:  # each parser slows the start
        summary = COMMANDS[name]
        # An abbreviated flag would stop working once a longer one shared its prefix.
        command = commands.add_parser(
            name, help=summary, description=summary, allow_abbrev=False, add_help=False
        )
        if name == chosen:
            add_command(name, command)
            command.usage = usage.line(command) + " -- COMMAND [ARG ...]" * (name == "exec")
            usage.add_help_flags(command)
    return parser


def _exit_on_signal(number: int, _frame: object) -> None:
    """Unwinds as Ctrl-C does, so that `finally` blocks stop our children."""
    raise SystemExit(128 + number)


def _run(argv: list[str]) -> int:
    parser = _parser(argv[0] if argv else None)
    if not argv:
        parser.print_help(sys.stderr)
        return 2
    end = argv.index("--") if "--" in argv and argv[0] in _TAKE_A_COMMAND else len(argv)
    args, strays = parser.parse_known_args(argv[:end])
    if argv[0] in _TAKE_A_COMMAND:
        args.command = argv[end + 1 :]
    if hasattr(args, "trace") and not any(word.startswith("-") and word != "-" for word in strays):
        args.trace = [*(args.trace or ()), *strays]  # argparse takes only the first run of them
    elif strays:
        hint = ". A command comes after --" * (argv[0] in _TAKE_A_COMMAND and strays[0][0] != "-")
        parser.error(f"unrecognized arguments: {' '.join(strays)}{hint}")
    groups = ChainMap(*(flags.arguments(args, each) for each in args.operations))
    status: int = args.run_command(**groups)
    return status


def main(argv: list[str]) -> int:
    atexit.register(gc.freeze)  # or the exit would spend a twentieth of a short run on collecting
    terminal.attach()
    for number in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(number) != signal.SIG_IGN:
            signal.signal(number, _exit_on_signal)
    try:
        standard_output.claim()
        try:
            return _run(argv)
        finally:
            sys.stdout.flush()
    except Failure as failure:
        note(f"error: {failure}")
        return failure.exit_status
    except KeyboardInterrupt:
        note("interrupted")
        return 128 + signal.SIGINT
    except BrokenPipeError:
        return 128 + signal.SIGPIPE
    except OSError as error:
        note(f"error: {error}")
        return 1
