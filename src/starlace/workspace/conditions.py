"""`where=`: a SQL condition on columns, and nothing more.

Polars' SQL can read files and URLs, but only inside a query. So the text is cut into tokens and written anew,
with every word quoted as a name unless it is in the grammar of conditions. No query can be spelt that way.
"""

import re
from collections.abc import Callable
from contextlib import suppress

import polars as pl

from starlace.errors import InputError
from starlace.tables.values.categories import truth_of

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
Spelt = Callable[[str, str], str]
_BEFORE_A_VALUE = ("=", "==", "<>", "!=", "(", ",")


def rows_meeting(condition: str | pl.Expr, read: Read, spelt: Spelt = lambda _, text: text) -> pl.Series:
    """Whether each row meets a condition. `read` gives the named columns, and at least one.

    `spelt` gives a text as a column has it, since SQL may spell a category as the table did.
    """
    try:
        passed = _evaluate(condition, read, spelt)
    except (pl.exceptions.PolarsError, InputError) as error:
        problem = str(error).partition("\n")[0].rstrip(".") + "."
        if "'date/datetime/time' to a string" in problem:  # Polars goes on to give advice about Python
            problem = "Write a date as '2024-01-02' or '2024-01-02 13:30'."
    else:
        if passed.dtype == pl.Boolean:
            return passed
        problem = "It is not true or false."
    raise InputError(f"Cannot use the filter {str(condition)!r}: {problem}")


def _evaluate(condition: str | pl.Expr, read: Read, spelt: Spelt) -> pl.Series:
    sql = _without_queries(condition, read, spelt) if isinstance(condition, str) else None
    if sql is not None:
        try:
            condition = pl.sql_expr(sql)
        except pl.exceptions.SQLInterfaceError:
            raise InputError(
                "It is not a condition on columns, such as amount > 100 AND region IN ('north', 'west')."
                ' A name with spaces, or one that SQL uses, goes in double quotes: "order" > 5.'
            ) from None
    if not isinstance(condition, pl.Expr):
        raise InputError("It is neither SQL text nor a Polars expression.")
    try:
        frame = read(condition.meta.root_names())
    except InputError as error:
        raise InputError(f"{error} Text goes in single quotes.") from None
    _check_comparisons(condition, frame.lazy())
    try:
        return frame.with_columns(passed=condition)["passed"]
    except pl.exceptions.PolarsError:
        if sql is None:
            raise
    # Only a statement knows the columns' types, and so reads '2024-01-02' as a date. But it refuses avg(x).
    return frame.sql(f"SELECT {sql} AS passed FROM self")["passed"]


def _without_queries(text: str, read: Read, spelt: Spelt) -> str:
    tokens, column = [""], ""
    for found in _TOKEN.finditer(text):
        kind, token = found.lastgroup, found[0]
        if kind == "other":
            raise InputError("A quote is not closed." if token in "'\"`" else f"It has a stray {token!r}.")
        if kind == "word" and not _is_grammar(token.lower(), tokens[-1]):
            token = f'"{token}"'
        if token[0] in '"`':
            column = token[1:-1]
        elif kind == "text" and column and tokens[-1] in _BEFORE_A_VALUE:
            token = _constant(token[1:-1].replace("''", "'"), column, read, spelt)
        elif token.lower() == "null" and tokens[-1] in _BEFORE_A_VALUE[:4]:
            raise InputError("Nothing equals NULL. Write IS NULL, or IS NOT NULL.")
        if kind != "blank":
            tokens.append(token)
    return " ".join(tokens[1:])


def _constant(text: str, column: str, read: Read, spelt: Spelt) -> str:
    """A text beside a column as SQL. Yes and no are held as true and false, and some ids as numbers."""
    with suppress(InputError, pl.exceptions.ColumnNotFoundError):  # the name may be a function's
        dtype = read([column])[column].dtype
        if dtype == pl.Boolean and (truth := truth_of(text)) is not None:
            return str(truth)
        if dtype.is_integer() and re.fullmatch("[0-9]+", text):
            return text
    return "'" + spelt(column, text).replace("'", "''") + "'"


def _check_comparisons(condition: pl.Expr, frame: pl.LazyFrame) -> None:
    """Polars would compare a date's microseconds, or the truth of `1 < x` in `1 < x < 5`, with a number."""

    def type_of(part: pl.Expr) -> pl.DataType:
        with suppress(pl.exceptions.PolarsError):
            return frame.select(part).collect_schema().dtypes()[0]
        return pl.Null()

    waiting = [condition]
    while waiting:
        waiting += (sides := (whole := waiting.pop()).meta.pop())
        if len(sides) > 1 and type_of(whole) == pl.Boolean:
            types = [type_of(side) for side in sides]
            number = any(dtype.is_numeric() for dtype in types)
            for side, dtype in zip(sides, types, strict=True):
                if number and dtype.is_temporal():
                    raise InputError(
                        "It compares a time with a number. Write a date as '2024-01-02', a year as"
                        " EXTRACT(year FROM x), and a length of time as INTERVAL '5 days'."
                    )
                if dtype == pl.Boolean and (pl.String in types or (number and not side.meta.is_column())):
                    raise InputError(
                        "It compares true or false with a number or a text. Write a range as x > 1 AND x < 5."
                    )


def _is_grammar(word: str, previous: str) -> bool:
    """A query can start only after a bracket, and of these words only with FROM."""
    return word in _GRAMMAR and (word, previous) != ("from", "(")
