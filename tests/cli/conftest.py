# SPDX-License-Identifier: MIT
import json

import pytest
from cli_support import TEXTBOOK, succeed
from trace_samples import RECORDING


@pytest.fixture(scope="session")
def recording():
    keys = json.loads(succeed("describe", *TEXTBOOK, "--json").stdout)["text"]
    return RECORDING.format(keys="\n".join(f"set {key}={value}" for key, value in keys.items()))
