"""Compare wavelength selectors, as a study of the tensile strength of birch did."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from analysis.recipes.recipe import Recipe
from analysis.recipes.steps.models import PLS
from analysis.recipes.steps.preprocessing import MSC, Derivative, SavitzkyGolay
from analysis.recipes.steps.selection import IVSO, MCUVE, VCPA
from analysis.recipes.steps.splits import SPXY

from .design import Arm, Design, Phase, Template, arm


def _selectors(design: Design, base: Recipe) -> list[Arm]:
    mcuve, vcpa, ivso = MCUVE(n_runs=4000, sample_share=0.8), VCPA(n_submodels=2000), IVSO(n_submodels=4000)
    if design.is_quick:
        mcuve = MCUVE(n_runs=300, sample_share=0.8)
        vcpa, ivso = VCPA(n_submodels=400, n_rounds=25, n_survivors=12), IVSO(n_submodels=300, max_rounds=30)
    chains = {
        "full": (_("Full spectrum"), []),
        "mcuve": ("MC-UVE", [mcuve]),
        "vcpa": ("VCPA", [vcpa]),
        "ivso": ("IVSO", [ivso]),
        "mcuve-vcpa": ("MC-UVE-VCPA", [mcuve, vcpa]),
        "mcuve-ivso": ("MC-UVE-IVSO", [mcuve, ivso]),
    }
    treated, model = design.treated(MSC(), Derivative(), SavitzkyGolay()), PLS(max_components=10)
    return [
        arm(key, label, base, preprocessing=treated, selection=chain, model=model)
        for key, (label, chain) in chains.items()
    ]


SELECTORS = Template(
    "selectors",
    gettext_noop("Compare wavelength selectors"),
    gettext_noop("The full spectrum against MC-UVE, VCPA, IVSO and their two chains, each with PLS."),
    lambda _design: [[Phase("selectors", gettext_noop("Wavelength selectors"), _selectors)]],
    repeats=(3, 6),
    paper_protocol=gettext_noop(
        "The paper splits once by SPXY, which makes an easy test set, runs each selector many times and reports the "
        "run with the lowest search error."
    ),
    paper_split=SPXY(calibration_share=0.8),
    paper_repeats=(5, 30),
    paper_takes_best=True,
)
