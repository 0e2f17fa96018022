import ast
import importlib.util
import json
import re
from pathlib import Path

import polib
import pytest

from scripts import translations
from scripts.translations import ROOT, fault, key

LIBRARIES = ("axes", "django", "django_filters", "rest_framework")
REMEDY = "Run `make translations`; docs/translating.md says more."


@pytest.fixture(scope="module")
def catalogue():
    return translations.load()


def chinese(entry):
    return entry.msgstr_plural.get(0, entry.msgstr)


def test_the_catalogue_has_every_message_of_the_source_and_no_other(catalogue):
    wanted, found = set(map(key, translations.extracted())), set(map(key, catalogue))
    assert {"new": wanted - found, "stale": found - wanted} == {"new": set(), "stale": set()}, REMEDY


def test_every_message_is_translated_with_its_placeholders_and_markup(catalogue):
    assert {entry.msgid: fault(entry) for entry in catalogue if fault(entry)} == {}, REMEDY


def test_the_compiled_catalogue_is_up_to_date(catalogue):
    assert translations.COMPILED.read_bytes() == catalogue.to_binary(), REMEDY


def test_the_fonts_for_pdf_have_every_chinese_character(catalogue):
    ranges = json.loads((ROOT / "lims/printing/fonts/coverage.json").read_text(encoding="utf-8"))
    used = {ord(character) for entry in catalogue for character in chinese(entry) if character not in entry.msgid}
    assert [chr(point) for point in used if not any(first <= point <= last for first, last in ranges)] == []


def test_the_glossary_is_what_the_catalogue_says(catalogue):
    glossary = (ROOT / "docs/translating.md").read_text(encoding="utf-8").partition("## Glossary")[2]
    terms = re.findall(r"\| ([^|]+) \| ([\u4e00-\u9fff]+) (?=\|)", glossary)
    pairs = {(entry.msgid.lower(), chinese(entry)) for entry in catalogue}
    assert len(terms) > 40
    assert [term for term in terms if (term[0].lower(), term[1]) not in pairs] == []


def test_libraries_still_have_the_messages_supplied_for_them():
    folders = [Path(importlib.util.find_spec(name).origin).parent for name in LIBRARIES]
    source = "".join(path.read_text(encoding="utf-8") for folder in folders for path in folder.rglob("*.py"))
    supplied = translations.messages_in(ROOT / "lims/locale/libraries.py")
    assert [each["msgid"] for each in supplied if each["msgid"] not in source] == []


def evaluated_on_import(node):
    """Function bodies run later, but their defaults and decorators do not."""
    yield node
    is_function = isinstance(node, ast.FunctionDef | ast.Lambda)
    for child in [node.args, *getattr(node, "decorator_list", [])] if is_function else ast.iter_child_nodes(node):
        yield from evaluated_on_import(child)


def test_nothing_is_translated_on_import_or_before_it_is_whole():
    """The first would fix the language for all users, and the second is a text that no catalogue holds."""
    faults = []
    for path in translations.source_files():
        if path.suffix != ".py":
            continue
        code = ast.parse(path.read_text(encoding="utf-8"))
        imports = (name for node in code.body if isinstance(node, ast.ImportFrom) for name in node.names)
        markers = {name.asname or name.name: name.name for name in imports if "gettext" in name.name}
        early = set(evaluated_on_import(code))
        for node in ast.walk(code):
            if isinstance(node, ast.Call) and (marker := markers.get(getattr(node.func, "id", ""))):
                is_early = node in early and marker.endswith("gettext")
                if is_early or isinstance(node.args[0], ast.JoinedStr | ast.BinOp):
                    faults.append(f"{path.relative_to(ROOT)}:{node.lineno}")
    assert faults == []


def test_messages_are_found_in_code(tmp_path):
    path = tmp_path / "code.py"
    path.write_text(
        """
title = f"{_('Tree')}: {_(label)}"
kind = translation.pgettext_lazy("wood", "Log")
text = ngettext("One " "scan", "Scans", count), gettext_noop("Later"), print("Not this")
""",
        encoding="utf-8",
    )
    assert translations.messages_in(path) == [
        {"msgid": "Tree"},
        {"msgctxt": "wood", "msgid": "Log"},
        {"msgid": "One scan", "msgid_plural": "Scans"},
        {"msgid": "Later"},
    ]


def test_messages_are_found_in_templates(tmp_path):
    path = tmp_path / "page.html"
    path.write_text(
        """
<p>{% translate "It's 12 %" %} _("Not this") {% translate "Log" context "wood" %}</p>
  {% include "x.html" with title=_("Tree") %}{{ name|default:_("None") }}
{% blocktranslate count n=scans trimmed %}One
  scan{% plural %}{{ n }} “scans”{% endblocktranslate %}
""",
        encoding="utf-8",
    )
    assert translations.messages_in(path) == [
        {"msgid": "It's 12 %%"},
        {"msgctxt": "wood", "msgid": "Log"},
        {"msgid": "Tree"},
        {"msgid": "None"},
        {"msgid": "One scan", "msgid_plural": "%(n)s “scans”"},
    ]


@pytest.mark.parametrize(
    ("english", "translated"),
    [
        ("%(count)d scans", "%(count)s 次"),
        ("%(count)d scans", "多次"),
        ("%(value)s at 12 per cent", "12% 时为 %(value)s"),
        ("%s of %s", "%s"),
        ("Use {specimen}", "使用 {试样}"),
        ('<a href="%(url)s">later</a>', '<a href="%(url)s">后来'),
    ],
)
def test_a_translation_that_would_break_is_refused(english, translated):
    assert fault(polib.POEntry(msgid=english, msgstr=translated)) == "placeholders or markup differ"


def test_an_empty_or_fuzzy_translation_is_refused():
    assert fault(polib.POEntry(msgid="Tree")) == "untranslated"
    assert fault(polib.POEntry(msgid="Tree", msgstr="样木", flags=["fuzzy"])) == "fuzzy"
    assert fault(polib.POEntry(msgid="%(a)s of %(b)d", msgstr="%(b)d 中的 %(a)s")) == ""
