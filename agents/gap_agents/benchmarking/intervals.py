"""95% confidence intervals that count both the problems and the seeds."""

from typing import NamedTuple

import numpy as np
from scipy import stats

from gap_env.arrays import Array


class Interval(NamedTuple):
    """A mean, and the ends of its confidence interval."""

    mean: float
    low: float
    high: float


def accuracy(scores: Array) -> Interval:
    """Return the mean of `scores` (seed, problem) with its confidence interval.

    Two successes and two failures are added for the interval, so that it does not vanish near 0 and 1.
    """
    padded = np.concatenate([scores.mean(0), [0, 0, 1, 1]])
    return _interval(float(scores.mean(dtype=float)), padded, [scores], 0)


def difference(scores: Array, baseline: Array) -> Interval:
    """Return the mean gain of `scores` over `baseline`, both (seed, problem), with a paired interval."""
    padded = np.concatenate([scores.mean(0) - baseline.mean(0), [-1, 1]])
    return _interval(
        float(scores.mean(dtype=float) - baseline.mean(dtype=float)), padded, [scores, baseline], -1
    )


def _interval(mean: float, by_problem: Array, sides: list[Array], least: float) -> Interval:
    """The variances over problems and over seeds add, with Welch's degrees of freedom."""
    samples = [by_problem, *(scores.mean(1, dtype=float) for scores in sides if len(scores) > 1)]
    variances = np.array([sample.var(ddof=1) / len(sample) for sample in samples])
    freedom = variances.sum() ** 2 / (variances**2 / [len(sample) - 1 for sample in samples]).sum()
    margin, centre = stats.t.ppf(0.975, freedom) * variances.sum() ** 0.5, by_problem.mean()
    return Interval(
        mean, float(max(min(centre - margin, mean), least)), float(min(max(centre + margin, mean), 1))
    )
