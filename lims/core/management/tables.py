from collections.abc import Iterable, Sequence

from wcwidth import wcswidth


def aligned(rows: Iterable[Sequence[object]]) -> str:
    """Columns for a terminal, in which a Chinese character is two cells wide."""
    lines = [[(text := " ".join(str(cell).split()), max(wcswidth(text), 0)) for cell in row] for row in rows]
    widths = [max(width for _text, width in column) for column in zip(*lines, strict=True)]
    padded = ([text + " " * (room - width) for (text, width), room in zip(line, widths, strict=True)] for line in lines)
    return "\n".join("  ".join(cells).rstrip() for cells in padded)
