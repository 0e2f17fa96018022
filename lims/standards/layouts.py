"""Scan points from a layout in words: "4 radial + 4 tangential", "cross-section", "2 × 5 grid"."""

import re
import unicodedata
from collections import Counter
from dataclasses import dataclass

from lims.errors import InputError
from lims.i18n import gettext as _

MOST_POINTS = 200

_FACES = {
    "radial": ("R", r"radial|径切?面|径向"),
    "tangential": ("T", r"tangential|弦切?面|弦向"),
    "cross": ("C", r"cross[- ]?sections?|cross|ends?|transverse|横切面|横截面|端面"),
}
_GRID = re.compile(r"(\d{1,4})\s*[×x*]\s*(\d{1,4})")
_COUNT = re.compile(r"\d{1,4}")
_FILLER = re.compile(r"grid|points?|faces?|on|the|网格|[个点×x*\s]")


@dataclass(frozen=True)
class LayoutPoint:
    """`face` is empty if the layout names none."""

    code: str
    face: str
    along_pct: float
    across_pct: float


def parse_layout(text: str) -> list[LayoutPoint]:
    """Points are evenly spread, and numbered along each face: R1, R2, T1 and so on."""
    points: list[LayoutPoint] = []
    numbers: Counter[str] = Counter()
    for term in filter(str.strip, re.split(r"[+,;、]", unicodedata.normalize("NFKC", text).casefold())):
        face, rows, columns = _parse_term(term)
        if len(points) + rows * columns > MOST_POINTS:
            raise InputError(_("A layout may have up to %(most)s scan points.") % {"most": MOST_POINTS})
        letter = _FACES[face][0] if face else "P"
        for row in range(rows):
            for column in range(columns):
                numbers[letter] += 1
                along, across = round(100 * (column + 0.5) / columns, 1), round(100 * (row + 0.5) / rows, 1)
                points.append(LayoutPoint(f"{letter}{numbers[letter]}", face, along, across))
    return points


def _parse_term(term: str) -> tuple[str, int, int]:
    face = next((face for face, (_letter, words) in _FACES.items() if re.search(words, term)), "")
    rest = re.sub(_FACES[face][1], " ", term) if face else term
    size = _GRID.search(rest) or _COUNT.search(rest)
    rows, columns = [1, 1, *map(int, _COUNT.findall(size[0] if size else ""))][-2:]
    if _FILLER.sub("", rest.replace(size[0], "", 1) if size else rest) or not (face or size) or not rows * columns:
        raise InputError(
            _(
                "“%(text)s” is not understood as a layout. "
                "Write, for example, “4 radial + 4 tangential”, “cross-section” or “2 × 5 grid”."
            )
            % {"text": term.strip()[:40]}
        )
    return face, rows, columns
