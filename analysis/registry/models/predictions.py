import hashlib
import math
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any, Self

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from instruments.models import Spectrum
from lims.core.display import number
from lims.core.models import Project, ProjectRecord, Role, StoredFile, User
from lims.core.models.events import canonical_json
from lims.records.models import Specimen, State

from .versions import ModelVersion

if TYPE_CHECKING:
    from analysis.recipes import model as fitted


class PredictionBatch(ProjectRecord):
    """One use of a model. Its event in the history covers all its predictions, through their digest."""

    cross_project_fields = ("version",)
    frozen_fields = ("project", "version", "digest", "input_file")
    search_fields = ("name",)

    name = models.CharField(_("spectra"), max_length=255)
    version = models.ForeignKey(ModelVersion, models.PROTECT, related_name="batches", verbose_name=_("model"))
    count = models.PositiveIntegerField(_("predictions"))
    n_outside = models.PositiveIntegerField(_("outside the domain"))
    digest = models.CharField(_("digest"), max_length=64)
    # Stored scans are linked; anything else is kept as it came, several files in a zip.
    spectra = models.ManyToManyField(Spectrum, through="PredictedSpectrum", related_name="prediction_batches")
    input_file = models.ForeignKey(StoredFile, models.PROTECT, null=True, related_name="+", verbose_name=_("file"))
    input_name = models.CharField(_("file name"), max_length=255, blank=True)
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+", verbose_name=_("by"))
    created_at = models.DateTimeField(_("predicted"), auto_now_add=True)

    class Meta:
        ordering = ["-id"]
        verbose_name = _("set of predictions")
        verbose_name_plural = _("predictions")

    @property
    def is_simulated(self) -> bool:
        return self.project.simulated or self.version.simulated


class PredictedSpectrum(models.Model):  # noqa: DJ008
    batch = models.ForeignKey(PredictionBatch, models.CASCADE)
    spectrum = models.ForeignKey(Spectrum, models.PROTECT)


class PredictionQuerySet(models.QuerySet["Prediction"]):
    def readable_by(self, user: User, role: Role = Role.VIEWER) -> "PredictionQuerySet":
        return self.filter(batch__project__in=Project.objects.readable_by(user, role))


class Prediction(models.Model):
    """A model's answer. It has its own table, so that nothing can mistake it for a measured result."""

    QUALIFIERS = ("lower", "upper", "probability", "known", "in_domain", "scans", "few_scans")
    CONTENT = ("name", "specimen_id", "state_id", "value", "species", *QUALIFIERS)

    batch = models.ForeignKey(PredictionBatch, models.CASCADE, related_name="predictions", verbose_name=_("set"))
    name = models.CharField(_("name"), max_length=255)
    specimen = models.ForeignKey(Specimen, models.PROTECT, null=True, verbose_name=_("specimen"))
    state = models.ForeignKey(State, models.PROTECT, null=True, verbose_name=_("state"))
    value = models.FloatField(_("predicted value"), null=True)
    lower = models.FloatField(_("lower limit"), null=True)
    upper = models.FloatField(_("upper limit"), null=True)
    species = models.CharField(_("predicted species"), max_length=150, blank=True)
    probability = models.FloatField(_("probability"), null=True)
    known = models.BooleanField(_("of a known species"), null=True)
    in_domain = models.BooleanField(_("in the domain"))
    scans = models.PositiveIntegerField(_("scans"))
    few_scans = models.BooleanField(_("fewer scans than the model averaged"))

    objects = PredictionQuerySet.as_manager()

    class Meta:
        ordering = ["id"]
        verbose_name = _("prediction")
        verbose_name_plural = _("predictions")

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("registry:prediction-detail", args=[self.pk])

    @classmethod
    def of(cls, name: str, found: "fitted.Prediction", specimen: int | None = None, state: int | None = None) -> Self:
        answer = {"species" if isinstance(found.value, str) else "value": found.value}
        qualifiers = {field: getattr(found, field) for field in cls.QUALIFIERS}
        return cls(name=name[:255], specimen_id=specimen, state_id=state, **answer, **qualifiers)

    def as_json(self) -> dict[str, Any]:
        qualifiers = {field: held for field in self.QUALIFIERS if (held := getattr(self, field)) is not None}
        return {"id": self.name, "value": self.species or self.value, **qualifiers}

    @property
    def answer(self) -> str:
        return self.answer_in(self.batch.version.unit)

    def answer_in(self, unit: str) -> str:
        return self.species or f"{self._rounded(self.value)} {unit}".strip()

    @property
    def cautions(self) -> list[str]:
        raised = (
            (not self.in_domain, gettext("Outside the domain")),
            (self.known is False, gettext("None of the known species")),
            (self.few_scans, gettext("Fewer scans than the model averaged")),
        )
        return [caution for applies, caution in raised if applies]

    @property
    def certainty(self) -> str:
        if self.probability is not None:
            return f"{100 * self.probability:.0f} %"
        return f"{self._rounded(self.lower)} – {self._rounded(self.upper)}"

    def _rounded(self, value: float | None) -> str:
        """To the second digit of the interval's half-width; more would claim a precision that is not there."""
        half_width = ((self.upper or 0) - (self.lower or 0)) / 2
        if value is None or not 0 < half_width < math.inf:
            return number(value)
        return f"{value:.{min(max(1 - math.floor(math.log10(half_width)), 0), 8)}f}"

    @classmethod
    def digest_of(cls, predictions: Iterable["Prediction"]) -> str:
        rows = [[getattr(prediction, name) for name in cls.CONTENT] for prediction in predictions]
        return hashlib.sha256(canonical_json(rows).encode()).hexdigest()
