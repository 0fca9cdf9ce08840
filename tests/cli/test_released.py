# SPDX-License-Identifier: MIT
"""Both promises, against every release in tests/released."""

import json
import re
import subprocess

import pytest
from cli_support import CHECKOUT, sets, succeed
from released import keep
from released.kept import since

from nvme_ftl.building import core
from nvme_ftl.results.fields import flatten
from nvme_ftl.searches.study import file as study_file


def printed(*arguments, **options):
    return json.loads(succeed(*arguments, "--json", **options).stdout)


def shape(tree, path=""):
    """Every field, in order, with its type. All of a list's items count as one."""
    if isinstance(tree, dict):
        parts = [shape(value, f"{path}.{name}") for name, value in tree.items()]
    elif isinstance(tree, list):
        parts = [shape(item, f"{path}[]") for item in tree]
    else:
        return {} if tree is None else {path: float if type(tree) is int else type(tree)}
    return {name: kind for part in parts for name, kind in part.items()}


def assert_has_fields_of(old, new):
    assert shape(old).items() - shape(new).items() == set()


def test_every_command_takes_its_flags_as_it_did(interface):
    today = keep.commands()
    for command, flags in interface["commands"].items():
        for flag, form in flags.items():
            if command == "compare":  # which passed these on, for `run` to keep all or the last
                form = interface["commands"]["run"].get(flag, form)
            words = set(today[command][flag].split())
            words |= {"?"} if "*" in words else set()  # any number includes none or one
            assert set(form.split()) - {"required"} <= words, (command, flag)
        required = {flag for flag, form in today[command].items() if "required" in form}
        assert all("required" in flags.get(flag, "") for flag in required), command


def test_every_profile_and_key_is_there_with_its_default_and_its_values(interface):
    catalog = printed("profiles")
    assert set(interface["profiles"]) <= {profile["name"] for profile in catalog["profiles"]}
    today = {option["key"]: option for option in catalog["options"]}
    for key, then in interface["keys"].items():
        assert set(then.get("choices", ())) <= set(today[key].get("choices", ())), key
        for part in then.keys() - {"choices"}:
            assert today[key][part] == then[part], (key, part)


@pytest.mark.parametrize("profile", ["lsftl", "fmmu"])
def test_a_papers_profile_still_takes_wear_levelling(profile):
    def pool(*flags):
        return printed("describe", "--profile", profile, *flags)["drive"]["map.pool"]

    assert (pool(), pool("--set", "gc.wear_spread=100")) == ("shared", "own")


def test_a_stored_profile_is_the_drive_that_it_was(stored):
    profiles = sorted((stored / "profiles").glob("*.ini"))
    assert profiles
    for path in profiles:
        then = json.loads(path.with_suffix(".json").read_text())
        now = printed("describe", "--profile", path)
        assert then["drive"].items() <= now["drive"].items(), path.name
        assert_has_fields_of(then | {"warnings": []}, now)


@pytest.fixture(scope="module")
def repeated(stored, tmp_path_factory):
    """The release's command lines, but for the guest's, run today."""
    folder = tmp_path_factory.mktemp("repeated")
    (folder / "trace.ascii").write_bytes((stored / "trace.ascii").read_bytes())
    for line in keep.RUNS:
        if not line.startswith("run "):
            succeed(*line.split(), cwd=folder)
    return folder


@pytest.mark.parametrize(
    "name",
    [
        "workload/result.json",
        "workload/details.json",
        "trace/result.json",
        "comparison/compare.json",
    ],
)
def test_a_file_of_results_has_every_field_that_it_had(stored, repeated, name):
    assert_has_fields_of(
        *(json.loads((each / "results" / name).read_text()) for each in (stored, repeated))
    )


def test_a_comparison_has_every_column_that_it_had(stored, repeated):
    def columns(folder):
        return set(
            (folder / "results/comparison/compare.csv").read_text().split("\n")[0].split(",")
        )

    assert columns(stored) <= columns(repeated)


def test_a_stored_result_is_a_baseline_that_passes_and_can_fail(stored):
    line = [*keep.SMALL.split(), "--workload=rw=write,number_ios=100"]
    baseline = ("--baseline", stored / "results/plain/result.json")
    assert "FAILED" not in succeed("replay", *line, *baseline).stderr
    slower = [CHECKOUT / "nvme-ftl", "replay", *line, *baseline, "--set=nand.program_time=1ms"]
    done = subprocess.run(slower, capture_output=True, text=True, check=False)
    assert done.returncode == 1
    assert "FAILED host.write.latency_ns.mean" in done.stderr


@pytest.mark.parametrize("name", ["workload", "guest", "comparison"])
def test_stored_results_make_a_report(stored, name):
    succeed("report", stored / "results" / name)
    assert "<figure>" in (stored / "results" / name / "report.html").read_text()


def test_a_stored_run_is_explained_with_its_timeline(stored):
    folder = stored / "results/workload"
    assert "slowest" in succeed("explain", folder).stdout.lower()
    assert json.loads((folder / "timeline.json").read_text())["traceEvents"]


def test_a_stored_recording_replays_to_the_guests_result(stored):
    done = succeed("replay", stored / "recording", "--json")
    assert "latencies match the recording" in done.stderr
    then = json.loads((stored / "results/guest/result.json").read_text())
    assert flatten(then["host"]).items() <= flatten(json.loads(done.stdout)["host"]).items()


def test_stored_studies_are_read_and_run(stored, tmp_path):
    for path in (stored / "studies").glob("*.toml"):
        assert study_file.read(str(path), full=False).figures
        assert path.stem in study_file.built_in()
    figures = printed("reproduce", stored / "study.toml", "--out", tmp_path)["figures"]
    assert [(row["ours"], row["verdict"]) for row in figures] == [(500, "close")] * 2


def test_an_aged_image_without_data_is_still_full(stored):
    image = ("--image", stored / "aged.img", "--throw-away", "--no-place")
    result = printed("replay", *image, "--workload=rw=read")
    assert (result["host"]["read"]["requests"], result["host"]["read"]["unmapped"]) == (6144, 0)
    assert result["wear"]["min"] > 0


@pytest.fixture(scope="module")
def client(release, tmp_path_factory):
    """Built against the release's header, and run against today's library."""
    program = tmp_path_factory.mktemp("client") / "client"
    keep.build_client(release, release, core.build().library, program)
    return program


def test_a_program_built_against_the_released_header_runs(client, tmp_path):
    subprocess.run([client, "calls"], cwd=tmp_path, check=True)


def test_its_source_builds_against_todays_header(release, tmp_path):
    header_folder = CHECKOUT / "ftl-core/include"
    keep.build_client(release, header_folder, core.build().library, tmp_path / "client")
    subprocess.run([tmp_path / "client", "calls"], cwd=tmp_path, check=True)


def test_every_released_constant_keeps_its_value(release, tmp_path):
    names = set(re.findall(r"\bFTL_[A-Z_]+\b", (release / "nvme-ftl.h").read_text()))
    lines = [
        f'printf("{n} %llu\\n", (unsigned long long){n});' for n in sorted(names - {"FTL_API"})
    ]
    source = "#include <nvme-ftl.h>\n#include <stdio.h>\nint main(void) {" + "".join(lines) + "}"

    def values(header_folder):
        command = ["gcc", "-xc", f"-I{header_folder}", "-", "-o", tmp_path / "values"]
        subprocess.run(command, input=source, text=True, check=True)
        return subprocess.check_output(tmp_path / "values", text=True)

    assert values(CHECKOUT / "ftl-core/include") == values(release)


def test_every_schemes_images_hold_their_data(interface, stored, client):
    images = sorted((stored / "images").iterdir())
    assert len(images) >= 2 * len(interface["keys"]["ftl.scheme"]["choices"])
    for image in images:
        subprocess.run([client, "check", image], check=True)


@since("0c433cd")
def test_images_of_format_2_are_among_them(stored):
    formats = {path.stem: path.read_bytes()[16] for path in (stored / "images").iterdir()}
    assert formats["dynamic-slc-clean"] == formats["zoned-cut"] == formats["fdp-clean"] == 2


@pytest.fixture(scope="module")
def plugins(release, stored):
    """The release's examples, built against its header, as flags."""
    built = {path.stem: path.with_suffix(".so") for path in (stored / "plugins").glob("*.c")}
    for path in built.values():
        command = ["gcc", "-shared", "-fPIC", f"-I{release}", path.with_suffix(".c"), "-o", path]
        subprocess.run(command, check=True)
    return {name: f"--plugin={path}" for name, path in built.items()}


@since("0c433cd")
def test_plugins_of_all_kinds_built_against_the_released_header_run(plugins):
    chosen = sets("nand.scheduler=deadline", "ftl.scheme=radix") + keep.PLUGGED.split()
    line = [*keep.SMALL.split(), *plugins.values(), *chosen, "--precondition=fill"]
    result = printed("replay", *line, "--workload=rw=randwrite,number_ios=4000")
    assert result["host"]["write"]["requests"] == 4000
    assert result["gc"]["runs"] > 0


@since("0c433cd")
def test_an_image_with_plugins_state_is_still_full(stored, plugins):
    image = ("--image", stored / "plugged.img", "--throw-away", "--no-place")
    line = [plugins["windowed"], plugins["by_count"], *image, "--workload=rw=read"]
    reads = printed("replay", *line)["host"]["read"]
    assert (reads["requests"], reads["unmapped"]) == (6144, 0)


@since("0c433cd")
def test_every_python_call_takes_its_keywords(interface):
    today = keep.keywords()
    for call, then in interface["keywords"].items():
        assert set(then) <= set(today[call]), call


@since("0c433cd")
def test_a_python_program_of_the_release_runs(release, tmp_path):
    keep.run_python(release, "replays", tmp_path)


@since("0c433cd")
def test_a_recording_that_a_correction_moves_still_replays_and_says_so(stored):
    """Its steady drive stood at another point of GC's cycle."""
    result = printed("replay", stored / "aged-recording")
    assert "another release (0.2.0 or earlier) made this recording" in result["cautions"][-1]
    assert result["host"]["write"]["bytes"] == 8 * 64 * 1024
