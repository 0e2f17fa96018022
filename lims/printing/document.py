"""A report as a list of blocks, and its PDF."""

from collections.abc import Sequence
from dataclasses import dataclass

from lims.printing.typesetting import FOLDER, typeset


@dataclass(frozen=True)
class Heading:
    text: str
    level: int = 1


@dataclass(frozen=True)
class Paragraph:
    text: str
    small: bool = False
    leads: bool = False  # A small one then stays on the page of what follows it.


@dataclass(frozen=True)
class Notice:
    """Something that the reader must not miss."""

    text: str


@dataclass(frozen=True)
class Facts:
    pairs: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Table:
    """Cells are printed as `str` gives them, and None as a dash. The header repeats on every page."""

    headers: Sequence[str]
    rows: Sequence[Sequence[object]]
    text_columns: Sequence[int] = (0,)  # The others are set flush right, as numbers.


@dataclass(frozen=True)
class Figure:
    svg: str
    caption: str = ""
    width_pct: int = 100


Block = Heading | Paragraph | Notice | Facts | Table | Figure


@dataclass(frozen=True)
class Document:
    title: str
    blocks: Sequence[Block]
    subtitle: str = ""
    footer: str = ""
    stamp: str = ""  # Stands at the head of every page: "Not verified", "Simulated data".
    language: str = "en"

    def pdf(self) -> bytes:
        blocks = [{"type": type(block).__name__, **vars(block)} for block in self.blocks]
        return typeset(FOLDER / "document.typ", {**vars(self), "blocks": blocks, "language": self.language[:2]})
