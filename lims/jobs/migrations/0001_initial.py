import django.db.models.deletion
from django.conf import settings
from django.db import migrations, models


class Migration(migrations.Migration):
    initial = True

    dependencies = [
        ("core", "0001_initial"),
        migrations.swappable_dependency(settings.AUTH_USER_MODEL),
    ]

    operations = [
        migrations.CreateModel(
            name="Worker",
            fields=[
                ("name", models.CharField(max_length=200, primary_key=True, serialize=False, verbose_name="worker")),
                ("host", models.CharField(max_length=200, verbose_name="host")),
                ("started_at", models.DateTimeField(auto_now_add=True, verbose_name="started")),
                ("seen_at", models.DateTimeField(verbose_name="last seen")),
            ],
            options={
                "ordering": ["name"],
            },
        ),
        migrations.CreateModel(
            name="Job",
            fields=[
                ("id", models.BigAutoField(auto_created=True, primary_key=True, serialize=False, verbose_name="ID")),
                ("title", models.CharField(max_length=200, verbose_name="job")),
                ("function", models.CharField(max_length=200)),
                ("clean_up", models.CharField(blank=True, max_length=200)),
                ("arguments", models.JSONField(default=dict)),
                (
                    "priority",
                    models.PositiveSmallIntegerField(choices=[(0, "Quick"), (1, "Normal"), (2, "Bulk")], default=1),
                ),
                ("language", models.CharField(max_length=10)),
                ("created_at", models.DateTimeField(auto_now_add=True, verbose_name="queued")),
                (
                    "status",
                    models.CharField(
                        choices=[
                            ("queued", "Queued"),
                            ("running", "Running"),
                            ("done", "Done"),
                            ("failed", "Failed"),
                            ("cancelled", "Cancelled"),
                        ],
                        default="queued",
                        max_length=10,
                        verbose_name="status",
                    ),
                ),
                ("attempt", models.PositiveIntegerField(default=0, verbose_name="attempt")),
                ("times_lost", models.PositiveSmallIntegerField(default=0)),
                ("worker", models.CharField(blank=True, max_length=200, verbose_name="worker")),
                ("started_at", models.DateTimeField(blank=True, null=True, verbose_name="started")),
                ("heartbeat_at", models.DateTimeField(blank=True, null=True)),
                ("finished_at", models.DateTimeField(blank=True, null=True, verbose_name="finished")),
                ("untidy_since", models.DateTimeField(blank=True, db_index=True, null=True)),
                ("progress", models.FloatField(default=0, verbose_name="progress")),
                ("stage", models.CharField(blank=True, max_length=200, verbose_name="stage")),
                ("cancel_requested", models.BooleanField(default=False)),
                ("error", models.TextField(blank=True, verbose_name="error")),
                ("result", models.JSONField(blank=True, null=True)),
                ("result_url", models.CharField(blank=True, max_length=200)),
                (
                    "created_by",
                    models.ForeignKey(
                        on_delete=django.db.models.deletion.PROTECT,
                        related_name="+",
                        to=settings.AUTH_USER_MODEL,
                        verbose_name="started by",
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
                "verbose_name": "job",
                "verbose_name_plural": "jobs",
                "ordering": ["-id"],
                "indexes": [models.Index(fields=["status", "priority", "id"], name="jobs_job_status_e015d2_idx")],
            },
        ),
    ]
