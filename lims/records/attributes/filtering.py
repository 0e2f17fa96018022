"""Filters and search by attributes, for every list of things that have a specimen, log, tree or site."""

import json
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import date
from functools import partial, reduce
from operator import or_
from typing import Any, ClassVar

import django_filters
from django import forms
from django.db.models import Q, QuerySet
from django.db.models.lookups import IContains
from django.utils.translation import gettext as _

from lims.core.filtersets import RecordFilterSet
from lims.core.models import Project
from lims.i18n import listed
from lims.records.models import Attribute, Holder, Kind
from lims.records.models.attributes import LONGEST_VALUE

from .inheriting import Conditions, existing, matching, own_value, through_holders, values_in_projects

PREFIX = "attr_"
# The list that brings an attribute's controls onto the page. They wait for it, since their values take a search.
CHOOSER = "attribute"


def found_by(text: str, path: str = "", of: Holder = Holder.SPECIMEN) -> Q:
    """Those with a category or text, their own or inherited, that contains this."""
    worded = [each for each in existing(of) if each.kind in (Kind.CATEGORY, Kind.TEXT)]
    # Most records fail this without their JSON being parsed. SQLite keeps the escapes that PostgreSQL resolves.
    spellings = dict.fromkeys(json.dumps(text, ensure_ascii=is_escaped)[1:-1] for is_escaped in (True, False))
    mentions = reduce(or_, (Q(attributes__icontains=each) for each in spellings))

    def condition(holder: Holder) -> Q | None:
        own = [Q(IContains(own_value(each), text)) for each in worded if holder in Holder(each.holder).and_below]
        return mentions & reduce(or_, own) if own else None

    return through_holders(condition, path, of)


def filter_name(parameter: str, values: Sequence[str]) -> str:
    """What one parameter asks for, as part of a name: “Distance from pith ≥ 30 mm”."""
    key, _separator, lookup = parameter.removeprefix(PREFIX).partition("__")
    attribute = Attribute.objects.filter(key=key).first() or Attribute(name=key)
    if lookup == "isnull":
        is_missing = forms.NullBooleanField().to_python(values[0])
        return (_("without %(name)s") if is_missing else _("with %(name)s")) % {"name": attribute}
    return " ".join(
        filter(None, [str(attribute), {"gte": "≥", "lte": "≤"}.get(lookup), listed(values), attribute.unit])
    )


class _Values(forms.Field):
    """Any of the values that the parameter is given."""

    def to_python(self, value: Any) -> list[str]:
        text = forms.CharField(required=False, max_length=LONGEST_VALUE)
        return [" ".join(unicodedata.normalize("NFKC", text.clean(each)).split()) for each in value or () if each]


class _Classes(forms.Widget):
    """A list that drops down, with a box to tick for each class. It asks for the classes only when it is drawn."""

    template_name = "records/classes_widget.html"

    def __init__(self, label: str, classes: Callable[[], list[str]]) -> None:
        # A <label> cannot name a <details>.
        super().__init__({"label": label})
        self.classes = classes

    def value_from_datadict(self, data: Any, files: Any, name: str) -> Any:
        value = forms.MultipleHiddenInput().value_from_datadict(data, files, name)
        return [value] if isinstance(value, str) else value

    def get_context(self, name: str, value: Any, attrs: Any) -> dict[str, Any]:
        context, ticked = super().get_context(name, None, attrs), list(filter(None, value or ()))
        context["widget"]["value"] = ticked
        return context | {"classes": [(each, each in ticked) for each in dict.fromkeys([*self.classes(), *ticked])]}


class _Chooser(forms.Select):
    def format_value(self, value: Any) -> list[str]:
        return [""]


class AttributeFilter(django_filters.Filter):
    """One of an attribute's parameters. `AttributeFilterSet` applies them all together."""

    def __init__(self, field: forms.Field, attribute: Attribute | None = None, lookup: str = "") -> None:
        super().__init__()
        self._field, self.attribute, self.lookup = field, attribute, lookup

    def filter(self, records: QuerySet, value: Any) -> QuerySet:
        return records


class AttributeFilterSet(RecordFilterSet):
    """Adds `attr_<key>`, for numbers and dates also `attr_<key>__gte` and `__lte`, and `attr_<key>__isnull`."""

    # The way from the listed records to those that have the attributes.
    attributes_path: ClassVar[str] = ""
    attributes_of: ClassVar[Holder] = Holder.SPECIMEN

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        asked = {name.partition("__")[0] for name in self.data} | {f"{PREFIX}{self.data.get(CHOOSER)}"}
        others = []
        for attribute in existing(self.attributes_of):
            if not (is_shown := PREFIX + attribute.key in asked):
                others.append((attribute.key, str(attribute)))
            for suffix, lookup, field in self._fields(attribute):
                field.required = False
                if not is_shown:
                    field.widget = forms.HiddenInput()
                self.filters[f"{PREFIX}{attribute.key}{suffix}"] = AttributeFilter(field, attribute, lookup)
        widget = _Chooser(choices=[("", _("Choose…")), *others]) if others else forms.HiddenInput()
        self.filters[CHOOSER] = AttributeFilter(forms.CharField(label=_("Attribute"), required=False, widget=widget))

    def _fields(self, attribute: Attribute) -> Iterator[tuple[str, str, forms.Field]]:
        name, is_date = attribute.heading, attribute.kind == Kind.DATE
        yield "__isnull", "isnull", forms.NullBooleanField(widget=forms.HiddenInput)
        if attribute.kind == Kind.TEXT:
            yield "", "icontains", forms.CharField(label=name, max_length=LONGEST_VALUE)
        elif attribute.kind == Kind.CATEGORY:
            yield "", "in", _Values(label=name, widget=_Classes(name, partial(self._classes, attribute)))
        else:
            kind: Any = forms.DateField if is_date else forms.FloatField
            widget = forms.DateInput({"type": "date"}) if is_date else forms.NumberInput({"step": "any"})
            yield "", "exact", kind(widget=forms.HiddenInput)
            yield "__gte", "gte", kind(label=_("%(name)s from") % {"name": name}, widget=widget)
            yield "__lte", "lte", kind(label=_("%(name)s up to") % {"name": name}, widget=widget)

    def _classes(self, attribute: Attribute) -> list[str]:
        project = self.form.cleaned_data.get("project") if self.is_valid() else None
        return values_in_projects(attribute, [project] if project else Project.objects.readable_by(self.request.user))

    @property
    def conditions(self) -> Conditions:
        """What the valid form asks of the attributes, as JSON for `matching`."""
        found: dict[str, dict[str, Any]] = defaultdict(dict)
        for name, each in self.filters.items():
            value = self.form.cleaned_data.get(name)
            if isinstance(each, AttributeFilter) and each.attribute and value not in (None, "", []):
                found[each.attribute.key][each.lookup] = value.isoformat() if isinstance(value, date) else value
        return dict(found)

    def filter_queryset(self, records: QuerySet) -> QuerySet:
        wanted = matching(self.conditions, self.attributes_path, self.attributes_of)
        return super().filter_queryset(records).filter(wanted)

    def search(self, records: QuerySet, name: str, text: str) -> QuerySet:
        by_attribute = records.filter(found_by(text, self.attributes_path, self.attributes_of))
        return super().search(records, name, text) | by_attribute
