import django.db.models.deletion
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("instruments", "0002_time_of_logged_work")]

    operations = [
        migrations.AlterModelOptions(
            name="upload", options={"ordering": ["-id"], "verbose_name": "import", "verbose_name_plural": "imports"}
        ),
        migrations.AlterField(
            model_name="upload",
            name="project",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.CASCADE, to="core.project", verbose_name="project"
            ),
        ),
        migrations.AddField(
            model_name="upload",
            name="recalled",
            field=models.ForeignKey(
                null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="instruments.upload"
            ),
        ),
        migrations.AddField(model_name="upload", name="is_undone", field=models.BooleanField(default=False)),
        migrations.AddField(model_name="upload", name="remembered", field=models.JSONField(default=dict)),
    ]
