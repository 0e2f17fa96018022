"""Ways to find calibration rows that do not belong. Test rows and held-out folds are never screened."""

from typing import Any, ClassVar, Literal

from analysis.recipes.report import Plot
from analysis.recipes.samples import Samples
from analysis.recipes.steps.base import COMPONENTS, REGRESSION_ONLY, Step, components, setting
from lims.i18n import gettext_noop


class Screening(Step):
    # The labels of the estimator's two statistics, across and up.
    axes: ClassVar[tuple[str, str]]
    # Whether the upper limit holds below zero too.
    is_signed: ClassVar[bool] = False

    def plots(self, fitted: Any, samples: Samples) -> list[Plot]:
        (x_name, x), (y_name, y) = list(fitted.statistics_.items())[:2]
        x_marks, y_marks = ([fitted.limits_[name]] if name in fitted.limits_ else [] for name in (x_name, y_name))
        return [
            Plot(
                kind="points",
                title=gettext_noop("Outlier screening"),
                x_label=self.axes[0],
                y_label=self.axes[1],
                x=x,
                y=y,
                specimens=samples.specimens,
                flagged=fitted.flagged_,
                x_marks=x_marks,
                y_marks=y_marks + [-limit for limit in y_marks if self.is_signed],
            )
        ]

    def findings(self, fitted: Any) -> dict[str, float]:
        return {gettext_noop("Rows dropped"): fitted.flagged_.sum()}


def _sd_limit() -> Any:
    return setting(
        2.5,
        gettext_noop("Limit (SD)"),
        gettext_noop("Rows this many standard deviations above the mean are dropped."),
        ge=1,
        le=10,
    )


class HLSR(Screening):
    label = gettext_noop("Leverage and studentized residual")
    help = gettext_noop("HLSR: drops rows whose reference value a PLS model of the others cannot explain.")
    estimator = "HLSR"
    tasks = REGRESSION_ONLY
    axes = (gettext_noop("Leverage"), gettext_noop("Studentized residual"))
    is_signed = True

    method: Literal["hlsr"] = "hlsr"
    residual_limit: float = setting(
        2.365, gettext_noop("Residual limit"), gettext_noop("The largest studentized residual allowed."), ge=1, le=10
    )
    rule: Literal["residual", "both", "either"] = setting(
        "residual",
        gettext_noop("Rule"),
        gettext_noop("Which limits a row must pass to be dropped."),
        options={
            "residual": gettext_noop("The residual alone"),
            "both": gettext_noop("Residual and leverage"),
            "either": gettext_noop("Residual or leverage"),
        },
    )
    leverage_factor: float = setting(
        3,
        gettext_noop("Leverage limit"),
        gettext_noop("As a multiple of the mean leverage."),
        expert=True,
        ge=1,
        le=10,
    )
    n_components: int | None = components(expert=True)


class ODXY(Screening):
    label = gettext_noop("ODXY")
    help = gettext_noop("Drops rows far from the mean in spectrum and property together. It drops valid extremes too.")
    estimator = "ODXY"
    tasks = REGRESSION_ONLY
    axes = (gettext_noop("Distance of the spectrum"), gettext_noop("Distance of the property"))

    method: Literal["odxy"] = "odxy"
    sd_limit: float = _sd_limit()


class SpectralResidual(Screening):
    label = gettext_noop("Spectral residual")
    help = gettext_noop("Drops spectra that the first principal components describe badly.")
    estimator = "SpectralResidual"
    needs_reference = False
    axes = (gettext_noop("Leverage"), gettext_noop("Spectral residual"))

    method: Literal["spectral_residual"] = "spectral_residual"
    n_components: int = setting(5, COMPONENTS, gettext_noop("Principal components that are fitted."), ge=1, le=100)
    confidence: float = setting(
        0.99, gettext_noop("Confidence"), gettext_noop("The share of ordinary spectra that pass."), ge=0.5, le=0.9999
    )


class MonteCarlo(Screening):
    label = gettext_noop("Monte-Carlo")
    help = gettext_noop("Drops rows that many random PLS models predict badly or unsteadily.")
    estimator = "MonteCarloOutliers"
    tasks = REGRESSION_ONLY
    axes = (gettext_noop("Mean error"), gettext_noop("SD of the errors"))

    method: Literal["monte_carlo"] = "monte_carlo"
    sd_limit: float = _sd_limit()
    n_runs: int = setting(
        1000,
        gettext_noop("Random fits"),
        gettext_noop("More fits give a steadier result."),
        expert=True,
        ge=50,
        le=20_000,
    )
    ratio: float = setting(
        0.75,
        gettext_noop("Sampled share"),
        gettext_noop("The share of the calibration units that each random fit uses."),
        expert=True,
        ge=0.3,
        le=0.95,
    )
    n_components: int | None = components(expert=True)
