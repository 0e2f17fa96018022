"""The shift as the tidy table of predictions, with each specimen's class and verdict."""

from typing import Any

from analysis.panels.models import PanelRow
from analysis.registry.exporting import Table, tidy_table
from analysis.registry.models import Prediction
from lims.core.models import User

from .models import Station
from .showing import turns_of_shift


def table_of_shift(user: User, station: Station) -> Table:
    answered = turns_of_shift(station).exclude(answer=None)
    # Each row of a turn repeats these two.
    said = {answer: rows[0] for answer, rows in answered.values_list("answer", "rows") if rows}
    parts = PanelRow.objects.filter(batch__in=answered.values("answer"))
    of_prediction = {pk: said.get(answer, {}) for pk, answer in parts.values_list("prediction", "batch")}
    further: dict[str, Any] = {
        name: {pk: row.get(name) for pk, row in of_prediction.items()}
        for name in ("sorted_as", "verdict")
        if any(name in row for row in said.values())
    }
    return tidy_table(user, Prediction.objects.filter(pk__in=parts.values("prediction")), further=further)
