"""Where does this pattern of linked rows occur?"""

from typing import TYPE_CHECKING, Any

from starlace.workspace.core import Core

if TYPE_CHECKING:
    from starlace.graphs import Graph
    from starlace.matching import Count
    from starlace.matching.pattern import Pattern
    from starlace.workspace.questions.found import Found
    from starlace.workspace.questions.matchers import Matchers


class Patterns(Core):
    """The methods of `Workspace` that match patterns."""

    def count(self, pattern: "str | Pattern | Graph", *, unique: bool = True, **options: Any) -> "Count":
        """Count a pattern's occurrences. The options are `Matcher.count`'s, `cancel` among them."""
        return self._matchers().count(pattern, unique=unique, **{"threads": self._threads, **options})

    def match(self, pattern: "str | Pattern | Graph", *, unique: bool = True, **options: Any) -> "Found":
        return self._matchers().find(pattern, unique=unique, **{"threads": self._threads, **options})

    def _matchers(self) -> "Matchers":
        from starlace.workspace.questions.matchers import Matchers

        return self._now().kept(Matchers)
