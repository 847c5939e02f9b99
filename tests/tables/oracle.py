"""The encoding of numbers and categories, as plainly as it can be said."""

import math
import statistics


def scores(values):
    median = statistics.median(values)
    deviation = statistics.median(abs(value - median) for value in values if value != median)
    tamed = [math.asinh((value - median) / deviation) for value in values]
    return [(value - statistics.fmean(tamed)) / statistics.pstdev(tamed) for value in tamed]


def distances(numbers, categories):
    rows = list(zip(scores(numbers), categories, strict=True))
    return [[math.sqrt((x - y) ** 2 + 2 * (a != b)) for y, b in rows] for x, a in rows]
