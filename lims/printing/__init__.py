"""PDF reports and labels that print Chinese correctly on any computer. Needs no Django."""

from lims.printing.document import Block, Document, Facts, Figure, Heading, Notice, Paragraph, Table
from lims.printing.figures import figure_png, figure_svg
from lims.printing.labels import DEFAULT_STOCK, STOCKS, Label, label_sheets
from lims.printing.typesetting import PDF_TYPE

__all__ = [
    "DEFAULT_STOCK",
    "PDF_TYPE",
    "STOCKS",
    "Block",
    "Document",
    "Facts",
    "Figure",
    "Heading",
    "Label",
    "Notice",
    "Paragraph",
    "Table",
    "figure_png",
    "figure_svg",
    "label_sheets",
]
