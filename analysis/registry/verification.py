from collections.abc import Iterator

from django.utils.translation import gettext as _

from lims.core.verification import name_of

from .models import Prediction, PredictionBatch


def check_predictions() -> Iterator[str]:
    for batch in PredictionBatch.objects.iterator():
        if Prediction.digest_of(batch.predictions.order_by("pk")) != batch.digest:
            name = name_of(PredictionBatch, batch.pk, batch.name)
            yield _("The content of %(record)s does not match its digest.") % {"record": name}
