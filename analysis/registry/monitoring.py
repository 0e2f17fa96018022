"""A model's errors in use, as reference values arrive."""

from dataclasses import dataclass
from datetime import datetime

from django.db.models import Avg

from analysis.recipes.report import RegressionScores
from instruments.quality import Chart, Limits, control_chart
from lims.core.models import User
from lims.records.models import Result

from .models import ModelVersion, Prediction
from .validating import training_rows

MOST_POINTS = 500


@dataclass(frozen=True)
class Check:
    specimen: int
    name: str
    predicted_at: datetime
    predicted: float
    measured: float


@dataclass(frozen=True)
class Monitor:
    checks: list[Check]
    chart: Chart


def monitor(user: User, version: ModelVersion) -> Monitor | None:
    """Predicted minus measured for the latest specimens, without those that the model learnt from."""
    card = version.card
    scores = card.report.scores.cross_validation or card.report.scores.test
    if version.measured_id is None or not isinstance(scores, RegressionScores) or not scores.rmse:
        return None
    predictions = Prediction.objects.readable_by(user).filter(batch__version=version).exclude(state=None)
    results = (
        Result.objects.readable_by(user)
        .usable()
        .filter(property=version.measured_id, state__in=predictions.values("state"))
    )
    references = dict(
        results.order_by().values_list("state").annotate(mean=Avg("value_at_12" if card.at_12 else "value"))
    )
    if not references:
        return None
    learnt = {row.specimen for row in training_rows(version) or []}
    columns = predictions.order_by("pk").values_list("state", "specimen", "name", "batch__created_at", "value")
    latest = {
        state: Check(specimen, name, at, value, references[state])
        for state, specimen, name, at, value in columns
        if value is not None and references.get(state) is not None and specimen not in learnt
    }
    checks = sorted(latest.values(), key=lambda check: check.predicted_at)[-MOST_POINTS:]
    errors = [check.predicted - check.measured for check in checks]
    return Monitor(checks, control_chart(errors, Limits(0, scores.rmse))) if checks else None
