from django.utils.translation import gettext_lazy as _

from lims.core.navigation import Link, Section

SCANS = Section(
    _("Scans"),
    "wave-sine",
    [
        Link(_("Spectra"), "instruments:spectrum-list"),
        Link(_("Imports"), "instruments:upload-list"),
        Link(_("Coverage"), "instruments:coverage"),
        Link(_("Instruments"), "instruments:instrument-list"),
    ],
)
