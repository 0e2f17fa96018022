"""What an upload would store. The preview shows it, and the job writes it."""

import hashlib
from collections import Counter
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

import numpy as np
from django.db import models
from django.utils import timezone
from django.utils.translation import gettext_lazy as _

from instruments.models import Instrument
from instruments.models.spectra import FLOAT64
from instruments.quality import Fault
from instruments.readers import Metadata, Spectra
from lims.records.models import Property, Result, ScanPoint, Specimen, State, Tree

from .choices import Choices, Kind, Purpose
from .ledger import Known, Ledger
from .reading import ReadFile

# Faults of the measurement itself. The others may be true of the wood, so only a person excludes those scans.
PLAIN_FAULTS = (Fault.SATURATED, Fault.WHITE_REFERENCE, Fault.FLAT)


class Outcome(models.TextChoices):
    UNREADABLE = "unreadable", _("Unreadable")
    UNMATCHED = "unmatched", _("No match")
    NEW = "new", _("Matched")
    DUPLICATE = "duplicate", _("Duplicate")
    STORED = "stored", _("Stored before")
    LEFT_OUT = "left_out", _("Left out")


@dataclass(eq=False)
class Entry:
    """One spectrum of the upload, or one file that gave none."""

    key: str  # Its path, and its number if the file holds several.
    file: ReadFile
    spectra: Spectra | None = None  # Those of its file, with the unit and signal confirmed.
    row: int = 0
    outcome: Outcome = Outcome.NEW
    message: str = ""
    purpose: str = Purpose.SPECIMEN
    known: Known | None = None
    state: State | None = None
    point: ScanPoint | None = None
    is_test: bool | None = None
    fault: Fault | None = None
    resembles: str = ""
    stored_id: int | None = None

    @property
    def read(self) -> Spectra:
        assert self.spectra is not None
        return self.spectra

    @property
    def values(self) -> np.ndarray:
        return np.asarray(self.read.values[self.row], FLOAT64)

    @property
    def metadata(self) -> Metadata:
        return self.read.metadata[self.row]

    @property
    def measured_at(self) -> datetime:
        """The present, if the file gives no believable time. An instrument's clock is taken to show the lab's."""
        moment = self.metadata.measured_at
        if moment is None or not 1980 <= moment.year < 3000:
            return timezone.now()
        return moment if timezone.is_aware(moment) else timezone.make_aware(moment)

    @cached_property
    def digest(self) -> str:
        return hashlib.sha256(self.values.data).hexdigest()

    @property
    def handle(self) -> str:
        """The key in a form that suits an HTML id."""
        return hashlib.sha256(self.key.encode()).hexdigest()[:12]

    @property
    def is_problem(self) -> bool:
        return self.outcome in (Outcome.UNREADABLE, Outcome.UNMATCHED)

    @property
    def advice(self) -> str:
        return self.message or (self.fault.advice(self.resembles) if self.fault else "")


@dataclass
class Plan:
    choices: Choices  # With the guesses filled in.
    ledger: Ledger
    last_seen: int  # The plan knows the project's spectra up to this id.
    files: list[ReadFile] = field(default_factory=list)
    instrument: Instrument | None = None  # Unsaved if it is new.
    entries: list[Entry] = field(default_factory=list)
    properties: dict[str, Property] = field(default_factory=dict)  # By column.
    errors: list[str] = field(default_factory=list)  # Any of them forbids storing.
    unread_values: list[str] = field(default_factory=list)  # Errors, unless the user skips them.
    warnings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    @property
    def scans(self) -> list[Entry]:
        """The new spectra of specimens."""
        return [entry for entry in self.entries if entry.outcome == Outcome.NEW and entry.purpose == Purpose.SPECIMEN]

    @property
    def controls(self) -> list[Entry]:
        return [entry for entry in self.entries if entry.outcome == Outcome.NEW and entry.purpose != Purpose.SPECIMEN]

    @property
    def has_news(self) -> bool:
        return bool(self.scans or self.controls or self.ledger.new[Result] or self.ledger.filled)

    def excludes(self, entry: Entry) -> bool:
        return entry.fault is Fault.GAPS or bool(self.choices.exclude_faulty and entry.fault in PLAIN_FAULTS)

    def by_grid(self, entries: list[Entry]) -> list[list[Entry]]:
        """Grouped by grid and signal, the largest group first."""
        keys: dict[int, tuple[bytes, str]] = {}
        groups: dict[tuple[bytes, str], list[Entry]] = {}
        for entry in entries:
            if id(entry.read) not in keys:
                keys[id(entry.read)] = (entry.read.wavelengths_nm.tobytes(), entry.read.signal)
            groups.setdefault(keys[id(entry.read)], []).append(entry)
        return sorted(groups.values(), key=len, reverse=True)

    @property
    def summary(self) -> dict[str, Any]:
        outcomes, scans = Counter(entry.outcome for entry in self.entries), self.scans
        placed = [entry for entry in self.entries if entry.state and entry.outcome in (Outcome.NEW, Outcome.STORED)]
        return {
            "rows": len(self.entries),
            "spectra": len(scans),
            "specimens": len({entry.known for entry in placed}),
            "states": len({id(entry.state) for entry in placed}),
            "duplicates": outcomes[Outcome.DUPLICATE],
            "already_stored": outcomes[Outcome.STORED],
            "unmatched": outcomes[Outcome.UNMATCHED],
            "unreadable": outcomes[Outcome.UNREADABLE],
            "left_out": outcomes[Outcome.LEFT_OUT],
            "suspects": sum(entry.fault is not None for entry in scans),
            "excluded": sum(map(self.excludes, scans)),
            "control_scans": len(self.controls),
            "new_specimens": len(self.ledger.new[Specimen]),
            "new_trees": len(self.ledger.new[Tree]),
            "results": len(self.ledger.new[Result]),
        }

    def as_json(self) -> dict[str, Any]:
        """The preview, for the API and commands. Of a table's rows, only the duplicate and suspect ones are listed."""
        is_table = self.choices.kind == Kind.TABLE
        entries = [e for e in self.entries if not is_table or e.fault or e.outcome == Outcome.DUPLICATE]
        return {
            "choices": self.choices.as_json(),
            "summary": self.summary,
            "has_news": self.has_news,
            "errors": self.errors,
            "warnings": self.warnings,
            "notes": self.notes,
            "entries": [
                {
                    "key": entry.key,
                    "outcome": entry.outcome,
                    "purpose": entry.purpose,
                    "specimen": entry.known.specimen.code if entry.known else "",
                    "point": entry.point.code if entry.point else "",
                    "fault": entry.fault or "",
                    "excluded": self.excludes(entry),
                    "message": entry.advice,
                }
                for entry in entries
            ],
        }
