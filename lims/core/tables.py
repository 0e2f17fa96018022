import json
from datetime import datetime
from typing import Any

import django_tables2 as tables
from django.db import models
from django.template.loader import render_to_string
from django.urls import NoReverseMatch, reverse
from django.utils.html import format_html
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from . import display
from .models import Action, Event, Membership, Project, Record, User


class RecordColumn(tables.Column):
    """A linked record. Select it with the list's queryset, or each row costs a query."""

    def render(self, value: Record) -> str:
        return display.link(value)


class NumberColumn(tables.Column):
    def __init__(self, *args: Any, digits: int = 4, **kwargs: Any) -> None:
        kwargs.setdefault("attrs", {"cell": {"class": "number"}})
        super().__init__(*args, **kwargs)
        self.digits = digits

    def render(self, value: Any) -> str:
        return display.number(value, self.digits)


class RecordTable(tables.Table):
    """Name `Meta.model` and `Meta.fields`. Columns appear in that order, and only those."""

    project = RecordColumn(order_by="project__name")

    def __init__(self, *args: Any, exclude: tuple[str, ...] = (), **kwargs: Any) -> None:
        named = self._meta.fields
        unnamed = [name for name in self.base_columns if name not in named]
        super().__init__(*args, exclude=(*exclude, *unnamed), sequence=named, **kwargs)


class ProjectTable(RecordTable):
    class Meta:
        model = Project
        fields = ("name", "description", "created_at")

    def render_name(self, record: Project) -> str:
        return display.link(record)


class MembershipTable(RecordTable):
    actions = tables.TemplateColumn(template_name="core/row_actions.html", verbose_name="", orderable=False)

    class Meta:
        model = Membership
        fields = ("user", "project", "role", "actions")


class UserTable(RecordTable):
    username = tables.Column(linkify=("core:user-edit", [tables.A("pk")]))
    is_superuser = tables.BooleanColumn(verbose_name=_("Administrator"), yesno="✔,")
    is_active = tables.BooleanColumn(verbose_name=_("May sign in"), yesno="✔,")

    class Meta:
        model = User
        fields = ("username", "full_name", "is_superuser", "is_active", "last_login")


class EventTable(RecordTable):
    label = tables.Column(verbose_name=_("Record"), empty_values=())

    class Meta:
        model = Event
        fields = ("at", "actor_name", "action", "label", "change", "reason")
        orderable = False

    def render_label(self, record: Event) -> str:
        model = record.record_model
        kind = capfirst(str(model._meta.verbose_name))
        try:
            url = reverse(f"{model._meta.app_label}:{model._meta.model_name}-detail", args=[record.record_id])
        except NoReverseMatch:
            url = ""
        if not url or record.action == Action.DELETED:
            return format_html('<span class="text-secondary">{}</span> {}', kind, record.label)
        return format_html('<span class="text-secondary">{}</span> <a href="{}">{}</a>', kind, url, record.label)

    def render_change(self, record: Event) -> str:
        change = json.loads(record.change)
        before, after = change.get("before", {}), change.get("after", {})
        fields = {field.name: field for field in record.record_model._meta.concrete_fields}
        rows = [
            (
                capfirst(str(fields[name].verbose_name)) if name in fields else name,
                *(_shown(fields.get(name), side.get(name)) for side in (before, after)),
            )
            for name in before | after
            if record.action == Action.CHANGED or (before | after)[name] not in (None, "")
        ]
        return render_to_string("core/change.html", {"rows": rows, "action": record.action})


def _shown(field: models.Field | None, held: Any) -> str:
    if field is None or held is None:
        return display.value(held)
    if field.choices:
        return str(dict(field.flatchoices).get(held, held))
    if isinstance(field, models.DateTimeField):
        return display.value(datetime.fromisoformat(held))
    if isinstance(held, dict):
        parts = (f"{key} = {display.value(each)}" for key, each in held.items() if each is not None)
        return ", ".join(parts) or display.NOTHING
    # A stored file's key is its digest, of which the start will do.
    return f"#{held}"[:13] if field.is_relation else display.value(held)
