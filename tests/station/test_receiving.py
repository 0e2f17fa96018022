import numpy as np
import pytest
from django.core.exceptions import PermissionDenied
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from analysis.registry.models import ModelVersion, Prediction
from analysis.station import turns
from analysis.station.models import Station
from analysis.station.receiving import connect, receive
from instruments import importing
from instruments.models import Instrument, Spectrum, Upload
from lims.core import verification
from lims.core.history import acting
from lims.core.models import ImportBatch, StoredFile
from lims.errors import InputError
from lims.jobs.models import Job
from lims.records.models import Specimen
from lims.sheets import write_csv
from tests.labs import GRID_NM, add_specimens
from tests.station.conftest import file_of, flat, scan, spectrum


def counts():
    return [model.objects.count() for model in (Spectrum, Specimen, Prediction, StoredFile, Upload, Job)]


def test_a_file_is_stored_and_answered_once(bench):
    values, before = spectrum(110).round(6), counts()
    first = bench.send(file_of(values), "NEW.csv")
    (row,) = first["rows"]
    expected = ModelVersion.objects.get().fitted().predict(values[None], GRID_NM)[0]
    assert (row["id"], row["property"], row["verdict"]) == ("NEW", "strength", "good")
    assert row["value"] == pytest.approx(expected.value) == pytest.approx(110, abs=5)
    assert np.subtract(after := counts(), before).tolist() == [1, 1, 1, 1, 0, 0]
    assert bench.send(file_of(values), "copy.csv") == first | {"repeated": True}
    assert bench.send(file_of(values) + b"\r\n", "NEW.csv")["rows"] == []
    assert counts() == after
    assert not list(verification.check_records())


def test_a_failure_half_way_leaves_nothing(bench, monkeypatch):
    content, before = scan(), counts()
    with monkeypatch.context() as patched:
        patched.setattr(turns, "refer", lambda *arguments: 1 / 0)
        with pytest.raises(ZeroDivisionError):
            bench.send(content, "NEW.csv")
    assert counts() == before
    assert bench.send(content, "NEW.csv")["rows"]


def test_a_specimens_files_are_pooled_in_one_import_a_day(bench):
    names = ("B003_1.csv", "B004_1.csv", "b003_2.csv", "b003_2.csv")
    rows = [bench.send(scan(), name)["rows"][0] for name in names]
    assert [(row["id"], row["scans"]) for row in rows] == [("B003", 1), ("B004", 1), ("B003", 2), ("B003", 3)]
    assert ImportBatch.objects.get().spectrum_set.count() == 4
    assert Instrument.objects.get().name_pattern == ""


def test_a_cut_file_is_not_stored_and_its_whole_clears_the_complaint(bench, station):
    whole, before = scan(), counts()
    for cut in (b"", whole[:10], b"".join(whole.splitlines(keepends=True)[:30])):
        assert bench.send(cut, "NEW.csv", may_grow=True)["status"] == "unfinished"
    assert not station.arrivals.exists()
    answer = bench.send(cut, "NEW.csv")
    assert answer["status"] == "refused"
    assert "cut off" in answer["message"]
    assert counts() == before
    assert bench.send(whole, "NEW.csv")["status"] == station.arrivals.get().status == "stored"
    assert bench.send(b"x", "Thumbs.db")["status"] == "ignored"


def test_a_bad_scan_is_stored_excluded_and_gets_advice(bench):
    answer = bench.send(flat(), "NEW.csv")
    assert (answer["status"], answer["rows"]) == ("stored", [])
    assert "again" in answer["message"]
    assert Spectrum.objects.first().exclusion_reason
    (row,) = bench.send(scan(), "NEW.csv")["rows"]
    assert (row["scans"], row["verdict"]) == (1, "good")


def test_a_table_that_grows_is_answered_for_its_new_rows(bench):
    lines = [[f"N{k}", *spectrum().round(6).tolist()] for k in range(3)]
    header = ["specimen", *map(str, GRID_NM)]
    for count, new in ((1, ["N0"]), (3, ["N1", "N2"])):
        assert [row["id"] for row in bench.send(write_csv(header, lines[:count]), "log.csv")["rows"]] == new


def test_a_scan_that_was_imported_before_is_answered_and_never_excluded(bench, editor, project):
    values = spectrum().round(6)
    table = write_csv(["specimen", *map(str, GRID_NM)], [["OLD", *values.tolist()]])
    importing.import_table(editor, project, "old.csv", table, instrument="Master", signal="absorbance")
    before = Spectrum.objects.count()
    assert bench.send(file_of(values), "OLD.csv")["rows"][0]["id"] == "OLD"
    bench.enter("CMD-UNDO")
    assert Spectrum.objects.filter(exclusion_reason="").count() == before


def test_more_specimens_cost_no_more_queries_and_an_old_one_is_still_found(bench, project, monkeypatch):
    def queries(name):
        with CaptureQueriesContext(connection) as made:
            assert bench.send(scan(), name)["rows"][0]["id"] == name[:4]
        return len(made)

    monkeypatch.setattr("analysis.station.labels.LATEST", 5)
    queries("NEW1.csv")
    few = queries("B004_00001.csv")
    add_specimens(project, 100, prefix="M")
    assert queries("B003_00001.csv") == few


def test_connecting_twice_gives_one_station_and_needs_an_editor(station, editor, viewer):
    assert connect(editor, "bench", "Birch") == station
    assert connect(editor, "bench", name="Second", instrument="master").instrument.name == "Master"
    assert Station.objects.count() == 2
    with pytest.raises(InputError, match="no project"):
        connect(editor, "bench", "Oak")
    with pytest.raises(PermissionDenied):
        receive(viewer, station, "a.csv", scan())


def test_a_panel_without_models_is_the_stations_fault_and_not_the_files(bench, editor):
    with acting(editor):
        ModelVersion.objects.update(status="retired")
    with pytest.raises(InputError, match="retired"):
        bench.send(scan())


def test_the_api(station, editor, client_of):
    client = client_of(editor)
    assert client.post("/api/stations/connect/", {"panel": "bench"}, format="json").json()["id"] == station.pk
    assert (
        client.post(f"/api/stations/{station.pk}/heartbeat/", {"folder": "D:/scans"}, format="json").status_code == 200
    )
    assert station.stored().activity.is_connected
    sent = {"file": SimpleUploadedFile("x", scan()), "name": "day 1/NEW.csv", "age_s": 3}
    assert client.post(f"/api/stations/{station.pk}/files/", sent).json()["rows"][0]["id"] == "NEW"
