"""The parts that a report is made of. All texts are translated."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, TypeVar

from django.utils.text import slugify

from lims.core import display
from lims.figures import themed

DIGITS = 3


@dataclass(frozen=True)
class Link:
    text: str
    url: str

    def __str__(self) -> str:
        return self.text


@dataclass(frozen=True)
class Fixed:
    """A number with a set count of decimals, such as R² or a percentage."""

    value: float | None
    places: int = 3

    def __str__(self) -> str:
        return display.NOTHING if self.value is None else f"{self.value:z.{self.places}f}"


def percent(share: float | None) -> Fixed:
    return Fixed(None if share is None else 100 * share, 1)


def like(value: float | None, error: float) -> Fixed:
    """With the decimals that `error` is shown with: a bias means no more digits than its RMSE."""
    return Fixed(value, len(display.number(error, DIGITS).partition(".")[2]))


def as_typed(value: float | None) -> Fixed:
    """With the decimals that it has, as for a limit or a position."""
    return Fixed(None if value is None else float(value), len(f"{value or 0:.9f}".rstrip("0").partition(".")[2]))


Cell = str | int | float | Link | Fixed | None


def as_text(cell: Cell) -> str:
    return str(cell) if isinstance(cell, str | Link | Fixed) else display.number(cell, DIGITS)


def as_range(lowest: Cell, highest: Cell) -> str:
    return f"{as_text(lowest)} – {as_text(highest)}"


@dataclass(frozen=True)
class Text:
    kind: ClassVar[str] = "text"
    text: str


@dataclass(frozen=True)
class Notice:
    kind: ClassVar[str] = "notice"
    text: str


@dataclass(frozen=True)
class Stat:
    label: str
    value: Cell
    unit: str = ""
    hint: str = ""

    @property
    def text(self) -> str:
        return as_text(self.value)


@dataclass(frozen=True)
class Stats:
    kind: ClassVar[str] = "stats"
    stats: Sequence[Stat]


@dataclass(frozen=True)
class Table:
    kind: ClassVar[str] = "table"
    formats: ClassVar[list[tuple[str, str]]] = [("xlsx", "Excel")]
    # Names it in the address of its download.
    key: str
    title: str
    headers: Sequence[str]
    rows: Sequence[Sequence[Cell]]
    caption: str = ""
    # The others hold numbers.
    text_columns: Sequence[int] = (0,)
    best_row: int | None = None
    is_wide: bool = True

    def shown_headers(self) -> list[tuple[str, bool]]:
        """Each with whether its column holds numbers."""
        return [(header, at not in self.text_columns) for at, header in enumerate(self.headers)]

    def shown_rows(self) -> Iterator[list[tuple[str, str, bool]]]:
        """Each cell's text, its link, and whether it is a number."""
        for row in self.rows:
            yield [
                (as_text(cell), getattr(cell, "url", ""), at not in self.text_columns) for at, cell in enumerate(row)
            ]


@dataclass(frozen=True)
class Figure:
    kind: ClassVar[str] = "figure"
    formats: ClassVar[list[tuple[str, str]]] = [("svg", "SVG"), ("png", "PNG")]
    key: str
    title: str
    # Gives the Altair chart. It is called only for the figures that are asked for.
    draw: Callable[[], Any]
    caption: str = ""
    is_wide: bool = False

    def spec(self, width: int | str = "container") -> dict[str, Any]:
        return themed(self.draw(), width)


Block = Text | Notice | Stats | Table | Figure
Downloadable = TypeVar("Downloadable", Table, Figure)


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]

    @property
    def anchor(self) -> str:
        return f"section-{slugify(self.title, allow_unicode=True)}"


def blocks_of(sections: Sequence[Section], kind: type[Downloadable]) -> dict[str, Downloadable]:
    return {block.key: block for section in sections for block in section.blocks if isinstance(block, kind)}
