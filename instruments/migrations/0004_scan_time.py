import django.utils.timezone
from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [("instruments", "0003_index_excluded_spectra")]

    operations = [
        migrations.RenameField(model_name="instrument", old_name="model", new_name="model_name"),
        migrations.AddField(
            model_name="spectrum",
            name="measured_at",
            field=models.DateTimeField(default=django.utils.timezone.now, verbose_name="scanned"),
        ),
    ]
