"""Follows a tutorial as a reader would, typing its Python and its commands in order.

    python tests/tutorials.py docs/tutorials/payments.md

writes the output of that run into the page, and its picture beside it.
"""

import contextlib
import io
import os
import re
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

# A block of Python with the block of its output, or a block of commands with their output between them.
STEP = re.compile(r"^```(python|console)\n(.*?)^```\n(?:\n```text\n.*?^```\n)?", re.DOTALL | re.MULTILINE)
TERMINAL = {"COLUMNS": "100", "PYTHONUTF8": "1", "MPLBACKEND": "agg"}


def python(code, names):
    with contextlib.redirect_stdout(io.StringIO()) as output:
        exec(code, names)
    return f"```python\n{code}```\n" + (f"\n```text\n{output.getvalue()}```\n" if output.getvalue() else "")


def shell(command):
    script = f'starlace() {{ "$0" -m starlace "$@"; }}; {{ {command}; }} 2>&1'
    run = subprocess.run(["sh", "-c", script, sys.executable], capture_output=True, encoding="utf-8")
    if run.returncode:
        sys.exit(f"$ {command}\n{run.stdout}")
    lines = [f"$ {command}", *run.stdout.splitlines()]
    return "".join(f"{line.rstrip()}\n" for line in lines if not line.startswith("Compiling "))


def follow(text):
    """The page's text with fresh output. Files go in the current folder."""
    names = {}

    def step(found):
        if found[1] == "python":
            return python(found[2], names)
        return f"```console\n{''.join(map(shell, re.findall(r'(?m)^[$] (.*)', found[2])))}```\n"

    return STEP.sub(step, text)


if __name__ == "__main__":
    os.environ.update(TERMINAL)
    for page in [Path(name).resolve() for name in sys.argv[1:]]:
        with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
            page.write_text(follow(page.read_text("utf-8")), "utf-8")
            shutil.copy(f"{page.stem}.png", page.parent)
