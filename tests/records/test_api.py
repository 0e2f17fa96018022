import pytest
from django.core.files.uploadedfile import SimpleUploadedFile

from lims.records.catalogue import method_named
from lims.records.models import Result, Specimen, Test, Tree
from tests.records.conftest import BEAM, BENDING


@pytest.fixture
def post(client_of, approver):
    client = client_of(approver)
    return lambda path, body: client.post(f"/api/{path}/", body, format="json")


def entry(state, **changes):
    return {"specimen": state.specimen_id, "method": BENDING, "measurements": {**BEAM, "moisture_pct": 11.4, **changes}}


def test_from_cutting_plan_to_verified_results(post, project):
    plan = {"project": project.pk, "code": "B", "cuts": {"bending": 2}, "trees": ["T1"], "layout": "2 × 5 grid"}
    assert post("batches/cut", plan).status_code == 201
    tests = post("tests", [entry(specimen.states.get()) for specimen in Specimen.objects.all()]).json()
    assert tests[0]["values"] == {"bending_strength": {"value": "90.5", "value_at_12": "88.3", "withheld": ""}}
    assert "3 × 2000 × 240" in tests[0]["working"][0]
    assert post("results/verify", {"results": [test["results"][0] for test in tests]}).json() == {"count": 2}


def test_faults_come_by_position_and_field(post, states):
    answer = post("tests", [entry(states[0]), entry(states[1], width_mm=[1]), entry(states[2], max_load_n=2)])
    assert answer.status_code == 400
    assert {index: list(faults) for index, faults in answer.json().items()} == {"1": ["width_mm"], "2": ["confirmed"]}
    assert not Test.objects.exists()


def test_a_correction_names_the_revision_that_it_replaces(post, states):
    stored, corrected = (
        post("tests", entry(states[0])).json(),
        entry(states[0], max_load_n=2100) | {"reason": "Misread"},
    )
    assert post("tests/preview", corrected).json()["outcome"] == "corrected"
    assert post("tests", corrected).status_code == 409
    assert post("tests", corrected | {"revision": stored["revision"]}).json()["supersedes"] == stored["id"]


def test_outsiders_and_viewers_write_nothing(client_of, outsider, viewer, states):
    for path in ("/api/tests/", "/api/tests/preview/"):
        assert (
            "no such specimen" in client_of(outsider).post(path, entry(states[0]), format="json").json()["specimen"][0]
        )
    assert client_of(viewer).post("/api/tests/", entry(states[0]), format="json").status_code == 403


def test_values_measured_elsewhere_are_written_in_bulk_and_voided(post, states):
    values = [{"specimen": state.specimen_id, "property": "density_basic", "value": "0.450"} for state in states]
    ids = [result["id"] for result in post("results", values).json()]
    assert post("results/invalidate", {"results": ids[:2], "reason": "Cracked"}).json() == {"count": 2}
    assert post("results/reinstate", {"results": ids[:1], "reason": "Sound"}).json() == {"count": 1}
    assert Result.objects.usable().count() == 5


def test_a_method_is_reissued_and_signed_off(post):
    changes = {"changes": {"moisture_range_pct": [8, 16]}, "reason": "Clause 7"}
    issued = post(f"methods/{method_named(BENDING).pk}/issue", changes).json()
    assert (issued["version"], "have not been checked" in issued["standing"]) == (2, True)
    assert (
        "approver checked" in post(f"methods/{issued['id']}/check", {"checked_against": "Our copy"}).json()["standing"]
    )


def test_a_sheet_is_previewed_imported_and_exported(client_of, editor, project):
    def send(content, **options):
        file = SimpleUploadedFile("trees.csv", content)
        return client_of(editor).post("/api/trees/import/", {"project": project.pk, "file": file, **options})

    assert [problem["row"] for problem in send(b"code,age\nT1,old\nT2,4\nT3,x\n").json()["problems"]] == [2, 4]
    assert (send(b"code\nT1\n", preview=True).json()["added"], Tree.objects.count()) == (1, 0)
    send(b"code\nT1\n")
    assert send(client_of(editor).get("/api/trees/export/").getvalue()).json()["unchanged"] == 1


def test_a_list_of_specimens_is_stored_whole_or_not_at_all(post, project, batch):
    log = Specimen.objects.first().log
    rows = [{"project": project.pk, "code": code, "log": log.pk} for code in ("A", "B", "A", "T1-1-N-B1")]
    assert list(post("specimens", rows).json()) == ["2", "3"]
    assert [each["tree"] for each in post("specimens", rows[:2]).json()] == [log.tree_id] * 2
    assert Specimen.objects.filter(code__in="AB", states__code="1", height_m=1.3).count() == 2


def test_many_records_are_changed_at_once(post, batch, client_of, viewer, outsider):
    ids = list(Specimen.objects.values_list("pk", flat=True))
    moved = {"ids": ids[:4], "changes": {"storage_place": "柜 3"}}
    for user, status in [(viewer, 403), (outsider, 400)]:
        assert client_of(user).post("/api/specimens/change/", moved, format="json").status_code == status
    assert post("specimens/change", {"ids": ids, "changes": {"code": "Same"}}).status_code == 400
    assert post("specimens/change", moved).json() == {"count": 4}
    assert [Specimen.objects.filter(**each).count() for each in (moved["changes"], {"code": "Same"})] == [4, 0]
