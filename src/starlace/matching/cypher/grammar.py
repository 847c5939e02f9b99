"""The grammar of the subset, and what is said about text that falls outside it."""

import re
from functools import cache

from lark import Lark, Token, Tree, UnexpectedInput, UnexpectedToken

from starlace.matching.pattern import PatternError

MAX_LENGTH = 100_000

# The lexer tries only what may come next, so a keyword is free to be a label or a property: `a.limit`.
_GRAMMAR = r"""
query: _MATCH paths [_WHERE disjunction] [returns] [_LIMIT NUMBER] ";"?
paths: path ("," path)*
path: node (edge node)*
node: OPEN [name] [labels] [map] ")"
edge: [LESS] MINUS [detail] "-" [GREATER]
detail: "[" [name] [labels] [map] "]"
labels: ":" (name | NUMBER) ("|" ":"? (name | NUMBER))*
map: "{" (entry ("," entry)*)? "}"
entry: name ":" disjunction
?name: NAME | BACKQUOTED

?disjunction: conjunction (OR conjunction)*
?conjunction: negation (AND negation)*
?negation: comparison | NOT negation -> negation_of
?comparison: test ((EQUAL | UNEQUAL | LESS | AT_MOST | GREATER | AT_LEAST) test)*
?test: sum | sum [NOT] IN list -> membership | sum IS [NOT] NULL -> null_test
list: "[" (disjunction ("," disjunction)*)? "]"
?sum: product ((PLUS | MINUS) product)*
?product: signed ((STAR | SLASH | PERCENT) signed)*
?signed: atom | (PLUS | MINUS) signed -> sign
?atom: NUMBER | STRING | TRUE | FALSE | NULL | name
     | name "." name -> property
     | NAME "(" [disjunction | map | STAR] ")" -> call
     | "(" disjunction ")"

returns: _RETURN [DISTINCT] (STAR | item ("," item)*)
item: disjunction [_AS name]

_MATCH.2: /match\b/i
_WHERE.2: /where\b/i
_RETURN.2: /return\b/i
_LIMIT.2: /limit\b/i
_AS.2: /as\b/i
DISTINCT.2: /distinct\b/i
OR.2: /or\b/i
AND.2: /and\b/i
NOT.2: /not\b/i
IN.2: /in\b/i
IS.2: /is\b/i
NULL.2: /null\b/i
TRUE.2: /true\b/i
FALSE.2: /false\b/i
NAME: /[^\W\d]\w*/
BACKQUOTED: /(`[^`]*`)+/
NUMBER: /([0-9]+(\.[0-9]+)?|\.[0-9]+)(e[-+]?[0-9]+)?/i
STRING: /'([^'\\]|\\.)*'|"([^"\\]|\\.)*"/s
OPEN: "("
EQUAL: "="
UNEQUAL: "<>" | "!="
LESS: "<"
AT_MOST: "<="
GREATER: ">"
AT_LEAST: ">="
PLUS: "+"
MINUS: "-"
STAR: "*"
SLASH: "/"
PERCENT: "%"
%ignore /[\s\ufeff]+/
%ignore /\/\/[^\n]*/
%ignore /\/\*.*?\*\//s
"""

# How the tokens that could come next are named in a message. Those that open a value share one name.
_VALUE, _OPERATOR = "a value", "an operator"
_WORDS = {
    **dict.fromkeys(["STRING", "TRUE", "FALSE"], _VALUE),
    **dict.fromkeys(["EQUAL", "UNEQUAL", "AT_MOST", "AT_LEAST", "PLUS", "SLASH", "PERCENT"], _OPERATOR),
    **dict.fromkeys(["NAME", "BACKQUOTED"], "a name"),
    "NUMBER": "a number",
    "$END": "the end",
}
_COVERED = {
    _VALUE: {"a name", "a number", _OPERATOR, "'('", "'-'", "NOT", "NULL"},
    _OPERATOR: {"'<'", "'>'", "'-'", "'*'", "AND", "OR", "NOT", "IN", "IS"},
}

# What people try, as (the text before the spot, the text at the spot, the advice).
_ADVICE = [
    (r"", r"(order\s+by|skip|offset)\b", "Sorting and skipping are not supported; sort the results."),
    (r"", r"(optional|with|union|unwind|call|case|xor)\b", "{} is not supported."),
    (r"", r"(create|merge|set|delete|detach|remove)\b", "{} is not supported: a pattern only reads."),
    (r"\S\s*", r"match\b", "A pattern has one MATCH. Join its paths with commas."),
    (r"", r"(contains|starts|ends|like|between)\b", "{} is not supported. Use =, <, > or IN."),
    (r"=", r"~", "Regular expressions are not supported. Use =, <, > or IN."),
    (r"=", r"=", "Equality is written with one =."),
    (r"-\s*\[[^\[\]]*", r"\*", "Paths of variable length are not supported. Write each edge out."),
    (r"[(\[]\s*\w*\s*:\s*\w+\s*", r"[:&]", "A node has one label and an edge one type. :A|B allows either."),
    (r"\)\s*-", r">", "An edge has two dashes: (a)-->(b)."),
    (r"\)\s*<?-\s*", r"\(", "An edge has two dashes: (a)<--(b) or (a)--(b)."),
    (r"", r"\$", "Parameters are not supported. Write the value in, with quote_value."),
    (r"", r"[‘’“”]", "Text goes between straight quotes: 'like this'."),
    (r"", r"'(?!.*')|\"(?!.*\")|`(?!.*`)", "This quote is never closed."),
    (r"\.[^\W\d]\w* +", r"[^\W\d]", "Unexpected word. A name with spaces goes in backquotes: a.`my column`."),
]


def syntax_tree(text: str) -> Tree:
    if len(text) > MAX_LENGTH:
        raise PatternError(f"A pattern has at most {MAX_LENGTH:,} characters.", text, MAX_LENGTH)
    try:
        return _parser().parse(text)
    except UnexpectedInput as error:
        at_end = isinstance(error, UnexpectedToken) and error.token.type == "$END"
        position = len(text.rstrip()) if at_end else error.pos_in_stream or 0
        problem = _advice(text, position) or f"Expected {_expected(text, position)} here."
        raise PatternError(problem, text, position) from None


def position_of(item: Tree | Token) -> int:
    """Where a part of the tree starts in the text."""
    while isinstance(item, Tree):
        item = next(child for child in item.children if child is not None)
    return item.start_pos or 0


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, start="query", parser="lalr")


def _advice(text: str, position: int) -> str | None:
    for before, here, advice in _ADVICE:
        found = re.match(here, text[position:], re.IGNORECASE | re.DOTALL)
        if found and re.search(before + r"\Z", text[:position][-100:]):
            return advice.format(found[0].upper())
    return None


def _expected(text: str, position: int) -> str:
    """What may follow the text that is right. The error's own list has tokens that would fail later."""
    parser = _parser().parse_interactive(text[:position])
    parser.exhaust_lexer()
    words = set(map(_word, parser.accepts()))
    for word, covered in _COVERED.items():
        if word in words:
            words -= covered
    *others, last = sorted(words - {"';'"}, key=str.lower)
    return f"{', '.join(others)} or {last}" if others else last


def _word(name: str) -> str:
    if name in _WORDS:
        return _WORDS[name]
    pattern = _parser().get_terminal(name).pattern
    return f"'{pattern.value}'" if pattern.type == "str" else name.lstrip("_")
