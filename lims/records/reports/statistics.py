import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from decimal import Decimal
from functools import cached_property

from django.db.models import QuerySet
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _
from django_stubs_ext import StrOrPromise

from lims.core.models import Project
from lims.errors import InputError
from lims.records.models import Batch, MethodVersion, Property, Result, Specimen, Test
from lims.records.models.results import places_of
from lims.standards import PROPERTIES, Summary, summarise

MOST_RESULTS = 20_000


@dataclass(frozen=True)
class Grouping:
    label: StrOrPromise
    of: Callable[[Specimen], object]


GROUPINGS = {
    "tree": Grouping(_("Tree"), lambda specimen: specimen.tree),
    "species": Grouping(_("Species"), lambda specimen: specimen.species and specimen.species.both_names),
    "site": Grouping(_("Site"), lambda specimen: specimen.tree and specimen.tree.site),
    "height": Grouping(_("Height in the stem"), lambda s: None if s.height_m is None else f"{s.height_m:g} m"),
    "position": Grouping(_("Position across the stem"), lambda specimen: specimen.position),
    "batch": Grouping(_("Batch"), lambda specimen: specimen.batch),
}


@dataclass(frozen=True)
class Line:
    group: str
    trees: int
    summary: Summary

    def cells(self) -> list[object]:
        figures = self.summary
        spread = [figures.sd, figures.standard_error, figures.cv_pct, figures.accuracy_index_pct]
        return [self.group, figures.n, self.trees or None, figures.mean, figures.minimum, figures.maximum, *spread]


def line_headers(grouping: Grouping) -> list[str]:
    names = [grouping.label, "n", _("Trees"), _("Mean"), _("Minimum"), _("Maximum"), _("SD"), _("Standard error")]
    return [str(name) for name in (*names, _("CV (%)"), _("Accuracy index (%)"))]


@dataclass(frozen=True)
class Series:
    """A property's values on one basis: as tested, or at 12 % moisture. The two are never mixed."""

    basis: str
    title: str
    groups: dict[str, list[tuple[Result, Decimal]]]
    interval: Decimal

    @cached_property
    def lines(self) -> list[Line]:
        """One for each group, and last for all together."""
        everything = [pair for pairs in self.groups.values() for pair in pairs]
        lines = [self._line(name, pairs) for name, pairs in self.groups.items()]
        return [*lines, self._line(gettext("All"), everything)] if len(lines) > 1 else lines

    def _line(self, name: str, pairs: list[tuple[Result, Decimal]]) -> Line:
        trees = {result.state.specimen.tree_id for result, _value in pairs} - {None}
        return Line(name, len(trees), summarise([value for _result, value in pairs]).rounded(self.interval))


@dataclass(frozen=True)
class Section:
    property: Property
    results: list[Result]  # The valid ones.
    invalid: list[Result]
    series: list[Series]
    withheld: int  # How many have no value at 12 % moisture, where others may.


@dataclass(frozen=True)
class Report:
    grouping: Grouping
    sections: list[Section]
    projects: list[Project]
    batches: list[Batch]

    @cached_property
    def results(self) -> list[Result]:
        return [result for section in self.sections for result in section.results]

    @cached_property
    def tests(self) -> list[Test]:
        results = (result for section in self.sections for result in section.results + section.invalid)
        return list(dict.fromkeys(result.test for result in results if result.test))

    @property
    def methods(self) -> list[MethodVersion]:
        return list(dict.fromkeys(test.method for test in self.tests))

    @property
    def unverified(self) -> int:
        return sum(not result.verified_at for result in self.results)

    @property
    def is_simulated(self) -> bool:
        return any(project.simulated for project in self.projects)


def _naturally(text: str) -> list[str | float]:
    """T2 before T10."""
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", text)
    return [float(part) if index % 2 else part for index, part in enumerate(parts)]


def build_report(results: QuerySet[Result], by: str = "tree") -> Report:
    """Superseded results are left out, and invalid ones are listed but not counted."""
    current = results.filter(is_superseded=False).select_related(None).order_by("state")
    if current.count() > MOST_RESULTS:
        raise InputError(
            _("A report holds up to %(most)s results. Choose a batch or a property.") % {"most": MOST_RESULTS}
        )
    shared = ("species", "tree__site", "batch")
    by_property = defaultdict(list)
    loaded = current.select_related("state__specimen", "test").prefetch_related(
        "property",
        "project",
        "verified_by",
        "test__method__checked_by",
        "test__recorded_by",
        *(f"state__specimen__{link}" for link in shared),
    )
    for result in loaded.iterator(2000):
        by_property[result.property].append(result)
    found = [result for listed in by_property.values() for result in listed]
    projects = list(dict.fromkeys(result.project for result in found))
    batches = list(dict.fromkeys(filter(None, (result.state.specimen.batch for result in found))))
    order = {key: place for place, key in enumerate(PROPERTIES)}
    properties = sorted(by_property, key=lambda each: (order.get(each.key, len(order)), each.name))

    def group_of(result: Result) -> str:
        name = str(GROUPINGS[by].of(result.state.specimen) or gettext("Not recorded"))
        # Two projects may each have a tree T1.
        return f"{result.project}: {name}" if len(projects) > 1 and by in ("tree", "site", "batch") else name

    sections = [_section(each, by_property[each], group_of) for each in properties]
    return Report(GROUPINGS[by], sections, projects, batches)


def _section(measured: Property, found: list[Result], group_of: Callable[[Result], str]) -> Section:
    valid = [result for result in found if not result.invalid_reason]
    at_12 = [(result, value) for result in valid if (value := result.decimal_at_12) is not None]
    tests = [result.test for result in valid if result.test]
    is_corrected = at_12 or any(measured.key in test.method.method.procedure.corrected for test in tests)
    intervals = [test.method.method.intervals[measured.key] for test in tests]
    intervals += [Decimal(1).scaleb(-min(places_of(result.decimal), 6)) for result in valid if not result.test]
    series = []
    for basis, title, pairs in [
        ("at_12", gettext("At 12 per cent moisture"), at_12),
        ("as_tested", gettext("As tested") if is_corrected else "", [(result, result.decimal) for result in valid]),
    ]:
        groups = defaultdict(list)
        for result, value in pairs:
            groups[group_of(result)].append((result, value))
        if groups:
            series.append(
                Series(basis, title, {name: groups[name] for name in sorted(groups, key=_naturally)}, min(intervals))
            )
    invalid = [result for result in found if result.invalid_reason]
    return Section(measured, valid, invalid, series, len(valid) - len(at_12) if is_corrected else 0)
