"""Figures for exploring a dataset."""

from typing import Any

import altair as alt
import numpy as np
from django.urls import reverse
from django.utils.translation import gettext as _

from analysis import chemometrics
from lims.errors import InputError
from lims.figures import themed

from .models import Dataset, Target

MOST_POINTS = 1500


def distribution(dataset: Dataset) -> dict[str, Any]:
    values = [row.value for row in dataset.content.rows]
    if dataset.target == Target.SPECIES:
        names, counts = np.unique(np.array(values), return_counts=True)
        data = [{"species": name, "rows": count} for name, count in zip(names.tolist(), counts.tolist(), strict=True)]
        encoding: dict[str, Any] = {
            "x": alt.X("rows:Q", title=_("Rows")),
            "y": alt.Y("species:N", title=None, sort="-x"),
        }
    else:
        counts, edges = np.histogram(np.array(values), bins=min(30, max(5, round(len(values) ** 0.5))))
        data = [{"from": edges[k], "to": edges[k + 1], "rows": int(count)} for k, count in enumerate(counts)]
        encoding = {
            "x": alt.X("from:Q", title=dataset.target_title, bin="binned", axis=alt.Axis(format=".3~r")),
            "x2": alt.X2("to:Q"),
            "y": alt.Y("rows:Q", title=_("Rows"), axis=alt.Axis(tickMinStep=1)),
        }
    return themed(
        alt.Chart(alt.InlineData(data), height=300)
        .mark_bar()
        .encode(tooltip=[alt.Tooltip("rows:Q", title=_("Rows"))], **encoding)
    )


def principal_components(dataset: Dataset) -> dict[str, Any] | None:
    """Scores of the first two components after SNV, without which the first would only show scatter."""
    content = dataset.content.thinned(MOST_POINTS)
    X = content.samples().X
    try:
        treated = chemometrics.SNV().fit_transform(X[:, np.isfinite(X).all(axis=0)])
        pca = chemometrics.PCA(variance_share=1.0).fit(treated)
    except InputError:
        return None
    if pca.n_components_ < 2:
        return None
    data = [
        {
            "pc1": round(first, 4),
            "pc2": round(second, 4),
            "code": row.code,
            "value": row.value,
            "url": reverse("records:specimen-detail", args=[row.specimen]),
        }
        for row, (first, second) in zip(content.rows, pca.transform(treated)[:, :2].tolist(), strict=True)
    ]
    first, second = (f"PC{k + 1} ({100 * share:.1f} %)" for k, share in enumerate(pca.trace_["variance_share"][:2]))
    value = "value:Q" if dataset.target == Target.PROPERTY else "value:N"
    chart = alt.Chart(alt.InlineData(data), height=270).mark_circle(size=45, opacity=0.85)
    chart = chart.encode(
        x=alt.X("pc1:Q", title=first),
        y=alt.Y("pc2:Q", title=second),
        href="url:N",
        tooltip=[alt.Tooltip("code:N", title=_("Specimen")), alt.Tooltip(value, title=_("Value"))],
    )
    if dataset.target != Target.NONE:
        chart = chart.encode(color=alt.Color(value, title=dataset.target_title, legend=alt.Legend(columns=3)))
    return themed(chart)
