"""Working the entry grid in a browser."""

from playwright.sync_api import expect


def paste(page, text):
    page.evaluate(
        """text => {
            const clipboardData = new DataTransfer();
            clipboardData.setData("text/plain", text);
            const event = new ClipboardEvent("paste", { clipboardData, bubbles: true, cancelable: true });
            document.activeElement.dispatchEvent(event);
        }""",
        text,
    )


def type_in(page, text):
    """A tab is the Tab key, and a line end is Enter."""
    for character in text:
        page.keyboard.press({"\t": "Tab", "\n": "Enter"}.get(character, character))


def row(page, code):
    return page.locator(".entry-grid tbody tr", has=page.get_by_role("link", name=code, exact=True))


def save(page, count):
    expect(page.locator("#tally")).to_contain_text(f"Ready to save: {count}.")
    page.keyboard.press("Control+s")
    expect(page.locator("#notice")).to_have_text(f"Tests saved: {count}.")
