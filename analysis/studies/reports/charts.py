"""Every kind of figure, defined once for the page and for print."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

import altair as alt
import numpy as np
from altair.utils.schemapi import disable_debug_mode
from django.utils.translation import gettext as _

from analysis.recipes.report import Plot, Points, Spectra
from lims.figures import GREY, PALETTE

from .subject import Subject

# Altair would check each part against the schema as it is made, which takes longer than the rest of the page.
disable_debug_mode()

HEIGHT = 260
# More marks than this hide each other and stall the browser.
MOST_POINTS = 3000
FREE = alt.Scale(zero=False)
TIGHT = alt.Scale(zero=False, nice=False)


def chart(**columns: Any) -> alt.Chart:
    """Data in columns, as one string: a third of the size of rows, and Altair does not walk through it."""
    text = json.dumps([columns], separators=(",", ":"), default=lambda array: array.tolist())
    return alt.Chart(alt.InlineData(values=text, format=alt.JsonDataFormat(type="json"))).transform_flatten([*columns])


def wavelength(field: str = "x", domain: Sequence[float] | None = None) -> alt.X:
    scale = TIGHT if domain is None else alt.Scale(domain=list(domain), nice=False, zero=False)
    return alt.X(f"{field}:Q", title=_("Wavelength (nm)"), scale=scale, axis=alt.Axis(format="d", tickCount=8))


def _series(names: Sequence[str], field: str = "series") -> alt.Color:
    legend = alt.Legend(columns=5 if len(names) > 4 else 0, symbolOpacity=1) if len(names) > 1 else None
    return alt.Color(f"{field}:N", title=None, scale=alt.Scale(domain=list(names)), legend=legend)


def _rule(**position: Sequence[float | None]) -> alt.Chart:
    [name] = position
    return chart(**position).mark_rule(color=GREY, strokeDash=[4, 3]).encode(**{name: f"{name}:Q"})


def curves(
    lines: Mapping[str, tuple[Sequence[float], Sequence[float | None]]], x: alt.X, y_title: str, *, dots: bool = False
) -> Any:
    """Named lines, each with its own x."""
    return (
        chart(
            series=[name for name, (across, _up) in lines.items() for _each in across],
            x=[value for across, _up in lines.values() for value in across],
            y=[value for _across, up in lines.values() for value in up],
        )
        .mark_line(strokeWidth=1.4, point=dots)
        .encode(x=x, y=alt.Y("y:Q", title=y_title, scale=FREE), color=_series(list(lines)))
        .properties(height=HEIGHT)
    )


def spectra(drawn: Spectra, y_title: str, *, with_examples: bool) -> Any:
    x, y = wavelength(), alt.Y("y:Q", title=y_title, scale=FREE)
    mean = chart(x=drawn.wavelengths_nm, y=drawn.mean).mark_line(strokeWidth=1.4).encode(x=x, y=y)
    if not (with_examples and drawn.examples):
        return mean.properties(height=HEIGHT)
    rows = np.array(drawn.examples)
    examples = chart(
        x=np.tile(drawn.wavelengths_nm, len(rows)), y=rows.ravel(), row=np.repeat(np.arange(len(rows)), rows.shape[1])
    )
    behind = examples.mark_line(strokeWidth=0.7, color=GREY, opacity=0.45).encode(x=x, y=y, detail="row:N")
    return alt.layer(behind, mean).properties(height=HEIGHT)


def _specimen_points(sets: Mapping[str, Points], subject: Subject) -> tuple[alt.Chart, np.ndarray]:
    rows = [
        (name, specimen, measured, predicted)
        for name, points in sets.items()
        for specimen, measured, predicted in list(
            zip(points.specimens, points.measured, points.predicted, strict=True)
        )[:: len(points.specimens) // MOST_POINTS + 1]
    ]
    links = [subject.specimen(row[1]) for row in rows]
    values = np.array([row[2:] for row in rows], dtype=float)
    dots = chart(
        series=[row[0] for row in rows],
        code=[link.text for link in links],
        url=[link.url for link in links],
        x=values[:, 0],
        y=values[:, 1],
        error=values[:, 1] - values[:, 0],
    ).mark_point(filled=True, size=38, opacity=0.75)
    tips = [
        alt.Tooltip("code:N", title=_("Specimen")),
        alt.Tooltip("x:Q", title=_("Measured"), format=".4~g"),
        alt.Tooltip("y:Q", title=_("Predicted"), format=".4~g"),
    ]
    shape = alt.Shape("series:N", title=None, scale=alt.Scale(domain=list(sets), range=["circle", "diamond", "square"]))
    return dots.encode(color=_series(list(sets)), shape=shape, href="url:N", tooltip=tips), values


def predicted_against_measured(sets: Mapping[str, Points], subject: Subject) -> Any:
    dots, values = _specimen_points(sets, subject)
    margin = 0.04 * np.ptp(values)
    ends = [float(values.min() - margin), float(values.max() + margin)]
    scale = alt.Scale(domain=ends, nice=False, zero=False)
    x = alt.X("x:Q", title=subject.with_unit(_("Measured")), scale=scale, axis=alt.Axis(tickCount=7))
    y = alt.Y("y:Q", title=subject.with_unit(_("Predicted")), scale=scale, axis=alt.Axis(tickCount=7))
    ideal = chart(x=ends, y=ends).mark_line(color=GREY, strokeDash=[4, 3], strokeWidth=1).encode(x=x, y=y)
    return alt.layer(ideal, dots.encode(x=x, y=y)).properties(height=HEIGHT + 60)


def residuals(sets: Mapping[str, Points], subject: Subject) -> Any:
    dots = _specimen_points(sets, subject)[0].encode(
        x=alt.X("y:Q", title=subject.with_unit(_("Predicted")), scale=FREE, axis=alt.Axis(tickCount=7)),
        y=alt.Y("error:Q", title=subject.with_unit(_("Predicted minus measured"))),
    )
    return alt.layer(dots, _rule(y=[0])).properties(height=HEIGHT + 60)


def step_plot(plot: Plot, subject: Subject) -> Any:
    if plot.kind == "surface":
        return _surface(plot)
    is_count = all(value is not None and value == int(value) for value in plot.x)
    axis = alt.Axis(format="d", tickMinStep=1, tickCount=8) if is_count else alt.Axis(tickCount=7)
    x = alt.X("x:Q", title=_(plot.x_label), scale=FREE if plot.kind == "points" else TIGHT, axis=axis)
    y = alt.Y("y:Q", title=_(plot.y_label), scale=FREE)
    if plot.kind == "points":
        links, names = [subject.specimen(pk) for pk in plot.specimens], [_("Kept"), _("Dropped")]
        columns = {"code": [link.text for link in links], "url": [link.url for link in links]}
        drawn = chart(x=plot.x, y=plot.y, series=[names[flag] for flag in plot.flagged], **columns)
        drawn = drawn.mark_point(filled=True, size=38).encode(
            color=_series(names), href="url:N", tooltip=[alt.Tooltip("code:N", title=_("Specimen"))]
        )
    elif plot.series:
        drawn = chart(x=plot.x, y=plot.y, path=plot.series).mark_line(strokeWidth=0.8, opacity=0.55)
        drawn = drawn.encode(detail="path:N")
    else:
        tips = [alt.Tooltip(f"{name}:Q", title=_(label), format=".4~g") for name, label in _axes(plot)]
        drawn = chart(x=plot.x, y=plot.y).mark_line(strokeWidth=1.4, point=len(plot.x) <= 40).encode(tooltip=tips)
    rules = [_rule(**{name: marks}) for name, marks in (("x", plot.x_marks), ("y", plot.y_marks)) if marks]
    return alt.layer(drawn.encode(x=x, y=y), *rules).properties(height=HEIGHT)


def _axes(plot: Plot) -> list[tuple[str, str]]:
    return [("x", plot.x_label), ("y", plot.y_label)]


def _surface(plot: Plot) -> Any:
    x = alt.X("x:O", title=plot.x_label, axis=alt.Axis(labelAngle=0, format=".3~g"))
    y = alt.Y("y:O", title=plot.y_label, sort="descending", axis=alt.Axis(format=".3~g"))
    # The worst corners are many times the best error, and would leave the valley all one colour.
    errors = [error for error in plot.z if error is not None]
    scale = alt.Scale(domain=[min(errors), float(np.quantile(errors, 0.9))], clamp=True)
    cells = (
        chart(x=plot.x, y=plot.y, z=plot.z)
        .mark_rect()
        .encode(
            x=x,
            y=y,
            color=alt.Color("z:Q", title=_(plot.z_label), scale=scale, legend=alt.Legend(orient="right")),
            tooltip=[alt.Tooltip("z:Q", title=_(plot.z_label), format=".4~g")],
        )
    )
    best = chart(x=plot.x_marks, y=plot.y_marks).mark_point(color="white", size=80, strokeWidth=2).encode(x=x, y=y)
    return alt.layer(cells, best).properties(height=HEIGHT)


def confusion(classes: Sequence[str], counts: Sequence[Sequence[int]]) -> Any:
    matrix = np.array(counts)
    shares = matrix / np.maximum(matrix.sum(axis=1, keepdims=True), 1)
    cells = chart(
        truth=np.repeat(classes, len(classes)),
        answer=np.tile(classes, len(classes)),
        n=matrix.ravel(),
        z=shares.ravel(),
    ).encode(
        x=alt.X("answer:N", title=_("Identified as"), axis=alt.Axis(labelAngle=-35, labelLimit=150)),
        y=alt.Y("truth:N", title=_("True species"), axis=alt.Axis(labelLimit=150)),
    )
    colour = alt.Color("z:Q", scale=alt.Scale(domain=[0, 1], range=["#f6f8fa", PALETTE[0]]), legend=None)
    ink = alt.Color("z:Q", scale=alt.Scale(type="threshold", domain=[0.6], range=["#1f2937", "white"]), legend=None)
    numbers = cells.transform_filter(alt.FieldGTPredicate(field="n", gt=0)).mark_text().encode(text="n:Q", color=ink)
    drawn = alt.layer(cells.mark_rect(stroke="white").encode(color=colour), numbers)
    return drawn.resolve_scale(color="independent").properties(height=max(160, 26 * len(classes)))


def boxes(values: Mapping[str, Sequence[float]], title: str) -> Any:
    names = [name for name, each in values.items() for _value in each]
    data = chart(series=names, x=[value for each in values.values() for value in each]).encode(
        y=alt.Y("series:N", title=None, sort=list(values), axis=alt.Axis(labelLimit=220)),
        x=alt.X("x:Q", title=title, scale=FREE, axis=alt.Axis(tickCount=7)),
    )
    box = data.mark_boxplot(extent="min-max", size=16, color="#bcd9ec", median={"color": PALETTE[0]})
    return alt.layer(box, data.mark_point(filled=True, size=18, opacity=0.7)).properties(height=34 * len(values) + 20)
