# SPDX-License-Identifier: MIT
"""An NVMe SSD with a real FTL inside. Its commands are calls, and their flags keywords.

    result = nvme_ftl.replay(workload="rw=randwrite,iodepth=32", precondition="steady")
    result["host.write.latency_ns.p99"]

No call prints, or installs a package. Bad input raises BadInput, and any other failure RunFailed.
Each of a result's `cautions` is also a warning, of the class Caution.
"""

from typing import TYPE_CHECKING, Any

from .support.errors import BadInput, Caution, Failure, RunFailed

if TYPE_CHECKING:
    from .api.calls import compare, crash_test, exec, fault_test, replay, run
    from .api.results import Comparison, CrashReport, FaultReport, Result

__all__ = [
    "BadInput",
    "Caution",
    "Comparison",
    "CrashReport",
    "Failure",
    "FaultReport",
    "Result",
    "RunFailed",
    "compare",
    "crash_test",
    "exec",
    "fault_test",
    "replay",
    "run",
]


def __getattr__(name: str) -> Any:
    """Sweeps start the command thousands of times, so it must not pay for importing these."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    from .api import calls, results

    return getattr(results if name[0].isupper() else calls, name)
