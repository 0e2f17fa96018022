import hashlib
import json
from collections.abc import Sequence
from datetime import UTC
from functools import cached_property
from typing import Any, Self

from django.apps import apps
from django.db import models
from django.utils.translation import gettext_lazy as _

from .accounts import User

canonical_json = json.JSONEncoder(sort_keys=True, separators=(",", ":"), ensure_ascii=False).encode
# What an event's hash covers, in this order, before its change.
HASHED = (
    *("previous_hash", "sequence", "at", "actor_id", "actor_name", "project_id"),
    *("record_type", "record_id", "label", "action", "reason"),
)
# The columns that the API and the export give.
PUBLISHED = (
    *("sequence", "at", "actor_id", "actor_name", "project_id", "record_type", "record_id", "label"),
    *("action", "reason", "change", "previous_hash", "hash"),
)


def hash_of(values: Sequence[Any], change: str) -> str:
    """`values` are those of HASHED, with the time as ISO text in UTC."""
    return hashlib.sha256((canonical_json(values) + change).encode()).hexdigest()


class Action(models.TextChoices):
    CREATED = "created", _("Created")
    CHANGED = "changed", _("Changed")
    DELETED = "deleted", _("Deleted")


class EventQuerySet(models.QuerySet["Event"]):
    def readable_by(self, user: User) -> Self:
        if user.is_superuser:
            return self.all()
        lab_wide = models.Q(project_id=None) & ~models.Q(record_type=User._meta.label_lower)
        return self.filter(lab_wide | models.Q(project_id__in=user.roles))


class Event(models.Model):
    """One change to one record. Append-only: each event's hash covers the hash of the one before."""

    sequence = models.BigIntegerField(_("number"), primary_key=True)
    at = models.DateTimeField(_("when"), db_index=True)
    actor = models.ForeignKey(User, models.PROTECT, related_name="+", verbose_name=_("who"))
    actor_name = models.CharField(_("who"), max_length=150)
    # Plain numbers, since an event outlives its record and its project.
    project_id = models.BigIntegerField(null=True)
    record_type = models.CharField(_("kind"), max_length=60)
    record_id = models.BigIntegerField()
    label = models.CharField(_("record"), max_length=200)
    action = models.CharField(_("action"), max_length=10, choices=Action)
    reason = models.TextField(_("reason"), blank=True)
    # Canonical JSON of {"before": {...}, "after": {...}}, as text so that no database reformats it.
    change = models.TextField(_("change"))
    previous_hash = models.CharField(max_length=64)
    hash = models.CharField(max_length=64)
    # For finding and showing events, and outside the hash. `entry` is the first event of the same action.
    entry = models.BigIntegerField()
    specimen_id = models.BigIntegerField(null=True)
    former_specimen_id = models.BigIntegerField(null=True)

    objects = EventQuerySet.as_manager()

    class Meta:
        ordering = ["-sequence"]
        indexes = [
            models.Index(fields=["record_type", "record_id"]),
            models.Index(fields=["project_id", "sequence"]),
            # Counts the events of a large import without touching the wide rows.
            models.Index(fields=["entry", "record_type", "action", "sequence", "project_id"], name="entries"),
            *(
                models.Index(fields=[name], condition=models.Q(**{f"{name}__isnull": False}), name=f"events_by_{name}")
                for name in ("specimen_id", "former_specimen_id")
            ),
        ]
        verbose_name = _("event")
        verbose_name_plural = _("history")

    def __str__(self) -> str:
        return f"#{self.sequence}"

    def compute_hash(self) -> str:
        at = self.at.astimezone(UTC).isoformat()
        return hash_of([at if name == "at" else getattr(self, name) for name in HASHED], self.change)

    @cached_property
    def _sides(self) -> dict[str, dict[str, Any]]:
        return json.loads(self.change)

    @property
    def before(self) -> dict[str, Any]:
        return self._sides.get("before", {})

    @property
    def after(self) -> dict[str, Any]:
        return self._sides.get("after", {})

    @property
    def record_model(self) -> type[models.Model]:
        return apps.get_model(self.record_type)


class HistoryLock(models.Model):  # noqa: DJ008
    """One row, which writers lock in turn so that the chain of events never forks."""
