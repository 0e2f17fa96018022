"""Group the stored events into entries, and file them under their specimens. No hash covers these columns."""

import json
from datetime import timedelta
from typing import Any

from django.db import migrations, models

OF_SPECIMEN = ("records.state", "records.scanpoint")
OF_STATE = ("records.test", "records.result", "records.loadcurve", "instruments.spectrum")
# The events of one action followed each other more closely than this, unless it was an import.
PAUSE = timedelta(seconds=1)
ROWS_AT_ONCE = 5000


class Filing:
    """Replays the events in their order. Release 0.1.0 could move no record to another specimen."""

    def __init__(self) -> None:
        self.specimen_of = {}
        self.entry_of_import = {}
        self.entry, self.last, self.touched = 0, None, set()

    def specimen(self, event: Any, created: dict[str, Any]) -> int | None:
        key = (event.record_type, event.record_id)
        if event.record_type == "records.specimen":
            return event.record_id
        if created and event.record_type in OF_SPECIMEN:
            self.specimen_of[key] = created.get("specimen")
        elif created and event.record_type in OF_STATE:
            self.specimen_of[key] = self.specimen_of.get(("records.state", created.get("state")))
        return self.specimen_of.get(key)

    def entry_for(self, event: Any, created: dict[str, Any]) -> int:
        key, last = (event.record_type, event.record_id), self.last
        is_import = event.record_type == "core.importbatch"
        batch = event.record_id if is_import and event.action == "changed" else created.get("import_batch")
        entry = self.entry_of_import.get(batch, self.entry)
        if batch not in self.entry_of_import and (
            last is None
            or (event.actor_id, event.reason) != (last.actor_id, last.reason)
            or event.at - last.at > PAUSE
            or key in self.touched
            or (created and event.record_type in ("core.importbatch", "records.batch") and event.at != last.at)
        ):
            entry = event.sequence
        if entry != self.entry:
            self.entry, self.touched = entry, set()
        if is_import and created:
            self.entry_of_import[event.record_id] = entry
        self.touched.add(key)
        self.last = event
        return entry


def created_by(event: Any) -> dict[str, Any]:
    try:
        return dict(json.loads(event.change)["after"]) if event.action == "created" else {}
    except (ValueError, LookupError, TypeError):
        # A damaged event must not stop the upgrade. `verify` names it.
        return {}


def file_events(apps: Any, editor: Any) -> None:
    names = ("sequence", "at", "actor_id", "reason", "record_type", "record_id", "action", "change")
    events = apps.get_model("core", "Event").objects.using(editor.connection.alias).order_by("sequence")
    filing, done = Filing(), 0
    while some := list(events.filter(sequence__gt=done).values_list(*names, named=True)[:ROWS_AT_ONCE]):
        rows = []
        for event in some:
            created = created_by(event)
            rows.append((filing.entry_for(event, created), filing.specimen(event, created), event.sequence))
        with editor.connection.cursor() as cursor:
            cursor.executemany("UPDATE core_event SET entry = %s, specimen_id = %s WHERE sequence = %s", rows)
        done = some[-1].sequence


class Migration(migrations.Migration):
    dependencies = [("core", "0001_initial")]

    operations = [
        migrations.AddField("event", "entry", models.BigIntegerField(default=0), preserve_default=False),
        migrations.AddField("event", "specimen_id", models.BigIntegerField(null=True)),
        migrations.AddField("event", "former_specimen_id", models.BigIntegerField(null=True)),
        migrations.RunPython(file_events, migrations.RunPython.noop),
    ]
