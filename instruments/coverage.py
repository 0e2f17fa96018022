"""Which scan points of which specimens an instrument has scanned, and which scans are in doubt."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

from django.db import models
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.utils.translation import gettext_lazy as _

from lims.records.models import ScanPoint, Specimen, State

from .models import Instrument, Spectrum


class Standing(models.TextChoices):
    SCANNED = "scanned", _("Scanned")
    SUSPECT = "suspect", _("Suspect")
    EXCLUDED = "excluded", _("Excluded")
    MISSING = "missing", _("Missing")


@dataclass
class Cell:
    point: str  # Empty for the scans at no recorded point.
    spectra: list[Spectrum] = field(default_factory=list)

    @property
    def usable(self) -> list[Spectrum]:
        return [spectrum for spectrum in self.spectra if not spectrum.exclusion_reason]

    @property
    def standing(self) -> Standing:
        if not self.usable:
            return Standing.EXCLUDED if self.spectra else Standing.MISSING
        return Standing.SUSPECT if any(spectrum.fault for spectrum in self.usable) else Standing.SCANNED

    @property
    def telling(self) -> Spectrum | None:
        """The scan that accounts for the standing."""
        return next(iter([spectrum for spectrum in self.usable if spectrum.fault] or self.usable or self.spectra), None)


@dataclass
class Row:
    state: State
    has_siblings: bool  # Whether the specimen has other states.
    cells: dict[str, Cell]

    @property
    def standings(self) -> dict[str, Standing]:
        return {code: cell.standing for code, cell in self.cells.items()}

    @property
    def is_complete(self) -> bool:
        return set(self.standings.values()) == {Standing.SCANNED}


class Scope:
    """Some specimens, as one instrument has scanned them: the chosen one, or else the first that has."""

    def __init__(self, specimens: QuerySet[Specimen], instrument: Instrument | None = None) -> None:
        keys = specimens.values("pk")
        scans = Spectrum.objects.filter(Spectrum.published, state__specimen__in=keys)
        used = Q(Exists(scans.filter(instrument=OuterRef("pk")))) | Q(pk=instrument.pk if instrument else 0)
        self.instruments = list(Instrument.objects.filter(used))
        self.instrument = instrument or next(iter(self.instruments), None)
        self.scans = Spectrum.objects.filter(Spectrum.published, instrument=self.instrument)
        states = State.objects.filter(State.published, specimen__in=keys)
        self.states = states.select_related("specimen").order_by("specimen__code", "specimen_id", "id")

    @property
    def wanting(self) -> QuerySet[State]:
        """The states with a suspect scan, without any usable one, or with a point that has none."""
        usable = self.scans.filter(exclusion_reason="")
        of_state = usable.filter(state=OuterRef("pk"))
        at_point = usable.filter(state=OuterRef(OuterRef("pk")), scan_point=OuterRef("pk"))
        bare_points = ScanPoint.objects.filter(ScanPoint.published, ~Exists(at_point), specimen=OuterRef("specimen"))
        return self.states.filter(Q(Exists(bare_points)) | ~Q(Exists(of_state)) | Q(Exists(of_state.exclude(fault=""))))

    def rows(self, states: Sequence[State]) -> list[Row]:
        """For a page of states."""
        specimens = {state.specimen_id for state in states}
        points: dict[int, dict[int, str]] = defaultdict(dict)
        recorded = ScanPoint.objects.filter(ScanPoint.published, specimen__in=specimens)
        for pk, specimen, code in recorded.values_list("pk", "specimen", "code"):
            points[specimen][pk] = code
        counts = Counter(
            State.objects.filter(State.published, specimen__in=specimens).values_list("specimen", flat=True)
        )
        rows = {}
        for state in states:
            cells = {code: Cell(code) for code in points[state.specimen_id].values()}
            rows[state.pk] = Row(state, counts[state.specimen_id] > 1, cells)
        for spectrum in self.scans.filter(state__in=rows).only("state", "scan_point", "fault", "exclusion_reason"):
            row = rows[spectrum.state_id]
            code = points[row.state.specimen_id].get(spectrum.scan_point_id or 0, "")
            if code or not points[row.state.specimen_id] or not spectrum.exclusion_reason:
                row.cells.setdefault(code, Cell(code)).spectra.append(spectrum)
        for row in rows.values():
            row.cells = row.cells or {"": Cell("")}
        return list(rows.values())
