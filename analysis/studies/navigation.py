from django.utils.translation import gettext_lazy as _

from lims.core.navigation import Link, Section

STUDIES = Section(
    _("Studies"),
    "flask",
    [
        Link(_("Studies"), "studies:study-list"),
        Link(_("Runs"), "studies:run-list"),
        Link(_("Wavelength map"), "studies:wavelength-map"),
        Link(_("Standards to scan"), "studies:standards"),
        Link(_("Step reference"), "studies:steps"),
    ],
)
