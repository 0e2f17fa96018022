from collections import Counter
from typing import Any

from django.db import migrations, models
from django.utils.translation import gettext as _

from lims.core.upgrading import change_records


def number_rebuilds(apps: Any, editor: Any) -> None:
    first: dict[int, int] = {}
    counts: Counter[int] = Counter()
    changes = []
    for dataset in apps.get_model("datasets", "Dataset").objects.order_by("pk"):
        first[dataset.pk] = first[dataset.previous_id] if dataset.previous_id else dataset.pk
        counts[first[dataset.pk]] += 1
        changes.append((dataset, {"number": counts[first[dataset.pk]]}))
    change_records(apps, changes, _("Upgrade: the rebuilds of a dataset are numbered."))


class Migration(migrations.Migration):
    dependencies = [("datasets", "0001_initial"), ("core", "0002_event_entries")]

    operations = [
        migrations.RemoveField("datasetspecimen", "frozen_species"),
        # Outdated until the check that follows every migration has found otherwise.
        migrations.AddField("datasetspecimen", "is_changed", models.BooleanField(default=True)),
        migrations.AlterField("datasetspecimen", "is_changed", models.BooleanField(default=False)),
        migrations.AddIndex(
            "datasetspecimen",
            models.Index(condition=models.Q(is_changed=True), fields=["dataset"], name="changed_specimens"),
        ),
        migrations.AddField(
            "dataset", "number", models.PositiveIntegerField(default=1, editable=False, verbose_name="version")
        ),
        migrations.RunPython(number_rebuilds, migrations.RunPython.noop),
    ]
