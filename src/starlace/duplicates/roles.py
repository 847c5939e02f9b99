"""What each column can tell about which thing a row describes."""

from collections.abc import Mapping
from enum import Enum, auto

import polars as pl

from starlace.tables.columns import words_of
from starlace.tables.kinds import Kind
from starlace.tables.text import MISSING, UNSPACED

# Words of a header that say that the column names the row's subject, the surest first.
_NAMING = (
    {"name", "surname", "forename", "firstname", "lastname", "fullname", "fname", "lname", "first", "last"}
    | {"given", "nom", "prenom", "prénom", "nombre", "apellido", "nome", "cognome", "vorname", "nachname"},
    {"title", "company", "organization", "organisation", "business", "product", "customer", "vendor"},
)
_PLACES = {"address", "addr", "street", "city", "town", "suburb", "state", "country", "county", "region"}
_WORDED = {"name", "email", "mail", "address"}  # no codes, even if they differ only in their numbers
_VARIED = 20  # different values; a column with fewer sorts rows into kinds
_SAMPLE = 20_000


class Role(Enum):
    NAME = auto()  # what relatives, neighbours and variants of a product do not share
    WORDS = auto()  # an address, an e-mail, a description
    CODE = auto()  # a phone or an account, compared as one word
    DETAIL = auto()  # a number, a date or a category


def tidy(column: pl.Series) -> pl.Series:
    """A column as lower-case words without accents or punctuation, and null where it says nothing."""
    cell = pl.first()
    if column.dtype.is_temporal():
        cell = cell.dt.to_string("%Y%m%d%H%M%S%.f").str.strip_suffix("000000")
    elif column.dtype.is_numeric():
        cell = cell.cast(pl.String).str.strip_suffix(".0").replace("NaN", None)
    else:
        cell = cell.cast(pl.String).str.normalize("NFKD").str.to_lowercase()
        cell = (
            pl.when(~cell.is_in(sorted(MISSING)))
            .then(cell)
            .str.replace_all("[\u0300-\u036f'’]", "")
            .str.replace_all("ß", "ss")
            .str.replace_all(rf"\d+|[{UNSPACED}]", " $0 ")
            .str.replace_all(r"[^\p{L}\p{M}\p{N}]+", " ")
            .str.strip_chars()
            .replace("", None)
        )
    return column.to_frame().select(cell.alias(column.name)).to_series()


def roles_of(cells: pl.DataFrame, kinds: Mapping[str, Kind], id: str | None = None) -> dict[str, Role]:
    """The role of each of some tidy columns. The rows' `id` has none, unless it is made of words."""
    some = cells.sample(min(cells.height, _SAMPLE), seed=0)
    roles = {column.name: _role(column.drop_nulls(), kinds[column.name]) for column in some}
    if id is not None and roles[id] != Role.WORDS:
        del roles[id]
    for name, role in roles.items():
        if role == Role.CODE and _WORDED.intersection(words_of(name)):
            roles[name] = Role.WORDS
    worded = [name for name, role in roles.items() if role == Role.WORDS]
    worded = [name for name in worded if _PLACES.isdisjoint(words_of(name))] or worded
    named = ([name for name in worded if words.intersection(words_of(name))] for words in _NAMING)
    return roles | dict.fromkeys(next(filter(None, named), worded[:1]), Role.NAME)


def can_identify(cells: pl.DataFrame, roles: Mapping[str, Role]) -> bool:
    """Whether the words tell many rows apart, or a code nearly all. A code that never recurs is a serial."""
    worded = [cells[name] for name, role in roles.items() if role in (Role.NAME, Role.WORDS)]
    codes = [cells[name].drop_nulls() for name, role in roles.items() if role == Role.CODE]
    if not (worded or codes):
        return False
    rows = cells.n_unique()
    if worded and 5 * pl.DataFrame(worded).n_unique() > rows:
        return True
    return any(rows / 2 < code.n_unique() < len(code) for code in codes)


def _role(cells: pl.Series, kind: Kind) -> Role:
    if kind in (Kind.NUMBER, Kind.DATE) or cells.is_empty():
        return Role.DETAIL
    letters = cells.str.replace_all(r"[\d ]", "")
    digits = cells.str.count_matches(r"\d").sum()
    varied = letters.n_unique() >= _VARIED or 2 * letters.n_unique() > max(len(cells), 2)
    if varied and letters.str.len_chars().sum() > 1.5 * float(digits):
        return Role.WORDS
    return Role.DETAIL if kind == Kind.CATEGORY else Role.CODE
