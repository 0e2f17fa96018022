import django_filters
from django.db.models import Q, QuerySet
from django.utils.translation import gettext_lazy as _
from drf_spectacular.utils import extend_schema_field

from instruments.readers import Signal
from lims.core.filtersets import RecordFilterSet
from lims.records.models import Face, Specimen

from .models import ControlScan, Instrument, LogEntry, SourceFile, Spectrum, Upload

STANDINGS = {
    "usable": (_("Not excluded"), Q(exclusion_reason="")),
    "suspect": (_("Suspect"), Q(exclusion_reason="") & ~Q(fault="")),
    "excluded": (_("Excluded"), ~Q(exclusion_reason="")),
}


def signals() -> list[tuple[str, str]]:
    return [(signal.value, signal.label) for signal in Signal]


def _by_id(field_name: str) -> django_filters.NumberFilter:
    return django_filters.NumberFilter(field_name, min_value=1, max_value=10**18, decimal_places=0)


class InstrumentFilterSet(RecordFilterSet):
    class Meta:
        model = Instrument
        fields = ["name", "serial_number"]


class LogEntryFilterSet(RecordFilterSet):
    shown = ("instrument", "kind")

    class Meta:
        model = LogEntry
        fields = ["instrument", "kind"]


class ControlScanFilterSet(RecordFilterSet):
    shown = ("instrument", "kind")

    class Meta:
        model = ControlScan
        fields = ["instrument", "kind", "standard"]


class SpectrumFilterSet(RecordFilterSet):
    shown = ("project", "instrument", "face", "standing")

    specimen = _by_id("state__specimen")
    tree = _by_id("state__specimen__tree")
    batch = _by_id("state__specimen__batch")
    species = _by_id("state__specimen__species")
    dataset = _by_id("datasets")
    axis = _by_id("axis")
    signal = django_filters.ChoiceFilter(choices=signals, label=_("Signal"))
    face = django_filters.ChoiceFilter("scan_point__face", choices=Face, label=_("Face"))
    standing = django_filters.ChoiceFilter(
        choices=[(key, label) for key, (label, _condition) in STANDINGS.items()],
        method="standing_is",
        label=_("Status"),
    )

    class Meta:
        model = Spectrum
        fields = ["id", "project", "instrument", "state", "scan_point", "import_batch", "source", "digest"]

    def standing_is(self, spectra: QuerySet, name: str, standing: str) -> QuerySet:
        return spectra.filter(STANDINGS[standing][1])


class SourceFileFilterSet(RecordFilterSet):
    dataset = django_filters.NumberFilter(method="in_dataset", min_value=1, max_value=10**18, decimal_places=0)

    class Meta:
        model = SourceFile
        fields = ["project", "import_batch"]

    def in_dataset(self, files: QuerySet, name: str, dataset: int) -> QuerySet:
        return files.filter(pk__in=Spectrum.objects.filter(datasets=dataset).values("source"))


class UploadFilterSet(RecordFilterSet):
    class Meta:
        model = Upload
        fields = ["project", "batch"]


class CoverageFilterSet(RecordFilterSet):
    """Chooses the specimens. The instrument and `attention` then choose what the grid shows of them."""

    shown = ("project", "batch", "tree", "attention")

    specimens = django_filters.BaseInFilter(method="among", help_text="Ids, separated by commas.")
    instrument = django_filters.ModelChoiceFilter(
        queryset=Instrument.objects.all(), method="unchanged", label=_("Instrument")
    )
    attention = django_filters.ChoiceFilter(
        choices=[("1", _("Missing or suspect"))], method="unchanged", label=_("Show")
    )

    class Meta:
        model = Specimen
        fields = ["project", "batch", "tree", "log", "strip", "species", "purpose", "import_batch"]

    @extend_schema_field(str)
    def among(self, specimens: QuerySet, name: str, keys: list[str]) -> QuerySet:
        return specimens.filter(
            pk__in=[key for key in keys[:5000] if key.isascii() and key.isdigit() and len(key) < 19]
        )

    def unchanged(self, specimens: QuerySet, name: str, value: object) -> QuerySet:
        return specimens
