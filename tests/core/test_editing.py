"""Scoping, roles and conflicts, through the shared page and API bases."""

import pytest
from django.core.exceptions import PermissionDenied, ValidationError

from lims.core.api.generic import RecordSerializer
from lims.core.editing import ConflictError, delete_record, save_record
from lims.core.history import acting
from lims.core.models import Event, ImportBatch, Membership, Project, Role, User
from lims.records.models import Species, Specimen, Tree


def test_members_read_their_project_and_nobody_reads_an_unpublished_import(project, viewer, outsider, administrator):
    with acting(administrator):
        batch = ImportBatch.objects.create(project=project, name="scans", created_by=administrator)
        Tree.objects.create(project=project, code="hidden", import_batch=batch)
        shown = Tree.objects.create(project=project, code="shown")
    assert list(Tree.objects.readable_by(viewer)) == list(Tree.objects.readable_by(administrator)) == [shown]
    assert not Tree.objects.readable_by(outsider)
    assert not Tree.objects.readable_by(viewer, Role.EDITOR)
    assert not Event.objects.readable_by(outsider).filter(record_type="records.tree")


def test_lab_wide_records_need_a_role_in_any_project(viewer, editor):
    with pytest.raises(PermissionDenied):
        save_record(viewer, Species(name="Betula platyphylla"))
    save_record(editor, Species(name="Betula platyphylla"))
    assert Species.objects.readable_by(User.objects.create(username="newcomer")).filter(name="Betula platyphylla")


def test_a_link_cannot_lead_into_another_project(project, editor, add_project):
    save_record(editor, tree := Tree(project=add_project("Larch", editor=editor), code="L1"))
    with pytest.raises(ValidationError, match="another project"):
        save_record(editor, Specimen(project=project, tree=tree, code="S1"))


def test_not_a_number_is_refused(project, editor):
    with pytest.raises(ValidationError, match="height_m"):
        save_record(editor, Tree(project=project, code="T1", height_m=float("nan")))


def test_a_record_in_use_stays_and_says_what_rests_on_it(project, approver):
    save_record(approver, Tree(project=project, code="T1"))
    with pytest.raises(ConflictError, match="trees: “T1”"):
        delete_record(approver, project)
    assert project.memberships.count() == 3


def test_the_second_of_two_edits_on_a_page_is_refused(project, approver, client_of):
    client, url = client_of(approver), f"/projects/{project.pk}/edit/"
    revision = client.get(url).context["form"].initial["revision"]
    assert client.post(url, {"name": "First", "revision": revision, "reason": "A typo"}).status_code == 302
    assert "Someone else changed" in client.post(url, {"name": "Second", "revision": revision}).text
    assert project.stored().name == "First"
    assert Event.objects.first().reason == "A typo"


def test_the_second_of_two_edits_by_api_is_refused(project, approver, client_of):
    client, url = client_of(approver), f"/api/projects/{project.pk}/"
    revision = client.get(url).json()["revision"]
    first = client.patch(url, {"name": "First", "revision": revision}, format="json").json()
    assert client.patch(url, {"name": "Second", "revision": revision}, format="json").status_code == 409
    assert client.patch(url, {"name": "Third", "revision": first["revision"]}, format="json").status_code == 200


def test_the_founder_of_a_project_is_its_approver(approver, editor, client_of):
    assert client_of(editor).post("/api/projects/", {"name": "Oak"}, format="json").status_code == 403
    created = client_of(approver).post("/api/projects/", {"name": "Oak"}, format="json").json()
    assert Membership.objects.values_list("user", "role").get(project=created["id"]) == (approver.pk, Role.APPROVER)


def test_an_editor_cannot_promote_herself(project, editor, client_of):
    url = f"/api/members/{editor.memberships.get().pk}/"
    assert client_of(editor).patch(url, {"role": Role.APPROVER}, format="json").status_code == 403


def test_a_removed_member_is_out_at_once(project, viewer, approver, client_of):
    client = client_of(viewer)
    assert client.get(project.get_absolute_url()).status_code == 200
    client_of(approver).delete(f"/api/members/{viewer.memberships.get().pk}/")
    assert client.get(project.get_absolute_url()).status_code == 404


def test_a_bulk_call_stores_all_or_nothing_and_names_the_bad_rows(project, approver, client_of):
    people = [User.objects.create(username=name).pk for name in "ab"]
    rows = [{"project": project.pk, "user": person, "role": Role.VIEWER} for person in people]
    client, events = client_of(approver), Event.objects.count()
    refused = client.post("/api/members/", [*rows, rows[0]], format="json")
    assert (refused.status_code, list(refused.json())) == (400, ["2"])
    assert (project.memberships.count(), Event.objects.count()) == (3, events)
    assert [row["user"] for row in client.post("/api/members/", rows, format="json").json()] == people


def test_one_forbidden_row_stops_a_bulk_call(project, add_project, approver, outsider, client_of):
    watched = add_project("Watched", viewer=approver)
    for other, status in ((watched, 403), (Project.objects.get(name="Elsewhere"), 400)):
        rows = [{"project": each.pk, "user": outsider.pk} for each in (project, other)]
        assert client_of(approver).post("/api/members/", rows, format="json").status_code == status
    assert outsider.memberships.count() == 1


@pytest.mark.parametrize(
    "body",
    ["[" * 100_000, "[" + "{}," * 5000 + "{}]", "[[]]", "null", '{"project": 1e999, "user": 1.5}', '{"role": NaN}'],
    ids=["deep", "long", "list in list", "null", "floats", "nan"],
)
def test_a_malformed_body_is_a_plain_400(approver, client_of, body):
    assert client_of(approver).post("/api/members/", body, content_type="application/json").status_code == 400


def test_a_long_list_is_counted_only_some_way_ahead_and_can_be_paged_to_its_end(
    project, editor, client_of, monkeypatch
):
    monkeypatch.setattr("lims.core.paging.COUNTED_AHEAD", 100)
    with acting(editor):
        Tree.objects.bulk_create(Tree(project=project, code=f"T{number}") for number in range(230))
    pages = [client_of(editor).get(f"/trees/?page={number}").text for number in (1, 2, 5)]
    assert "1–50 of 100 or more" in pages[0]
    assert "51–100 of 200 or more" in pages[1]
    assert "page=3" in pages[1]
    assert "201–230 of 230<" in pages[2]


@pytest.mark.parametrize(
    "query",
    [
        "page=0",
        "page=x",
        "page=99999999999999999999",
        "per_page=0",
        "per_page=-1",
        "sort=nothing",
        "q=%00",
        "project=99999999999999999999",
        "since=0001-01-01",
        "until=9999-12-31",
        "record_id=1e40",
    ],
)
def test_odd_list_parameters_do_no_harm(viewer, client_of, query):
    assert client_of(viewer).get(f"/history/?{query}").status_code == 200
    assert client_of(viewer).get(f"/api/history/?{query}").status_code in (200, 400, 404)


def test_a_field_that_is_declared_read_only_is_not_written(project, editor, rf):
    class TreeSerializer(RecordSerializer):
        class Meta:
            model = Tree
            fields = ["project", "code", "notes"]
            read_only_fields = ["notes"]

    (request := rf.post("/")).user = editor
    given = TreeSerializer(data={"project": project.pk, "code": "T1", "notes": "x"}, context={"request": request})
    assert given.is_valid()
    assert given.save().notes == ""
