"""A record's attributes, its own and the inherited: read in bulk, or inside a query. The highest holder counts."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any

from django.db import models
from django.db.models import Q, QuerySet, lookups
from django.db.models.fields.json import KeyTextTransform
from django.db.models.functions import Cast, Coalesce
from django.utils.translation import gettext as _

from lims.core.chunks import in_chunks
from lims.errors import InputError
from lims.records.catalogue import install_attributes
from lims.records.models import Attribute, Holder, Kind, site_of
from lims.records.models.attributes import Value
from lims.sheets.numbers import natural_order

# Plain JSON, by the attribute's key: {"clone": {"in": ["C1", "C2"]}, "ring": {"gte": 3, "lte": 8}}.
Conditions = Mapping[str, Mapping[str, Any]]
_LOOKUPS: dict[str, Any] = {
    "exact": lookups.Exact,
    "in": lookups.In,
    "gte": lookups.GreaterThanOrEqual,
    "lte": lookups.LessThanOrEqual,
    "icontains": lookups.IContains,
    "isnull": lookups.IsNull,
}
# The way from each kind of record to the holders above it. A specimen's site is `site_of`.
_WAYS_UP: dict[Holder, dict[Holder, str]] = {
    Holder.SITE: {},
    Holder.TREE: {Holder.SITE: "site"},
    Holder.LOG: {Holder.SITE: "tree__site", Holder.TREE: "tree"},
    Holder.SPECIMEN: {Holder.SITE: "", Holder.TREE: "tree", Holder.LOG: "log"},
}


def defined(of: Holder = Holder.SPECIMEN) -> list[Attribute]:
    """The attributes that such a record can have, the ready-made ones among them."""
    install_attributes()
    return existing(of)


def existing(of: Holder = Holder.SPECIMEN) -> list[Attribute]:
    """As `defined`, but it never writes: one that is not yet installed has no values to read."""
    return [each for each in Attribute.objects.all() if of in Holder(each.holder).and_below]


def values_of(records: QuerySet | Collection[int], of: Holder = Holder.SPECIMEN) -> dict[int, dict[str, Value]]:
    """By the record's id and the attribute's key. Sites, trees and logs are read once, however many rest on them."""
    ways = _WAYS_UP[of]
    columns = ("pk", "attributes", *(way or site_of() for way in ways.values()))
    if isinstance(records, QuerySet):
        parts = [records if records.query.is_sliced else records.order_by()]
    else:
        parts = [of.model.objects.filter(pk__in=some).order_by() for some in in_chunks(records)]
    rows = [row for part in parts for row in part.values_list(*columns)]
    found = {row[0]: row[1] for row in rows}
    for column, holder in reversed(list(enumerate(ways, start=2))):
        held: dict[int, dict[str, Value]] = {}
        for some in in_chunks({row[column] for row in rows} - {None}):
            held.update(holder.model.objects.filter(pk__in=some).order_by().values_list("pk", "attributes"))
        for row in rows:
            found[row[0]].update(held.get(row[column], ()))
    return found


def columns_of(rows: Sequence[Mapping[str, Any]]) -> dict[Attribute, list[Any]]:
    """For an export, from each row's values: the values of every attribute that some row has."""
    keys = {key for values in rows for key in values}
    return {each: [values.get(each.key) for values in rows] for each in existing() if each.key in keys}


def own_value(attribute: Attribute, prefix: str = "") -> Cast:
    held = KeyTextTransform(attribute.key, f"{prefix}attributes")
    return Cast(held, models.FloatField() if attribute.kind == Kind.NUMBER else models.TextField())


def value_of(attribute: Attribute, path: str = "", of: Holder = Holder.SPECIMEN) -> Any:
    """For `annotate`, `order_by` and `values_list`: `value_of(clone, "state__specimen")`. A date is ISO text."""
    prefix, sources = f"{path}__" if path else "", Holder(attribute.holder).and_below

    def held_by(way: str) -> Any:
        return own_value(attribute, prefix + way)

    def of_site() -> Any:
        without_tree = models.When(**{f"{prefix}tree": None}, then=held_by("own_site__"))
        return models.Case(without_tree, default=held_by("tree__site__"))

    above = [held_by(f"{way}__") if way else of_site() for holder, way in _WAYS_UP[of].items() if holder in sources]
    return Coalesce(*above, held_by("")) if above else held_by("")


def through_holders(condition: Callable[[Holder], Q | None], path: str, of: Holder) -> Q:
    """Those that meet the condition for their kind of record, or lie under a record that meets its own."""
    prefix, found = f"{path}__" if path else "", Q(pk__in=[])
    for holder, way in (*_WAYS_UP[of].items(), (of, "pk")):
        if (wanted := condition(holder)) is not None:
            keys = holder.model.objects.filter(wanted).values("pk")
            found |= Q(**{f"{prefix}{way}__in": keys}) if way else Q(lookups.In(site_of(path), keys))
    return found


def _with_key(attribute: Attribute) -> Q:
    """Searching the text is several times quicker than parsing it, and most records fail already."""
    return Q(attributes__icontains=f'"{attribute.key}"')


def _mentioning(attribute: Attribute, values: Collection[str], holder: Holder) -> Q | None:
    """A first sieve, which reads a tree's value once for all its specimens."""
    if holder not in Holder(attribute.holder).and_below:
        return None
    return _with_key(attribute) & Q(lookups.In(own_value(attribute), values))


def matching(conditions: Conditions, path: str = "", of: Holder = Holder.SPECIMEN) -> Q:
    """For `filter`. All conditions hold: `exact`, `in`, `gte`, `lte`, `icontains`, and `isnull` for no value."""
    known, found = {each.key: each for each in existing(of)} if conditions else {}, Q()
    for key, wanted in conditions.items():
        if key not in known:
            raise InputError(_("There is no attribute “%(key)s”.") % {"key": key})
        for lookup, value in wanted.items():
            if lookup == "in" and known[key].kind == Kind.CATEGORY:
                found &= through_holders(partial(_mentioning, known[key], value), path, of)
            found &= Q(_LOOKUPS[lookup](value_of(known[key], path, of), value))
    return found


def values_in_projects(attribute: Attribute, projects: Any) -> list[str]:
    """Those that any of their records holds."""
    found: set[str] = set()
    for holder in Holder(attribute.holder).and_below:
        records = holder.model.objects.filter(holder.model.published, project__in=projects).order_by()
        records = records.filter(_with_key(attribute))
        found.update(records.values_list(own_value(attribute), flat=True).distinct())
    return sorted(filter(None, found), key=natural_order)
