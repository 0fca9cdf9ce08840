# SPDX-License-Identifier: MIT
"""Notes and progress, always on standard error."""

import sys
import time

_LOG_INTERVAL_S = 10
_QUIET_START_S = 1


def note(message: str) -> None:
    print(f"nvme-ftl: {message}", file=sys.stderr, flush=True)


def warn(message: str) -> None:
    note(f"warning: {message}")


class Progress:
    """A bar on a terminal, and a line now and then in a log. A short step shows nothing.

    with Progress("building QEMU", unit="files") as progress:
        progress.update(done, total)
    """

    def __init__(self, label: str, unit: str = "") -> None:
        self.label = label
        self._unit = unit
        self._started = self._logged = time.monotonic()
        self._wants_bar = sys.stderr.isatty()
        self._bar = None

    def update(self, done: int, total: int = 0) -> None:
        """A total of 0 is unknown. It may change from call to call."""
        now = time.monotonic()
        if self._wants_bar and now - self._started >= _QUIET_START_S:
            self._open_bar(done, total)
        if self._bar is not None:
            self._bar.total = total or None
            self._bar.update(done - self._bar.n)
        elif now - self._logged >= _LOG_INTERVAL_S:
            self._logged = now
            amount = f"{100 * done // total}%" if total else f"{done:,} {self._unit}"
            note(f"{self.label}: {amount}")

    def _open_bar(self, done: int, total: int) -> None:
        self._wants_bar = False
        try:
            from tqdm import tqdm
        except ImportError:
            return
        self._bar = tqdm(
            desc=self.label,
            initial=done,
            total=total or None,
            unit=self._unit if self._unit == "B" else f" {self._unit}",
            unit_scale=not 0 < total < 10_000,
            leave=False,
        )

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()
            self._bar = None

    def __enter__(self) -> "Progress":
        return self

    def __exit__(self, *_exception: object) -> None:
        self.close()
