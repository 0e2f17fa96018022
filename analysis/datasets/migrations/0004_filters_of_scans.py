from django.db import migrations, models


class Migration(migrations.Migration):
    dependencies = [
        ("datasets", "0003_categories"),
    ]

    operations = [
        migrations.AddField(
            model_name="dataset",
            name="filters",
            field=models.JSONField(blank=True, default=dict, verbose_name="filters"),
        ),
    ]
