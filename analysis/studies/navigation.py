from django.utils.translation import gettext_lazy as _

from lims.core.navigation import Section

STUDIES = Section(_("Studies"), "flask", [])
