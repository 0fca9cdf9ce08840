# SPDX-License-Identifier: MIT
import json

import pytest
from cli_support import CHECKOUT, TEXTBOOK, succeed
from trace_samples import RECORDING


@pytest.fixture(scope="session")
def recording():
    keys = json.loads(succeed("describe", *TEXTBOOK, "--json").stdout)["text"]
    lines = "\n".join(f"set {key}={value}" for key, value in keys.items())
    return RECORDING.format(release=(CHECKOUT / "VERSION").read_text().strip(), keys=lines)
