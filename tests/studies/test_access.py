import pytest

from analysis.studies.models import Run
from tests.labs import add_specimens, freeze_strength

from .making import custom, finished_run, finished_study


@pytest.fixture
def records(editor, dataset):
    return finished_run(editor, dataset), finished_study(editor, dataset, custom(repeats=1))


def test_an_outsider_finds_nothing(records, dataset, outsider, client_of):
    (run, study), client = records, client_of(outsider)
    for kind, record in (("runs", run), ("studies", study)):
        for path in ("/{}/", "/{}/files/tables.xlsx", "/api/{}/", "/api/{}/contents/", "/api/{}/files/tables.xlsx/"):
            assert client.get(path.format(f"{kind}/{record.pk}")).status_code == 404
        assert client.get(f"/api/{kind}/").json()["results"] == []
    assert client.get("/runs/add/", {"like": run.pk}).status_code == 404
    assert client.get("/studies/add/", {"previous": study.pk}).status_code == 404
    assert client.get("/wavelength-map/files/wavelength-map.svg", {"runs": run.pk}).status_code == 404
    assert client.get("/api/suggested-standards/", {"dataset": dataset.pk}).status_code == 400
    assert client.post("/api/runs/", {"calibration": dataset.pk}, format="json").status_code == 400
    assert "data-spec" not in client.post("/runs/add/preview/", {"calibration": dataset.pk}).text


def test_a_viewer_reads_but_starts_nothing(records, dataset, viewer, client_of):
    (_run, study), client = records, client_of(viewer)
    assert "Make a model" not in client.get(study.get_absolute_url()).text
    for path in ("runs", "studies", f"studies/{study.pk}/cancel", f"runs/{study.runs.get().pk}/promote"):
        wish = {"calibration": dataset.pk} | ({"settings": {"template": "selectors"}} if path == "studies" else {})
        assert client.post(f"/api/{path}/", wish, format="json").status_code == 403
    assert Run.objects.count() == 2


def test_specimens_of_another_project_stay_hidden(editor, viewer, project, add_project, client_of):
    add_specimens(source := add_project("Closed", viewer=editor), prefix="SECRET")
    dataset = freeze_strength(editor, project, sources=[source])
    run, study = finished_run(editor, dataset), finished_study(editor, dataset, custom(repeats=1))

    for record in (run, study):
        assert "SECRET" in client_of(editor).get(record.get_absolute_url()).text
        page = client_of(viewer).get(record.get_absolute_url()).text
        assert "RMSECV" in page
        assert "SECRET" not in page
        assert "/specimens/1/" not in page
    client = client_of(viewer)
    report = client.get(f"/api/runs/{run.pk}/report/").json()
    assert (report["points"], report["raw_spectra"]["examples"]) == ({}, [])
    assert client.get(f"/runs/{run.pk}/files/predicted.svg").status_code == 404
    assert client.get(f"/runs/{run.pk}/files/treated.csv").status_code == 403
