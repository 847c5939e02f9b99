"""The manual's code runs, its links lead somewhere, and its reference is whole."""

import doctest
import importlib
import inspect
import pkgutil
import re
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]
PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])
GUIDES = [page for page in PAGES if page.parent.name != "tutorials"]  # test_tutorials.py runs those
PACKAGES = [
    "",
    ".anomalies",
    ".cluster",
    ".cypher",
    ".graphs",
    ".labeling",
    ".matching",
    ".neighbors",
    ".tables",
]

# What the reference shows, each with its options.
REFERENCE = dict(
    entry
    for page in PAGES
    for entry in re.findall(r"^::: (\S+)\n((?: .*\n)*)", page.read_text("utf-8"), re.M)
)
WITH_EXAMPLES = [
    ".".join(file.relative_to(ROOT / "src").with_suffix("").parts)
    for file in sorted((ROOT / "src").rglob("*.py"))
    if ">>> " in file.read_text("utf-8")
]


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def code_of(page):
    return "\n".join(re.findall(r"^```python\n(.*?)^```", page.read_text("utf-8"), re.DOTALL | re.MULTILINE))


@pytest.mark.parametrize("page", [page for page in GUIDES if code_of(page)], ids=name_of)
def test_code_runs(page, tmp_path):
    script = tmp_path / "page.py"
    script.write_text(code_of(page), "utf-8")
    run = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert run.returncode == 0, run.stderr


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_resolve(page):
    prose = re.sub(r"```.*?```|`[^`]*`", "", page.read_text("utf-8"), flags=re.DOTALL)
    targets = re.findall(r"\]\((?!https?:)([^)#]+)", prose)
    assert [target for target in targets if not (page.parent / target).exists()] == []


def test_the_site_lists_every_page():
    listed = re.findall(r"[\w/-]+\.md$", (ROOT / "mkdocs.yml").read_text("utf-8"), re.MULTILINE)
    assert {f"docs/{page}" for page in listed} == {name_of(page) for page in PAGES if page.parent != ROOT}


def test_the_command_reference_is_current():
    command = shlex.split("-m typer starlace.cli.app utils docs --name starlace --title Commands")
    written = subprocess.check_output([sys.executable, "-X", "utf8", *command], encoding="utf-8")
    assert (ROOT / "docs/reference/commands.md").read_text("utf-8").strip() == written.strip(), (
        "Run `make docs`."
    )


def test_the_reference_has_every_public_name():
    shown = [pkgutil.resolve_name(name) for name in REFERENCE]
    packages = [importlib.import_module(f"starlace{name}") for name in PACKAGES]
    assert [name for it in packages for name in it.__all__ if getattr(it, name) not in shown] == []


def gaps(thing, called=True):
    """What a docstring lacks. The parameters of a class that users never call need no words."""
    if not thing.__doc__:
        return [f"{thing.__qualname__} has no docstring"]
    if re.search(r"\n\n *>>>", thing.__doc__):
        return [f"{thing.__qualname__} needs 'Examples:' above its example, or the site shows that as prose"]
    names = inspect.signature(thing).parameters if called else []
    described = ["self", "cls", *re.findall(r"^ +\**(\w+):", thing.__doc__, re.MULTILINE)]
    return [f"{thing.__qualname__} does not describe {name}" for name in names if name not in described]


@pytest.mark.parametrize("name", REFERENCE)
def test_docstrings_describe_every_parameter(name):
    thing = pkgutil.resolve_name(name)
    if not inspect.isclass(thing):
        assert gaps(thing) == []
        return
    called = "merge_init_into_class: false" not in REFERENCE[name] and not issubclass(thing, Exception)
    found = gaps(thing, called)
    for member in (getattr(thing, member) for member in dir(thing) if not member.startswith("_")):
        function = inspect.unwrap(getattr(member, "fget", None) or getattr(member, "func", member))
        if inspect.isroutine(function) and str(getattr(function, "__module__", "")).startswith("starlace"):
            found += gaps(function)
    assert found == []


@pytest.mark.parametrize("module", WITH_EXAMPLES)
def test_examples_in_docstrings(module):
    failed, tried = doctest.testmod(importlib.import_module(module))
    assert tried and not failed
