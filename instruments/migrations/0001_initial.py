import django.db.models.deletion
import django.utils.timezone
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("core", "0001_initial"),
        ("jobs", "0001_initial"),
        ("records", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Axis",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("digest", models.CharField(max_length=64, unique=True)),
                ("content", models.BinaryField(verbose_name="values")),
            ],
        ),
        migrations.CreateModel(
            name="Instrument",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=100, unique=True, verbose_name="name")),
                ("make", models.CharField(blank=True, max_length=100, verbose_name="make")),
                ("model_name", models.CharField(blank=True, max_length=100, verbose_name="model")),
                (
                    "serial_number",
                    models.CharField(
                        blank=True,
                        help_text="As its files give it, so that an import recognises the instrument.",
                        max_length=100,
                        verbose_name="serial number",
                    ),
                ),
                ("first_nm", models.FloatField(blank=True, null=True, verbose_name="range from (nm)")),
                ("last_nm", models.FloatField(blank=True, null=True, verbose_name="range to (nm)")),
                (
                    "name_pattern",
                    models.CharField(
                        blank=True,
                        help_text="Each import remembers the one that it used.",
                        max_length=120,
                        verbose_name="file-name pattern",
                    ),
                ),
                (
                    "run_rules",
                    models.CharField(
                        choices=[
                            ("iso_12099", "ISO 12099"),
                            ("western_electric", "Western Electric"),
                            ("nelson", "Nelson"),
                        ],
                        default="iso_12099",
                        max_length=20,
                        verbose_name="run rules of the control charts",
                    ),
                ),
                ("notes", models.TextField(blank=True, verbose_name="notes")),
                ("simulated", models.BooleanField(default=False, editable=False, verbose_name="simulated")),
            ],
            options={
                "verbose_name": "instrument",
                "verbose_name_plural": "instruments",
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="ControlScan",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[("white", "White reference"), ("check", "Check sample")],
                        max_length=10,
                        verbose_name="kind",
                    ),
                ),
                (
                    "standard",
                    models.CharField(
                        blank=True,
                        help_text="Name it if you have several. Each gets its own chart.",
                        max_length=100,
                        verbose_name="standard",
                    ),
                ),
                ("name", models.CharField(max_length=255, verbose_name="name")),
                ("measured_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="scanned")),
                ("signal", models.CharField(max_length=20, verbose_name="signal")),
                ("digest", models.CharField(db_index=True, max_length=64, verbose_name="digest")),
                (
                    "exclusion_reason",
                    models.CharField(
                        blank=True,
                        help_text="An excluded scan is left off the charts.",
                        max_length=500,
                        verbose_name="excluded because",
                    ),
                ),
                ("content", models.BinaryField(verbose_name="values")),
                (
                    "axis",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="instruments.axis",
                        verbose_name="grid",
                    ),
                ),
                (
                    "file",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="core.storedfile",
                        verbose_name="file",
                    ),
                ),
                (
                    "import_batch",
                    models.ForeignKey(
                        blank=True,
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        to="core.importbatch",
                        verbose_name="import",
                    ),
                ),
                (
                    "instrument",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="controls",
                        to="instruments.instrument",
                        verbose_name="instrument",
                    ),
                ),
            ],
            options={
                "verbose_name": "control scan",
                "verbose_name_plural": "control scans",
                "ordering": ["-measured_at", "-id"],
            },
        ),
        migrations.CreateModel(
            name="LogEntry",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "kind",
                    models.CharField(
                        choices=[
                            ("lamp", "Lamp change"),
                            ("service", "Service"),
                            ("calibration", "Calibration"),
                            ("note", "Note"),
                        ],
                        max_length=12,
                        verbose_name="work",
                    ),
                ),
                ("done_on", models.DateField(default=django.utils.timezone.localdate, verbose_name="done on")),
                ("next_due", models.DateField(blank=True, null=True, verbose_name="next due")),
                (
                    "restarts_charts",
                    models.BooleanField(
                        default=False,
                        help_text="For work that moves the readings, such as a new lamp. Later scans then set new limits.",
                        verbose_name="start the control charts anew",
                    ),
                ),
                ("notes", models.TextField(blank=True, verbose_name="notes")),
                (
                    "instrument",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="log",
                        to="instruments.instrument",
                        verbose_name="instrument",
                    ),
                ),
            ],
            options={
                "verbose_name": "log entry",
                "verbose_name_plural": "instrument log",
                "ordering": ["-done_on", "-id"],
            },
        ),
        migrations.CreateModel(
            name="SourceFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255, verbose_name="name")),
                (
                    "content",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="core.storedfile",
                        verbose_name="file",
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
            ],
            options={
                "verbose_name": "original file",
                "verbose_name_plural": "original files",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Upload",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255, verbose_name="name")),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="uploaded")),
                ("choices", models.JSONField(default=dict)),
                ("summary", models.JSONField(null=True)),
                ("notes", models.JSONField(default=list)),
                ("side_effects", models.JSONField(default=dict)),
                (
                    "batch",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.SET_NULL,
                        related_name="upload",
                        to="core.importbatch",
                    ),
                ),
                (
                    "created_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="uploaded by",
                    ),
                ),
                (
                    "job",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.SET_NULL, related_name="+", to="jobs.job"
                    ),
                ),
                (
                    "project",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, to="core.project", verbose_name="project"
                    ),
                ),
            ],
            options={
                "verbose_name": "scan import",
                "verbose_name_plural": "scan imports",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="UploadedFile",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("path", models.CharField(max_length=255)),
                (
                    "content",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT, related_name="+", to="core.storedfile"
                    ),
                ),
                (
                    "upload",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE, related_name="files", to="instruments.upload"
                    ),
                ),
            ],
            options={
                "ordering": ["id"],
            },
        ),
        migrations.CreateModel(
            name="Spectrum",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(blank=True, max_length=255, verbose_name="name")),
                ("signal", models.CharField(max_length=20, verbose_name="signal")),
                ("digest", models.CharField(db_index=True, max_length=64, verbose_name="digest")),
                ("measured_at", models.DateTimeField(default=django.utils.timezone.now, verbose_name="scanned")),
                ("metadata", models.JSONField(blank=True, default=dict, verbose_name="metadata")),
                ("marked_as_test", models.BooleanField(blank=True, null=True, verbose_name="marked as test row")),
                ("exclusion_reason", models.CharField(blank=True, max_length=500, verbose_name="excluded because")),
                ("fault", models.CharField(blank=True, max_length=20, verbose_name="scan check")),
                ("resembles", models.CharField(blank=True, max_length=100, verbose_name="resembles")),
                ("content", models.BinaryField(verbose_name="values")),
                (
                    "axis",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="instruments.axis",
                        verbose_name="grid",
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
                    "instrument",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="spectra",
                        to="instruments.instrument",
                        verbose_name="instrument",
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
                    "scan_point",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="spectra",
                        to="records.scanpoint",
                        verbose_name="scan point",
                    ),
                ),
                (
                    "source",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="spectra",
                        to="instruments.sourcefile",
                        verbose_name="original file",
                    ),
                ),
                (
                    "state",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.RESTRICT,
                        related_name="spectra",
                        to="records.state",
                        verbose_name="state",
                    ),
                ),
            ],
            options={
                "verbose_name": "spectrum",
                "verbose_name_plural": "spectra",
                "ordering": ["-id"],
                "indexes": [
                    models.Index(
                        condition=models.Q(("exclusion_reason", ""), _negated=True),
                        fields=["id"],
                        name="excluded_spectra",
                    ),
                    models.Index(
                        condition=models.Q(("fault", ""), _negated=True), fields=["project"], name="suspect_spectra"
                    ),
                    models.Index(fields=["project", "import_batch"], name="readable_spectra"),
                ],
            },
        ),
    ]
