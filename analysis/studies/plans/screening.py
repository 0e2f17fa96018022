"""Screen outliers and treatments, then compare models, as a study of the density of pine did."""

from dataclasses import replace

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from analysis.recipes.recipe import Recipe
from analysis.recipes.steps.models import BP, PLS, SVR, ATSpecNet
from analysis.recipes.steps.outliers import HLSR, ODXY, SpectralResidual
from analysis.recipes.steps.preprocessing import MSC, SNV, Autoscale, Detrend, SavitzkyGolay
from analysis.recipes.steps.selection import CARS
from analysis.recipes.steps.splits import RandomSplit

from .design import Arm, Design, Phase, Template, arm

# Centring is not among them, since PLS always centres.
SMOOTHING = SavitzkyGolay()
TREATMENTS = (
    (),
    (MSC(),),
    (SNV(),),
    (SNV(), Detrend()),
    (SMOOTHING,),
    (SMOOTHING, MSC()),
    (SMOOTHING, SNV()),
    (SMOOTHING, Detrend()),
    (SMOOTHING, Autoscale()),
    (SMOOTHING, SNV(), Autoscale()),
)


def _screenings(_design: Design, base: Recipe) -> list[Arm]:
    methods = {"HLSR": HLSR(), "ODXY": ODXY(), _("Spectral residual"): SpectralResidual()}
    screened = [arm(step.method, label, base, outliers=[step]) for label, step in methods.items()]
    return [arm("none", _("No screening"), base), *screened]


def _treatments(design: Design, base: Recipe) -> list[Arm]:
    return [
        arm(
            "-".join(step.method for step in steps) or "none",
            " + ".join(_(step.label) for step in steps) or _("Untreated"),
            base,
            preprocessing=design.treated(*steps),
        )
        for steps in TREATMENTS
    ]


def _models(design: Design, base: Recipe) -> list[Arm]:
    effort = {} if design.is_quick else {"n_runs": 100, "cv": 10}
    cars = CARS(max_components=15, min_bands=ATSpecNet.least_bands, **effort)
    selected = base.model_copy(update={"selection": (cars,)})
    network = ATSpecNet(epochs=30, learning_rate=0.001) if design.is_quick else ATSpecNet()
    return [
        arm("full", _("PLS, full spectrum"), base),
        arm("pls", "CARS-PLS", selected, model=PLS()),
        arm("svr", "CARS-SVR", selected, model=SVR()),
        arm("bp", "CARS-BP", selected, model=BP()),
        arm("cnn", "CARS-ATSpecNet", selected, model=network),
    ]


def _shares(design: Design, base: Recipe) -> list[Arm]:
    return [
        replace(
            arm(f"{each.key}-{share}", each.label, each.recipe, split=RandomSplit(calibration_share=share / 100)),
            competes=False,
            series=each.label,
            x=share,
        )
        for share in range(50, 91, 20 if design.is_quick else 5)
        for each in _models(design, base)[1:]
    ]


SCREENING = Template(
    "screening",
    gettext_noop("Screen and compare models"),
    gettext_noop("Outlier methods, then treatments, then CARS with PLS, SVR, a BP network and a CNN."),
    lambda _design: [
        [Phase("outliers", gettext_noop("Outlier methods"), _screenings)],
        [Phase("treatments", gettext_noop("Treatments"), _treatments)],
        [
            Phase("models", gettext_noop("Models"), _models),
            Phase("shares", gettext_noop("Calibration shares"), _shares, is_curve=True),
        ],
    ],
    repeats=(2, 5),
    paper_protocol=gettext_noop(
        "The paper splits once, and picks the outlier method, the treatment and the model by their test errors."
    ),
    paper_split=RandomSplit(calibration_share=0.75),
)
