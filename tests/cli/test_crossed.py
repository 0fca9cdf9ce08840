# SPDX-License-Identifier: MIT
"""Each pair of features works, or is refused by name. What works keeps every figure's promise."""

import itertools
import json
import os

import pytest
from cli_support import CHECKOUT, nvme_ftl, sets, succeed

PLUGINS = CHECKOUT / "examples/plugins"
DRIVE = (
    "--profile=textbook",
    *sets("nand.pages=16", "ftl.capacity=12MiB", "ftl.spare=40%", "nand.bits_per_cell=2"),
)
FEATURES = {
    "cached map": sets("ftl.scheme=dftl"),
    "hybrid": sets("ftl.scheme=fast"),
    "zones": sets("ftl.scheme=zoned", "zoned.size=512KiB"),
    "plugged map": [f"--plugin={PLUGINS}/radix.c", *sets("ftl.scheme=radix")],
    "separation": sets("ftl.separation=sepbit"),
    "plugged streams": [f"--plugin={PLUGINS}/by_count.c", *sets("ftl.separation=by-count")],
    "FDP": sets("fdp.handles=2", "fdp.isolation=persistent"),
    "hot-cold": sets("gc.policy=hot-cold"),
    "plugged victims": [f"--plugin={PLUGINS}/windowed.c", *sets("gc.policy=windowed")],
    "plugged scheduler": [f"--plugin={PLUGINS}/deadline.c", *sets("nand.scheduler=deadline")],
    "SLC cache": sets("slc.blocks=2"),
    "dynamic SLC cache": sets("slc.dynamic=on"),
    "arbitration": sets("host.arbitration=weighted", "host.queue_depth=2"),
    "atomic writes": sets(
        "host.atomic_write_size=8KiB", "buffer.size=64KiB", "buffer.protected=on"
    ),
    "faults": sets("fault.program_failures=0.05%", "fault.factory_bad_blocks=2%"),
    "bit errors": sets("errors.model=tlc-72", "age.erases=2000", "age.data=90d"),
    "reclaim and refresh": sets("reclaim.reads=40", "refresh.age=2s"),
    "parity": sets("parity.stripe=3"),
    "power": sets(
        "power.idle=1W", "power.program=1W", "power.cap_0=3.5W", "thermal.rise_per_watt=20C"
    ),
    "read cache": sets("read_cache.size=256KiB", "read_cache.ahead=32KiB"),
}


def keys_of(*names):
    flags = [flag for name in names for flag in FEATURES[name]]
    return [flag.split("=")[1] for flag in flags if flag.startswith("--set")]


# Two values of one key are no pair.
PAIRS = [
    pair
    for pair in itertools.combinations(FEATURES, 2)
    if len(set(keys_of(*pair))) == len(keys_of(*pair))
]


def flags_of(*names):
    return [*DRIVE, *(flag for name in names for flag in FEATURES[name])]


def two_flows(*names):
    words = ",zonemode=zbd" * ("zones" in names) + ",plids=0,1" * ("FDP" in names)
    return [f"--workload=rw=randrw,rwmixread=20,iodepth=4,io_size=12m{words}"] * 2


def test_each_feature_is_legal_alone():
    """Or its pairs would pass as refused."""
    for name in FEATURES:
        succeed("describe", *flags_of(name))


@pytest.mark.parametrize("pair", PAIRS if os.environ.get("NVME_FTL_FULL") else PAIRS[::7], ids=str)
def test_a_pair_runs_two_flows_on_an_image_and_again_from_it(pair, tmp_path):
    image, load = f"--image={tmp_path}/drive.img", two_flows(*pair)
    first = nvme_ftl("replay", *flags_of(*pair), image, "--precondition=fill", *load, "--json")
    if first.returncode == 2:
        assert any(key in first.stderr for key in keys_of(*pair)), first.stderr
        return
    assert first.returncode == 0, first.stderr
    plugins = [flag for flag in flags_of(*pair) if flag.startswith("--plugin")]
    again = json.loads(succeed("replay", *plugins, image, *load, "--json").stdout)
    assert again["drive"] == json.loads(first.stdout)["drive"]
    assert again["flash"]["erases"] > 0
    writes = again["host"]["write"]
    assert sum(writes["causes_ns"].values()) == writes["latency_ns"]["total"]
    assert sum(flow["write"]["bytes"] for flow in again["flows"].values()) == writes["bytes"]


@pytest.mark.parametrize(
    "name", FEATURES if os.environ.get("NVME_FTL_FULL") else ["zones", "dynamic SLC cache"]
)
def test_a_feature_conforms_through_cuts_faults_namespaces_and_sanitizes(name):
    succeed("conform", *flags_of(name), "--trials=2")


@pytest.mark.parametrize(
    "name", ["zones", "plugged map", "plugged streams", "FDP", "dynamic SLC cache", "parity"]
)
def test_a_feature_is_swept_reported_and_explained(name, tmp_path):
    work = (*flags_of(name), "--precondition=fill", *two_flows(name))
    succeed("compare", *work, "--vary=seed=1,2", f"--out={tmp_path}/sweep")
    succeed("replay", *work, f"--out={tmp_path}/run")
    assert "waited" in succeed("explain", tmp_path / "run").stdout
    if os.environ.get("NVME_FTL_FULL"):
        for folder in ("sweep", "run"):
            succeed("report", tmp_path / folder)
            assert "<figure>" in (tmp_path / folder / "report.html").read_text()
