"""The words and signs of Cypher text, and what is said about text that falls outside the language."""

import re
from collections.abc import Callable
from typing import NamedTuple, TypeVar

from starlace.cypher.parsing.literals import read_name
from starlace.errors import InputError
from starlace.matching.pattern import PatternError

MAX_LENGTH = 100_000

_TOKEN = re.compile(
    r"""(?P<space>[\s\ufeff]+|//[^\n]*|/\*.*?\*/)
    |(?P<word>[^\W\d]\w*)
    |(?P<backquoted>(?:`[^`]*`)+)
    |(?P<number>0x[0-9a-f]+|0o[0-7]+|(?:[0-9]+(?:\.[0-9]+)?|\.[0-9]+)(?:e[-+]?[0-9]+)?)
    |(?P<string>'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*")
    |(?P<open>/\*.*|['"`].*)
    |(?P<sign><>|!=|<=|>=|=~|\.\.|.)""",
    re.VERBOSE | re.IGNORECASE | re.DOTALL,
)

# What people try, as (the text before the spot, the text at the spot, the advice).
_ADVICE = [
    (
        r"",
        r"(create|merge|set|delete|detach|remove|foreach|drop)\b",
        "{} is not supported: a query only reads.",
    ),
    (r"", r"(call|load\s+csv|use|using|show|explain|profile|yield|let|filter)\b", "{} is not supported."),
    (r"", r"(group\s+by|having)\b", "Cypher has no {}: the items beside a total are its groups."),
    (r"", r"(like|between)\b", "Cypher has no {}. Use CONTAINS, STARTS WITH, =~, < or >."),
    (r"=", r"=", "Equality is written with one =."),
    (r"[-)>]\s*", r"\{\s*\d*\s*[,}]|[+*]\s*\(", "Quantified paths are not supported. Write -[*1..3]->."),
    (r"match\s*\(\s*", r"\(", "Quantified paths are not supported. Write -[*1..3]->."),
    (r"[:&|]\s*", r"[!%(]", "Label expressions with {} are not supported. Use WHERE NOT a:Label."),
    (r"=\s*", r"(any\s+|all\s+)?shortest\b", "{} is not supported. Use shortestPath((a)-[*]->(b))."),
    (r"\)\s*-", r">", "An edge has two dashes: (a)-->(b)."),
    (r"\)\s*<?-\s*", r"\(", "An edge has two dashes: (a)<--(b) or (a)--(b)."),
    (r"[(\[][\w\s:]*", r"\$", "A parameter stands for one value, as in (a {{name: $name}})."),
    (r"", r"[‘’“”]", "Text goes between straight quotes: 'like this'."),
    (r"", r"'(?!.*')|\"(?!.*\")|`(?!.*`)", "This quote is never closed."),
    (r"", r"/\*", "This comment is never closed."),
    (r"\.[^\W\d]\w* +", r"[^\W\d]", "Unexpected word. A name with spaces goes in backquotes: a.`my column`."),
]

Read = TypeVar("Read")


class Token(NamedTuple):
    kind: str  # a group of _TOKEN, or "end"
    key: str  # a sign, or a word in lower case; else nothing
    text: str
    position: int


class Cursor:
    """Reads tokens from left to right. No word is reserved, so `a.limit` and `:Order` are fine."""

    def __init__(self, text: str) -> None:
        if len(text) > MAX_LENGTH:
            raise PatternError(f"A pattern has at most {MAX_LENGTH:,} characters.", text, MAX_LENGTH)
        self.text = text
        self.tokens = [
            Token(kind, found[0].lower() if kind in ("word", "sign") else "", found[0], found.start())
            for found in _TOKEN.finditer(text)
            if (kind := str(found.lastgroup)) != "space"
        ]
        self.tokens += [Token("end", "", "", len(text.rstrip()))] * 5  # so that looking ahead is safe
        self._keys = tuple(token.key for token in self.tokens)
        self.place = 0

    def peek(self, ahead: int = 0) -> Token:
        return self.tokens[self.place + ahead]

    @property
    def position(self) -> int:
        return self.peek().position

    def take(self) -> Token:
        self.place += 1
        return self.peek(-1)

    def sees(self, *keys: str, ahead: int = 0) -> bool:
        at = self.place + ahead
        return self._keys[at : at + len(keys)] == keys

    def sees_name(self, ahead: int = 0) -> bool:
        return self.peek(ahead).kind in ("word", "backquoted")

    def accept(self, *keys: str) -> bool:
        if seen := self.sees(*keys):
            self.place += len(keys)
        return seen

    def expect(self, key: str) -> None:
        if not self.accept(key):
            raise self.expected(key.upper() if key.isalpha() else f"'{key}'")

    def name(self, or_number: bool = False) -> str:
        if not self.sees_name() and not (or_number and self.peek().kind == "number"):
            raise self.expected("a name")
        return read_name(self.take().text)

    def literal(self, read: Callable[[str], Read], sign: str = "") -> Read:
        token = self.take()
        try:
            return read(sign + token.text)
        except InputError as error:
            raise self.error(str(error), token.position - len(sign)) from None

    def several(self, read: Callable[[], Read], closing: str | None = None) -> tuple[Read, ...]:
        """Things with commas between. With a `closing` sign there may be none."""
        if closing and self.accept(closing):
            return ()
        things = [read()]
        while self.accept(","):
            things.append(read())
        if closing and not self.accept(closing):
            raise self.expected(f"',' or '{closing}'")
        return tuple(things)

    def error(self, problem: str, position: int | None = None) -> PatternError:
        return PatternError(problem, self.text, self.position if position is None else position)

    def expected(self, what: str) -> PatternError:
        behind, ahead = self.text[: self.position][-100:], self.text[self.position :]
        for before, here, advice in _ADVICE:
            found = re.match(here, ahead, re.IGNORECASE | re.DOTALL)
            if found and re.search(before + r"\Z", behind, re.IGNORECASE):
                return self.error(advice.format(found[0].upper()))
        return self.error(f"Expected {what} here.")
