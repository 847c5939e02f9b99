"""Plans the queries on one graph, and keeps the latest plans."""

from collections.abc import Collection
from functools import partial
from typing import Any

from starlace.cypher import syntax as s
from starlace.cypher.catalog import Catalog
from starlace.cypher.parsing import with_constants
from starlace.cypher.planning.planner import Plan, Purpose, plan_query
from starlace.cypher.planning.shaped import Shapes, plan_shape
from starlace.cypher.recent import Recent
from starlace.cypher.shapes import Schema
from starlace.matching.joins import Joins
from starlace.matching.pattern import PatternError
from starlace.tables.forks import check_not_forked

_PLANS = 32  # each may hold masks, at a byte a node or an edge


class Queries:
    def __init__(self, joins: Joins, optional_types: Collection[str], schema: Schema) -> None:
        self._catalog, self._joins = Catalog(joins.graph, optional_types, schema), joins
        self._plans: Recent[Plan] = Recent(_PLANS)

    def plan(
        self,
        statement: s.Statement,
        parameters: dict[str, Any],
        shapes: Shapes | None,
        hurried: bool,
        purpose: Purpose,
    ) -> Plan:
        """With `shapes`, they find the matches of its MATCH."""
        check_not_forked()

        def planned() -> Plan:
            match = None if shapes is None else partial(plan_shape, shapes)
            if match:
                _check_one_match(statement)
            return plan_query(
                with_constants(statement, parameters), self._catalog, self._joins, match, purpose, hurried
            )

        return self._plans.get((statement.key, repr(parameters), shapes, hurried, purpose), planned)


def _check_one_match(statement: s.Statement) -> None:
    first, *others = (clause for part in statement.parts for clause in part)
    wrong: list[s.Clause] = [clause for clause in others if isinstance(clause, s.Match)]
    if wrong or not isinstance(first, s.Match) or first.optional:
        problem = "With unique or induced, a query starts with its only MATCH, which is read as a shape."
        raise PatternError(problem, statement.text, (wrong or [first])[0].position)
