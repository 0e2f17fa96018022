"""Finding a project's records by the codes that people type, with one query for each type of record."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from typing import Any, Generic, TypeVar

from django.utils.translation import gettext as _

from lims.core.models import Project, ProjectRecord, Record
from lims.errors import InputError

from .models import Batch, Log, Site, Specimen, State, Strip, Tree

R = TypeVar("R")
P = TypeVar("P", bound=ProjectRecord)

# Parents come before what is cut from them. With each, the links that its rules look at.
_CHAIN: dict[type[ProjectRecord], tuple[str, ...]] = {
    Site: (),
    Tree: ("species", "site"),
    Log: ("tree__species",),
    Strip: ("log__tree__species",),
    Batch: (),
}


def _loosely(name: str) -> str:
    return re.sub(r"\s+", " ", unicodedata.normalize("NFKC", name)).strip().casefold()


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
    def __init__(self, project: Project) -> None:
        self.project = project
        self.added: dict[type[ProjectRecord], list[Any]] = {model: [] for model in _CHAIN}
        self._indexes: dict[type, Index[Any]] = {}
        self._states: dict[int, list[State]] | None = None

    def index(self, model: type[P]) -> Index[P]:
        if model not in self._indexes:
            records = model.objects.filter(model.published, project=self.project)
            if links := _CHAIN.get(model):
                records = records.select_related(*links)
            elif model is Specimen:
                records = records.prefetch_related("species", "batch", "tree__species", "log__tree", "strip__log")
            self._indexes[model] = Index((record.code, record) for record in records.iterator(2000))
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
            for state in State.objects.filter(State.published, project=self.project):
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


def in_chunks(keys: Iterable[int], size: int = 5000) -> Iterable[list[int]]:
    """Well inside SQLite's limit on the parameters of a statement."""
    listed = list(keys)
    return (listed[start : start + size] for start in range(0, len(listed), size))
