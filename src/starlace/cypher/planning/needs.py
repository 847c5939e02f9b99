"""What later clauses need of the rows. The less that is, the less a search has to list."""

from enum import Enum, auto
from typing import Any, NamedTuple

from starlace.cypher import syntax as s
from starlace.cypher.streams import WEIGHT
from starlace.cypher.values.compiler import Scope


class Repeats(Enum):
    """How equal rows may come."""

    LISTED = auto()  # each by itself, with a weight of 1
    WEIGHED = auto()  # as one row whose weight says how many
    IGNORED = auto()  # any number of times, from once up


class Need(NamedTuple):
    names: frozenset[str] | None  # None for every variable
    repeats: Repeats
    hurried: bool = False  # whether they may stop reading early
    counted: frozenset[str] = frozenset()  # names of which they only ask whether they are null

    def wants(self, name: str) -> bool:
        return self.names is None or name in self.names

    def plus(self, *pieces: Any) -> "Need":
        """Also what these pieces of syntax read."""
        read = s.variables(pieces)
        repeats = Repeats.LISTED if s.is_random(pieces) else self.repeats
        return Need(
            None if self.names is None else self.names | read, repeats, self.hurried, self.counted - read
        )

    def columns(self, scope: Scope) -> list[str]:
        """Those to hand on."""
        return [WEIGHT, *dict.fromkeys(value.column for name, value in scope.items() if self.wants(name))]


def need_before(clause: s.Clause, after: Need) -> Need:
    if not isinstance(clause, s.Projection):
        return after.plus(clause)
    hurried = (
        (after.hurried or clause.limit is not None)
        and not clause.order
        and not any(s.aggregates(clause.items))
    )
    if is_grouping(clause):
        need = Need(None if clause.star else frozenset(), repeats_for(clause), hurried).plus(clause.items)
        if need.names is None:
            return need
        return need._replace(counted=need.names - s.variables(s.rewritten(clause.items, _uncounted)))
    after = after.plus(clause.order, clause.where)
    items = tuple(item for item in clause.items if after.wants(item.name))
    names = after.names if clause.star else frozenset()
    cut = clause.skip or clause.limit
    return Need(names, Repeats.LISTED if cut else after.repeats, hurried).plus(
        items, clause.order, clause.where
    )


def _uncounted(piece: s.Syntax) -> s.Syntax:
    match piece:
        case s.Call("count", [s.Variable()], distinct=False):
            return s.Constant(None)
    return piece


def is_grouping(clause: s.Projection) -> bool:
    return clause.distinct or any(s.aggregates(clause.items))


def repeats_for(clause: s.Projection) -> Repeats:
    """What the totals of a grouping clause can take."""
    counting = {total.name for total in s.aggregates(clause.items) if not total.distinct} - {"min", "max"}
    if not counting:
        return Repeats.IGNORED
    return Repeats.WEIGHED if counting <= {"count", "sum", "avg"} else Repeats.LISTED
