from decimal import Decimal

from django.db import models
from django.utils.translation import gettext_lazy as _

from lims.core.models import ProjectRecord, StoredFile
from lims.standards import PROCEDURES, Procedure, plain

from .samples import State, measure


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
