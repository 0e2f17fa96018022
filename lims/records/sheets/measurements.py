"""Sheets of raw measurements: one for each kind of test, and one for a workbook of any kinds."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from decimal import Decimal
from functools import cached_property
from itertools import product
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from lims.core.models import Project, Record, User
from lims.records.catalogue import install_published
from lims.records.entry import current_tests
from lims.records.models import Holder, MethodVersion, Property, Result, State, Test
from lims.records.models.results import as_reported
from lims.sheets import Grid, header_key
from lims.sheets.vocabulary import ALIASES, CHOICES, WEAK_ALIASES
from lims.standards import PROCEDURES, Input, Procedure
from lims.standards.procedure import Named, Quantity

from .agreement import result_key
from .attributes import is_attribute
from .choices import RecordChoices
from .columns import Column, in_each_language
from .headings import best_row
from .links import ORIGINS, Linker
from .placed import named_column, origin_columns, specimen_columns, standing, with_places
from .preview import Preview
from .references import plan_values, values_in_columns
from .sheet import Sheet, as_file
from .testing import TestPlanner
from .worksheets import known_headers, leave_out

ANY_TESTS = "tests"
_AT_12 = (
    "{}含水率12%时",
    "{}含水率12%",
    "{}12%时",
    "含水率12%时{}",
    "{} 12% MC",
    "含水率12%时的{}",
    "12%含水率{}",
    "12%{}",
    "{} 12",
    "{} at 12",
    "{} at 12% MC",
    "{} at 12% moisture",
)


def _names_of(named: Named) -> list[str]:
    return [*in_each_language(lambda: named.label), named.chinese, *ALIASES.get(named.key, ())]


def _input_column(each: Input, symbol_is_unique: bool) -> Column:
    aliases = [*_names_of(each), *([each.key.rpartition("_")[0]] if each.unit else [])]
    if symbol_is_unique and each.symbol:
        aliases += [each.symbol, *(f"{name} {each.symbol}" for name in aliases)]
    choices = {choice.key: [*_names_of(choice), *CHOICES.get(choice.key, ())] for choice in each.choices}
    kind = "name" if choices else "number"
    options = {"usual": each.plausible, "weak_aliases": WEAK_ALIASES.get(each.key, ()), "for_batch": each.for_batch}
    return Column(each.key, each.label, aliases, kind, each.unit, choices=choices, **options)  # type: ignore[arg-type]


def _input_columns(procedure: Procedure) -> list[Column]:
    symbols = Counter(header_key(each.symbol) for each in procedure.inputs)
    return [_input_column(each, symbols[header_key(each.symbol)] == 1) for each in procedure.inputs]


def _result_columns(each: Quantity, procedure: Procedure) -> Iterator[Column]:
    names = [*_names_of(each), *([each.symbol] if len(procedure.properties) == 1 else [])]
    weak = WEAK_ALIASES["result"] if each.key == next(iter(procedure.properties)) else ()
    yield Column(result_key(each.key), each.label, names, "number", each.unit, weak_aliases=weak)
    if each.key in procedure.corrected:
        labels = in_each_language(label := lambda: _("%(property)s at 12 %% moisture") % {"property": each.label})
        aliases = [*labels, *(form.format(name) for form, name in product(_AT_12, names))]
        yield Column(result_key(each.key, at_12=True), label(), aliases, "number", each.unit)


class AnyTestsSheet(Sheet):
    """Each worksheet holds the kind of test that its headers and title say, as in an export."""

    key, model, takes_references = ANY_TESTS, Test, True
    holder, holder_path = Holder.SPECIMEN, "state__specimen"

    @property
    def title(self) -> str:
        return _("Tests of any kind, one a worksheet")

    @cached_property
    def kinds(self) -> dict[str, "MeasurementSheet"]:
        return {sheet.key: sheet for sheet in map(MeasurementSheet, PROCEDURES.values())}

    def own_columns(self) -> list[Column]:
        return specimen_columns()

    def exported(self, records: QuerySet) -> Iterable[tuple[Record, Mapping[str, Any]]]:
        return ()

    def template(self, file_format: str) -> tuple[bytes, str]:
        worksheets = [sheet._worksheet(sheet.template_columns, []) for sheet in self.kinds.values()]
        return as_file(worksheets, f"{self.key}-template", file_format)

    def likeliest(self, grid: Grid) -> list["MeasurementSheet"]:
        """The kinds that fit a worksheet best. None does if it has too few of their headers."""
        fits = {sheet: sheet.fit(grid) for sheet in self.kinds.values()}
        return [sheet for sheet, fit in fits.items() if fit == max(fits.values()) > 0]

    def readers(self, grids: list[Grid], choices: RecordChoices, preview: Preview) -> list[tuple[Sheet, Grid]]:
        kinds = [(self.likeliest(grid), grid) for grid in grids]
        found: list[tuple[Sheet, Grid]] = [(sheets[0], grid) for sheets, grid in kinds if len(sheets) == 1]
        for sheets, grid in kinds:
            if len(sheets) > 1 or not (sheets or found):
                answers = [(sheet.title, {"sheet": sheet.key}) for sheet in sheets or self.kinds.values()]
                preview.ask(
                    _("Which kind of test does “%(name)s” hold?") % {"name": grid.worksheet or grid.name}, answers
                )
                preview.account.leave_out([grid.place], _("Its kind of test is not known."))
            elif not sheets:
                leave_out(grid, _("Its kind of test is not known."), None, preview)
        return found

    def plan(self, user: User, project: Project | None, choices: RecordChoices, preview: Preview) -> None:
        assert project
        install_published()
        rows = preview.reading.rows
        # A form lists specimens that are not tested yet. They are neither looked up nor added.
        idle = [row for row in rows if not any(row.has_own(key) for key in row.cells if not _only_names(key))]
        reason = _("It holds no readings.")
        preview.skip(idle, reason)
        linker = Linker(project, preview.reading.column("specimen"), choices, preview)
        states = linker.states(preview.reading.rows)
        values = list(values_in_columns(states, list(Property.objects.all()), choices, preview))
        plan_values(user, project, values, choices, preview)
        used = {row for row, _key, _value in values}
        # Moisture comes first, since the other tests are corrected with it.
        keys = [key for key in self.kinds if any(row.block.sheet == key for row in states)]
        for key in keys:
            sheet = self.kinds[key]
            own = {row: state for row, state in states.items() if row.block.sheet == key}
            planner = TestPlanner(sheet.procedure, sheet.matcher.columns, choices, preview)
            used.update(planner.plan(user, project, own, is_alone=len(keys) == 1 and not values))
        unused = [row for row in states if row not in used and not row.unreadable]
        preview.skip(unused, reason)
        preview.reading.skipped_rows += [row.number for row in (*idle, *unused)]
        linker.forget(unused)
        linker.finish()


def _only_names(key: str) -> bool:
    return key in ("specimen", "state", "project", *ORIGINS) or is_attribute(key)


class MeasurementSheet(AnyTestsSheet):
    """A row adds to the stored test, so the oven-dry masses can come in a sheet of their own."""

    def __init__(self, procedure: Procedure) -> None:
        self.procedure, self.key = procedure, f"tests-{procedure.key}"

    @property
    def title(self) -> str:
        return self.procedure.label

    def own_columns(self) -> list[Column]:
        procedure = self.procedure
        computed = [named_column("moisture_used", lambda: _("Moisture used"), unit="%")] if procedure.corrected else []
        computed += [column for each in procedure.properties.values() for column in _result_columns(each, procedure)]
        computed.append(named_column("status", lambda: _("Status")))
        return [
            *specimen_columns(),
            *_input_columns(procedure),
            named_column(
                "method", lambda: _("Method"), "name", hint=_("Leave it empty to choose one for the whole sheet.")
            ),
            named_column("tested_on", lambda: _("Tested on"), "date"),
            named_column("invalid_reason", lambda: _("Invalid because"), "name"),
            named_column("notes", lambda: _("Notes")),
            named_column("confirmed", lambda: _("Unusual but right"), "flag", in_template=False),
            named_column("unfinished", lambda: _("Unfinished"), "flag", in_template=False),
            *(replace(column, is_read=False) for column in computed),
            *origin_columns(),
        ]

    def template(self, file_format: str) -> tuple[bytes, str]:
        return Sheet.template(self, file_format)

    def fit(self, grid: Grid) -> float:
        """The number of known headers, and more if the title names this test. Nought if no reading has a column."""
        _count, row = best_row(grid, self.matcher)
        headers = [cell for index in range(row, min(row + 2, len(grid))) for cell in grid.row(index, 200)]
        count, inputs = known_headers(grid, self.matcher), self.procedure.input_by_key
        given = self.matcher.keys_in([*headers, *(grid.row(index, 1)[0] for index in range(min(len(grid), 50)))])
        if count < 2 or not any(inputs[key].is_reading and key != "moisture_pct" for key in given & inputs.keys()):
            return 0
        lacking = sum(each.is_reading and key not in given for key, each in inputs.items())
        return count + 0.4 * self._title_names_it(grid, row) - 0.01 * lacking

    def _title_names_it(self, grid: Grid, header: int) -> int:
        """Once for the test, and once for its kind of specimen."""
        title = header_key(" ".join([grid.worksheet, *grid.lines[: min(header, 5)]]))
        named = (self.procedure, self.procedure.purpose)
        return sum(any(header_key(name) in title for name in _names_of(each)) for each in named)

    def _ask_if_titled_otherwise(self, grid: Grid, choices: RecordChoices, preview: Preview) -> None:
        """Tests share their headers, so only the title may tell that a sheet is of another kind."""
        header = best_row(grid, self.matcher)[1]
        if self._title_names_it(grid, header) or not (header or grid.worksheet) or choices.reading.header_row:
            return
        titled = [sheet for sheet in self.kinds.values() if sheet._title_names_it(grid, header)]
        for other in [sheet for sheet in titled if sheet.fit(grid) > self.fit(grid)][:1]:
            own = {"reading": {"header_row": grid.row_numbers[header]}}
            text = _("Which kind of test does “%(name)s” hold?") % {"name": grid.worksheet or grid.name}
            preview.ask(text, [(other.title, {"sheet": other.key}), (self.title, own)])

    def readers(self, grids: list[Grid], choices: RecordChoices, preview: Preview) -> list[tuple[Sheet, Grid]]:
        if len(grids) == 1:
            self._ask_if_titled_otherwise(grids[0], choices, preview)
        own = []
        for grid in grids:
            others = self.likeliest(grid) if len(grids) > 1 and not choices.reading.worksheets else []
            if not others or any(sheet.key == self.key for sheet in others):
                own.append(grid)
                continue
            preview.account.leave_out([grid.place], _("It holds another kind of test."))
            places = [*map(str, choices.reading.leave_out), str(grid.place)]
            answers: list[tuple[str, dict[str, Any]]] = [
                (_("Read every kind of test"), {"sheet": ANY_TESTS}),
                (_("Leave it out"), {"reading": {"leave_out": places}}),
            ]
            text = _("The worksheet “%(name)s” holds another kind of test: %(test)s.")
            preview.ask(text % {"name": grid.worksheet, "test": others[0].title}, answers)
        return Sheet.readers(self, own, choices, preview)

    def exported(self, records: QuerySet) -> Iterator[tuple[Record, Mapping[str, Any]]]:
        tests, inputs = with_places(records.filter(kind=self.procedure.key)), self.procedure.input_by_key
        methods = {each.pk: f"{each.code} v{each.version}" for each in MethodVersion.objects.all()}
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
            yield test, values | standing(test) | {"tested_on": test.tested_on, "notes": test.notes}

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
