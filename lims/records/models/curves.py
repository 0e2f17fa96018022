from collections.abc import Iterable, Mapping
from decimal import Decimal

from django.db import models
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from lims.core.models import ProjectRecord, StoredFile
from lims.standards import PROCEDURES, Procedure, Query, plain

from .samples import State, measure

# A machine may be 1 % out, and a load is often noted down to 10 N.
PEAK_TOLERANCE, PEAK_TOLERANCE_N = 0.02, 10


def kinds_with_curves() -> list[tuple[str, str]]:
    return [(key, procedure.label) for key, procedure in PROCEDURES.items() if procedure.from_curve]


class LoadCurve(ProjectRecord):
    """A testing machine's export, with what `lims.standards.curves` read from it."""

    parent_fields = ("state",)
    frozen_fields = ("project", "state", "file")
    search_fields = ("name",)

    state = models.ForeignKey(State, models.RESTRICT, related_name="curves", verbose_name=_("state"))
    kind = models.CharField(_("test"), max_length=40, choices=kinds_with_curves)
    name = models.CharField(_("file"), max_length=255)
    file = models.ForeignKey(StoredFile, models.PROTECT, related_name="+", verbose_name=_("digest"))
    load_column = models.CharField(_("load column"), max_length=100, blank=True)
    deflection_column = models.CharField(_("deflection column"), max_length=100, blank=True)
    lower_load_n = measure(_("fit the line from (N)"), 0, 1e7)
    upper_load_n = measure(_("fit the line up to (N)"), 0, 1e7)
    reading = models.JSONField(_("reading"), editable=False)
    created_at = models.DateTimeField(_("imported"), auto_now_add=True)

    class Meta:
        ordering = ["-id"]
        constraints = [models.UniqueConstraint(fields=["state", "file"], name="one_curve_file")]
        verbose_name = _("load curve")
        verbose_name_plural = _("load curves")

    @property
    def parent(self) -> ProjectRecord:
        return self.state.specimen

    def measurements_for(self, procedure: Procedure) -> dict[str, str]:
        """The inputs that this curve gives a test. Only a test that broke the specimen has its peak load."""
        own = PROCEDURES[self.kind]
        if procedure is not own and (procedure.destructive or procedure.purpose != own.purpose):
            return {}
        readings = {key: self.reading[name] for key, name in procedure.from_curve.items()}
        return {key: plain(Decimal(f"{value:.6g}")) for key, value in readings.items() if value is not None}

    @property
    def disagreement(self) -> str:
        """What is to be said if the specimen's test has another load than its curves."""
        tests = (test for test in self.state.tests.all() if test.kind == self.kind and not test.is_superseded)
        queries = (peak_query(test.kind, test.measurements, self.state.curves.all()) for test in tests)
        return " ".join(query.message for query in queries if query)


def peak_query(kind: str, measurements: Mapping[str, str], curves: Iterable[LoadCurve]) -> Query | None:
    """Raised if a test's load is the peak of none of its specimen's curves."""
    key = next((key for key, name in PROCEDURES[kind].from_curve.items() if name == "peak_load_n"), "")
    peaks = {curve.name: curve.reading["peak_load_n"] for curve in curves if curve.kind == kind}
    if key not in measurements or not peaks:
        return None
    load = float(measurements[key])
    name, peak = min(peaks.items(), key=lambda pair: abs(pair[1] - load))
    if abs(peak - load) <= max(PEAK_TOLERANCE * peak, PEAK_TOLERANCE_N):
        return None
    message = gettext("The test's maximum load is %(load)s N, but the load curve %(file)s peaks at %(peak).0f N.")
    return Query(key, message % {"load": measurements[key], "file": name, "peak": peak})
