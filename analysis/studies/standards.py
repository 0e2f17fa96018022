"""Which specimens to scan on a second instrument."""

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from analysis.datasets.models import Dataset
from lims.core.models import User
from lims.errors import InputError
from lims.records.models import Specimen

USUAL_COUNT = 15
MOST_COUNT = 200


def suggest_standards(user: User, dataset: Dataset, count: int = USUAL_COUNT) -> list[Specimen]:
    """Up to `count` intact specimens that span the dataset, most useful first."""
    import numpy as np

    from analysis.chemometrics import AutoTransfer

    dataset.require_open_to(user)
    intact: QuerySet[Specimen] = dataset.specimens.filter(is_intact=True).select_related("tree", "species")
    by_id = {specimen.pk: specimen for specimen in intact}
    if not by_id:
        raise InputError(
            _(
                "No specimen of this dataset is intact. Scan untested specimens of the same material on the first "
                "instrument, freeze them as a dataset of spectra only, and ask again with that one."
            )
        )
    samples = dataset.samples()
    eligible = np.isin(samples.specimens, list(by_id))
    rows = AutoTransfer.suggest_standards(samples.X, min(count, len(by_id)), samples.specimens, eligible)
    return [by_id[pk] for pk in samples.specimens[rows].tolist()]
