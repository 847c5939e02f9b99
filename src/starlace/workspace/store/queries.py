"""The saved queries: one JSON file beside the generations, so that no build touches it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from starlace.errors import DamagedFileError, NewerFormatError
from starlace.storage.atomic import replacing

_FORMAT = 1


class SavedQuery(NamedTuple):
    """A query that a workspace keeps.

    Attributes:
        text: Its Cypher.
        induced: Whether it is to be run with `induced=True`.
    """

    text: str
    induced: bool = False


def read_queries(path: Path) -> dict[str, SavedQuery]:
    try:
        stored = json.loads(path.read_bytes())
        if (number := int(stored["queries_format"])) <= _FORMAT:
            return {one["name"]: SavedQuery(one["text"], one["induced"]) for one in stored["queries"]}
    except FileNotFoundError:
        return {}
    except (ValueError, KeyError, TypeError):
        raise DamagedFileError(
            f"{path} is damaged. Mend it, or delete it with the queries it holds."
        ) from None
    raise NewerFormatError(
        f"{path} has format {number}; this release reads up to {_FORMAT}. Upgrade Starlace."
    )


@contextmanager
def changing_queries(path: Path) -> Iterator[dict[str, SavedQuery]]:
    """Give the queries, and store what the block makes of them. Other writers wait meanwhile."""
    import filelock

    with filelock.FileLock(path.with_suffix(".lock")):
        queries = read_queries(path)
        yield queries
        listed = [{"name": name, **query._asdict()} for name, query in queries.items()]
        with replacing(path) as file:
            file.write(json.dumps({"queries_format": _FORMAT, "queries": listed}, indent=1).encode() + b"\n")
