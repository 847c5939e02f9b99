import os
import signal
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

# Seeded, and with no deadline, since a first example may compile.
settings.register_profile(
    "starlace", derandomize=True, deadline=None, max_examples=50, suppress_health_check=[HealthCheck.too_slow]
)
settings.load_profile("starlace")

# Only the tests of the pretrained model need the hub, and they ask for it.
os.environ["STARLACE_TEXT_MODEL"] = "words"

# A shell starts background jobs with Ctrl-C ignored. Tests of it, and their children, need it back.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the public data sets in ../shared/data")
    return folder
