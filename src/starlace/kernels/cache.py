"""The disk cache of compiled kernels.

Numba's own cache misses edits to a callee in another file, ignores the bounds-check switch, and shares one
index file among processes that may race on it. Here each compiled signature is one file, named by a hash of
everything that went into it. It starts with a checksum, since damaged machine code would crash every run.
"""

import hashlib
import os
import pickle
import re
import sys
import uuid
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import xxhash
from numba.core.caching import NullCache
from numba.core.compiler import CompileResult
from numba.core.runtime import rtsys
from numba.core.serialize import dumps
from platformdirs import user_cache_path

from starlace import progress

_SOURCE_ROOT = Path(__file__).parents[2]
_CHECKSUM_BYTES = 16
_IMPORT = re.compile(r"^(?:from|import) (starlace[\w.]*)(?: import (\([^)]*|.*))?", re.MULTILINE)


def cache_folder() -> Path:
    return Path(os.environ.get("STARLACE_CACHE_DIR") or user_cache_path("starlace"))


class KernelCache(NullCache):
    """Stands in for a Numba dispatcher's cache. With no writable folder, kernels just stay in memory."""

    def __init__(self, function: Any) -> None:
        self._name = f"{function.__module__}.{function.__qualname__}"
        self._sources = source_digest(Path(function.__code__.co_filename))

    def load_overload(self, signature: Any, context: Any) -> Any:
        rtsys.initialize(context)  # all that loading needs; Numba's full refresh takes 0.4 s
        path = self._path(signature, context.codegen())
        with suppress(OSError):
            stored = path.read_bytes()
            checksum, code = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
            if checksum == _checksum(path, code):
                return CompileResult._rebuild(context, *pickle.loads(code))
        progress.compiling(self._name)
        return None

    def save_overload(self, signature: Any, result: Any) -> None:
        if result.library.has_dynamic_globals:  # it holds addresses that are valid in this process only
            return
        path = self._path(signature, result.codegen)
        partial = path.with_suffix(f".{uuid.uuid4().hex}")
        with suppress(OSError):
            path.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
            code = dumps(result._reduce())
            try:
                partial.write_bytes(_checksum(path, code) + code)
                partial.replace(path)
            finally:
                partial.unlink(missing_ok=True)

    def _path(self, signature: Any, codegen: Any) -> Path:
        toolchain = (sys.version, numba.__version__, numba.config.BOUNDSCHECK, codegen.magic_tuple())
        key = repr((self._sources, [str(argument) for argument in signature], toolchain))
        return cache_folder() / f"{self._name}-{hashlib.sha256(key.encode()).hexdigest()[:24]}.kernel"


def _checksum(path: Path, code: bytes) -> bytes:
    """The name counts too, so that one kernel's file cannot pass for another's."""
    return xxhash.xxh3_128_digest(path.name.encode() + code)


@cache
def source_digest(path: Path) -> str:
    """Hash a file and every Starlace module that it imports at top level, directly or not."""
    digests, waiting = {}, [path]
    while waiting:
        source = waiting.pop()
        if source not in digests:
            digests[source], imported = _read(source)
            waiting += imported
    return hashlib.sha256(b"".join(sorted(digests.values()))).hexdigest()


@cache
def _read(path: Path) -> tuple[bytes, list[Path]]:
    text = path.read_bytes()
    modules = []
    for module, names in _IMPORT.findall(text.decode()):  # parsing the files would slow every command
        modules += [module, *(f"{module}.{name}" for name in re.findall(r"\w+", names))]
    # Packages' __init__ files are left out: they only re-export, so kernels import from the defining module.
    files = [
        _SOURCE_ROOT / f"{name.replace('.', '/')}.py" for name in modules if name.startswith("starlace.")
    ]
    return hashlib.sha256(text).digest(), [file for file in files if file.is_file()]
