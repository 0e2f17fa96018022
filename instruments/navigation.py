from django.utils.translation import gettext_lazy as _

from lims.core.navigation import Link, Section

SCANS = Section(_("Scans"), "wave-sine", [])
