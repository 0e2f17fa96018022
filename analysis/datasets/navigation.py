from django.utils.translation import gettext_lazy as _

from lims.core.navigation import Section

DATASETS = Section(_("Datasets"), "database", [])
