from django.utils.translation import gettext_lazy as _

from lims.core.navigation import Link, Section

SAMPLES = Section(
    _("Samples"),
    "trees",
    [
        Link(_("Specimens"), "records:specimen-list"),
        Link(_("Batches"), "records:batch-list"),
        Link(_("Strips"), "records:strip-list"),
        Link(_("Logs"), "records:log-list"),
        Link(_("Trees"), "records:tree-list"),
        Link(_("Sites"), "records:site-list"),
        Link(_("Species"), "records:species-list"),
        Link(_("Attributes"), "records:attribute-list"),
        Link(_("Import a sheet"), "instruments:sheet-import"),
    ],
)
TESTS = Section(
    _("Tests"),
    "hammer",
    [
        Link(_("Results"), "records:result-list"),
        Link(_("Entry grid"), "records:grid"),
        Link(_("Measurements"), "records:test-list"),
        Link(_("Load curves"), "records:loadcurve-list"),
        Link(_("Test report"), "records:report"),
        Link(_("Methods"), "records:methodversion-list"),
        Link(_("Properties"), "records:property-list"),
    ],
)
