"""Identify species with SPA and a BP network, as a study of ten timbers did."""

import numpy as np
from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from analysis.recipes.recipe import Recipe
from analysis.recipes.samples import Task
from analysis.recipes.steps.base import Step
from analysis.recipes.steps.models import BP
from analysis.recipes.steps.preprocessing import MSC, SNV, MovingAverage, SavitzkyGolay
from analysis.recipes.steps.selection import GA, PCA, SPA
from analysis.recipes.steps.splits import RandomSplit

from .design import Arm, Design, Phase, Template, arm

TREATMENTS = [
    (smoothing, *rest) for smoothing in (MovingAverage(), SavitzkyGolay()) for rest in ((), (MSC(),), (SNV(),))
]
FIRST_COUNT = 10
COUNTS = {"quick": (5, 10, 20), "full": (5, 7, 8, 9, 10, 20, 25)}
STARTS = {"quick": 3, "full": 8}
PEAK_WINDOW_NM = 50


def absorption_peaks(wavelengths_nm: np.ndarray, absorbance: np.ndarray, most: int) -> list[float]:
    """The most prominent wavelengths that absorb more than anything else within their window, in ascending order."""
    from scipy.ndimage import uniform_filter1d
    from scipy.signal import find_peaks

    window = max(round(PEAK_WINDOW_NM / np.median(np.diff(wavelengths_nm))), 3)
    smooth = uniform_filter1d(absorbance, window // 5 | 1, mode="nearest")
    peaks, found = find_peaks(smooth, distance=window // 2, prominence=0.005 * np.ptp(smooth))
    return sorted(np.round(wavelengths_nm[peaks[np.argsort(-found["prominences"])[:most]]], 1).tolist())


def _with(design: Design, base: Recipe, key: str, label: str, *selection: Step) -> Arm:
    return arm(key, label, base, selection=selection, model=BP(max_iter=100) if design.is_quick else BP())


def _treated(design: Design, base: Recipe, selection: PCA | SPA) -> list[Arm]:
    return [
        _with(
            design,
            base.model_copy(update={"preprocessing": design.treated(*steps)}),
            "-".join(step.method for step in steps),
            " + ".join(_(step.label) for step in steps),
            selection,
        )
        for steps in TREATMENTS
    ]


def _by_pca(design: Design, base: Recipe) -> list[Arm]:
    return _treated(design, base, PCA())


def _by_spa(design: Design, base: Recipe) -> list[Arm]:
    return _treated(design, base, SPA(start_nm=design.starts_nm[0], n_bands=FIRST_COUNT))


def _starts(design: Design, base: Recipe) -> list[Arm]:
    return [
        _with(design, base, f"{nm:g}", f"{nm:g} nm", SPA(start_nm=nm, n_bands=FIRST_COUNT)) for nm in design.starts_nm
    ]


def _counts(design: Design, base: Recipe) -> list[Arm]:
    start_nm = getattr(base.selection[0], "start_nm", None) if base.selection else None
    return [
        _with(design, base, str(count), _("%(count)d bands") % {"count": count}, SPA(start_nm=start_nm, n_bands=count))
        for count in design.counts
    ]


def _pruned(design: Design, base: Recipe) -> list[Arm]:
    search = GA(population=8, generations=4, cv=2) if design.is_quick else GA()
    return [
        _with(design, base, "spa-bp", "SPA-BP", *base.selection),
        _with(design, base, "spa-ga-bp", "SPA-GA-BP", *base.selection, search),
    ]


SPECIES = Template(
    "species",
    gettext_noop("Identify species"),
    gettext_noop("Treatments with PCA-BP and SPA-BP, then SPA's start and its number of bands, then SPA-GA-BP."),
    lambda _design: [
        [
            Phase("pca", gettext_noop("Treatments, with PCA-BP"), _by_pca),
            Phase("spa", gettext_noop("Treatments, with SPA-BP"), _by_spa),
        ],
        [Phase("starts", gettext_noop("Where SPA starts"), _starts)],
        [Phase("counts", gettext_noop("Number of bands"), _counts)],
        [Phase("pruned", gettext_noop("With and without the genetic algorithm"), _pruned)],
    ],
    repeats=(3, 20),
    task=Task.SPECIES,
    paper_protocol=gettext_noop(
        "The paper splits single scans at random, so that one block lies on both sides, and picks the treatment, the "
        "start and the count by their test accuracy."
    ),
    paper_split=RandomSplit(calibration_share=0.8),
    paper_repeats=(1, 20),
)
