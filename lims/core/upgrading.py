"""How migrations keep records and their history in agreement, without touching an event that is stored.

A new field needs no event, since its migration says what the older records were given. Any other value that a
migration writes goes through `change_records`.
"""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import UTC
from functools import cache
from typing import Any

from django.apps.registry import Apps
from django.contrib.auth.hashers import make_password
from django.db import migrations, models
from django.db.migrations.loader import MigrationLoader
from django.utils import timezone

from . import history
from .models.accounts import CONSOLE_USERNAME
from .models.events import HASHED, Action, canonical_json, hash_of


@dataclass
class Past:
    """What migrations did to the fields of one kind of record, all under their present names."""

    # The value that each added field gave the records that were there already.
    added: dict[str, Any] = field(default_factory=dict)
    # By the former name.
    renamed: dict[str, str] = field(default_factory=dict)

    def rename(self, old: str, new: str) -> None:
        self.renamed = {former: new if name == old else name for former, name in self.renamed.items()} | {old: new}
        if old in self.added:
            self.added[new] = self.added.pop(old)


@cache
def _pasts() -> dict[str, Past]:
    graph, found = MigrationLoader(None).graph, defaultdict[str, Past](Past)
    for key in dict.fromkeys(key for leaf in graph.leaf_nodes() for key in graph.forwards_plan(leaf)):
        for step in graph.nodes[key].operations:
            if isinstance(step, migrations.AddField):
                # A link's own method would ask for its target, which a migration's field does not know.
                found[f"{key[0]}.{step.model_name_lower}"].added[step.name] = models.Field.get_default(step.field)
            elif isinstance(step, migrations.RenameField):
                found[f"{key[0]}.{step.model_name_lower}"].rename(step.old_name, step.new_name)
    return found


def past_of(model: type[models.Model]) -> Past:
    return _pasts().get(model._meta.label_lower, Past())


def snapshot_before_history(model: type[models.Model]) -> history.Snapshot:
    """What a record holds in the fields that were added after its last event."""
    columns = {each.name: each.attname for each in model._meta.concrete_fields}
    added = {name: value for name, value in past_of(model).added.items() if name in columns}
    whole = history.snapshot(model(**{columns[name]: value for name, value in added.items()}))
    return {name: whole[name] for name in added}


def change_records(apps: Apps, changes: Iterable[tuple[Any, dict[str, Any]]], reason: str) -> None:
    """For a data migration: give each record its new values, with an event in the name of the command line.

    The migration depends on `core.0002_event_entries` or later.
    """
    events, users = apps.get_model("core", "Event").objects, apps.get_model("core", "User").objects
    console = {"is_superuser": True, "is_active": False, "password": make_password(None)}
    at, entry = timezone.now(), None
    for record, values in changes:
        before = history.snapshot(record)
        for name, value in values.items():
            setattr(record, name, value)
        after = history.snapshot(record)
        if not (names := [name for name in after if after[name] != before[name]]):
            continue
        record.save(update_fields=names)
        actor, last = users.get_or_create(username=CONSOLE_USERNAME, defaults=console)[0], events.latest("sequence")
        subject = {"record_type": record._meta.label_lower, "record_id": record.pk}
        # A migration's models have no methods, so the record keeps the label and project of its last event.
        facts = subject | events.filter(**subject).values("label", "project_id", "specimen_id").latest("sequence")
        facts |= {"previous_hash": last.hash, "sequence": last.sequence + 1, "at": at.astimezone(UTC).isoformat()}
        facts |= {"actor_id": actor.pk, "actor_name": actor.username, "action": Action.CHANGED.value, "reason": reason}
        facts["entry"] = entry = entry or facts["sequence"]
        sides = {"before": before, "after": after}
        change = canonical_json({side: {name: held[name] for name in names} for side, held in sides.items()})
        events.create(**facts | {"at": at}, change=change, hash=hash_of([facts[name] for name in HASHED], change))
