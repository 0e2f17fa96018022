import json

import pypdfium2
import pytest
import typst
import zxingcpp

from lims.errors import InputError
from lims.printing import (
    STOCKS,
    Document,
    Facts,
    Figure,
    Label,
    Paragraph,
    Table,
    figure_svg,
    label_sheets,
    typesetting,
)
from tests.printing.reading import pdf_text


def test_users_text_is_never_markup():
    text = '#panic("x") *bold* $a^2$ <label> @ref \\n // ]'
    blocks = [Paragraph(text), Facts([(text, text)]), Table([text], [[text]])]
    assert pdf_text(Document("Report", blocks, footer=text).pdf()).count(text) == 6


def test_chinese_prints_in_text_tables_and_figures():
    chart = {"data": {"values": [{"a": "白桦"}]}, "mark": "point", "encoding": {"y": {"field": "a", "type": "nominal"}}}
    blocks = [Table(["树种", "ρ₁₂"], [["兴安落叶松", 0.5], ["镕喆", None]]), Figure(figure_svg(chart), width_pct=20)]
    text = pdf_text(Document("试验报告", blocks, language="zh-hans").pdf())
    assert all(words in text for words in ["试验报告", "兴安落叶松 0.5", "镕喆 –", "白桦"])


def test_the_fonts_hold_every_character_of_gbk_and_all_that_they_claim():
    hanzi = "".join(map(chr, range(0x4E00, 0x9FA6)))
    assert typesetting.printable(hanzi) == hanzi
    ranges = json.loads((typesetting.FONTS / "coverage.json").read_text(encoding="utf-8"))
    ends = [chr(point) for pair in ranges for point in pair]
    assert Document("Report", [Paragraph(" ".join(ends))]).pdf().startswith(b"%PDF")


def test_a_missing_glyph_is_spelled_out(monkeypatch):
    document = Document("Report", [Paragraph("𠮷田")])
    assert "[U+20BB7]" in pdf_text(document.pdf())
    monkeypatch.setattr(typesetting, "printable", str)
    with pytest.raises(typst.TypstError):
        document.pdf()


@pytest.mark.parametrize("stock", STOCKS)
def test_printed_labels_scan_as_their_codes(stock):
    codes = ["LG01-2-N3-B10", "落叶松-007", "007"]
    content = label_sheets([Label(code, ["兴安落叶松"]) for code in codes], STOCKS[stock], skip=1)
    pages = [page.render(scale=300 / 72, grayscale=True).to_numpy() for page in pypdfium2.PdfDocument(content)]
    found = [each.text for page in pages for each in zxingcpp.read_barcodes(page[:900], zxingcpp.BarcodeFormat.QRCode)]
    assert sorted(found) == sorted(codes)
    assert "兴安落叶松" in pdf_text(content)


def test_labels_run_on_to_the_next_sheet():
    assert len(pypdfium2.PdfDocument(label_sheets([Label("A")] * 6, skip=60))) == 2
    with pytest.raises(InputError):
        label_sheets([])
