# SPDX-License-Identifier: MIT
"""What is said of a QEMU that has to be stopped. A shell stands in for it."""

import os

import pytest

from nvme_ftl.guest import booting, watch

FOUND = "echo 'nvme-ftl: the guest has found FTL0001' >&2;"


@pytest.mark.parametrize(
    ("script", "accelerator", "timeout_s", "blames_kvm"),
    [
        ("exec sleep 60", "kvm", None, True),
        ("exec sleep 60", "kvm", 0.1, True),
        ("exit 1", "kvm", None, True),
        (f"{FOUND} exec sleep 60", "kvm", 0.6, False),
        ("exec sleep 60", "tcg", 0.6, False),
    ],
)
def test_a_guest_that_never_starts_under_kvm_is_told_to_drop_it(
    tmp_path, monkeypatch, script, accelerator, timeout_s, blames_kvm
):
    monkeypatch.setattr(watch, "_KVM_START_S", 0.3)
    (console := tmp_path / "console.log").touch()
    command = ["sh", "-c", script, "-accel", accelerator]
    ending = watch.run(command, os.environ, watch.Relay(console, None, None), timeout_s)
    said = str(booting.failure(ending, console))
    assert ("never started" in said and "Drop --kvm" in said) == blames_kvm
    assert ("(--timeout)" in said) != blames_kvm
