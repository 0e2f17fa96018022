"""Doubled requests, and requests that a deletion overtakes."""

import io

import pytest
from django.urls import reverse

from analysis.datasets import freezing
from analysis.datasets.models import Dataset
from analysis.registry import exchange, reproducing, validating
from analysis.registry.models import ModelVersion, PredictionBatch, Validation
from analysis.studies import runs
from analysis.studies.models import Run, Study
from instruments.models import Spectrum
from lims.core import editing, verification
from lims.core.api import generic
from lims.core.editing import delete_record, save_record
from lims.core.history import GoneError, acting
from lims.core.models import ApiToken, Event
from lims.jobs import queue
from lims.jobs.runner import run_here
from lims.records.models import Property, Tree
from tests.labs import add_specimens, freeze_strength, strength_table
from tests.registry.conftest import build


@pytest.fixture
def dataset(editor, project):
    add_specimens(project)
    return freeze_strength(editor, project)


@pytest.fixture
def tree(editor, project):
    save_record(editor, tree := Tree(project=project, code="T1"))
    return tree


def post_twice(client, path, body):
    first, second = (client.post(f"/api/{path}/", body, format="json") for _each in range(2))
    assert first.status_code == second.status_code == 201, second.text
    return first.json()["id"], second.json()["id"]


def test_a_doubled_post_makes_one_dataset_run_or_study(editor, project, client_of):
    add_specimens(project)
    client, wish = client_of(editor), {"project": project.pk, "measured": Property.objects.get(key="strength").pk}
    (dataset,) = set(post_twice(client, "datasets", wish))
    assert len(set(post_twice(client, "runs", {"calibration": dataset, "recipe": "pls"}))) == 1
    study = {"calibration": dataset, "settings": {"template": "custom", "recipes": ["pls"], "repeats": 1}}
    assert len(set(post_twice(client, "studies", study))) == 1
    assert (Dataset.objects.count(), Run.objects.filter(study=None).count(), Study.objects.count()) == (1, 1, 1)


def test_what_differs_or_was_cancelled_or_is_old_is_no_twin(dataset, editor, approver, client_of, monkeypatch):
    def ask(user=editor, **more):
        body = {"calibration": dataset.pk, "recipe": "pls", **more}
        return client_of(user).post("/api/runs/", body, format="json").json()["id"]

    first = ask()
    run_here(Run.objects.get().job)
    assert ask() == first
    others = [ask(seed=1), ask(name="Again"), ask(recipe="svr"), ask(approver)]
    queue.cancel(editor, Run.objects.get(pk=others[0]).job)
    others.append(ask(seed=1))
    monkeypatch.setattr(editing, "REPEATED_WITHIN", editing.timedelta(0))
    assert len({first, *others, ask()}) == 7


def test_a_double_click_on_predict_stores_one_set(dataset, editor, project, client_of):
    version, client = build(editor, dataset), client_of(editor)

    def predict(seed):
        file = io.BytesIO(strength_table(3, seed))
        file.name = "new.csv"
        url = reverse("registry:modelversion-predict", args=[version.pk])
        return client.post(url, {"project": project.pk, "files": [file]}, follow=True)

    first, second = predict(0), predict(0)
    assert first.redirect_chain == second.redirect_chain
    assert "a moment ago" in second.text
    assert PredictionBatch.objects.count() == 1
    predict(1)
    assert PredictionBatch.objects.count() == 2


def test_validating_rerunning_and_importing_twice_is_once(dataset, editor, project):
    version = build(editor, dataset)
    content, name = exchange.export_model(editor, version)
    jobs = set()
    for _each in range(2):
        validating.validate(editor, version, dataset)
        exchange.import_model(editor, project, version.instrument, content, name)
        jobs.add(reproducing.queue_reproduction(editor, version))
    assert (Validation.objects.count(), ModelVersion.objects.count(), len(jobs)) == (1, 2, 1)


def test_reloading_the_token_page_makes_no_second_token(viewer, client_of):
    first, second = (client_of(viewer).post(reverse("core:tokens"), {"name": "Bench"}) for _each in range(2))
    assert 'id="secret"' in first.text
    assert "already have a token of this name" in second.text
    assert ApiToken.objects.count() == 1


def test_two_deletes_write_one_event(tree, editor):
    stale = tree.stored()
    delete_record(editor, tree)
    with pytest.raises(GoneError):
        delete_record(editor, stale)
    assert Event.objects.filter(action="deleted").count() == 1


def test_a_deletion_keeps_the_values_that_were_stored_last(tree, editor):
    stale, tree.notes = tree.stored(), "Hollow"
    save_record(editor, tree)
    delete_record(editor, stale)
    assert "Hollow" in Event.objects.first().change


def overtake(monkeypatch, module, deletion):
    """Another request deletes just before `module` takes the lock."""

    def late(user, reason=""):
        monkeypatch.undo()
        with acting(user):
            deletion()
        return acting(user, reason)

    monkeypatch.setattr(module, "acting", late)


def test_a_change_that_a_deletion_overtakes_is_a_conflict(tree, editor, client_of, monkeypatch):
    overtake(monkeypatch, generic, tree.stored().delete)
    assert client_of(editor).patch(f"/api/trees/{tree.pk}/", {"notes": "x"}, format="json").status_code == 409
    assert not Tree.objects.exists()


def test_a_form_that_a_deletion_overtakes_says_so(tree, editor, client_of, monkeypatch):
    overtake(monkeypatch, editing, tree.stored().delete)
    answer = client_of(editor).post(reverse("records:tree-delete", args=[tree.pk]))
    assert "was deleted meanwhile" in answer.text


@pytest.mark.django_db(transaction=True)
def test_a_freeze_that_loses_its_spectra_stores_nothing(editor, project, client_of, monkeypatch):
    add_specimens(project)
    overtake(monkeypatch, freezing, Spectrum.objects.all().delete)
    wish = {"project": project.pk, "measured": Property.objects.get(key="strength").pk}
    assert client_of(editor).post("/api/datasets/", wish, format="json").status_code == 409
    assert not Dataset.objects.exists()
    assert not [*verification.check_chain(), *verification.check_records()]


@pytest.mark.django_db(transaction=True)
def test_a_run_that_loses_its_dataset_stores_nothing(dataset, editor, client_of, monkeypatch):
    overtake(monkeypatch, runs, dataset.stored().delete)
    answer = client_of(editor).post("/api/runs/", {"calibration": dataset.pk, "recipe": "pls"}, format="json")
    assert answer.status_code == 409
    assert not Run.objects.exists()
