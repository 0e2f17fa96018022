"""A selection of spectra as arrays, kept apart by instrument, grid and signal."""

from collections import defaultdict
from dataclasses import dataclass
from typing import Any

import numpy as np
from django.db.models import Count, QuerySet

from instruments.readers import Signal
from lims.records.lookup import in_chunks
from lims.records.models import Property, Result

from .models import Axis, Instrument, Spectrum
from .models.spectra import FLOAT64


@dataclass(frozen=True)
class Series:
    """The spectra of a selection that can stand in one table or plot."""

    instrument: Instrument
    axis: Axis
    signal: Signal
    count: int
    spectra: QuerySet[Spectrum]

    def __str__(self) -> str:
        return f"{self.instrument} · {self.axis} · {self.signal.label}"


def series_of(spectra: QuerySet[Spectrum]) -> list[Series]:
    """The largest first."""
    kinds = ("instrument", "axis", "signal")
    counts = list(spectra.values_list(*kinds).annotate(count=Count("id")).order_by("-count", *kinds))
    instruments = Instrument.objects.in_bulk({row[0] for row in counts})
    axes = Axis.objects.in_bulk({row[1] for row in counts})
    return [
        Series(
            instruments[instrument],
            axes[axis],
            Signal(signal),
            count,
            spectra.filter(instrument=instrument, axis=axis, signal=signal),
        )
        for instrument, axis, signal, count in counts
    ]


def load(series: Series, columns: dict[str, str], most: int | None = None) -> tuple[np.ndarray, dict[str, list[Any]]]:
    """The values, oldest first, and these lookups by name. Past `most`, an even sample."""
    keys = list(series.spectra.order_by("id").values_list("pk", flat=True))
    if most and len(keys) > most:
        keys = [keys[index * len(keys) // most] for index in range(most)]
    values, rows = np.empty((len(keys), len(series.axis.wavelengths_nm))), []
    for chunk in in_chunks(keys):
        found = Spectrum.objects.filter(pk__in=chunk).order_by("id").values_list("content", *columns.values())
        for content, *row in found:
            values[len(rows)] = np.frombuffer(content, FLOAT64)
            rows.append(row)
    return values[: len(rows)], {name: [row[index] for row in rows] for index, name in enumerate(columns)}


def reference_values(states: list[int], field: str = "value") -> dict[Property, list[float | None]]:
    """Each property's usable value for each of these states."""
    found: dict[int, dict[int, float]] = defaultdict(dict)
    for chunk in in_chunks(set(states)):
        results = Result.objects.usable().filter(Result.published, state__in=chunk).exclude(**{field: None})
        for measured, state, value in results.order_by("id").values_list("property", "state", field):
            found[measured][state] = value
    return {each: [found[each.pk].get(state) for state in states] for each in Property.objects.filter(pk__in=found)}
