"""What the user has said about an upload. Whatever is left empty is guessed."""

from dataclasses import asdict, dataclass, field
from typing import Any

from django.db import models
from django.utils.translation import gettext_lazy as _


class Kind(models.TextChoices):
    TABLE = "table", _("By the table's columns")
    FILES = "files", _("By name")


class Purpose(models.TextChoices):
    SPECIMEN = "specimen", _("Specimen scan")
    WHITE = "white", _("White reference")
    CHECK = "check", _("Check sample")
    SKIP = "skip", _("Leave out")


@dataclass
class FileChoice:
    """Overrides what a file's name says."""

    purpose: str = ""
    specimen: str = ""
    point: str = ""


@dataclass
class Choices:
    kind: str = ""
    instrument: int | None = None  # 0 for the one that `new_instrument` names.
    new_instrument: str = ""
    unit: str = ""
    signal: str = ""
    exclude_faulty: bool | None = None

    # For a table, by column: its role, and the key of the property that its reference values are of.
    roles: dict[str, str] = field(default_factory=dict)
    properties: dict[str, str] = field(default_factory=dict)

    # For files. With `deal_from`, they go in order to that specimen and those after it, and the pattern is not used.
    pattern: str = ""
    deal_from: str = ""
    scans_each: int | None = None
    state: str = ""
    standard: str = ""
    create_specimens: bool = False
    skip_problems: bool = False
    files: dict[str, FileChoice] = field(default_factory=dict)

    @classmethod
    def from_json(cls, held: dict[str, Any]) -> "Choices":
        return cls(**{**held, "files": {path: FileChoice(**each) for path, each in held.get("files", {}).items()}})

    def as_json(self) -> dict[str, Any]:
        return asdict(self)
