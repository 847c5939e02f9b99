"""Times that are written as numbers since 1970."""

_EPOCHS = (3e8, 4.2e9)  # 1979 to 2103, in seconds


def ticks_a_second(low: float, high: float) -> float | None:
    """The unit, from seconds to nanoseconds, in which numbers in this range are likely times, if any is."""
    return next(
        (per for per in (1, 1e3, 1e6, 1e9) if _EPOCHS[0] < low / per and high / per < _EPOCHS[1]), None
    )
