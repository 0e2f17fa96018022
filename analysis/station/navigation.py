from django.utils.translation import gettext_lazy as _

from lims.core.navigation import Link, Section

STATION = Section(
    _("Station"),
    "qrcode",
    [Link(_("Scan stations"), "station:station-list"), Link(_("Sent to the lab"), "station:referral-list")],
)
