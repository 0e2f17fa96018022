"""How the history tells of specimens, tests and results. A test that supersedes another reads as a change."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from django.utils.translation import gettext as _
from django.utils.translation import pgettext

from lims.core import display
from lims.core.models import Action
from lims.core.wording import Difference, Line, Names
from lims.standards import PROCEDURES, plain
from lims.standards.measurements import same_reading

from .attributes.showing import of_holder
from .models import Property, Result, Test


def _within_sentence(label: object) -> str:
    """A name such as MOR keeps its capitals."""
    text = str(label)
    return text[0].lower() + text[1:] if text[1:2].islower() else text


def _about(line: Line, names: Names, what: object) -> Line:
    code = names.specimen(line.event.specimen_id)
    subject = _("%(specimen)s, %(what)s") % {"specimen": code, "what": _within_sentence(what)}
    return replace(line, subject=subject, short_name=code)


def _compared(name: object, before: Any, after: Any, unit: str = "") -> Iterator[Difference]:
    if before != after and (before or after):
        old = str(before) if before else None
        yield Difference(_within_sentence(name), old, str(after or display.NOTHING), unit if after else "")


def of_specimen(line: Line, names: Names) -> Line:
    """A test breaks its specimen."""
    return replace(line, is_minor=True) if line.event.after.keys() == {"is_intact"} else of_holder(line, names)


def of_part(line: Line, names: Names) -> Line:
    """States and scan points mostly come and go with their specimen or its scans."""
    return line if line.event.action == Action.CHANGED else replace(line, is_minor=True)


def _reviewed(line: Line) -> Line:
    """What may change in a stored test or result."""
    after = line.event.after
    if "invalid_reason" in after:
        verb = pgettext("history", "marked invalid") if after["invalid_reason"] else pgettext("history", "reinstated")
        return replace(line, verb=verb, changes=[])
    if after.get("verified_at"):
        return replace(line, verb=pgettext("history", "verified"), changes=[])
    if after.get("is_superseded"):
        return replace(line, verb=pgettext("history", "superseded"), changes=[], is_minor=True)
    return replace(line, is_minor=True)


def of_test(line: Line, names: Names) -> Line:
    event = line.event
    links = (
        f"{path}{link}" for path in ("", "supersedes__", "successor__") for link in ("method", "results__property")
    )
    test = names.records(Test, *links).get(event.record_id)
    if test is None:
        return _of_undone_test(line, names)
    line = _about(line, names, test)
    if event.action != Action.CREATED:
        replaced_by = getattr(test, "successor", None) if event.after.get("is_superseded") else None
        return replace(_reviewed(line), changes=_changes(test, replaced_by)) if replaced_by else _reviewed(line)
    # The test may have been marked invalid or reinstated since.
    former, invalid_reason = test.supersedes, event.after["invalid_reason"]
    if not (test.has_readings or invalid_reason):
        return replace(line, verb=pgettext("history", "withdrawn"))
    if former and former.is_withdrawn:
        former = None
    validity = _compared(_("Invalid because"), former and former.invalid_reason, invalid_reason)
    changes = [*_changes(former, test), *validity]
    return replace(line, verb="" if former and changes else pgettext("history", "recorded"), changes=changes)


def _of_undone_test(line: Line, names: Names) -> Line:
    """It went with its import, so only its events tell of it."""
    event, held = line.event, line.event.before | line.event.after
    line = _about(line, names, _(event.label.rpartition(" #")[0]))
    if event.action == Action.CHANGED:
        return _reviewed(line)
    readings = _readings(None, Test(kind=held["kind"], measurements=held["measurements"]))
    verb = pgettext("history", "recorded") if event.action == Action.CREATED else line.verb
    return replace(line, verb=verb, changes=list(readings))


def _changes(former: Test | None, test: Test) -> list[Difference]:
    changes = [*_readings(former, test), *_results(former, test)]
    if former:
        changes += _compared(_("Method"), former.method, test.method)
        changes += _compared(_("Tested on"), former.tested_on, test.tested_on)
        changes += _compared(_("Notes"), former.notes, test.notes)
    return changes


def _readings(former: Test | None, test: Test) -> Iterator[Difference]:
    def value(of: Test | None, key: str) -> str | None:
        if of and key == "moisture_pct" and of.moisture_source_id:
            return f"{of.moisture_pct:g}"
        return of.measurements.get(key) if of else None

    for each in PROCEDURES[test.kind].inputs:
        before, after = value(former, each.key), value(test, each.key)
        if (former or each.is_reading) and not same_reading(before, after):
            old, new = (text and each.shown(text) for text in (before, after))
            yield from _compared(each.label, old, new, each.unit)


def _results(former: Test | None, test: Test) -> Iterator[Difference]:
    before, after = ({r.property_id: r for r in each.results.all()} if each else {} for each in (former, test))
    for key in sorted(before | after):
        measured = (after.get(key) or before[key]).property
        yield from _values(before.get(key), after.get(key), measured, measured.unit)


def _values(before: Result | None, after: Result | None, measured: object, unit: str) -> Iterator[Difference]:
    for name, basis in ((measured, "decimal"), (_("At 12 per cent moisture"), "decimal_at_12")):
        numbers = (getattr(each, basis) if each else None for each in (before, after))
        old, new = (None if number is None else plain(number) for number in numbers)
        yield from _compared(name, old, new, unit)


def of_result(line: Line, names: Names) -> Line:
    event, held = line.event, line.event.before | line.event.after
    result = names.records(Result, "property", "supersedes").get(event.record_id)
    if result is None and "property" in held and (measured := names.records(Property).get(held["property"])):
        # An import brought it, and was undone.
        result = Result(property=measured, **{name: held[name] for name in ("value", "value_at_12", "decimal_places")})
    if result is None:
        return replace(line, is_minor=True) if event.action == Action.CHANGED else line
    line = _about(line, names, result.property)
    if event.action == Action.CHANGED:
        line = _reviewed(line)
    else:
        former = result.supersedes if event.action == Action.CREATED else None
        # The line's subject names the property.
        changes = list(_values(former, result, "", result.property.unit))
        if former:
            changes += _compared(_("Source"), former.source, result.source)
        line = replace(line, verb="" if former and changes else line.verb, changes=changes)
    # Its test tells the same.
    return replace(line, is_minor=True) if result.test_id or held.get("test") else line
