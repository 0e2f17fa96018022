import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models

import lims.records.models.curves
import lims.records.models.methods
import lims.records.models.samples


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("core", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Property",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "key",
                    models.CharField(
                        help_text="A short name for sheets and scripts.",
                        max_length=100,
                        unique=True,
                        verbose_name="key",
                    ),
                ),
                ("name", models.CharField(max_length=150, verbose_name="name")),
                ("unit", models.CharField(blank=True, max_length=30, verbose_name="unit")),
            ],
            options={
                "verbose_name": "property",
                "verbose_name_plural": "properties",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Species",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=150, unique=True, verbose_name="Latin name")),
                ("chinese_name", models.CharField(blank=True, max_length=100, verbose_name="Chinese name")),
                (
                    "wood_type",
                    models.CharField(
                        blank=True,
                        choices=[("hardwood", "Hardwood"), ("softwood", "Softwood")],
                        help_text="It decides how tensile strength is corrected for moisture.",
                        max_length=10,
                        verbose_name="hardwood or softwood",
                    ),
                ),
            ],
            options={
                "verbose_name": "species",
                "verbose_name_plural": "species",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Batch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(max_length=100, verbose_name="code")),
                ("layout", models.CharField(blank=True, editable=False, max_length=200, verbose_name="scan points")),
                ("pattern", models.CharField(blank=True, editable=False, max_length=200, verbose_name="code pattern")),
                ("cut_on", models.DateField(blank=True, null=True, verbose_name="cut on")),
                ("notes", models.TextField(blank=True, verbose_name="notes")),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)s_set",
                        to="core.project",
                        verbose_name="project",
                    ),
                ),
            ],
            options={
                "verbose_name": "batch",
                "verbose_name_plural": "batches",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Log",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(max_length=100, verbose_name="code")),
                (
                    "height_m",
                    models.FloatField(
                        blank=True,
                        help_text="Of its lower end, above the ground.",
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(130),
                        ],
                        verbose_name="height in the stem (m)",
                    ),
                ),
                (
                    "length_m",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(50),
                        ],
                        verbose_name="length (m)",
                    ),
                ),
                (
                    "diameter_cm",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1200),
                        ],
                        verbose_name="diameter (cm)",
                    ),
                ),
                ("notes", models.TextField(blank=True, verbose_name="notes")),
                (
                    "import_batch",
                    models.ForeignKey(
                        blank=True,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)s_set",
                        to="core.importbatch",
                        verbose_name="import",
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
            ],
            options={
                "verbose_name": "log",
                "verbose_name_plural": "logs",
                "ordering": ["code", "id"],
            },
        ),
        migrations.CreateModel(
            name="MethodVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(max_length=60, verbose_name="code")),
                ("version", models.PositiveSmallIntegerField(default=1, verbose_name="version")),
                (
                    "kind",
                    models.CharField(choices=lims.records.models.methods.kinds, max_length=40, verbose_name="test"),
                ),
                ("definition", models.JSONField(verbose_name="definition")),
                ("issue_reason", models.CharField(blank=True, max_length=500, verbose_name="issued because")),
                ("checked_at", models.DateTimeField(blank=True, null=True, verbose_name="checked")),
                ("checked_against", models.CharField(blank=True, max_length=500, verbose_name="checked against")),
                (
                    "checked_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="checked by",
                    ),
                ),
                (
                    "issued_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="issued by",
                    ),
                ),
            ],
            options={
                "verbose_name": "test method",
                "verbose_name_plural": "test methods",
                "ordering": ["kind", "id"],
            },
        ),
        migrations.CreateModel(
            name="Site",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(max_length=100, verbose_name="code")),
                ("place", models.CharField(blank=True, max_length=200, verbose_name="place")),
                (
                    "latitude",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(-90),
                            django.core.validators.MaxValueValidator(90),
                        ],
                        verbose_name="latitude (°)",
                    ),
                ),
                (
                    "longitude",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(-180),
                            django.core.validators.MaxValueValidator(180),
                        ],
                        verbose_name="longitude (°)",
                    ),
                ),
                (
                    "altitude_m",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(-500),
                            django.core.validators.MaxValueValidator(6000),
                        ],
                        verbose_name="altitude (m)",
                    ),
                ),
                ("notes", models.TextField(blank=True, verbose_name="notes")),
                (
                    "import_batch",
                    models.ForeignKey(
                        blank=True,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)s_set",
                        to="core.importbatch",
                        verbose_name="import",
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
            ],
            options={
                "verbose_name": "site",
                "verbose_name_plural": "sites",
                "ordering": ["code", "id"],
            },
        ),
        migrations.CreateModel(
            name="Specimen",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(max_length=100, verbose_name="code")),
                (
                    "purpose",
                    models.CharField(
                        blank=True, choices=lims.records.models.samples.purposes, max_length=40, verbose_name="purpose"
                    ),
                ),
                (
                    "height_m",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(130),
                        ],
                        verbose_name="height in the stem (m)",
                    ),
                ),
                (
                    "position",
                    models.CharField(
                        blank=True,
                        help_text="In your lab's own words, such as N1, S2, heartwood or sapwood. Reports can group by it.",
                        max_length=50,
                        verbose_name="position across the stem",
                    ),
                ),
                (
                    "length_mm",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(20000),
                        ],
                        verbose_name="length (mm)",
                    ),
                ),
                (
                    "width_mm",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(3000),
                        ],
                        verbose_name="width (mm)",
                    ),
                ),
                (
                    "thickness_mm",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(3000),
                        ],
                        verbose_name="thickness (mm)",
                    ),
                ),
                ("defects", models.CharField(blank=True, max_length=200, verbose_name="defects")),
                ("conditioning", models.CharField(blank=True, max_length=200, verbose_name="conditioning")),
                ("storage_place", models.CharField(blank=True, max_length=200, verbose_name="storage place")),
                ("is_intact", models.BooleanField(default=True, verbose_name="intact")),
                ("notes", models.TextField(blank=True, verbose_name="notes")),
                (
                    "batch",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        to="records.batch",
                        verbose_name="batch",
                    ),
                ),
                (
                    "import_batch",
                    models.ForeignKey(
                        blank=True,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)s_set",
                        to="core.importbatch",
                        verbose_name="import",
                    ),
                ),
                (
                    "log",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        to="records.log",
                        verbose_name="log",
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
                    "species",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="records.species",
                        verbose_name="species",
                    ),
                ),
            ],
            options={
                "verbose_name": "specimen",
                "verbose_name_plural": "specimens",
                "ordering": ["code", "id"],
            },
        ),
        migrations.CreateModel(
            name="ScanPoint",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(max_length=100, verbose_name="point")),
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
                    "along_pct",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(100),
                        ],
                        verbose_name="along the face (%)",
                    ),
                ),
                (
                    "across_pct",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(100),
                        ],
                        verbose_name="across the face (%)",
                    ),
                ),
                (
                    "import_batch",
                    models.ForeignKey(
                        blank=True,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)s_set",
                        to="core.importbatch",
                        verbose_name="import",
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
                    "specimen",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="scan_points",
                        to="records.specimen",
                        verbose_name="specimen",
                    ),
                ),
            ],
            options={
                "verbose_name": "scan point",
                "verbose_name_plural": "scan points",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="State",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(default="1", max_length=100, verbose_name="state")),
                ("at", models.DateTimeField(blank=True, null=True, verbose_name="time")),
                (
                    "moisture_pct",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(2000),
                        ],
                        verbose_name="moisture (%)",
                    ),
                ),
                (
                    "temperature_c",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(-200),
                            django.core.validators.MaxValueValidator(1000),
                        ],
                        verbose_name="temperature (°C)",
                    ),
                ),
                (
                    "import_batch",
                    models.ForeignKey(
                        blank=True,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)s_set",
                        to="core.importbatch",
                        verbose_name="import",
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
                    "specimen",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="states",
                        to="records.specimen",
                        verbose_name="specimen",
                    ),
                ),
            ],
            options={
                "verbose_name": "state",
                "verbose_name_plural": "states",
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Result",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("invalid_reason", models.CharField(blank=True, max_length=500, verbose_name="invalid because")),
                ("is_superseded", models.BooleanField(default=False, editable=False, verbose_name="superseded")),
                ("correction_reason", models.CharField(blank=True, max_length=500, verbose_name="corrected because")),
                ("verified_at", models.DateTimeField(blank=True, null=True, verbose_name="verified")),
                ("value", models.FloatField(verbose_name="value")),
                ("value_at_12", models.FloatField(blank=True, null=True, verbose_name="value at 12 % moisture")),
                (
                    "decimal_places",
                    models.PositiveSmallIntegerField(
                        blank=True, editable=False, null=True, verbose_name="decimal places"
                    ),
                ),
                (
                    "source",
                    models.CharField(
                        blank=True, help_text="Where or how it was measured.", max_length=200, verbose_name="source"
                    ),
                ),
                (
                    "import_batch",
                    models.ForeignKey(
                        blank=True,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)s_set",
                        to="core.importbatch",
                        verbose_name="import",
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
                    "property",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="results",
                        to="records.property",
                        verbose_name="property",
                    ),
                ),
                (
                    "supersedes",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="successor",
                        to="records.result",
                        verbose_name="corrects",
                    ),
                ),
                (
                    "verified_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="verified by",
                    ),
                ),
                (
                    "state",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="results",
                        to="records.state",
                        verbose_name="state",
                    ),
                ),
            ],
            options={
                "verbose_name": "result",
                "verbose_name_plural": "results",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="LoadCurve",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=lims.records.models.curves.kinds_with_curves, max_length=40, verbose_name="test"
                    ),
                ),
                ("name", models.CharField(max_length=255, verbose_name="file")),
                ("load_column", models.CharField(blank=True, max_length=100, verbose_name="load column")),
                ("deflection_column", models.CharField(blank=True, max_length=100, verbose_name="deflection column")),
                (
                    "lower_load_n",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(10000000.0),
                        ],
                        verbose_name="fit the line from (N)",
                    ),
                ),
                (
                    "upper_load_n",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(10000000.0),
                        ],
                        verbose_name="fit the line up to (N)",
                    ),
                ),
                ("reading", models.JSONField(editable=False, verbose_name="reading")),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="imported")),
                (
                    "file",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="core.storedfile",
                        verbose_name="digest",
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
                    "state",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="curves",
                        to="records.state",
                        verbose_name="state",
                    ),
                ),
            ],
            options={
                "verbose_name": "load curve",
                "verbose_name_plural": "load curves",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Strip",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(max_length=100, verbose_name="code")),
                (
                    "position",
                    models.CharField(
                        blank=True,
                        help_text="In your lab's own words, such as N1, S2, heartwood or sapwood. Reports can group by it.",
                        max_length=50,
                        verbose_name="position across the stem",
                    ),
                ),
                ("notes", models.TextField(blank=True, verbose_name="notes")),
                (
                    "import_batch",
                    models.ForeignKey(
                        blank=True,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)s_set",
                        to="core.importbatch",
                        verbose_name="import",
                    ),
                ),
                (
                    "log",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        to="records.log",
                        verbose_name="log",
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
            ],
            options={
                "verbose_name": "strip",
                "verbose_name_plural": "strips",
                "ordering": ["code", "id"],
            },
        ),
        migrations.AddField(
            model_name="specimen",
            name="strip",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                to="records.strip",
                verbose_name="strip",
            ),
        ),
        migrations.CreateModel(
            name="Test",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("invalid_reason", models.CharField(blank=True, max_length=500, verbose_name="invalid because")),
                ("is_superseded", models.BooleanField(default=False, editable=False, verbose_name="superseded")),
                ("correction_reason", models.CharField(blank=True, max_length=500, verbose_name="corrected because")),
                ("verified_at", models.DateTimeField(blank=True, null=True, verbose_name="verified")),
                (
                    "kind",
                    models.CharField(choices=lims.records.models.methods.kinds, max_length=40, verbose_name="test"),
                ),
                ("measurements", models.JSONField(verbose_name="measurements")),
                ("moisture_pct", models.FloatField(blank=True, null=True, verbose_name="moisture used (%)")),
                (
                    "is_unfinished",
                    models.BooleanField(
                        default=False, editable=False, verbose_name="unfinished, and so without results"
                    ),
                ),
                ("was_queried", models.BooleanField(default=False, verbose_name="unusual, and confirmed at entry")),
                ("tested_on", models.DateField(blank=True, null=True, verbose_name="tested on")),
                ("notes", models.CharField(blank=True, max_length=500, verbose_name="notes")),
                ("recorded_at", models.DateTimeField(auto_now_add=True, verbose_name="recorded")),
                (
                    "curve",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="tests",
                        to="records.loadcurve",
                        verbose_name="load curve",
                    ),
                ),
                (
                    "method",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="tests",
                        to="records.methodversion",
                        verbose_name="method",
                    ),
                ),
                (
                    "moisture_source",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="+",
                        to="records.result",
                        verbose_name="moisture from",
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
                    "recorded_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="recorded by",
                    ),
                ),
                (
                    "state",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="tests",
                        to="records.state",
                        verbose_name="state",
                    ),
                ),
                (
                    "supersedes",
                    models.OneToOneField(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="successor",
                        to="records.test",
                        verbose_name="corrects",
                    ),
                ),
                (
                    "verified_by",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="verified by",
                    ),
                ),
            ],
            options={
                "verbose_name": "test",
                "verbose_name_plural": "tests",
                "ordering": ["-id"],
            },
        ),
        migrations.AddField(
            model_name="result",
            name="test",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                related_name="results",
                to="records.test",
                verbose_name="test",
            ),
        ),
        migrations.CreateModel(
            name="Tree",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("code", models.CharField(max_length=100, verbose_name="code")),
                ("age_years", models.PositiveSmallIntegerField(blank=True, null=True, verbose_name="age (years)")),
                (
                    "diameter_cm",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(1200),
                        ],
                        verbose_name="diameter at breast height (cm)",
                    ),
                ),
                (
                    "height_m",
                    models.FloatField(
                        blank=True,
                        null=True,
                        validators=[
                            django.core.validators.MinValueValidator(0),
                            django.core.validators.MaxValueValidator(130),
                        ],
                        verbose_name="height (m)",
                    ),
                ),
                ("felled_on", models.DateField(blank=True, null=True, verbose_name="felled on")),
                ("notes", models.TextField(blank=True, verbose_name="notes")),
                (
                    "import_batch",
                    models.ForeignKey(
                        blank=True,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="%(class)s_set",
                        to="core.importbatch",
                        verbose_name="import",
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
                    "site",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        to="records.site",
                        verbose_name="site",
                    ),
                ),
                (
                    "species",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="records.species",
                        verbose_name="species",
                    ),
                ),
            ],
            options={
                "verbose_name": "tree",
                "verbose_name_plural": "trees",
                "ordering": ["code", "id"],
            },
        ),
        migrations.AddField(
            model_name="specimen",
            name="tree",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                to="records.tree",
                verbose_name="tree",
            ),
        ),
        migrations.AddField(
            model_name="log",
            name="tree",
            field=models.ForeignKey(
                blank=True,
                null=True,
                on_delete=django.db.models.deletion.RESTRICT,
                to="records.tree",
                verbose_name="tree",
            ),
        ),
        migrations.AddConstraint(
            model_name="batch",
            constraint=models.UniqueConstraint(
                fields=("project", "code"),
                name="one_batch_code",
                violation_error_message="This code is already in use. Choose another.",
            ),
        ),
        migrations.AddConstraint(
            model_name="methodversion",
            constraint=models.UniqueConstraint(fields=("code", "version"), name="one_method_version"),
        ),
        migrations.AddConstraint(
            model_name="site",
            constraint=models.UniqueConstraint(
                fields=("project", "code"),
                name="one_site_code",
                violation_error_message="This code is already in use. Choose another.",
            ),
        ),
        migrations.AddConstraint(
            model_name="scanpoint",
            constraint=models.UniqueConstraint(
                fields=("specimen", "code"),
                name="one_point_code",
                violation_error_message="This code is already in use. Choose another.",
            ),
        ),
        migrations.AddConstraint(
            model_name="state",
            constraint=models.UniqueConstraint(
                fields=("specimen", "code"),
                name="one_state_code",
                violation_error_message="This code is already in use. Choose another.",
            ),
        ),
        migrations.AddConstraint(
            model_name="loadcurve",
            constraint=models.UniqueConstraint(fields=("state", "file"), name="one_curve_file"),
        ),
        migrations.AddConstraint(
            model_name="strip",
            constraint=models.UniqueConstraint(
                fields=("project", "code"),
                name="one_strip_code",
                violation_error_message="This code is already in use. Choose another.",
            ),
        ),
        migrations.AddConstraint(
            model_name="test",
            constraint=models.UniqueConstraint(
                condition=models.Q(("is_superseded", False)), fields=("state", "kind"), name="one_current_test"
            ),
        ),
        migrations.AddIndex(
            model_name="result",
            index=models.Index(
                condition=models.Q(
                    ("is_superseded", True), models.Q(("invalid_reason", ""), _negated=True), _connector="OR"
                ),
                fields=["id"],
                name="unusable_results",
            ),
        ),
        migrations.AddConstraint(
            model_name="tree",
            constraint=models.UniqueConstraint(
                fields=("project", "code"),
                name="one_tree_code",
                violation_error_message="This code is already in use. Choose another.",
            ),
        ),
        migrations.AddIndex(
            model_name="specimen",
            index=models.Index(fields=["code", "id"], name="records_spe_code_b6a8fc_idx"),
        ),
        migrations.AddConstraint(
            model_name="specimen",
            constraint=models.UniqueConstraint(
                fields=("project", "code"),
                name="one_specimen_code",
                violation_error_message="This code is already in use. Choose another.",
            ),
        ),
        migrations.AddConstraint(
            model_name="log",
            constraint=models.UniqueConstraint(
                fields=("project", "code"),
                name="one_log_code",
                violation_error_message="This code is already in use. Choose another.",
            ),
        ),
    ]
