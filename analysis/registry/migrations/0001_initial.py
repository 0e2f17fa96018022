import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("core", "0001_initial"),
        ("datasets", "0001_initial"),
        ("instruments", "0001_initial"),
        ("records", "0001_initial"),
        ("studies", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="ApprovalPolicy",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "allows_self_approval",
                    models.BooleanField(
                        default=False,
                        help_text="For a one-person lab. Each such approval is marked on the model and in its card.",
                        verbose_name="authors may approve their own models",
                    ),
                ),
            ],
            options={
                "verbose_name": "approval policy",
                "verbose_name_plural": "approval policies",
            },
        ),
        migrations.CreateModel(
            name="ModelVersion",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.SlugField(allow_unicode=True, max_length=100, verbose_name="name")),
                ("number", models.PositiveIntegerField(verbose_name="version")),
                ("purpose", models.CharField(editable=False, max_length=64, verbose_name="purpose")),
                ("target", models.CharField(max_length=200, verbose_name="predicts")),
                ("unit", models.CharField(blank=True, max_length=30, verbose_name="unit")),
                ("method", models.CharField(max_length=200, verbose_name="method")),
                ("figures", models.JSONField(verbose_name="figures")),
                ("simulated", models.BooleanField(default=False, verbose_name="simulated")),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="registered")),
                (
                    "status",
                    models.CharField(
                        choices=[("candidate", "Candidate"), ("approved", "Approved"), ("retired", "Retired")],
                        default="candidate",
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                ("approved_at", models.DateTimeField(null=True, verbose_name="approved")),
                ("approval_comment", models.TextField(blank=True, verbose_name="approver's comment")),
                ("retired_at", models.DateTimeField(null=True, verbose_name="retired")),
                ("retirement_reason", models.TextField(blank=True, verbose_name="retired because")),
                (
                    "approved_by",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="approved by",
                    ),
                ),
                (
                    "card_file",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="core.storedfile",
                        verbose_name="model card",
                    ),
                ),
                (
                    "created_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="author",
                    ),
                ),
                (
                    "file",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="core.storedfile",
                        verbose_name="model file",
                    ),
                ),
                (
                    "instrument",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        to="instruments.instrument",
                        verbose_name="instrument",
                    ),
                ),
                (
                    "measured",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="records.property",
                        verbose_name="property",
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
                    "run",
                    models.OneToOneField(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="version",
                        to="studies.run",
                        verbose_name="run",
                    ),
                ),
                (
                    "transferred_from",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="transfers",
                        to="registry.modelversion",
                        verbose_name="transferred from",
                    ),
                ),
            ],
            options={
                "verbose_name": "model",
                "verbose_name_plural": "models",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="PredictedSpectrum",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("spectrum", models.ForeignKey(on_delete=django.db.models.deletion.PROTECT, to="instruments.spectrum")),
            ],
        ),
        migrations.CreateModel(
            name="PredictionBatch",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255, verbose_name="spectra")),
                ("count", models.PositiveIntegerField(verbose_name="predictions")),
                ("n_outside", models.PositiveIntegerField(verbose_name="outside the domain")),
                ("digest", models.CharField(max_length=64, verbose_name="digest")),
                ("input_name", models.CharField(blank=True, max_length=255, verbose_name="file name")),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="predicted")),
                (
                    "created_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="by",
                    ),
                ),
                (
                    "input_file",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="core.storedfile",
                        verbose_name="file",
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
                    "spectra",
                    models.ManyToManyField(
                        related_name="prediction_batches",
                        through="registry.PredictedSpectrum",
                        to="instruments.spectrum",
                    ),
                ),
                (
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="batches",
                        to="registry.modelversion",
                        verbose_name="model",
                    ),
                ),
            ],
            options={
                "verbose_name": "set of predictions",
                "verbose_name_plural": "predictions",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Prediction",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("name", models.CharField(max_length=255, verbose_name="name")),
                ("value", models.FloatField(null=True, verbose_name="predicted value")),
                ("lower", models.FloatField(null=True, verbose_name="lower limit")),
                ("upper", models.FloatField(null=True, verbose_name="upper limit")),
                ("species", models.CharField(blank=True, max_length=150, verbose_name="predicted species")),
                ("probability", models.FloatField(null=True, verbose_name="probability")),
                ("known", models.BooleanField(null=True, verbose_name="of a known species")),
                ("in_domain", models.BooleanField(verbose_name="in the domain")),
                ("scans", models.PositiveIntegerField(verbose_name="scans")),
                ("few_scans", models.BooleanField(verbose_name="fewer scans than the model averaged")),
                (
                    "specimen",
                    models.ForeignKey(
                        null=True,
                        on_delete=django.db.models.deletion.PROTECT,
                        to="records.specimen",
                        verbose_name="specimen",
                    ),
                ),
                (
                    "state",
                    models.ForeignKey(
                        null=True, on_delete=django.db.models.deletion.PROTECT, to="records.state", verbose_name="state"
                    ),
                ),
                (
                    "batch",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.CASCADE,
                        related_name="predictions",
                        to="registry.predictionbatch",
                        verbose_name="set",
                    ),
                ),
            ],
            options={
                "verbose_name": "prediction",
                "verbose_name_plural": "predictions",
                "ordering": ["id"],
            },
        ),
        migrations.AddField(
            model_name="predictedspectrum",
            name="batch",
            field=models.ForeignKey(on_delete=django.db.models.deletion.CASCADE, to="registry.predictionbatch"),
        ),
        migrations.CreateModel(
            name="Reproduction",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                (
                    "verdict",
                    models.CharField(
                        choices=[
                            ("identical", "Identical"),
                            ("equivalent", "Equivalent within round-off"),
                            ("different", "Different"),
                        ],
                        max_length=12,
                        verbose_name="verdict",
                    ),
                ),
                ("differences", models.JSONField(default=list, verbose_name="differences")),
                ("software", models.JSONField(verbose_name="software")),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="rerun")),
                (
                    "created_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="by",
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
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="reproductions",
                        to="registry.modelversion",
                        verbose_name="model",
                    ),
                ),
            ],
            options={
                "verbose_name": "rerun",
                "verbose_name_plural": "reruns",
                "ordering": ["-id"],
            },
        ),
        migrations.CreateModel(
            name="Validation",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("figures", models.JSONField(verbose_name="figures")),
                ("is_independent", models.BooleanField(null=True, verbose_name="independent")),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="validated")),
                (
                    "created_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="by",
                    ),
                ),
                (
                    "dataset",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="validations",
                        to="datasets.dataset",
                        verbose_name="dataset",
                    ),
                ),
                (
                    "findings_file",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to="core.storedfile",
                        verbose_name="file",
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
                    "version",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="validations",
                        to="registry.modelversion",
                        verbose_name="model",
                    ),
                ),
            ],
            options={
                "verbose_name": "validation",
                "verbose_name_plural": "validations",
                "ordering": ["-id"],
            },
        ),
        migrations.AddConstraint(
            model_name="modelversion",
            constraint=models.UniqueConstraint(models.F("name"), models.F("number"), name="one_version_number"),
        ),
        migrations.AddConstraint(
            model_name="modelversion",
            constraint=models.UniqueConstraint(
                models.F("name"),
                models.F("instrument"),
                condition=models.Q(("status", "approved")),
                name="one_version_in_use",
            ),
        ),
    ]
