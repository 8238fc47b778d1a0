"""Intervals, paired tests and agreement (section 3.6.5). The unit is always the dialogue."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
from scipy import stats


@dataclass(frozen=True)
class Estimate:
    """A figure with its 95% interval."""

    value: float
    low: float | None = None
    high: float | None = None

    def __str__(self) -> str:
        digits = 2 if abs(self.value) < 6 else 1
        known = self.low is not None and self.high is not None
        interval = f" ({self.low:.{digits}f} to {self.high:.{digits}f})" if known else ""
        return f"{self.value:.{digits}f}{interval}"


@dataclass
class Comparison:
    """The reference system less another."""

    system: str
    metric: str
    dialogues: int
    difference: float
    cohens_d: float | None
    rank_biserial: float | None
    t_test_p: float
    wilcoxon_p: float
    bonferroni_p: float = 1
    holm_p: float = 1


def mean_of(values: Sequence[float]) -> Estimate:
    mean = float(np.mean(values))
    if len(values) < 2:
        return Estimate(mean)
    reach = float(stats.t.ppf(0.975, len(values) - 1) * stats.sem(values))
    return Estimate(mean, max(mean - reach, min(values)), min(mean + reach, max(values)))


def bootstrapped(measure: Callable[[Sequence[int]], float], count: int) -> Estimate:
    """For a figure that is not a mean. `measure` is given the rows of each resample."""
    resamples = np.random.default_rng(0).integers(count, size=(200, count))
    low, high = np.percentile([measure(rows.tolist()) for rows in resamples], [2.5, 97.5])
    return Estimate(measure(range(count)), float(low), float(high))


def compare(system: str, metric: str, differences: Sequence[float]) -> Comparison:
    gaps = np.round(differences, 9)
    mean, moved = float(gaps.mean()), gaps[gaps != 0]
    if len(gaps) < 2 or not len(moved):
        return Comparison(system, metric, len(gaps), mean, None, None, 1, 1)
    ranks, spread = stats.rankdata(abs(moved)), round(float(gaps.std(ddof=1)), 9)
    return Comparison(
        system,
        metric,
        len(gaps),
        mean,
        cohens_d=mean / spread if spread else None,
        rank_biserial=float(ranks @ np.sign(moved) / ranks.sum()),
        t_test_p=float(stats.ttest_1samp(gaps, 0).pvalue) if spread else 0.0,
        wilcoxon_p=float(stats.wilcoxon(moved, method="asymptotic").pvalue),
    )


def correct(family: Sequence[Comparison], *, ordinal: bool) -> None:
    """As in the paper: from Wilcoxon's p for ratings, and else from the t-test's."""
    from statsmodels.stats.multitest import multipletests

    raw = [one.wilcoxon_p if ordinal else one.t_test_p for one in family]
    corrected = (multipletests(raw, method=method)[1] for method in ("bonferroni", "holm"))
    for one, bonferroni, holm in zip(family, *corrected, strict=True):
        one.bonferroni_p, one.holm_p = float(bonferroni), float(holm)


def fleiss_kappa(items: Sequence[Sequence[float]]) -> float | None:
    """Over the items with the commonest number of raters, two at least."""
    from statsmodels.stats import inter_rater

    counts = [len(item) for item in items if len(item) > 1]
    rated = [item for item in items if counts and len(item) == max(set(counts), key=counts.count)]
    if len({score for item in rated for score in item}) < 2:
        return None
    return float(inter_rater.fleiss_kappa(inter_rater.aggregate_raters(rated)[0]))


def correlation(
    xs: Sequence[float], ys: Sequence[float], *, ranked: bool = False
) -> dict[str, float] | None:
    if len(xs) < 3 or len(set(xs)) < 2 or len(set(ys)) < 2:
        return None
    found = (stats.spearmanr if ranked else stats.pearsonr)(xs, ys)
    return None if math.isnan(found.pvalue) else {"r": found.statistic, "p": found.pvalue}
