"""Transfer between instruments, as a study of the bending strength of larch did."""

from django.utils.translation import gettext as _
from django.utils.translation import gettext_noop

from analysis.recipes.recipe import Recipe
from analysis.recipes.steps.models import GFKSVR, Auto
from analysis.recipes.steps.preprocessing import SNV, SavitzkyGolay
from analysis.recipes.steps.splits import SPXY
from analysis.recipes.steps.transfer import DS, PDS, SWCSS, Recalibrate, SlopeBias

from .design import Arm, Design, Phase, Template, arm


def _transfers(design: Design, base: Recipe) -> list[Arm]:
    treated = base.model_copy(update={"preprocessing": design.treated(SavitzkyGolay(), SNV())})
    gfk = GFKSVR(n_dimensions=7, cv=3) if design.is_quick else GFKSVR()
    return [
        arm("none", _("No correction"), treated),
        arm("slope-bias", _("Slope and bias"), treated, transfer=[SlopeBias()]),
        arm("ds-pls", "DS-PLS", treated, transfer=[DS()]),
        arm("pds-pls", "PDS-PLS", treated, transfer=[PDS()]),
        arm("pds-gfk-svr", "PDS-GFK-SVR", treated, transfer=[PDS()], model=gfk),
        arm("ds-swcss-gfk-svr", "DS-SWCSS-GFK-SVR", treated, transfer=[DS(), SWCSS()], model=gfk),
        arm("pds-swcss-gfk-svr", "PDS-SWCSS-GFK-SVR", treated, transfer=[PDS(), SWCSS()], model=gfk),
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
