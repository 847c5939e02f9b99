import os
import shutil
import subprocess
import sys
from pathlib import Path

import starlace

CALLER = """
from starlace.callee import amount
from starlace.kernels.jit import kernel

@kernel
def add(x):
    return x + amount()
"""
CALLEE = "from starlace.kernels.jit import step\n\n@step\ndef amount():\n    return {}\n"
PROGRAM = """
from starlace import progress
from starlace.caller import add

class Loud(progress.Reporter):
    def compiling(self, name):
        print("compiling")

with progress.reporting(Loud()):
    print(add(1))
"""


def test_kernels_compile_once_notice_damage_and_edited_callees_and_need_no_cache(tmp_path):
    package = shutil.copytree(Path(starlace.__file__).parent, tmp_path / "starlace")
    (package / "caller.py").write_text(CALLER)

    def run(amount, cache):
        (package / "callee.py").write_text(CALLEE.format(amount))
        environment = {**os.environ, "PYTHONPATH": str(tmp_path), "STARLACE_CACHE_DIR": str(cache)}
        return subprocess.check_output([sys.executable, "-Bc", PROGRAM], env=environment, text=True).split()

    assert run(1, tmp_path / "cache") == ["compiling", "2"]
    assert run(1, tmp_path / "cache") == ["2"]
    (stored,) = (tmp_path / "cache").iterdir()
    damaged = bytearray(stored.read_bytes())
    damaged[600:900] = bytes(300)  # in the machine code, so that the file still unpickles
    stored.write_bytes(damaged)
    assert run(1, tmp_path / "cache") == ["compiling", "2"]
    assert run(1, tmp_path / "cache") == ["2"]
    assert run(5, tmp_path / "cache") == ["compiling", "6"]
    assert run(5, package / "caller.py" / "not a folder") == ["compiling", "6"]
