from django.utils.translation import gettext_lazy as _

from lims.core.navigation import Link, Section

DATASETS = Section(_("Datasets"), "database", [Link(_("Datasets"), "datasets:dataset-list")])
