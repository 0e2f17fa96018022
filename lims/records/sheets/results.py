"""Sheets of raw measurements, one for each kind of test, and of results measured elsewhere."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from typing import Any

from django.db.models import F, QuerySet
from django.utils.translation import gettext as _

from lims.core.models import Project, Record, User
from lims.errors import InputError
from lims.records.catalogue import install_published
from lims.records.entry import Assessment, Entry, Outcome, assess, current_tests, store_assessed
from lims.records.lookup import Finder, Index
from lims.records.models import MethodVersion, Property, Result, Specimen, State, Test
from lims.records.models.results import as_reported
from lims.records.values import OutsideValue, current_results, record_values
from lims.sheets import header_key
from lims.sheets.vocabulary import ALIASES, CHOICES, CODE
from lims.standards import PROPERTIES, Input, Procedure
from lims.standards.procedure import Named

from .choices import RecordChoices
from .columns import Column, Kind, Row, in_each_language, unit_factor
from .findings import Change
from .sheet import Preview, Sheet, as_file


def _column(key: str, label: Callable[[], str], kind: Kind = "text", **options: Any) -> Column:
    return Column(key, label(), [*in_each_language(label), *ALIASES.get(key, ())], kind, **options)


def specimen_columns() -> list[Column]:
    specimen = _column("specimen", lambda: _("Specimen"), required=True)
    return [
        replace(specimen, aliases=[*specimen.aliases, "code", *CODE]),
        _column("state", lambda: _("State"), "name", hint=_("Only for a specimen that has several states.")),
    ]


def _names_of(named: Named) -> list[str]:
    return [*in_each_language(lambda: named.label), named.chinese]


def _input_column(each: Input, symbol_is_unique: bool) -> Column:
    aliases = [*_names_of(each), *ALIASES.get(each.key, ())]
    aliases += [each.key.rpartition("_")[0]] if each.unit else []
    if symbol_is_unique and each.symbol:
        aliases += [each.symbol, *(f"{name} {each.symbol}" for name in aliases)]
    choices = {choice.key: [*_names_of(choice), *CHOICES.get(choice.key, ())] for choice in each.choices}
    return Column(
        each.key, each.label, aliases, "name" if choices else "number", each.unit, choices=choices, usual=each.plausible
    )


def input_columns(procedure: Procedure) -> list[Column]:
    symbols = Counter(header_key(each.symbol) for each in procedure.inputs)
    return [_input_column(each, symbols[header_key(each.symbol)] == 1) for each in procedure.inputs]


def _states(preview: Preview, project: Project) -> list[tuple[Row, State]]:
    found, finder = [], Finder(project, preview.reading.column("specimen"))
    for row in preview.reading.rows:
        if "specimen" in row.values:
            with preview.checking(row, "specimen"):
                specimen = finder.require(Specimen, row.values["specimen"])
                found.append((row, finder.state(specimen, row.values.get("state", ""))))
    return found


def _with_places(records: QuerySet) -> QuerySet:
    """Those not superseded, with the codes that a sheet names them by."""
    bare = records.filter(is_superseded=False).select_related(None).prefetch_related(None)
    return bare.annotate(specimen_code=F("state__specimen__code"), state_code=F("state__code"))


def _standing(record: Any) -> dict[str, str]:
    place = {"specimen": record.specimen_code, "state": record.state_code}
    return place | {"status": record.status.label, "invalid_reason": record.invalid_reason}


class MeasurementSheet(Sheet):
    """A row adds to the stored test, so the oven-dry masses can come in a sheet of their own."""

    model = Test

    def __init__(self, procedure: Procedure) -> None:
        self.procedure, self.key = procedure, f"tests-{procedure.key}"

    @property
    def title(self) -> str:
        return self.procedure.label

    def own_columns(self) -> list[Column]:
        computed = [_column("moisture_used", lambda: _("Moisture used"), unit="%")] if self.procedure.corrected else []
        for key, each in self.procedure.properties.items():
            computed.append(Column(f"result_{key}", each.label, [each.name, each.chinese], "number", each.unit))
            if key in self.procedure.corrected:
                label = _("%(property)s at 12 %% moisture") % {"property": each.label}
                computed.append(Column(f"at_12_{key}", label, (), "number", each.unit))
        computed.append(_column("status", lambda: _("Status")))
        return [
            *specimen_columns(),
            *input_columns(self.procedure),
            _column("method", lambda: _("Method"), "name", hint=_("Leave it empty to choose one for the whole sheet.")),
            _column("tested_on", lambda: _("Tested on"), "date"),
            _column("invalid_reason", lambda: _("Invalid because"), "name"),
            _column("notes", lambda: _("Notes")),
            _column("confirmed", lambda: _("Unusual but right"), "flag", in_template=False),
            _column("unfinished", lambda: _("Unfinished"), "flag", in_template=False),
            *(replace(column, is_read=False) for column in computed),
        ]

    def exported(self, records: QuerySet) -> Iterator[tuple[Record, Mapping[str, Any]]]:
        tests, inputs = _with_places(records.filter(kind=self.procedure.key)), self.procedure.input_by_key
        methods = {each.pk: f"{each.code} v{each.version}" for each in self.methods.values()}
        computed: dict[int, dict[str, Decimal]] = defaultdict(dict)
        results = Result.objects.filter(test__in=tests.values("pk")).order_by()
        for pk, key, value, at_12, places in results.values_list(
            "test", "property__key", "value", "value_at_12", "decimal_places"
        ):
            pair = {f"result_{key}": value, f"at_12_{key}": at_12}
            computed[pk] |= {name: as_reported(number, places) for name, number in pair.items() if number is not None}
        for test in tests.order_by("state_id").iterator(2000):
            values = {key: text if inputs[key].choices else Decimal(text) for key, text in test.measurements.items()}
            values |= {"method": methods[test.method_id], "moisture_used": test.moisture_pct, **computed[test.pk]}
            values |= {"confirmed": test.was_queried or None, "unfinished": test.is_unfinished or None}
            yield test, values | _standing(test) | {"tested_on": test.tested_on, "notes": test.notes}

    def to_fill_in(self, states: QuerySet[State], method: MethodVersion) -> tuple[bytes, str]:
        """The template with a row for each specimen, for a bench that has Excel and no network."""
        columns = self.template_columns
        # A stored test keeps its method.
        begun = {pk for pk, _kind in current_tests(states.values_list("pk", flat=True), [self.procedure.key])}
        places = (
            {"specimen": specimen, "state": state, "method": None if pk in begun else method.code}
            for pk, specimen, state in states.values_list("pk", "specimen__code", "code")
        )
        rows = ([place.get(column.key) for column in columns] for place in places)
        return as_file([self._worksheet(columns, rows)], self.key, "xlsx")

    @cached_property
    def versions(self) -> dict[int, MethodVersion]:
        install_published()
        return MethodVersion.objects.filter(kind=self.procedure.key).order_by("version").in_bulk()

    @cached_property
    def methods(self) -> dict[str, MethodVersion]:
        """A bare code means its newest version."""
        versions = self.versions.values()
        return {header_key(name): each for each in versions for name in (each.code, f"{each.code} v{each.version}")}

    def _method(self, row: Row, stored: Test | None, choices: RecordChoices) -> MethodVersion:
        if named := row.values.get("method"):
            method = self.methods.get(header_key(named))
            # Naming the code again must not move a stored test to a later version.
            if method and stored and header_key(named) == header_key(stored.method.code):
                method = stored.method
        else:
            method = stored.method if stored else self.versions.get(choices.method or 0)
        if method and method.kind == self.procedure.key:
            return method
        codes = dict.fromkeys(each.code for each in self.methods.values())
        raise InputError(_("Name the method of this test: one of %(codes)s.") % {"codes": ", ".join(codes)})

    def _entry(self, row: Row, state: State, stored: Test | None, choices: RecordChoices) -> Entry:
        given = {key: value for key, value in row.values.items() if key in self.procedure.input_by_key}
        kept = {name: getattr(stored, name) for name in ("tested_on", "invalid_reason", "notes") if stored}
        return Entry(
            state,
            self._method(row, stored, choices),
            {**(stored.measurements if stored else {}), **given},
            **kept
            | {name: row.values[name] for name in ("tested_on", "invalid_reason", "notes") if name in row.values},
            confirmed=choices.confirmed or row.values.get("confirmed", False),
            revision=stored.revision if stored else "",
            reason=choices.reason,
            may_be_unfinished=choices.may_be_unfinished or row.values.get("unfinished", False),
        )

    def plan(self, user: User, project: Project | None, choices: RecordChoices, preview: Preview) -> None:
        assert project
        placed = _states(preview, project)
        stored = current_tests((state.pk for _row, state in placed), [self.procedure.key])
        rows, entries = [], []
        readings = {each.key for each in self.procedure.inputs if each.is_reading} | {"invalid_reason"}
        filled_in = {*readings, *self.procedure.input_by_key, "method", "tested_on", "notes"}
        for row, state in placed:
            test = stored.get((state.pk, self.procedure.key))
            # A template that lists the whole batch has rows for specimens that are not tested yet.
            if not row.unreadable and not row.values.keys() & (filled_in if test else readings):
                preview.reading.skipped_rows.append(row.number)
                continue
            with preview.checking(row, "method"):
                entries.append(self._entry(row, state, test, choices))
                rows.append(row)
        assessments = assess(entries, stored)
        for row, assessment in zip(rows, assessments, strict=True):
            self._note(row, assessment, preview)
        preview.write = lambda: store_assessed(user, assessments)

    def _note(self, row: Row, assessment: Assessment, preview: Preview) -> None:
        entry, stored = assessment.entry, assessment.stored
        for key, message in assessment.problems.items():
            if key or not row.unreadable:
                preview.refuse(row, key, message)
        if row.unreadable:
            return
        if not row.values.get("confirmed"):
            preview.queries += [preview.about(row, query.key, query.message) for query in assessment.queries]
        if stored is None:
            preview.added += 1
        elif assessment.outcome == Outcome.UNCHANGED:
            preview.unchanged += 1
        else:
            preview.changed += 1
            labels = {column.key: column.heading for column in self.columns}
            preview.changes += [
                Change(
                    row.number,
                    entry.state.specimen.code,
                    labels[key],
                    "" if before is None else str(before),
                    str(after or ""),
                )
                for key, (before, after) in assessment.changes.items()
            ]


class ResultSheet(Sheet):
    """One result a row or, as labs often keep them, one specimen a row and one property a column."""

    key, model = "results", Result

    @property
    def title(self) -> str:
        return _("Results measured elsewhere")

    @cached_property
    def properties(self) -> list[Property]:
        install_published()
        return list(Property.objects.all())

    def _names(self, each: Property) -> list[str]:
        chinese = [PROPERTIES[each.key].chinese] if each.key in PROPERTIES else []
        return [each.key, each.name, str(each), *chinese]

    def own_columns(self) -> list[Column]:
        return [
            *specimen_columns(),
            _column("property", lambda: _("Property"), "name", hint=_("Its key or its name.")),
            _column("value", lambda: _("Value"), "number"),
            _column("value_at_12", lambda: _("Value at 12 per cent moisture"), "number"),
            _column("unit", lambda: _("Unit"), "name"),
            _column("source", lambda: _("Source")),
            _column("invalid_reason", lambda: _("Invalid because"), "name"),
            _column("status", lambda: _("Status"), is_read=False),
            *(
                Column(f"property:{each.pk}", each.name, self._names(each), "number", each.unit, in_template=False)
                for each in self.properties
            ),
        ]

    def export_columns(self) -> list[Column]:
        return [column for column in self.columns if not column.key.startswith("property:")]

    def exported(self, records: QuerySet) -> Iterator[tuple[Record, Mapping[str, Any]]]:
        properties = {each.pk: {"property": each.key, "unit": each.unit} for each in self.properties}
        for result in _with_places(records).order_by("id").iterator(2000):
            values = {"value": result.decimal, "value_at_12": result.decimal_at_12, "source": result.source}
            yield result, values | properties[result.property_id] | _standing(result)

    def _given(self, row: Row, state: State, preview: Preview, named: Index[Property]) -> dict[str, OutsideValue]:
        """By the key of the cell that holds each value."""
        texts = {name: row.values.get(name, "") for name in ("source", "invalid_reason")}
        given = {
            key: OutsideValue(state, each, row.values[key], **texts)
            for each in self.properties
            if (key := f"property:{each.pk}") in row.values
        }
        if "value" in row.values:
            measured = named.get(row.values.get("property", ""))
            if measured is None:
                preview.refuse(
                    row, "property", _("The lab has no such property. Correct it, or add the property first.")
                )
                return given
            with preview.checking(row, "unit"):
                factor = unit_factor(row.values.get("unit", ""), measured.unit)
                at_12 = row.values["value_at_12"] * factor if "value_at_12" in row.values else None
                given["value"] = OutsideValue(state, measured, row.values["value"] * factor, at_12, **texts)
        return given

    def plan(self, user: User, project: Project | None, choices: RecordChoices, preview: Preview) -> None:
        assert project
        placed = _states(preview, project)
        named = Index((name, each) for each in self.properties for name in self._names(each))
        current = current_results({state.pk for _row, state in placed})
        values: list[OutsideValue] = []
        first_row: dict[tuple[int, int], int] = {}
        for row, state in placed:
            with preview.checking(row, "property"):
                given = self._given(row, state, preview, named)
                if not given and not row.unreadable:
                    preview.reading.skipped_rows.append(row.number)
                for key, value in given.items():
                    with preview.checking(row, key):
                        stored = current.get((state.pk, value.property.pk), [])
                        values += self._change(row, replace(value, reason=choices.reason), stored, first_row, preview)
        preview.write = lambda: record_values(user, values)

    def _change(
        self,
        row: Row,
        value: OutsideValue,
        stored: list[Result],
        first_row: dict[tuple[int, int], int],
        preview: Preview,
    ) -> list[OutsideValue]:
        if any(map(value.repeats, stored)):
            preview.unchanged += 1
            return []
        if not value.invalid_reason:
            first = first_row.setdefault((value.state.pk, value.property.pk), row.number)
            if first != row.number:
                raise InputError(
                    _("Row %(row)s already gives this specimen a value of this property.") % {"row": first}
                )
            value = replace(value, supersedes=next((each for each in stored if not each.invalid_reason), None))
        # The reason is asked for once, after the preview.
        replace(value, reason="preview").result()
        if value.supersedes:
            preview.changed += 1
            before, after = str(value.supersedes.decimal), str(value.value)
            preview.changes.append(Change(row.number, value.state.specimen.code, value.property.heading, before, after))
        else:
            preview.added += 1
        return [value]
