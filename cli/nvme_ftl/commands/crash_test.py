# SPDX-License-Identifier: MIT
"""`crash-test`: a workload under repeated power cuts, with a check after each."""

import argparse
import json
import shlex
import signal
import sys

from ..building import core
from ..searches.crash.findings import Attempt
from ..searches.crash.testing import crash_test
from ..support.progress import note
from . import flags

_NOT_REPEATED = (
    "--cuts",
    "--at",
    "--lose",
    "--states",
    "--out",
    "--jobs",
    "--junit",
    "--scheduler",
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flags.add(parser, crash_test)
    flags.add_json(parser)


def _repeating_command(failure: Attempt) -> str:
    kept = []
    words = iter(sys.argv[1:])
    for word in words:
        if word in _NOT_REPEATED:
            next(words)
        elif word.partition("=")[0] not in (*_NOT_REPEATED, "--keep-going", "--json"):
            kept.append(word)
    return shlex.join([core.command_name(), *kept, *failure.flags])


def run(args: argparse.Namespace) -> int:
    findings = crash_test(**flags.arguments(args, crash_test))
    words = sys.stderr if args.json else sys.stdout
    for failure in findings.failures:
        print(f"{failure.story()}\nTo repeat it:\n  {_repeating_command(failure)}\n", file=words)
    print(findings.summary(), file=words)
    if args.json:
        print(json.dumps(findings.as_json(), indent=2))
    if findings.is_interrupted:
        note("interrupted")
        return 128 + signal.SIGINT
    return 1 if findings.failures else 0
