"""Planning a table: its rows against the specimens, states and results that the project has."""

import math
import re
import unicodedata
from collections import defaultdict
from dataclasses import replace
from itertools import chain, count

import numpy as np
from django.utils.translation import gettext as _

from instruments.importing.rows import PlannedScan, PlannedSpecimen, PlannedState, cell_error, plan_rows
from instruments.models import Spectrum
from instruments.models.spectra import FLOAT64
from instruments.planning.names import face_named
from instruments.planning.roles import Role, guess_roles
from instruments.readers import Spectra
from lims.errors import InputError
from lims.records.catalogue import install_published
from lims.records.lookup import in_chunks
from lims.records.models import Property, Result, ScanPoint, Site, Species, State, Tree
from lims.records.models.results import places_of
from lims.sheets import split_unit
from lims.standards import PROPERTIES

from .ledger import Known
from .plan import Entry, Outcome, Plan
from .reading import ReadFile


def _fingerprint(values: np.ndarray) -> bytes:
    """Single precision, since Excel drops the last digit of a spectrum that was exported and comes back."""
    with np.errstate(over="ignore"):
        return values.astype(np.float32).tobytes()


def _without_empty_wavelengths(spectra: Spectra, plan: Plan) -> Spectra:
    empty = np.isnan(spectra.values[0])
    empty[empty] = np.isnan(spectra.values[:, empty]).all(axis=0)
    if not empty.any() or empty.sum() > len(empty) - 2:
        return spectra
    plan.notes.append(_("Wavelengths without any value are left out: %(count)s.") % {"count": empty.sum()})
    return replace(
        spectra,
        wavelengths_nm=spectra.wavelengths_nm[~empty],
        file_axis=spectra.file_axis[~empty],
        values=np.ascontiguousarray(spectra.values[:, ~empty]),
    )


def roles_of(spectra: Spectra, chosen: dict[str, str]) -> dict[str, Role]:
    """A chosen role displaces a guess of the same role."""
    taken = {Role(role) for role in chosen.values() if Role(role).is_single}
    guessed = {column: Role.IGNORED if role in taken else role for column, role in guess_roles(spectra.columns).items()}
    return guessed | {column: Role(role) for column, role in chosen.items()}


def _same_unit(first: str, second: str) -> bool:
    return len({"".join(unicodedata.normalize("NFKC", unit).casefold().split()) for unit in (first, second)}) == 1


def _property_for(column: str, chosen_key: str, known: list[Property]) -> Property:
    """The chosen property, else the one with the column's name and unit, else a new one."""
    name, unit = split_unit(column)
    name, unit = name or column, unit or ("%" if column.endswith("_pct") else "")
    keys = {each.key: each for each in known}
    if chosen_key:
        if chosen_key not in keys:
            raise InputError(_("There is no property “%(key)s”.") % {"key": chosen_key})
        if unit and not _same_unit(unit, keys[chosen_key].unit):
            raise InputError(
                _("The column “%(column)s” is not in %(unit)s, the unit of %(property)s. Convert its values first.")
                % {"column": column, "unit": keys[chosen_key].unit or "–", "property": keys[chosen_key]}
            )
        return keys[chosen_key]
    for each in known:
        chinese = PROPERTIES[each.key].chinese if each.key in PROPERTIES else each.name
        if name.casefold() in map(str.casefold, (each.key, each.name, str(each), chinese)) and _same_unit(
            unit, each.unit
        ):
            return each
    stem = re.sub(r"\W+", "_", name).strip("_")[:60] or "value"
    candidates = chain([stem], (f"{stem}_{number}" for number in count(2)))
    key = next(key for key in candidates if key not in keys and key not in PROPERTIES)
    return Property(key=key, name=name[:150], unit=unit[:30])


class _Binder:
    def __init__(self, plan: Plan, spectra: Spectra, roles: dict[str, Role]) -> None:
        self.plan, self.ledger, self.spectra = plan, plan.ledger, spectra
        self.column_of = {role: column for column, role in roles.items()}
        # Of the states that are stored: their values by property, and their spectra by fingerprint.
        self.results: dict[int, dict[int, list[float]]] = defaultdict(lambda: defaultdict(list))
        self.stored: dict[int, dict[bytes, int]] = defaultdict(dict)
        self.changed_values = 0

    def load(self, specimens: list[PlannedSpecimen]) -> None:
        self.ledger.load(specimen.code for specimen in specimens)
        found = filter(None, (self.ledger.find(specimen.code) for specimen in specimens))
        instrument = self.plan.instrument and self.plan.instrument.pk
        for chunk in in_chunks([state.pk for known in found for state in known.states]):
            results = Result.objects.filter(Result.published, state__in=chunk)
            for state, measured, value in results.values_list("state", "property", "value"):
                self.results[state][measured].append(value)
            spectra = Spectrum.objects.filter(Spectrum.published, state__in=chunk, instrument=instrument or 0)
            for pk, state, content in spectra.values_list("pk", "state", "content").iterator():
                self.stored[state][_fingerprint(np.frombuffer(content, FLOAT64))] = pk

    def fault(self, row: int, column: str, reason: str) -> None:
        self.plan.errors.append(str(cell_error(self.spectra, self.plan.entries[row].file.path, row, column, reason)))

    def link(self, record: object, name: str, linked: Site | Tree | Species, row: int) -> None:
        """Fill an empty link, and refuse to change one that is set."""
        field = f"{name}_id"
        is_set = getattr(record, field) is not None or getattr(record, name) is not None
        if not is_set:
            self.ledger.fill(record, name, linked)
        elif (getattr(record, field) or id(getattr(record, name))) != (getattr(linked, "pk", None) or id(linked)):
            reason = _("%(record)s is recorded with “%(recorded)s”, not “%(text)s”. Correct the record or the table.")
            words = {"record": record, "recorded": getattr(record, name), "text": linked}
            self.fault(row, self.column_of[Role(name)], reason % words)

    def describe(self, known: Known, planned: PlannedSpecimen, pure_trees: set[str]) -> None:
        row = planned.states[0].scans[0].row
        # A site hangs on a tree, so a specimen with a site and no tree counts as a tree of its own.
        tree_code = planned.tree or (planned.site and not known.specimen.tree_id and planned.code)
        tree = self.ledger.coded(Tree, tree_code) if tree_code else None
        if tree:
            self.link(known.specimen, "tree", tree, row)
        if planned.site:
            self.link(tree or known.specimen.tree, "site", self.ledger.coded(Site, planned.site), row)
        if planned.species:
            species = self.ledger.species(planned.species)
            self.link(known.specimen, "species", species, row)
            if tree and (tree.pk or planned.tree in pure_trees) and (tree.species_id or not tree.pk):
                self.link(tree, "species", species, row)
        elif tree and tree.species_id and not known.specimen.species_id:
            self.ledger.fill(known.specimen, "species", tree.species)

    def compare(self, state: State, planned: PlannedState) -> tuple[list[str], list[str]]:
        """The columns whose value the state has already, and those for which it has another."""
        same: list[str] = []
        other: list[str] = []
        for column, value in planned.references.items():
            if recorded := self.results.get(state.pk, {}).get(self.plan.properties[column].pk):
                (same if any(math.isclose(value, each, rel_tol=1e-9) for each in recorded) else other).append(column)
        return same, other

    def stored_id(self, state: State, scan: PlannedScan) -> int | None:
        stored = self.stored.get(state.pk)
        return stored.get(_fingerprint(self.spectra.values[scan.row])) if stored else None

    def state_for(self, known: Known, planned: PlannedState, free: list[State]) -> State:
        """A stored state that holds the same spectra, else one that fits the label and the values, else a new one."""
        holding = [state for state in free if any(self.stored_id(state, scan) for scan in planned.scans)]
        labelled = re.compile(rf"{re.escape(planned.label)}(?: \(\d+\))?" if planned.label else ".*", re.IGNORECASE)
        candidates = holding or [state for state in free if labelled.fullmatch(state.code)]
        fitting = [state for state in reversed(candidates) if not self.compare(state, planned)[1]]
        if holding and not fitting:
            reason = _(
                "This spectrum is stored already, with another value. Correct the result of %(specimen)s, "
                "or undo the earlier import."
            )
            column = self.compare(holding[0], planned)[1][0]
            self.fault(planned.scans[0].row, column, reason % {"specimen": known.specimen})
            fitting = holding
        if not fitting:
            self.changed_values += bool(candidates)
            return self.ledger.add_state(known, planned.label)
        state = max(fitting, key=lambda state: len(self.compare(state, planned)[0]))
        if len(fitting) > 1 and not (holding or self.compare(state, planned)[0]):
            reason = _("%(specimen)s has several states. Add a column “state” with one of: %(states)s.")
            words = {"specimen": known.specimen, "states": ", ".join(each.code for each in known.states)}
            self.fault(planned.scans[0].row, self.column_of.get(Role.SPECIMEN, ""), reason % words)
        free.remove(state)
        return state

    def point_for(self, known: Known, scan: PlannedScan) -> ScanPoint | None:
        face = face_named(scan.face)
        label = scan.point if face else " ".join(filter(None, (scan.face, scan.point)))
        return self.ledger.point(known, face, label, may_add=True) if face or label else None

    def bind(self, planned: PlannedSpecimen, pure_trees: set[str]) -> None:
        known = self.ledger.find(planned.code) or self.ledger.add_specimen(planned.code)
        self.describe(known, planned, pure_trees)
        free = list(known.states)
        for planned_state in planned.states:
            state = self.state_for(known, planned_state, free)
            same, other = self.compare(state, planned_state)
            for column, value in planned_state.references.items():
                if column not in same + other:
                    measured, places = self.plan.properties[column], min(places_of(value), 30)
                    self.ledger.add(Result(state=state, property=measured, value=float(value), decimal_places=places))
            for scan in planned_state.scans:
                entry = self.plan.entries[scan.row]
                entry.known, entry.state, entry.is_test = known, state, planned.is_test
                entry.stored_id = self.stored_id(state, scan)
                entry.outcome = Outcome.STORED if entry.stored_id else Outcome.NEW
                entry.point = None if entry.stored_id else self.point_for(known, scan)


def _choose_properties(plan: Plan, roles: dict[str, Role]) -> None:
    install_published()
    known = list(Property.objects.all())
    for column in (column for column, role in roles.items() if role is Role.REFERENCE):
        found = _property_for(column, plan.choices.properties.get(column, ""), known)
        if any(found is other for other in plan.properties.values()):
            raise InputError(_("Two columns hold “%(property)s”. Rename or ignore one of them.") % {"property": found})
        if not found.pk:
            known.append(plan.ledger.add(found))
        plan.properties[column] = found


def with_names(spectra: Spectra) -> Spectra:
    """A vendor's file of many spectra has names in place of columns."""
    return spectra if spectra.columns or spectra.source_rows else replace(spectra, columns={"name": spectra.names})


def plan_table(plan: Plan, file: ReadFile, spectra: Spectra) -> None:
    spectra = with_names(_without_empty_wavelengths(spectra, plan))
    origins = map(spectra.origin, range(len(spectra)))
    numbers = [f"{number} ({sheet})" if sheet else str(number) for sheet, number in origins]
    plan.entries = [Entry(number, file, spectra, row, Outcome.UNMATCHED) for row, number in enumerate(numbers)]
    roles = roles_of(spectra, plan.choices.roles)
    plan.choices.roles = {column: role.value for column, role in roles.items()}
    # The digest keeps the rows of two files with one name apart, and lets one file be imported twice.
    rows = plan_rows(
        spectra, roles, file.path, f"{file.path.rpartition('/')[2].partition('.')[0][:30]}-{file.digest[:4]}"
    )
    plan.notes += rows.notes
    # Several scans may share one cell of another worksheet.
    plan.unread_values = list(dict.fromkeys(map(str, rows.unread_values)))
    if not plan.choices.skip_problems:
        plan.errors += plan.unread_values
    elif plan.unread_values:
        plan.warnings.append(
            _("Cells without a number count as empty: %(count)s.") % {"count": len(plan.unread_values)}
        )
    plan.errors += map(str, rows.faults)
    for row, original in rows.duplicates.items():
        entry = plan.entries[row]
        entry.outcome, entry.message = Outcome.DUPLICATE, _("It repeats row %(row)s.") % {"row": numbers[original]}
    _choose_properties(plan, roles)
    binder = _Binder(plan, spectra, roles)
    binder.load(rows.specimens)
    species_of = defaultdict(set)
    for specimen in rows.specimens:
        species_of[specimen.tree].add(specimen.species)
    pure_trees = {tree for tree, species in species_of.items() if not tree or len(species - {""}) == 1}
    for specimen in rows.specimens:
        binder.bind(specimen, pure_trees)
    if binder.changed_values:
        plan.warnings.append(
            _("Specimens whose reference values differ from the recorded ones get a new state: %(count)s.")
            % {"count": binder.changed_values}
        )
    if Role.SPECIMEN not in roles.values():
        plan.warnings.append(
            _("No column names the specimen, so each row counts as one. Repeated specimens would flatter a model.")
        )
