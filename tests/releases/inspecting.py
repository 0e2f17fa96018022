"""Runs inside a live lab that was filled from a released backup."""

import hashlib
import json
from pathlib import Path

from django.apps import apps
from django.conf import settings
from django.db import connection, connections, transaction
from django.db.migrations.executor import MigrationExecutor
from django.test import Client
from django.urls import NoReverseMatch
from django.utils.html import strip_tags

from analysis.datasets.models import Dataset
from analysis.registry.exchange import export_model
from analysis.registry.models import ModelVersion, Prediction
from analysis.studies.models import Run, Study
from analysis.studies.treated import treated_csv
from instruments import importing
from instruments.models import Spectrum, Upload
from lims import home
from lims.core import backup
from lims.core.models import Record, User
from lims.errors import ConflictError
from lims.jobs.runner import run_here
from lims.records.models import Test


def _released_tables(old):
    """The migrations that the backup has had, and its models as they were then."""
    applied = list(MigrationExecutor(old).loader.applied_migrations)
    state = MigrationExecutor(connection).loader.project_state(applied)
    return applied, [model for model in state.apps.get_models(include_auto_created=True) if not model._meta.proxy]


def install_unmigrated(path):
    """Makes this lab what it was before the upgrade, on whichever database."""
    home.create()
    with backup._opened(Path(path)) as old:
        applied, tables = _released_tables(old)
        MigrationExecutor(connection).migrate(list(dict(sorted(applied)).items()))
        with transaction.atomic():
            backup._copy_rows(old, connections["default"], tables)


def _changed_cells(path):
    """Table and column of each stored value that is gone or different. New rows and columns do not count."""
    changed = set()
    with backup._opened(Path(path)) as old, connection.cursor() as cursor:
        for model in _released_tables(old)[1]:
            table = model._meta.db_table
            columns = {column.name for column in connection.introspection.get_table_description(cursor, table)}
            kept = [field.attname for field in model._meta.concrete_fields if field.column in columns]
            changed |= {
                f"{table}.{field.attname}" for field in model._meta.concrete_fields if field.attname not in kept
            }
            now = {row["pk"]: row for row in model._base_manager.values("pk", *kept)}
            for row in model._base_manager.using(old.alias).values("pk", *kept):
                changed |= {f"{table}.{name}" for name in kept if row[name] != now.get(row["pk"], {}).get(name, ...)}
    return sorted(changed)


def _pages():
    """The first and last record of each kind, and every one of the kinds that hold stored JSON."""
    for model in apps.get_models():
        if issubclass(model, Record | Upload | Prediction):
            records = list(model._base_manager.order_by("pk"))
            is_rich = model._meta.app_label in ("datasets", "registry") and model is not Prediction
            if model is Run:
                records = [run for run in records if not run.study_id or run == records[-2]]
            yield from records if is_rich or model in (Run, Study, Upload) else records[:1] + records[-1:]


def _broken_pages(user):
    settings.ALLOWED_HOSTS = ["testserver"]
    (client := Client(raise_request_exception=False)).force_login(user)
    urls = {"/", "/history/", "/models/rebuild/"}
    for record in _pages():
        try:
            urls.add(record.get_absolute_url())
        except NoReverseMatch:
            continue
    urls |= {
        f"/models/{version.pk}/{part}/" for version in ModelVersion.objects.all() for part in ("figures", "origins")
    }
    return [url for url in sorted(urls) if client.get(url, follow=True).status_code != 200]


def _history(user, **filters):
    (client := Client()).force_login(user)
    return " ".join(strip_tags(client.get("/history/", filters, headers={"hx-request": "true"}).text).split())


def print_facts(path, expected_path):
    """What `lab.json` says of the lab, found afresh."""
    user, expected = User.objects.get(username="admin"), json.loads(Path(expected_path).read_text(encoding="utf-8"))

    def facts_of(version):
        samples = Dataset.objects.get(pk=expected["models"][str(version)]["dataset"]).samples(at_most=3)
        answers = version.fitted().predict(samples.X, samples.wavelengths_nm, samples.signal)
        return {
            "status": version.status,
            "digest": version.file_id,
            "digest_of_download": hashlib.sha256(export_model(user, version)[0]).hexdigest(),
            "former_digest": version.run and version.run.model_file_id,
            "answers": [answer.as_json() for answer in answers],
            "first_treated_row": version.run and treated_csv(version.run, user).decode().splitlines()[1],
        }

    facts = {
        "changed_cells": _changed_cells(path),
        "models": {str(version): facts_of(version) for version in ModelVersion.objects.all()},
        "outdated": [dataset.pk for dataset in Dataset.objects.outdated().order_by("pk")],
        "broken_pages": _broken_pages(user),
        "history": _history(user, q=Test.objects.get(correction_reason="Misread the dial").state.specimen.code),
    }
    print(json.dumps(facts))


def store_and_undo_imports():
    """Prints each import's status, and what becomes of it when it is taken one step further and then back."""
    user, outcomes = User.objects.get(username="admin"), {}
    for upload in Upload.objects.order_by("pk"):
        steps = outcomes.setdefault(upload.name, [upload.status])
        before = Spectrum.objects.count()
        if upload.status == "preview":
            run_here(importing.commit(user, upload))
            steps.append(Spectrum.objects.count() - before)
        try:
            importing.undo(user, upload)
            steps.append(Spectrum.objects.count() - before)
        except ConflictError as error:
            steps.append(str(error))
    print(json.dumps(outcomes))
