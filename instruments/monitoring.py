"""Whether an instrument is fit for use: its due dates, and the control charts of its standards."""

from dataclasses import dataclass
from datetime import datetime
from itertools import groupby

import numpy as np
from django.utils.translation import gettext as _

from instruments.quality import RULE_SETS, Chart, Measure, control_chart, stability
from lims.errors import InputError

from .models import Axis, ControlKind, Instrument
from .models.spectra import FLOAT64


@dataclass(frozen=True)
class StandardCharts:
    """The charts of one standard, on one grid and signal."""

    kind: ControlKind
    standard: str
    names: list[str]
    times: list[datetime]
    charts: dict[Measure, Chart]

    @property
    def title(self) -> str:
        return f"{self.kind.label}: {self.standard}" if self.standard else str(self.kind.label)

    @property
    def has_limits(self) -> bool:
        return any(chart.limits for chart in self.charts.values())

    @property
    def alarms(self) -> list[str]:
        """Those that the latest scan raises."""
        return [
            _("%(measure)s: %(rule)s") % {"measure": measure.label, "rule": alarm.rule.label}
            for measure, chart in self.charts.items()
            for alarm in chart.alarms
            if alarm.index == len(self.times) - 1
        ]


def control_charts(instrument: Instrument) -> list[StandardCharts]:
    """Of the scans since the log last restarted the charts."""
    scans = instrument.controls.filter(exclusion_reason="")
    if restart := instrument.log.filter(restarts_charts=True).first():
        scans = scans.filter(measured_at__date__gte=restart.done_on)
    series = ("kind", "standard", "axis", "signal")
    rows = scans.order_by(*series, "measured_at", "id").values_list(*series, "name", "measured_at", "content")
    found = []
    for (kind, standard, axis, signal), group in groupby(rows, key=lambda row: row[:4]):
        names, times, contents = zip(*(row[4:] for row in group), strict=True)
        values = np.array([np.frombuffer(content, FLOAT64) for content in contents])
        try:
            measures = stability(Axis.objects.get(pk=axis).wavelengths_nm, values, signal)
            charts = {
                name: control_chart(each, rules=RULE_SETS[instrument.run_rules]) for name, each in measures.items()
            }
        except InputError:
            charts = {}
        found.append(StandardCharts(ControlKind(kind), standard, list(names), list(times), charts))
    return found


def concerns(instrument: Instrument) -> list[str]:
    """What someone about to trust the instrument's scans should know, as sentences."""
    overdue = [
        _("%(work)s of %(instrument)s was due on %(date)s.")
        % {"work": entry.get_kind_display(), "instrument": instrument, "date": entry.next_due}
        for entry in instrument.due
        if entry.is_overdue
    ]
    return overdue + [
        _("%(instrument)s is out of control on the chart “%(chart)s”.")
        % {"instrument": instrument, "chart": each.title}
        for each in control_charts(instrument)
        if each.alarms
    ]
