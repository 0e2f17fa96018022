"""Finding a project's records by the codes that people type, with one query for each type of record."""

import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet
from django.utils.translation import gettext as _

from lims.core.chunks import in_chunks
from lims.core.models import Project, ProjectRecord, Record
from lims.errors import InputError

from .models import Batch, Log, Site, Specimen, State, Strip, Tree

R = TypeVar("R")
P = TypeVar("P", bound=ProjectRecord)

# Django prefetches links as a chain of ORs, and SQLite refuses one of a thousand.
MOST_PREFETCHED = 500
# Parents come before what is cut from them. With each, the links that its rules look at.
_CHAIN: dict[type[ProjectRecord], tuple[str, ...]] = {
    Site: (),
    Tree: ("species", "site"),
    Log: ("tree__species",),
    Strip: ("log__tree__species",),
    Batch: (),
}


def _loosely(name: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", name).split()).casefold()


class Index(Generic[R]):
    """By name as it is written or, failing that, in any letter case and width if only one record fits."""

    def __init__(self, named: Iterable[tuple[str, R]] = ()) -> None:
        self._exact: dict[str, list[R]] = defaultdict(list)
        self._loose: dict[str, list[R]] = defaultdict(list)
        for name, record in named:
            self.add(name, record)

    def add(self, name: str, record: R) -> None:
        for records in (self._exact[name], self._loose[_loosely(name)]):
            if name and record not in records:
                records.append(record)

    def get(self, name: str) -> R | None:
        found = self._exact.get(name) or self._loose.get(_loosely(name), [])
        if len(found) > 1:
            raise InputError(
                _("“%(name)s” could mean any of: %(records)s.") % {"name": name, "records": ", ".join(map(str, found))}
            )
        return found[0] if found else None


def check_in_memory(record: Record) -> None:
    """A record's rules, without the queries for links and uniqueness that a `Finder` has already settled."""
    record.clean_fields(exclude=[field.name for field in record._meta.concrete_fields if field.is_relation])
    record.clean()


class Finder:
    def __init__(self, project: Project, specimen_codes: Iterable[str] = ()) -> None:
        """A project may hold a hundred thousand specimens, so only those that may be asked for are loaded."""
        self.project = project
        self._wanted = set(map(_loosely, specimen_codes))
        self.added: dict[type[ProjectRecord], list[Any]] = {model: [] for model in _CHAIN}
        self._indexes: dict[type, Index[Any]] = {}
        self._states: dict[int, list[State]] | None = None

    @cached_property
    def _specimen_ids(self) -> list[int]:
        codes = Specimen.objects.filter(Specimen.published, project=self.project).order_by().values_list("pk", "code")
        return [pk for pk, code in codes if _loosely(code) in self._wanted] if self._wanted else []

    def of_specimens(self, records: QuerySet[P], link: str = "specimen") -> Iterator[P]:
        """Those that belong to the specimens that may be asked for."""
        for ids in in_chunks(self._specimen_ids, MOST_PREFETCHED):
            yield from records.filter(records.model.published, **{f"{link}__in": ids})

    def index(self, model: type[P]) -> Index[P]:
        if model not in self._indexes:
            records: Any
            if model is Specimen:
                links = ("species", "batch", "own_site", "tree__site", "tree__species", "log__tree", "strip__log")
                records = self.of_specimens(Specimen.objects.prefetch_related(*links), "pk")
            else:
                records = model.objects.filter(model.published, project=self.project)
                records = records.select_related(*_CHAIN[model]) if _CHAIN[model] else records
            self._indexes[model] = Index((record.history_label, record) for record in records)
        return self._indexes[model]

    def find(self, model: type[P], code: str) -> P | None:
        return self.index(model).get(code)

    def require(self, model: type[P], code: str) -> P:
        if found := self.find(model, code):
            return found
        raise InputError(
            _("The project has no %(kind)s “%(code)s”. Correct the code, or add that record first.")
            % {"kind": model._meta.verbose_name, "code": code}
        )

    def find_or_add(self, model: type[P], code: str, **values: Any) -> P:
        """What is added is stored by `store_added`."""
        if found := self.find(model, code):
            return found
        record = model(project=self.project, code=code, **values)
        check_in_memory(record)
        self.index(model).add(code, record)
        self.added[model].append(record)
        return record

    def store_added(self) -> None:
        for model, records in self.added.items():
            model.objects.bulk_create(records)

    def state(self, specimen: Specimen, code: str = "") -> State:
        if self._states is None:
            self._states = defaultdict(list)
            for state in self.of_specimens(State.objects.all()):
                self._states[state.specimen_id].append(state)
        return pick_state(specimen, self._states[specimen.pk], code)


def pick_state(specimen: Specimen, states: list[State], code: str = "") -> State:
    """The state that `code` names, or the specimen's only one."""
    state = Index((each.code, each) for each in states).get(code) if code else states[0] if len(states) == 1 else None
    if state is None:
        raise InputError(
            _("Name one of the states of “%(specimen)s”, or add the state first. It has: %(states)s.")
            % {"specimen": specimen, "states": ", ".join(each.code for each in states) or "—"}
        )
    state.specimen = specimen
    return state
