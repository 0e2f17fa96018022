import pypdfium2


def pdf_text(content):
    """All pages' text, with every run of white space as one space."""
    return " ".join(" ".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(content)).split())
