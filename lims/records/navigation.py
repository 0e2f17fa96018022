from django.utils.translation import gettext_lazy as _

from lims.core.navigation import Link, Section

SAMPLES = Section(
    _("Samples"), "trees", [Link(_("Specimens"), "records:specimen-list"), Link(_("Trees"), "records:tree-list")]
)
TESTS = Section(_("Tests"), "hammer", [])
