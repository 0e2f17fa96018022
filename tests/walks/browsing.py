"""What the walks share."""

from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect

from tests.live import PASSWORD

SERIOUS = ("serious", "critical")


def create_administrator(page, lab, username="admin"):
    page.goto(lab.first_start_url)
    page.get_by_label("Username").fill(username)
    for field in page.locator("input[type=password]").all():
        field.fill(PASSWORD)
    page.keyboard.press("Enter")
    expect(page.get_by_role("searchbox")).to_be_visible()


def add_person(page, lab, username):
    page.goto(f"{lab.url}/people/add/")
    page.get_by_label("Username").fill(username)
    for field in page.locator("input[type=password]").all():
        field.fill(PASSWORD)
    page.get_by_role("button", name="Save").click()
    expect(page.get_by_role("main")).to_contain_text(username)


def follow(page, name, exact=True):
    page.get_by_role("main").get_by_role("link", name=name, exact=exact).first.click()


def press(page, name):
    page.get_by_role("main").get_by_role("button", name=name, exact=True).click()


def downloaded(page, control):
    with page.expect_download() as download:
        control.click()
    return download.value.path().read_bytes()


def settle(page):
    """Wait for the panels and the figures."""
    page.wait_for_load_state("networkidle")
    expect(page.locator(".figure:not([data-drawn])")).to_have_count(0)


def access_faults(page):
    """Serious findings of axe, and a page wider than its window."""
    settle(page)
    violations = Axe().run(page).response["violations"]
    faults = [(each["id"], each["nodes"][0]["html"][:200]) for each in violations if each["impact"] in SERIOUS]
    return faults + ["too wide"] * page.evaluate("document.documentElement.scrollWidth > innerWidth")
