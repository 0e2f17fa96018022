"""Transfer between instruments, as a study of the bending strength of larch did."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from analysis.recipes.builtin import BUILT_IN
from analysis.recipes.recipe import Recipe
from analysis.recipes.steps.models import GFKSVR, Auto
from analysis.recipes.steps.splits import SPXY
from analysis.recipes.steps.transfer import Recalibrate

from .design import Arm, Design, Phase, Template, arm


def _transfers(design: Design, base: Recipe) -> list[Arm]:
    def named(name: str) -> Arm:
        """One name is one recipe, in a study and outside it."""
        preset = BUILT_IN[name]
        steps, model = preset.recipe, preset.recipe.model
        if design.is_quick and isinstance(model, GFKSVR):
            model = GFKSVR(n_dimensions=7, cv=3)
        treatments = design.cropped(steps.preprocessing)
        return arm(name, _(preset.label), base, preprocessing=treatments, transfer=steps.transfer, model=model)

    treated = named("slope-bias").recipe
    return [
        arm("none", _("No correction"), treated, transfer=[]),
        *map(named, ("slope-bias", "ds-pls", "pds-pls", "pds-gfk-svr", "ds-swcss-gfk-svr", "pds-swcss-gfk-svr")),
        arm("auto", _("Automatic"), base, model=Auto()),
        arm("alone", _("Second instrument alone"), treated, competes=False, transfer=[Recalibrate()]),
    ]


TRANSFER = Template(
    "transfer",
    gettext_noop("Transfer between instruments"),
    gettext_noop(
        "DS, PDS, SWCSS and GFK-SVR, beside no correction, slope and bias, the automatic transfer and a fresh "
        "calibration of the second instrument."
    ),
    lambda _design: [[Phase("transfers", gettext_noop("Transfer methods"), _transfers)]],
    repeats=(1, 5),
    is_transfer=True,
    paper_protocol=gettext_noop("The paper's kind of protocol splits once by SPXY, which makes an easy test set."),
    paper_split=SPXY(calibration_share=0.75),
)
