# SPDX-License-Identifier: MIT
"""Runs the command line in a fork of a Python that has already imported it.

Starting Python takes three quarters of a short command's time, and the tests run thousands.
"""

import multiprocessing
import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from unittest import mock

from nvme_ftl.commands import main

_forks = multiprocessing.get_context("forkserver")
_forks.set_forkserver_preload(
    [__name__, *(f"nvme_ftl.commands.{name}" for name in ("replay", "describe", "compare"))]
)


def _be_the_command(arguments, streams, folder, environment):
    for number, stream in enumerate(streams):
        os.dup2(stream.fileno(), number)
        stream.close()
    sys.stdin = os.fdopen(0, closefd=False)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.argv[1:] = arguments
    sys.exit(main.main(arguments))


def _read(pipe):
    with pipe, open(pipe.fileno(), "rb", closefd=False) as file:
        return file.read()


def _write(pipe, data):
    with suppress(BrokenPipeError), pipe, open(pipe.fileno(), "wb", closefd=False) as file:
        file.write(data)


def run(arguments, input, timeout, cwd="."):
    """Gives what subprocess.run() would, with all three streams as pipes."""
    (its_input, feed), (output, its_output), (errors, its_errors) = (
        _forks.Pipe(duplex=False) for _ in range(3)
    )
    streams = (its_input, its_output, its_errors)
    child = _forks.Process(
        target=_be_the_command, args=(arguments, streams, os.path.abspath(cwd), dict(os.environ))
    )
    # The first call starts the server, which imports by this variable and not by our sys.path.
    with mock.patch.dict(os.environ, PYTHONPATH=os.pathsep.join(sys.path)):
        child.start()
    for stream in streams:
        stream.close()
    with ThreadPoolExecutor(3) as threads:
        threads.submit(_write, feed, input)
        printed = threads.map(_read, (output, errors))
        child.join(timeout)
        if child.exitcode is None:
            child.kill()
            raise subprocess.TimeoutExpired(arguments, timeout)
        return subprocess.CompletedProcess(arguments, child.exitcode, *printed)
