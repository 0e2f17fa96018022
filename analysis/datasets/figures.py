"""Figures for exploring a dataset."""

from typing import Any

import altair as alt
import numpy as np
from django.urls import reverse
from django.utils.translation import gettext as _

from analysis import chemometrics
from analysis.recipes.samples import Task
from lims.errors import InputError
from lims.figures import themed
from lims.records.attributes import defined, values_of
from lims.records.models import Attribute, Kind

from .models import Dataset, Target

MOST_POINTS = 1500


def distribution(dataset: Dataset) -> dict[str, Any]:
    values = [row.value for row in dataset.content.rows]
    if dataset.task is Task.SPECIES:
        names, counts = np.unique(np.array(values), return_counts=True)
        data = [{"name": name, "rows": count} for name, count in zip(names.tolist(), counts.tolist(), strict=True)]
        encoding: dict[str, Any] = {
            "x": alt.X("rows:Q", title=_("Rows")),
            "y": alt.Y("name:N", title=None, sort="-x"),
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


def colourings(dataset: Dataset) -> list[Attribute]:
    """The attributes that its specimens have now, which can colour its points in place of the reference value."""
    keys = {key for held in values_of(dataset.specimens.all()).values() for key in held}
    return [each for each in defined() if each.key in keys and each != dataset.category]


def principal_components(dataset: Dataset, colouring: Attribute | None = None) -> dict[str, Any] | None:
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
    values: list[Any] = [row.value for row in content.rows]
    title, scale = dataset.target_title, "Q" if dataset.target == Target.PROPERTY else "N"
    if colouring:
        held = values_of({row.specimen for row in content.rows})
        values = [held[row.specimen].get(colouring.key) for row in content.rows]
        title, scale = colouring.heading, "Q" if colouring.kind == Kind.NUMBER else "N"
        values = values if scale == "Q" else [value or _("Not recorded") for value in values]
    scores = pca.transform(treated)[:, :2].tolist()
    data = [
        {
            "pc1": round(first, 4),
            "pc2": round(second, 4),
            "code": row.code,
            "value": value,
            "url": reverse("records:specimen-detail", args=[row.specimen]),
        }
        for row, value, (first, second) in zip(content.rows, values, scores, strict=True)
    ]
    first, second = (f"PC{k + 1} ({100 * share:.1f} %)" for k, share in enumerate(pca.trace_["variance_share"][:2]))
    chart = alt.Chart(alt.InlineData(data), height=270).mark_circle(size=45, opacity=0.85)
    chart = chart.encode(
        x=alt.X("pc1:Q", title=first),
        y=alt.Y("pc2:Q", title=second),
        href="url:N",
        tooltip=[alt.Tooltip("code:N", title=_("Specimen")), alt.Tooltip(f"value:{scale}", title=_("Value"))],
    )
    if colouring or dataset.target != Target.NONE:
        chart = chart.encode(color=alt.Color(f"value:{scale}", title=title, legend=alt.Legend(columns=3)))
    return themed(chart)
