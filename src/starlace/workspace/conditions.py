"""`where=`: a SQL condition on columns, and nothing more.

Polars' SQL can read files and URLs, but only inside a query. So the text is cut into tokens and written anew,
with every word quoted as a name unless it is in the grammar of conditions. No query can be spelt that way.
"""

import re
from collections.abc import Callable

import polars as pl

from starlace.errors import InputError

_TOKEN = re.compile(
    r"""(?P<blank> \s+ | --[^\n]* | /\*.*?\*/ )
      | (?P<text> '(?:[^']|'')*' )
      | (?P<number> (?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)? )
      | (?P<name> "(?:[^"]|"")+" | `(?:[^`]|``)+` )
      | (?P<word> \w+ )
      | (?P<sign> <=> | <[=>] | [>!=]= | \|\| | :: | // | \^@ | !?~~?\*? | [-+*/%<>=(),&|^\[\]] )
      | (?P<other> . )""",
    re.VERBOSE | re.DOTALL,
)
_GRAMMAR = frozenset(
    """and or xor not is null true false distinct from in between like ilike rlike regexp escape any all
    case when then else end over partition order by asc desc array
    cast try_cast as extract position substring for trim both leading trailing interval
    bool boolean tinyint smallint int integer bigint real float double precision decimal numeric
    char varchar text string date time datetime timestamp
    year quarter month week day dow doy hour minute second epoch""".split()  # noqa: SIM905
)


Read = Callable[[list[str]], pl.DataFrame]
Spellings = Callable[[str], dict[str, str]]


def rows_meeting(condition: str | pl.Expr, read: Read, spellings: Spellings = lambda _: {}) -> pl.Series:
    """Whether each row meets a condition. `read` gives the named columns, and at least one.

    `spellings` gives the other spellings of a column's categories, which SQL may use too.
    """
    try:
        passed = _evaluate(condition, read, spellings)
    except (pl.exceptions.PolarsError, InputError) as error:
        problem = str(error).partition("\n")[0].rstrip(".") + "."
        if "'date/datetime/time' to a string" in problem:  # Polars goes on to give advice about Python
            problem = "Write a date as '2024-01-02' or '2024-01-02 13:30'."
    else:
        if passed.dtype == pl.Boolean:
            return passed
        problem = "It is not true or false."
    raise InputError(f"Cannot use the filter {str(condition)!r}: {problem}")


def _evaluate(condition: str | pl.Expr, read: Read, spellings: Spellings) -> pl.Series:
    sql = _without_queries(condition, spellings) if isinstance(condition, str) else None
    if sql is not None:
        try:
            condition = pl.sql_expr(sql)
        except pl.exceptions.SQLInterfaceError:
            raise InputError(
                "It is not a condition on columns, such as amount > 100 AND region IN ('north', 'west')."
            ) from None
    if not isinstance(condition, pl.Expr):
        raise InputError("It is neither SQL text nor a Polars expression.")
    try:
        frame = read(condition.meta.root_names())
    except InputError as error:
        raise InputError(f"{error} Text goes in single quotes.") from None
    try:
        return frame.with_columns(passed=condition)["passed"]
    except pl.exceptions.PolarsError:
        if sql is None:
            raise
    # Only a statement knows the columns' types, and so reads '2024-01-02' as a date. But it refuses avg(x).
    return frame.sql(f"SELECT {sql} AS passed FROM self")["passed"]


def _without_queries(text: str, spellings: Spellings) -> str:
    tokens, column = [""], ""
    for found in _TOKEN.finditer(text):
        kind, token = found.lastgroup, found[0]
        if kind == "other":
            raise InputError("A quote is not closed." if token in "'\"`" else f"It has a stray {token!r}.")
        if kind == "word" and not _is_grammar(token.lower(), tokens[-1]):
            token = f'"{token}"'
        if token[0] in '"`':
            column = token[1:-1]
        elif kind == "text" and (usual := spellings(column).get(token[1:-1].replace("''", "'"))):
            token = "'" + usual.replace("'", "''") + "'"
        if kind != "blank":
            tokens.append(token)
    return " ".join(tokens[1:])


def _is_grammar(word: str, previous: str) -> bool:
    """A query can start only after a bracket, and of these words only with FROM."""
    return word in _GRAMMAR and (word, previous) != ("from", "(")
