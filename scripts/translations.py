"""Bring the Chinese catalogue up to date with the source, compile it, and list what is left to translate.

Usage: python -m scripts.translations. It needs no GNU gettext.
"""

import ast
import re
import sys
from collections.abc import Iterator
from pathlib import Path

import polib
from django.utils.translation.template import templatize

ROOT = Path(__file__).resolve().parent.parent
CATALOGUE = ROOT / "lims/locale/zh_Hans/LC_MESSAGES/django.po"
COMPILED = CATALOGUE.with_suffix(".mo")
SOURCES = ("lims/**/*.py", "instruments/**/*.py", "analysis/**/*.py", "templates/**/*.html")

# What each function's leading arguments are. Its "_lazy" and "_noop" variants take the same.
MARKERS = {
    "_": ("msgid",),
    "gettext": ("msgid",),
    "ngettext": ("msgid", "msgid_plural"),
    "pgettext": ("msgctxt", "msgid"),
    "npgettext": ("msgctxt", "msgid", "msgid_plural"),
}
_LITERAL = r"""u?(?:"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*')"""
_TEMPLATIZED_CALL = re.compile(rf"(?:_|n?p?gettext)\({_LITERAL}(?:, {_LITERAL})*(?:, ?count)?\)")
# Django's validators name their placeholders with "%", REST framework's with braces.
_MARKUP = re.compile(r"%(?:\(\w+\))?[-+#0-9.]*[sdrfg%]|\{\w*\}|</?[a-z][^<>]*>|&\w+;")


def marked_calls(code: ast.AST) -> Iterator[tuple[ast.Call, dict[str, str]]]:
    """Each call that marks a literal text, in reading order, with the fields of its entry."""
    calls = [node for node in ast.walk(code) if isinstance(node, ast.Call)]
    for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
        name = getattr(call.func, "id", "") or getattr(call.func, "attr", "")
        roles = MARKERS.get(name.removesuffix("_lazy").removesuffix("_noop"), ())
        texts = [getattr(argument, "value", None) for argument in call.args[: len(roles)]]
        if roles and len(texts) == len(roles) and all(text and isinstance(text, str) for text in texts):
            yield call, dict(zip(roles, map(str, texts), strict=True))


def messages_in(path: Path) -> list[dict[str, str]]:
    source = path.read_text(encoding="utf-8")
    if path.suffix == ".html":
        source = "\n".join(_TEMPLATIZED_CALL.findall(templatize(source, origin=str(path))))
    return [fields for _call, fields in marked_calls(ast.parse(source, path))]


def source_files() -> list[Path]:
    return [path for pattern in SOURCES for path in sorted(ROOT.glob(pattern), key=Path.as_posix)]


def key(entry: polib.POEntry) -> tuple[str, str, str]:
    return entry.msgctxt or "", entry.msgid, entry.msgid_plural


def extracted() -> list[polib.POEntry]:
    """An empty entry for each message. It names files but no lines, so that an edit elsewhere leaves it alone."""
    entries: dict[tuple[str, str, str], polib.POEntry] = {}
    for path in source_files():
        place = (path.relative_to(ROOT).as_posix(), "")
        for fields in messages_in(path):
            fresh = polib.POEntry(**fields, msgstr_plural={0: ""} if "msgid_plural" in fields else {})
            entry = entries.setdefault(key(fresh), fresh)
            if place not in entry.occurrences:
                entry.occurrences.append(place)
    return list(entries.values())


def load() -> polib.POFile:
    return polib.pofile(str(CATALOGUE), encoding="utf-8", wrapwidth=0)


def fault(entry: polib.POEntry) -> str:
    """What keeps the entry from being shown to users, if anything."""
    # Chinese has one form for all numbers.
    english, chinese = entry.msgid_plural or entry.msgid, entry.msgstr_plural.get(0, entry.msgstr)
    if not chinese:
        return "untranslated"
    if entry.fuzzy:
        return "fuzzy"
    if set(_MARKUP.findall(english)) != set(_MARKUP.findall(chinese)) or _stray_signs(english) != _stray_signs(chinese):
        return "placeholders or markup differ"
    return ""


def _stray_signs(text: str) -> tuple[bool, int]:
    """A lone "%" breaks a text that is filled in, and each unnamed placeholder takes one value."""
    unnamed = [mark for mark in _MARKUP.findall(text) if re.fullmatch(r"%[^(%]+|\{\}", mark)]
    return bool(_MARKUP.search(text)) and "%" in _MARKUP.sub("", text), len(unnamed)


def update() -> polib.POFile:
    """Add what is new in the source, drop what has left it, and compile."""
    catalogue = load()
    known = {key(entry): entry for entry in catalogue}
    catalogue.clear()
    for fresh in extracted():
        entry = known.pop(key(fresh), fresh)
        entry.occurrences = fresh.occurrences
        catalogue.extend([entry])
    # A reworded message comes back as a new one, and its old translation is most of the work.
    for entry in known.values():
        print(f"dropped: {entry.msgid}\n    was: {entry.msgstr_plural.get(0, entry.msgstr)}")
    catalogue.save(str(CATALOGUE), newline="\n")
    catalogue.save_as_mofile(str(COMPILED))
    return catalogue


def main() -> None:
    catalogue = update()
    faulty = [entry for entry in catalogue if fault(entry)]
    for entry in faulty:
        print(f"{fault(entry)}: {entry.msgid}  [{entry.occurrences[0][0]}]")
    print(f"{len(catalogue) - len(faulty)} of {len(catalogue)} messages are translated.")
    if faulty:
        sys.exit(f"Edit {CATALOGUE.relative_to(ROOT)}, and run this again.")


if __name__ == "__main__":
    main()
