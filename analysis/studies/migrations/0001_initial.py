import django.core.validators
import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("core", "0001_initial"),
        ("datasets", "0001_initial"),
        ("jobs", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="CachedStage",
            fields=[
                ("key", models.CharField(max_length=64, primary_key=True, serialize=False)),
                ("content", models.BinaryField()),
                ("created_at", models.DateTimeField(auto_now_add=True, db_index=True)),
            ],
        ),
        migrations.CreateModel(
            name="Study",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.CharField(
                        blank=True, help_text="Leave it empty to have one made up.", max_length=200, verbose_name="name"
                    ),
                ),
                (
                    "seed",
                    models.PositiveIntegerField(
                        default=0,
                        help_text="The same seed gives the same split and the same result.",
                        validators=[django.core.validators.MaxValueValidator(2000000000)],
                        verbose_name="random seed",
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="started")),
                ("settings", models.JSONField(verbose_name="settings")),
                (
                    "calibration",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)s_set_as_calibration",
                        to="datasets.dataset",
                        verbose_name="dataset",
                    ),
                ),
                (
                    "created_by",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="started by",
                    ),
                ),
                (
                    "master_standards",
                    models.ForeignKey(
                        blank=True,
                        help_text="Only where the first instrument's spectra of the standards are not in the dataset itself.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)s_set_as_master_standards",
                        to="datasets.dataset",
                        verbose_name="first instrument's standards",
                    ),
                ),
                (
                    "previous",
                    models.ForeignKey(
                        blank=True,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="clones",
                        to="studies.study",
                        verbose_name="cloned from",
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
                    "slave_standards",
                    models.ForeignKey(
                        blank=True,
                        help_text="To move the calibration: the second instrument's spectra of specimens that the first one scanned too.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)s_set_as_slave_standards",
                        to="datasets.dataset",
                        verbose_name="second instrument's standards",
                    ),
                ),
                (
                    "validation",
                    models.ForeignKey(
                        blank=True,
                        help_text="An independent test set, in place of a split. For a transfer, it comes from the second instrument.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)s_set_as_validation",
                        to="datasets.dataset",
                        verbose_name="validation dataset",
                    ),
                ),
            ],
            options={
                "verbose_name": "study",
                "verbose_name_plural": "studies",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Run",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "name",
                    models.CharField(
                        blank=True, help_text="Leave it empty to have one made up.", max_length=200, verbose_name="name"
                    ),
                ),
                (
                    "seed",
                    models.PositiveIntegerField(
                        default=0,
                        help_text="The same seed gives the same split and the same result.",
                        validators=[django.core.validators.MaxValueValidator(2000000000)],
                        verbose_name="random seed",
                    ),
                ),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="started")),
                ("recipe", models.JSONField(verbose_name="recipe")),
                ("phase", models.CharField(blank=True, editable=False, max_length=40, verbose_name="table")),
                ("arm", models.CharField(blank=True, editable=False, max_length=100, verbose_name="row")),
                ("repeat", models.PositiveIntegerField(default=0, editable=False, verbose_name="repeat")),
                (
                    "by_paper",
                    models.BooleanField(default=False, editable=False, verbose_name="by the paper's protocol"),
                ),
                ("finished_at", models.DateTimeField(editable=False, null=True, verbose_name="finished")),
                ("failure", models.TextField(blank=True, editable=False, verbose_name="failure")),
                ("headline", models.JSONField(default=dict, editable=False, verbose_name="results")),
                ("software", models.JSONField(default=dict, editable=False, verbose_name="software")),
                ("fit_seconds", models.FloatField(editable=False, null=True, verbose_name="time of one fit (s)")),
                (
                    "calibration",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)s_set_as_calibration",
                        to="datasets.dataset",
                        verbose_name="dataset",
                    ),
                ),
                (
                    "created_by",
                    models.ForeignKey(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="started by",
                    ),
                ),
                (
                    "job",
                    models.OneToOneField(
                        editable=False,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="run",
                        to="jobs.job",
                        verbose_name="job",
                    ),
                ),
                (
                    "master_standards",
                    models.ForeignKey(
                        blank=True,
                        help_text="Only where the first instrument's spectra of the standards are not in the dataset itself.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)s_set_as_master_standards",
                        to="datasets.dataset",
                        verbose_name="first instrument's standards",
                    ),
                ),
                (
                    "model_file",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="core.storedfile",
                        verbose_name="model",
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
                    "report_file",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="core.storedfile",
                        verbose_name="report",
                    ),
                ),
                (
                    "slave_standards",
                    models.ForeignKey(
                        blank=True,
                        help_text="To move the calibration: the second instrument's spectra of specimens that the first one scanned too.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)s_set_as_slave_standards",
                        to="datasets.dataset",
                        verbose_name="second instrument's standards",
                    ),
                ),
                (
                    "treatment_file",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="core.storedfile",
                        verbose_name="preprocessing",
                    ),
                ),
                (
                    "validation",
                    models.ForeignKey(
                        blank=True,
                        help_text="An independent test set, in place of a split. For a transfer, it comes from the second instrument.",
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="%(class)s_set_as_validation",
                        to="datasets.dataset",
                        verbose_name="validation dataset",
                    ),
                ),
                (
                    "study",
                    models.ForeignKey(
                        editable=False,
                        null=True,
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="runs",
                        to="studies.study",
                        verbose_name="study",
                    ),
                ),
            ],
            options={
                "verbose_name": "run",
                "verbose_name_plural": "runs",
                "ordering": ["-id"],
                "constraints": [
                    models.UniqueConstraint(
                        models.F("study"),
                        models.F("by_paper"),
                        models.F("repeat"),
                        models.F("phase"),
                        models.F("arm"),
                        name="one_run_for_each_place",
                    )
                ],
            },
        ),
    ]
