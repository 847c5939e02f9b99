import pytest

from starlace.matching import schedule
from starlace.matching.bitset import engine
from starlace.matching.general import plan, search


@pytest.fixture
def restless(monkeypatch):
    """Makes small searches pause, split, restart and fill their buffers as often as large ones."""
    for module, name, value in [
        (schedule, "FIRST_SLICE", 1),
        (engine, "FIRST_SLICE", 1),
        (schedule, "_LONGEST_SLICE", 300),
        (plan, "_DEEP", 3),
        (plan, "_PATIENCE", 1),
        (plan, "_FEW_CANDIDATES", 3),
        (search, "_CELLS_A_BATCH", 100),
    ]:
        monkeypatch.setattr(module, name, value)
