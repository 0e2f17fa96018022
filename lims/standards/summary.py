"""The statistics of a test report."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from lims.standards.rounding import round_to

ACCURACY_TARGET_PCT = Decimal(5)


@dataclass(frozen=True)
class Summary:
    """One value has no spread, and a mean of zero no relative spread: those figures are then None."""

    n: int
    mean: Decimal
    minimum: Decimal
    maximum: Decimal
    sd: Decimal | None = None
    standard_error: Decimal | None = None
    cv_pct: Decimal | None = None
    accuracy_index_pct: Decimal | None = None

    def rounded(self, interval: Decimal) -> "Summary":
        """The mean to the results' interval, its spread one digit finer, percentages to a tenth."""

        def to(value: Decimal | None, step: Decimal) -> Decimal | None:
            return None if value is None else round_to(value, step)

        finer, tenth = interval / 10, Decimal("0.1")
        return Summary(
            self.n,
            mean=round_to(self.mean, interval),
            minimum=round_to(self.minimum, interval),
            maximum=round_to(self.maximum, interval),
            sd=to(self.sd, finer),
            standard_error=to(self.standard_error, finer),
            cv_pct=to(self.cv_pct, tenth),
            accuracy_index_pct=to(self.accuracy_index_pct, tenth),
        )


def summarise(values: Sequence[Decimal]) -> Summary:
    n, mean, minimum, maximum = len(values), statistics.mean(values), min(values), max(values)
    if n == 1:
        return Summary(n, mean, minimum, maximum)
    sd = statistics.stdev(values)
    error = sd / Decimal(n).sqrt()
    if not mean:
        return Summary(n, mean, minimum, maximum, sd, error)
    return Summary(n, mean, minimum, maximum, sd, error, 100 * sd / abs(mean), 200 * error / abs(mean))


def specimens_needed(cv_pct: Decimal) -> int:
    """How many specimens bring the accuracy index to its target, at 95 % confidence."""
    return int(((cv_pct * Decimal("1.96") / ACCURACY_TARGET_PCT) ** 2).to_integral_value("ROUND_CEILING"))
