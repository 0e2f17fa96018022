from django.utils.translation import gettext_lazy as _

from lims.core.navigation import Link, Section

MODELS = Section(_("Models"), "box", [])
