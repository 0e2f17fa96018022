"""Wavelength maps: which bands each method uses, over a mean spectrum, under wood's band assignments."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import altair as alt
import numpy as np
from django.utils.translation import gettext as _

from analysis.recipes.report import Report, Spectra
from instruments.readers.signals import Signal
from lims.figures import GREY, PALETTE

from . import wood_bands
from .blocks import Figure
from .charts import FREE, chart, curves, wavelength

SHADES = 10
HINT_PITCH = 7


@dataclass(frozen=True)
class MapRow:
    label: str
    wavelengths_nm: np.ndarray
    # From 0 to 1: how often each was chosen, or how much it matters.
    weights: np.ndarray
    step_nm: float

    @classmethod
    def of(cls, label: str, reports: Sequence[Report]) -> "MapRow | None":
        """The share of the repeats that chose each band or, where nothing is selected, its mean importance."""
        step_nm = reports[0].treated_spectra.step_nm if reports else 0
        if chosen := [report.selected_nm for report in reports if report.selected_nm]:
            axis, counts = np.unique(np.concatenate(chosen), return_counts=True)
            return cls(label, axis, counts / len(chosen), step_nm)
        if found := [report.importance for report in reports if report.importance]:
            alike = [each.values for each in found if each.wavelengths_nm == found[0].wavelengths_nm]
            weights = np.mean(alike, axis=0)
            label = _("%(name)s (importance)") % {"name": label}
            return cls(label, np.array(found[0].wavelengths_nm), weights / (weights.max() or 1), step_nm)
        return None

    def stretches(self) -> list[tuple[float, float, float]]:
        """Neighbouring bands of one shade, joined: start, stop and weight."""
        axis, shades = self.wavelengths_nm, np.maximum(np.round(self.weights * SHADES), self.weights > 0.01) / SHADES
        starts = np.flatnonzero(np.r_[True, (np.diff(axis) > 1.6 * self.step_nm) | (np.diff(shades) != 0)])
        stops = np.r_[starts[1:], len(axis)] - 1
        half = self.step_nm / 2
        return [
            (round(axis[start] - half, 2), round(axis[stop] + half, 2), shades[start])
            for start, stop in zip(starts, stops, strict=True)
            if shades[start]
        ]


def wavelength_map(rows: Sequence[MapRow], spectrum: Spectra) -> Any:
    cells = [(row.label, *stretch) for row in rows for stretch in row.stretches()]
    reach = [spectrum.wavelengths_nm[0], spectrum.wavelengths_nm[-1], *(nm for cell in cells for nm in cell[1:3])]
    x = wavelength(domain=(min(reach), max(reach)))
    label, start, stop, weight = zip(*cells, strict=True) if cells else ([],) * 4
    is_shaded = any(each < 1 for each in weight)
    shade = alt.Scale(domain=[0, 1], range=["#eef5fa", "#2b8cc4"])
    legend = alt.Legend(orient="bottom", format="%", titleOrient="left", gradientThickness=8) if is_shaded else None
    names = alt.Axis(labelLimit=240, ticks=False, domain=False, labelPadding=6) if len(rows) > 1 else None
    bands = (
        chart(row=label, x=start, stop=stop, weight=weight)
        .mark_rect(strokeWidth=0.5)
        .encode(
            x=x,
            x2="stop:Q",
            y=alt.Y(
                "row:N",
                title=None,
                axis=names,
                scale=alt.Scale(domain=[row.label for row in rows], paddingInner=0.18, paddingOuter=0.05),
            ),
            fill=alt.Fill("weight:Q", title=_("How often chosen, or importance"), scale=shade, legend=legend),
            stroke=alt.Stroke("weight:Q", scale=shade, legend=None),
            tooltip=[alt.Tooltip("x:Q", title=_("From (nm)")), alt.Tooltip("stop:Q", title=_("To (nm)"))],
        )
    )
    line = chart(x=spectrum.wavelengths_nm, y=spectrum.mean).mark_line(color="#1f2937", strokeWidth=1.3)
    scale_axis = None if len(rows) > 1 else alt.Axis(orient="left", grid=False, title=signal_label(spectrum))
    layers = [bands, line.encode(x=x, y=alt.Y("y:Q", scale=FREE, axis=scale_axis))]
    if hints := [band for band in wood_bands.BANDS if min(reach) <= band.start_nm and band.stop_nm <= max(reach)]:
        layers.append(_hints(hints, x))
    drawn = alt.layer(*layers).resolve_scale(y="independent", stroke="independent")
    return drawn.properties(height=max(220, 42 * len(rows)))


def _hints(bands: Sequence[wood_bands.Band], x: alt.X) -> Any:
    """A line of ticks above the plot for each constituent."""
    names = [_(name) for name in wood_bands.CONSTITUENTS]
    colours = alt.Scale(domain=names, range=[PALETTE[5], PALETTE[1], PALETTE[2], PALETTE[3], GREY])
    return (
        chart(
            x=[band.start_nm - 1 for band in bands],
            stop=[band.stop_nm + 1 for band in bands],
            constituent=[_(band.constituent) for band in bands],
            bond=[_(band.bond) for band in bands],
            pixel=[-HINT_PITCH * (len(names) - wood_bands.CONSTITUENTS.index(band.constituent)) for band in bands],
        )
        .mark_rule(strokeWidth=5, strokeCap="round")
        .encode(
            x=x,
            x2="stop:Q",
            y=alt.Y("pixel:Q", scale=None),
            color=alt.Color(
                "constituent:N", title=None, scale=colours, legend=alt.Legend(offset=HINT_PITCH * len(names) + 8)
            ),
            tooltip=[alt.Tooltip("constituent:N", title=_("Constituent")), alt.Tooltip("bond:N", title=_("Bond"))],
        )
    )


def signal_label(spectrum: Spectra) -> str:
    return Signal(spectrum.signal).label


def map_figure(rows: Sequence[MapRow | None], spectrum: Spectra, key: str = "wavelength-map") -> list[Figure]:
    if not (drawn := [row for row in rows if row]):
        return []
    caption = _(
        "The bands in use, over the mean spectrum. The ticks above show where the constituents of wood absorb; bands "
        "overlap and shift with treatment, so take them as hints."
    )
    return [Figure(key, _("Wavelength map"), partial(wavelength_map, drawn, spectrum), caption, is_wide=True)]


def weight_figures(report: Report, prefix: str = "") -> list[Figure]:
    """Importance, and for PLS its coefficients and loadings, on the axis of the map."""
    if (found := report.importance) is None:
        return []
    whole = report.treated_spectra.wavelengths_nm
    x, axis = wavelength(domain=(whole[0], whole[-1])), found.wavelengths_nm

    def draw(title: str, lines: dict[str, list[float]]) -> Any:
        if not report.selected_nm:
            return curves({name: (axis, values) for name, values in lines.items()}, x, title)
        # A line would suggest values between the chosen bands.
        stems = chart(x=axis, y=next(iter(lines.values()))).mark_rule(color=PALETTE[0], strokeWidth=1.5)
        return stems.encode(x=x, y=alt.Y("y:Q", title=title), y2=alt.datum(0)).properties(height=260)

    name = _("VIP, as a share of the largest") if found.coefficients else _("Importance")
    figures = [Figure(f"{prefix}importance", _("Wavelength importance"), partial(draw, name, {"": found.values}))]
    if found.coefficients:
        coefficients = partial(draw, _("Coefficient"), {"": found.coefficients})
        figures.append(Figure(f"{prefix}coefficients", _("Regression coefficients"), coefficients))
    if found.loadings and not report.selected_nm:
        lines = {_("Component %(number)d") % {"number": at}: each for at, each in enumerate(found.loadings, start=1)}
        figures.append(Figure(f"{prefix}loadings", _("Loadings"), partial(draw, _("Loading"), lines)))
    return figures
