import pytest
from django.contrib.auth.password_validation import validate_password
from django.core.exceptions import ValidationError
from django.urls import reverse
from django.utils import translation

from lims import i18n
from lims.errors import InputError
from lims.records.sheets import sheets
from lims.records.sheets.matching import Matcher
from lims.sheets import header_key
from lims.standards.layouts import parse_layout


@pytest.fixture(autouse=True)
def language_restored():
    """A request leaves its language active in the thread."""
    with translation.override("en"):
        yield


@pytest.mark.parametrize(
    ("accepted", "word"),
    [("zh-CN,zh;q=0.9,en;q=0.8", "登录"), ("zh", "登录"), ("en-GB,zh;q=0.5", "Sign in"), ("fi", "Sign in")],
)
def test_the_sign_in_page_follows_the_browser(db, client, accepted, word):
    assert f"{word}</button>" in client.get(reverse("core:login"), headers={"Accept-Language": accepted}).text


def test_the_profile_wins_over_the_browser_and_the_lab(client_of, viewer, settings):
    settings.LANGUAGE_CODE = "zh-hans"
    client = client_of(viewer)
    assert "退出登录" in client.get("/").text
    client.post(reverse("core:profile"), {"language": "en"})
    assert "Sign out" in client.get("/", headers={"Accept-Language": "zh-CN"}).text


def test_packages_without_django_and_libraries_speak_chinese():
    with translation.override("zh-hans"):
        with pytest.raises(InputError, match="无法识别布点方式“somewhere”"):
            parse_layout("somewhere")
        with pytest.raises(ValidationError, match="至少须包含 8 个字符"):
            validate_password("x1!")


def test_the_chinese_example_of_a_layout_means_what_the_english_one_does():
    with translation.override("zh-hans"):
        example = translation.gettext("4 radial + 4 tangential")
    assert "径切面" in example
    assert parse_layout(example) == parse_layout("4 radial + 4 tangential")


def test_lists_and_paragraphs_are_joined_as_each_language_does():
    assert i18n.listed(["T1", 2]) == "T1, 2"
    assert i18n.paragraph(["One.", "", "Two."]) == "One. Two."
    with translation.override("zh-hans"):
        assert i18n.listed(["T1", 2]) == "T1、2"
        assert i18n.paragraph(["其一。", "", "其二。"]) == "其一。其二。"


def columns_in(language):
    with translation.override(language):
        return {key: sheet.columns for key, sheet in sheets().items()}


def meanings(columns):
    matcher = Matcher(columns)
    found = {header_key(name): matcher.match(name) for column in columns for name in (column.label, *column.aliases)}
    return {name: match.column.key for name, match in found.items() if match and match.column.is_read}


def test_a_header_means_the_same_column_in_both_languages(db):
    """A translated label could otherwise take the name that users give to another column."""
    english, chinese = columns_in("en"), columns_in("zh-hans")
    for key, columns in chinese.items():
        assert meanings(columns) == meanings(english[key]), key
        labelled = {header_key(column.label): column.key for column in columns if column.is_read}
        assert len(labelled) == sum(column.is_read for column in columns), key
        assert labelled.items() <= meanings(english[key]).items(), key
