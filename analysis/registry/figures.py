from typing import Any

import altair as alt
from django.urls import reverse
from django.utils.translation import gettext as _

from lims.figures import GREY, PALETTE

from .monitoring import Monitor


def error_chart(found: Monitor, unit: str) -> Any:
    limits, alarms = found.chart.limits, {alarm.index for alarm in found.chart.alarms}
    assert limits is not None
    data = [
        {
            "order": index + 1,
            "error": check.predicted - check.measured,
            "name": check.name,
            "date": check.predicted_at.date().isoformat(),
            "alarm": index in alarms,
            "url": reverse("records:specimen-detail", args=[check.specimen]),
        }
        for index, check in enumerate(found.checks)
    ]
    title = _("Predicted − measured") + (f" ({unit})" if unit else "")
    points = alt.Chart(alt.InlineData(data)).encode(
        x=alt.X("order:Q", title=_("Specimen, in the order of prediction"), axis=alt.Axis(tickMinStep=1, grid=False)),
        y=alt.Y("error:Q", title=title, axis=alt.Axis(grid=False)),
    )
    lines = [
        alt.Chart(alt.InlineData([{"error": y} for y in levels]))
        .mark_rule(color=colour, strokeDash=dash)
        .encode(y="error:Q")
        for levels, colour, dash in (
            ([0], GREY, [1, 0]),
            (limits.warning, PALETTE[4], [5, 4]),
            (limits.action, PALETTE[1], [1, 0]),
        )
    ]
    marks = points.mark_point(filled=True, size=50, opacity=1).encode(
        color=alt.condition("datum.alarm", alt.value(PALETTE[1]), alt.value(PALETTE[0])),
        shape=alt.condition("datum.alarm", alt.value("diamond"), alt.value("circle")),
        href="url:N",
        tooltip=[
            alt.Tooltip("name:N", title=_("Specimen")),
            alt.Tooltip("date:N", title=_("Date")),
            alt.Tooltip("error:Q", title=_("Predicted − measured"), format=".3~r"),
        ],
    )
    return alt.layer(*lines, points.mark_line(color=GREY, strokeWidth=0.7), marks).properties(height=220)
