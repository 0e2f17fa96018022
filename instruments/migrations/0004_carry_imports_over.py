from django.apps.registry import Apps
from django.db import migrations


def carry_over(apps: Apps, _schema_editor: object) -> None:
    uploads = apps.get_model("instruments", "Upload").objects.filter(summary__isnull=False)
    uploads.filter(batch=None).update(is_undone=True)
    for pk, choices in list(uploads.values_list("pk", "choices")):
        if mapped := {column: key for column, key in choices.get("properties", {}).items() if key}:
            uploads.filter(pk=pk).update(remembered={"columns": {c: {"properties": key} for c, key in mapped.items()}})


class Migration(migrations.Migration):
    # On its own, since PostgreSQL cannot alter a table and its rows in one transaction.
    dependencies = [("instruments", "0003_one_import_for_every_sheet")]

    operations = [migrations.RunPython(carry_over, migrations.RunPython.noop)]
