import hashlib

import numpy as np
from django.db import models
from django.db.models.functions import Length
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from instruments.quality import Fault
from lims.core.models import Importable, ImportBatch, Record, StoredFile
from lims.records.models import ScanPoint, State

from .instruments import Instrument

# Little-endian whatever the machine, so that digests and backups travel.
FLOAT64 = np.dtype("<f8")


class Axis(models.Model):
    """An ascending grid in nm that many spectra share, stored once under its digest."""

    digest = models.CharField(max_length=64, unique=True)
    content = models.BinaryField(_("values"))

    def __str__(self) -> str:
        nm = self.wavelengths_nm
        return f"{nm[0]:.5g}–{nm[-1]:.5g} nm × {len(nm)}"

    @classmethod
    def of(cls, wavelengths_nm: np.ndarray) -> "Axis":
        content = np.asarray(wavelengths_nm, FLOAT64).tobytes()
        return cls.objects.get_or_create(digest=hashlib.sha256(content).hexdigest(), defaults={"content": content})[0]

    @classmethod
    def stored(cls, wavelengths_nm: np.ndarray) -> "Axis | None":
        """The stored grid that this one is, but for the digits that an export may have lost."""
        alike = cls.objects.annotate(size=Length("content")).filter(size=wavelengths_nm.size * FLOAT64.itemsize)
        return next(
            (axis for axis in alike.order_by("id") if np.allclose(axis.wavelengths_nm, wavelengths_nm, 1e-10, 0)), None
        )

    @property
    def wavelengths_nm(self) -> np.ndarray:
        return np.frombuffer(self.content, FLOAT64)


class SourceFile(Importable):
    """A file as it was uploaded."""

    frozen_fields = ("project", "name", "content")
    search_fields = ("name",)

    name = models.CharField(_("name"), max_length=255)
    content = models.ForeignKey(StoredFile, models.PROTECT, related_name="+", verbose_name=_("file"))

    class Meta:
        ordering = ["-id"]
        verbose_name = _("original file")
        verbose_name_plural = _("original files")

    def get_absolute_url(self) -> str:
        return reverse("instruments:sourcefile-download", args=[self.pk])


class Spectrum(Importable):
    parent_fields = ("state",)
    frozen_fields = ("project", "instrument", "axis", "signal", "content", "digest", "source")
    search_fields = ("name", "state__specimen__code")

    name = models.CharField(_("name"), max_length=255, blank=True)
    state = models.ForeignKey(State, models.RESTRICT, related_name="spectra", verbose_name=_("state"))
    scan_point = models.ForeignKey(
        ScanPoint, models.RESTRICT, null=True, blank=True, related_name="spectra", verbose_name=_("scan point")
    )
    instrument = models.ForeignKey(Instrument, models.PROTECT, related_name="spectra", verbose_name=_("instrument"))
    axis = models.ForeignKey(Axis, models.PROTECT, related_name="+", verbose_name=_("grid"))
    signal = models.CharField(_("signal"), max_length=20)
    # SHA-256 of `content`.
    digest = models.CharField(_("digest"), max_length=64, db_index=True)
    source = models.ForeignKey(
        SourceFile, models.RESTRICT, null=True, blank=True, related_name="spectra", verbose_name=_("original file")
    )
    measured_at = models.DateTimeField(_("scanned"), default=timezone.now)  # Or imported, if the file does not say.
    # From the file: time, serial number, integration time, "splices_nm" and so on.
    metadata = models.JSONField(_("metadata"), default=dict, blank=True)
    # From a table's own split column, where it has one.
    marked_as_test = models.BooleanField(_("marked as test row"), null=True, blank=True)
    exclusion_reason = models.CharField(_("excluded because"), max_length=500, blank=True)
    # What the scan checks found at import, and the code of the specimen that the scan resembles, if it does.
    fault = models.CharField(_("scan check"), max_length=20, blank=True)
    resembles = models.CharField(_("resembles"), max_length=100, blank=True)
    # Last, so that SQLite reads the other columns without passing over it. Defer it in lists.
    content = models.BinaryField(_("values"))

    class Meta:
        ordering = ["-id"]
        indexes = [
            models.Index(fields=["id"], condition=~models.Q(exclusion_reason=""), name="excluded_spectra"),
            models.Index(fields=["project"], condition=~models.Q(fault=""), name="suspect_spectra"),
            # Counts what a user may read without touching the wide rows.
            models.Index(fields=["project", "import_batch"], name="readable_spectra"),
        ]
        verbose_name = _("spectrum")
        verbose_name_plural = _("spectra")

    @property
    def values(self) -> np.ndarray:
        return np.frombuffer(self.content, FLOAT64)

    @property
    def parent(self) -> Record:
        return self.state.specimen

    @property
    def fault_label(self) -> str:
        return Fault(self.fault).label if self.fault else ""

    @property
    def advice(self) -> str:
        return Fault(self.fault).advice(self.resembles) if self.fault else ""


class ControlKind(models.TextChoices):
    WHITE = "white", _("White reference")
    CHECK = "check", _("Check sample")


class ControlScan(Record):
    """A scan of a standard, which shows whether the instrument is stable. Lab-wide, like the instrument."""

    frozen_fields = ("instrument", "axis", "signal", "content", "digest", "file")
    search_fields = ("name", "standard")

    instrument = models.ForeignKey(Instrument, models.PROTECT, related_name="controls", verbose_name=_("instrument"))
    kind = models.CharField(_("kind"), max_length=10, choices=ControlKind)
    standard = models.CharField(
        _("standard"), max_length=100, blank=True, help_text=_("Name it if you have several. Each gets its own chart.")
    )
    name = models.CharField(_("name"), max_length=255)
    measured_at = models.DateTimeField(_("scanned"), default=timezone.now)
    axis = models.ForeignKey(Axis, models.PROTECT, related_name="+", verbose_name=_("grid"))
    signal = models.CharField(_("signal"), max_length=20)
    digest = models.CharField(_("digest"), max_length=64, db_index=True)
    file = models.ForeignKey(
        StoredFile, models.PROTECT, null=True, blank=True, related_name="+", verbose_name=_("file")
    )
    import_batch = models.ForeignKey(
        ImportBatch, models.CASCADE, null=True, blank=True, editable=False, verbose_name=_("import")
    )
    exclusion_reason = models.CharField(
        _("excluded because"), max_length=500, blank=True, help_text=_("An excluded scan is left off the charts.")
    )
    content = models.BinaryField(_("values"))

    class Meta:
        ordering = ["-measured_at", "-id"]
        verbose_name = _("control scan")
        verbose_name_plural = _("control scans")

    def get_absolute_url(self) -> str:
        return self.instrument.get_absolute_url()

    @property
    def parent(self) -> Instrument:
        return self.instrument
