import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("core", "0001_initial"),
        ("instruments", "0001_initial"),
        ("records", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Dataset",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.CharField(
                        blank=True, help_text="Leave it empty to have one made up.", max_length=150, verbose_name="name"
                    ),
                ),
                ("description", models.TextField(blank=True, verbose_name="description")),
                (
                    "target",
                    models.CharField(
                        choices=[
                            ("property", "A measured property"),
                            ("species", "Species"),
                            ("none", "Nothing: spectra only, such as transfer standards"),
                        ],
                        default="property",
                        max_length=10,
                        verbose_name="what to predict",
                    ),
                ),
                ("at_12", models.BooleanField(default=False, verbose_name="use values corrected to 12 % moisture")),
                ("signal", models.CharField(blank=True, max_length=20, verbose_name="signal")),
                (
                    "face",
                    models.CharField(
                        blank=True,
                        choices=[("radial", "Radial"), ("tangential", "Tangential"), ("cross", "Cross-section")],
                        max_length=12,
                        verbose_name="face",
                    ),
                ),
                (
                    "averaging",
                    models.CharField(
                        blank=True,
                        choices=[
                            ("specimen", "Average each specimen's scans"),
                            ("face", "Average the scans of each face"),
                            ("none", "Keep every scan"),
                        ],
                        help_text="By default scans are averaged for a property, and kept for species.",
                        max_length=10,
                        verbose_name="scans",
                    ),
                ),
                (
                    "group_level",
                    models.CharField(
                        blank=True,
                        choices=[("site", "Sites"), ("tree", "Trees"), ("log", "Logs"), ("specimen", "Specimens")],
                        help_text="By default the largest unit of which there are at least ten.",
                        max_length=10,
                        verbose_name="hold out whole",
                    ),
                ),
                ("n_rows", models.PositiveIntegerField(editable=False, verbose_name="rows")),
                ("n_spectra", models.PositiveIntegerField(editable=False, verbose_name="spectra")),
                ("n_specimens", models.PositiveIntegerField(editable=False, verbose_name="specimens")),
                ("simulated", models.BooleanField(default=False, editable=False, verbose_name="simulated")),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="frozen")),
                (
                    "axis",
                    models.ForeignKey(
                        blank=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="instruments.axis",
                        verbose_name="grid",
                    ),
                ),
                (
                    "created_by",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="frozen by",
                    ),
                ),
                (
                    "import_batch",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="core.importbatch",
                        verbose_name="only spectra of import",
                    ),
                ),
                (
                    "instrument",
                    models.ForeignKey(
                        blank=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="instruments.instrument",
                        verbose_name="instrument",
                    ),
                ),
                (
                    "manifest",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="core.storedfile",
                        verbose_name="digest",
                    ),
                ),
                (
                    "measured",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="records.property",
                        verbose_name="property",
                    ),
                ),
                (
                    "previous",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="rebuilds",
                        to="datasets.dataset",
                        verbose_name="rebuilt from",
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)s_set",
                        to="core.project",
                        verbose_name="project",
                    ),
                ),
                (
                    "sources",
                    models.ManyToManyField(
                        blank=True, related_name="+", to="core.project", verbose_name="draw on projects"
                    ),
                ),
                (
                    "species",
                    models.ManyToManyField(
                        blank=True, related_name="+", to="records.species", verbose_name="only these species"
                    ),
                ),
            ],
            options={
                "verbose_name": "dataset",
                "verbose_name_plural": "datasets",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="DatasetResult",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("dataset", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="datasets.dataset")),
                ("result", models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="records.result")),
            ],
        ),
        migrations.AddField(
            model_name="dataset",
            name="results",
            field=models.ManyToManyField(
                related_name="datasets", through="datasets.DatasetResult", to="records.result"
            ),
        ),
        migrations.CreateModel(
            name="DatasetSpecimen",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("frozen_tree", models.BigIntegerField()),
                ("frozen_species", models.BigIntegerField()),
                ("dataset", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="datasets.dataset")),
                ("specimen", models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="records.specimen")),
            ],
        ),
        migrations.AddField(
            model_name="dataset",
            name="specimens",
            field=models.ManyToManyField(
                related_name="datasets", through="datasets.DatasetSpecimen", to="records.specimen"
            ),
        ),
        migrations.CreateModel(
            name="DatasetSpectrum",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("dataset", models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="datasets.dataset")),
                ("spectrum", models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="instruments.spectrum")),
            ],
        ),
        migrations.AddField(
            model_name="dataset",
            name="spectra",
            field=models.ManyToManyField(
                related_name="datasets", through="datasets.DatasetSpectrum", to="instruments.spectrum"
            ),
        ),
    ]
