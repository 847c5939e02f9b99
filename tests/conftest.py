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
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

# A shell starts background jobs with Ctrl-C ignored. Tests of it, and their children, need it back.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def model_folder():
    """The files of Xenova/all-MiniLM-L6-v2. CI sets STARLACE_TEST_HUB, so that their absence fails."""
    from starlace import InputError
    from starlace.tables.encoding.pretrained.block import DEFAULT
    from starlace.tables.encoding.pretrained.files import Files

    try:
        return Files.find(DEFAULT).tokenizer.parent
    except InputError as error:
        if os.environ.get("STARLACE_TEST_HUB"):
            raise
        pytest.skip(str(error))


@pytest.fixture
def model_copy(model_folder, tmp_path):
    """A folder with that model, whose settings a test may change."""
    folder = tmp_path / "model"
    folder.mkdir()
    (folder / "model.onnx").symlink_to(model_folder / "onnx" / "model.onnx")
    (folder / "tokenizer.json").write_bytes((model_folder / "tokenizer.json").read_bytes())
    return folder


@pytest.fixture(scope="session")
def shared_data():
    """The folder of public data sets beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip("needs the public data sets in ../shared/data")
    return folder
