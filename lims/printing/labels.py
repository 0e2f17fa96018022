"""Sheets and rolls of QR labels."""

from collections.abc import Sequence
from dataclasses import dataclass

import segno

from lims.errors import InputError
from lims.i18n import gettext as _
from lims.i18n import gettext_noop
from lims.printing.typesetting import FOLDER, typeset

MOST_LABELS = 10_000
_A4 = (210, 297)


@dataclass(frozen=True)
class Label:
    code: str  # Printed, and held by the QR code.
    lines: Sequence[str] = ()


@dataclass(frozen=True)
class Stock:
    """Label paper, in mm. The labels are centred on the page."""

    name: str
    page: tuple[float, float]
    label: tuple[float, float]
    columns: int = 1
    rows: int = 1
    column_gap: float = 0


STOCKS = {
    "a4-65": Stock(gettext_noop("A4, 65 labels of 38.1 × 21.2 mm"), _A4, (38.1, 21.2), 5, 13, 2.5),
    "a4-189": Stock(gettext_noop("A4, 189 labels of 25.4 × 10 mm"), _A4, (25.4, 10), 7, 27, 2.5),
    "a4-24": Stock(gettext_noop("A4, 24 labels of 63.5 × 33.9 mm"), _A4, (63.5, 33.9), 3, 8, 2.5),
    "roll-40x20": Stock(gettext_noop("Roll of 40 × 20 mm labels"), (40, 20), (40, 20)),
}
DEFAULT_STOCK = "a4-65"


def label_sheets(labels: Sequence[Label], stock: Stock = STOCKS[DEFAULT_STOCK], skip: int = 0) -> bytes:
    """A PDF to print at actual size. `skip` passes over the labels already used on the first sheet."""
    if not 0 < len(labels) <= MOST_LABELS:
        raise InputError(_("Choose between 1 and %(most)s labels to print.") % {"most": MOST_LABELS})
    used = [None] * (skip % (stock.columns * stock.rows))
    cells = [{**vars(label), "qr": _qr_svg(label.code)} for label in labels]
    return typeset(FOLDER / "labels.typ", {**vars(stock), "title": _("Labels"), "cells": [*used, *cells]})


def _qr_svg(code: str) -> str:
    # Many hand scanners do not read Micro QR. Only text beyond ASCII needs its encoding declared.
    plain = code.isascii()
    qr = segno.make_qr(code, error="m", encoding=None if plain else "utf-8", eci=not plain)
    return qr.svg_inline(border=0, omitsize=True).replace("<svg ", '<svg xmlns="http://www.w3.org/2000/svg" ', 1)
