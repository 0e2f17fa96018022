from django.utils.translation import gettext_lazy as _

from lims.core.navigation import Link, Section

RESULTS = Section(
    _("Project results"),
    "chart-bar",
    [Link(_("By project"), "results:projects"), Link(_("Sorting rules"), "results:sortingrule-list")],
)
