from django.db import connection
from django.db.migrations.loader import MigrationLoader

from lims.core import upgrading, verification
from lims.core.models import Event, Project


def faults():
    return [*verification.check_chain(), *verification.check_records()]


def test_what_a_migration_changes_joins_the_history(project):
    apps, hashes = MigrationLoader(connection).project_state().apps, list(Event.objects.values_list("hash", flat=True))
    record = apps.get_model("core", "Project").objects.get(pk=project.pk)
    upgrading.change_records(apps, [(record, {"description": "Moved here"}), (record, {"name": "Birch"})], "Upgrade")

    new, *old = Event.objects.all()
    assert [event.hash for event in old] == hashes
    assert (new.label, new.project_id, new.reason) == ("Birch", project.pk, "Upgrade")
    assert new.change == '{"after":{"description":"Moved here"},"before":{"description":""}}'
    assert project.stored().description == "Moved here"
    assert faults() == []


def test_a_renamed_field_is_checked_against_its_events_under_the_old_name(project, monkeypatch):
    past = upgrading.Past()
    past.rename("name", "title")
    past.rename("title", "description")
    monkeypatch.setattr(upgrading, "past_of", lambda model: past if model is Project else upgrading.Past())
    assert faults() == [f"project {project.pk} “Birch”: description is , but the history says Birch."]
