"""Counts with exact 95% intervals."""

from collections.abc import Sequence
from typing import Any

from scipy.stats import binomtest, chi2


def share(outcomes: Sequence[bool]) -> dict[str, Any] | None:
    """Clopper and Pearson's interval. It takes files as independent, which one tape's are not."""
    if not outcomes:
        return None
    count, total = int(sum(outcomes)), len(outcomes)
    low, high = binomtest(count, total).proportion_ci()
    return {"count": count, "of": total, "share": count / total, "interval": [low, high]}


def hourly_rate(count: int, seconds: float) -> dict[str, Any] | None:
    """Garwood's interval for a Poisson count."""
    if not seconds:
        return None
    hours = seconds / 3600
    low = chi2.ppf(0.025, 2 * count) / 2 if count else 0.0
    high = chi2.ppf(0.975, 2 * count + 2) / 2
    interval = [low / hours, high / hours]
    return {"count": count, "hours": hours, "per_hour": count / hours, "interval": interval}
