"""The parameters of the published method."""

from dataclasses import dataclass
from numbers import Real

from starlace.errors import InputError


@dataclass(frozen=True, kw_only=True)
class PAL:
    """The published method with your own parameters, as in `Labeler(X, method=PAL(top=0.3))`.

    Args:
        theta: Rows at least this similar are neighbours. None takes the value that makes 1.5% of all pairs
            so.
        top: The share of rows kept as representatives.
        damping: PageRank's γ.
        tolerance: PageRank's ε.
    """

    theta: float | None = None
    top: float = 0.5
    damping: float = 0.85
    tolerance: float = 1e-9

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if name == "theta" and value is None:
                continue
            closed = name in ("theta", "top")
            if not isinstance(value, Real) or not 0 < float(value) <= 1 or (value == 1 and not closed):
                raise InputError(
                    f"{name} must be above 0 and {'at most' if closed else 'below'} 1; got {value!r}."
                )
