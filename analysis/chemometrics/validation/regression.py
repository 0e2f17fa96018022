from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from analysis.chemometrics.inputs import ROUND_OFF, as_target, is_constant
from lims.errors import InputError
from lims.i18n import gettext as _


@dataclass(frozen=True)
class RegressionStatistics:
    """A figure is None where it is undefined: with one sample, equal values, or a ratio to an error of zero."""

    n: int
    # The mean of predicted - reference: positive when the model predicts too high.
    bias: float
    # RMSEP, RMSECV or RMSEC, according to the predictions given.
    rmse: float
    # The SD of the errors, which leaves the bias out.
    sep: float | None
    # The SD of the reference values.
    sd: float | None
    # 1 - Σe² / Σ(y - ȳ)², which can be negative. Not the square of `r`, Pearson's correlation.
    r2: float | None
    r: float | None
    # The least-squares line: reference = intercept + slope · predicted.
    slope: float | None
    intercept: float | None
    # SD / RMSE, and SD / SEP.
    rpd: float | None
    rpd_sep: float | None
    # Interquartile range / RMSE, with linearly interpolated quartiles.
    rpiq: float | None
    # Range / SEP.
    rer: float | None
    # 2 · RMSE, which covers about 95 % of the errors.
    uncertainty: float


def paired(reference: ArrayLike, predicted: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    predictions = np.asarray(predicted, dtype=np.float64).ravel()
    if not predictions.size or not np.isfinite(predictions).all():
        raise InputError(_("Statistics need a prediction for every sample, and at least one sample."))
    return as_target(reference, len(predictions), allow_constant=True), predictions


def regression_statistics(reference: ArrayLike, predicted: ArrayLike) -> RegressionStatistics:
    y, predictions = paired(reference, predicted)
    errors = predictions - y
    rmse = float(np.sqrt(np.mean(errors**2)))
    sep = float(errors.std(ddof=1)) if len(y) > 1 else None
    sd = float(y.std(ddof=1)) if len(y) > 1 else None
    y_varies, predictions_vary = not is_constant(y), not is_constant(predictions)
    covariance = np.mean((y - y.mean()) * (predictions - predictions.mean()))
    slope = float(covariance / predictions.var()) if predictions_vary else None
    r = float(np.clip(covariance / y.std() / predictions.std(), -1, 1)) if y_varies and predictions_vary else None

    def ratio(spread: float | None, error: float | None) -> float | None:
        if spread is None or error is None or error <= ROUND_OFF * np.abs(y).max():
            return None
        return float(spread / error)

    return RegressionStatistics(
        n=len(y),
        bias=float(errors.mean()),
        rmse=rmse,
        sep=sep,
        sd=sd,
        r2=float(1 - rmse**2 / y.var()) if y_varies else None,
        r=r,
        slope=slope,
        intercept=None if slope is None else float(y.mean() - slope * predictions.mean()),
        rpd=ratio(sd, rmse),
        rpd_sep=ratio(sd, sep),
        rpiq=ratio(np.ptp(np.percentile(y, [25, 75])) if len(y) > 1 else None, rmse),
        rer=ratio(np.ptp(y), sep),
        uncertainty=2 * rmse,
    )


def standard_error_of_calibration(reference: ArrayLike, fitted: ArrayLike, n_components: int) -> float | None:
    """SEC of a mean-centred model, with n - k - 1 degrees of freedom. None if none are left."""
    y, predictions = paired(reference, fitted)
    freedom = len(y) - n_components - 1
    return float(np.sqrt(np.sum((predictions - y) ** 2) / freedom)) if freedom > 0 else None


def suspect_residuals(reference: ArrayLike, predicted: ArrayLike) -> np.ndarray:
    """True where the error lies beyond ±3 SEP once the bias is removed: samples to look into, not to drop."""
    y, predictions = paired(reference, predicted)
    deviations = np.abs(predictions - y - np.mean(predictions - y))
    sep = np.sqrt(np.sum(deviations**2) / max(len(y) - 1, 1))
    return deviations > max(3 * sep, ROUND_OFF * np.abs(y).max())
