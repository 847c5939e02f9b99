"""The demo's data: the modules of a Python library as rows, and their imports as links."""

import ast
import sysconfig
import warnings
from collections import Counter
from collections.abc import Container, Iterator
from pathlib import Path

from starlace import progress
from starlace.errors import InputError
from starlace.storage.atomic import replacing

SINGLE_FILE = "(single file)"
# Some distributions leave out the test suites, and the last two are not Python's own.
_SKIPPED = {"test", "tests", "idle_test", "site-packages", "dist-packages"}
_COUNTED = {
    "functions": (ast.FunctionDef, ast.AsyncFunctionDef),
    "classes": (ast.ClassDef,),
    "branches": (ast.If, ast.IfExp),
    "loops": (ast.For, ast.AsyncFor, ast.While),
    "try_blocks": (ast.Try,),
    "calls": (ast.Call,),
    "constants": (ast.Constant,),
}
_MODULE_COLUMNS = ["module", "package", "lines", *_COUNTED]
_IMPORT_COLUMNS = ["importer", "imported"]


def write_tables(modules_file: Path, imports_file: Path, library: Path | None = None) -> None:
    """Describe a library, by default the running Python's own, in two CSV files. Nothing is imported."""
    _check_ours(modules_file, _MODULE_COLUMNS)
    _check_ours(imports_file, _IMPORT_COLUMNS)
    paths = _find_modules(library or Path(sysconfig.get_path("stdlib")))
    modules, imports = [], []
    with progress.task("Reading the standard library", len(paths)) as advance:
        for name, path in paths.items():
            source = path.read_bytes()
            with warnings.catch_warnings(action="ignore"):
                nodes = list(ast.walk(ast.parse(source)))
            package = name if path.stem == "__init__" else name.rpartition(".")[0]
            kinds = Counter(map(type, nodes))
            counts = [sum(kinds[kind] for kind in group) for group in _COUNTED.values()]
            modules.append([name, package.partition(".")[0] or SINGLE_FILE, source.count(b"\n"), *counts])
            imports += [[name, target] for target in sorted({*_imported(nodes, package, paths)} - {name})]
            advance(1)
    _write(modules_file, [_MODULE_COLUMNS, *modules])
    _write(imports_file, [_IMPORT_COLUMNS, *imports])


def _find_modules(folder: Path, prefix: str = "") -> dict[str, Path]:
    found = {}
    for path in sorted(folder.iterdir()):
        if path.suffix == ".py" and path.stem.isidentifier():
            found[prefix.removesuffix(".") if path.stem == "__init__" else prefix + path.stem] = path
        elif path.name not in _SKIPPED and (path / "__init__.py").is_file():
            found |= _find_modules(path, f"{prefix}{path.name}.")
    return found


def _imported(nodes: list[ast.AST], package: str, known: Container[str]) -> Iterator[str]:
    """The known modules that a module of `package` imports. `from a import b` means a.b, or else a."""
    for node in nodes:
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names if alias.name in known)
        elif isinstance(node, ast.ImportFrom):
            parent = package.rsplit(".", node.level - 1)[0] if node.level else ""
            base = ".".join(filter(None, [parent, node.module]))
            for alias in node.names:
                target = f"{base}.{alias.name}" if f"{base}.{alias.name}" in known else base
                if target in known:
                    yield target


def _check_ours(path: Path, columns: list[str]) -> None:
    if path.exists() and not path.read_bytes().startswith(_as_csv([columns])):
        raise InputError(f"{path} exists and is not the demo's. Choose another folder with --out.")


def _write(path: Path, rows: list[list]) -> None:
    with replacing(path) as file:
        file.write(_as_csv(rows))


def _as_csv(rows: list[list]) -> bytes:
    """Cells are module names and numbers, so none needs quotes."""
    return "".join(",".join(map(str, row)) + "\n" for row in rows).encode()
