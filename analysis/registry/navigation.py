from django.utils.translation import gettext_lazy as _

from lims.core.navigation import Link, Section

MODELS = Section(
    _("Models"),
    "box",
    [
        Link(_("Registry"), "registry:modelversion-list"),
        Link(_("Panels"), "panels:panel-list"),
        Link(_("Predictions"), "registry:predictionbatch-list"),
        Link(_("Validations"), "registry:validation-list"),
    ],
)
