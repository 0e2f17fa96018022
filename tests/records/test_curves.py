import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from lims.errors import InputError
from lims.records.curves import import_curves, points_of, refit
from lims.records.grid import grid_rows
from lims.records.models import LoadCurve
from lims.records.review import remarks_on
from lims.standards import PROCEDURES
from tests.records.conftest import BEAM
from tests.standards.machines import csv_of, export, side_by_side, simulated_curve


def test_files_find_their_specimens_and_a_repeat_adds_nothing(states, editor, project):
    files = [("t1-1-n-b1.csv", export("sans")), ("2024 bend_T2-1-N-B3 (1).txt", export("zwick"))]
    curves = import_curves(editor, project, "bending_strength", files)
    assert [curve.state.specimen.code for curve in curves] == ["T1-1-N-B1", "T2-1-N-B3"]
    assert import_curves(editor, project, "bending_strength", files) == curves


def test_one_bad_file_stores_none(states, editor, project):
    files = [("T1-1-N-B1.csv", export()), ("T1-1-N-B10.csv", export()), ("T1-1-N-B2.csv", b"a,b\n1,2\n")]
    with pytest.raises(InputError, match=r"(?s)B10\.csv is not named.*B2\.csv has no column"):
        import_curves(editor, project, "bending_strength", files)
    assert not LoadCurve.objects.exists()


def test_a_curve_gives_the_modulus_and_the_strength(states, editor, project, record):
    (curve,) = import_curves(editor, project, "bending_strength", [("a.csv", export(noise=0))], states[0])
    slope = grid_rows(states, PROCEDURES["bending_modulus"])[0]["suggested"]
    test = record(states[0], "GB/T 1936.2-2009", {"setup": "three_point", "width_mm": 20, "height_mm": 20, **slope})
    assert (test.curve, test.results.get().value) == (curve, 600 * 240**3 / (4 * 20**4))
    peak = grid_rows(states, PROCEDURES["bending_strength"])[0]["suggested"]
    assert (float(peak["max_load_n"]), peak["width_mm"]) == (pytest.approx(2000, abs=0.1), "20")
    assert record(states[0], measurements={**BEAM, "max_load_n": 1990}).curve is None


def test_a_modulus_curve_offers_no_breaking_load(states, editor, project):
    import_curves(editor, project, "bending_modulus", [("a.csv", export())], states[0])
    assert grid_rows(states, PROCEDURES["bending_strength"])[0]["suggested"] == {}


def test_a_curve_is_imported_plotted_refitted_and_handed_back(states, editor, project, client_of):
    client, file = client_of(editor), SimpleUploadedFile("T1-1-N-B1.csv", export("a_and_d"))
    (made,) = client.post(
        "/api/curves/import/", {"project": project.pk, "kind": "bending_strength", "files": [file]}
    ).json()
    assert "荷重" in client.get(reverse("records:loadcurve-detail", args=[made["id"]])).content.decode()
    changed = client.patch(
        f"/api/curves/{made['id']}/", {"lower_load_n": 300, "upper_load_n": 700}, format="json"
    ).json()
    assert changed["reading"]["deflection_range_mm"] == pytest.approx(400 / 600, rel=0.002)
    assert client.get(f"/api/curves/{made['id']}/file/").getvalue() == export("a_and_d")


def test_a_file_may_name_its_specimen_inside(states, editor, project):
    content = b"Specimen label,T2-1-N-B1\r\n" + export()
    (curve,) = import_curves(editor, project, "bending_strength", [("Specimen_RawData_1.csv", content)])
    assert curve.state.specimen.code == "T2-1-N-B1"
    with pytest.raises(InputError, match="is labelled “T2-1-N-B1” inside"):
        import_curves(editor, project, "bending_strength", [("T1-1-N-B1.csv", content)])


def test_one_file_gives_each_of_its_specimens_a_curve(states, editor, project, client_of):
    files = [("day.csv", side_by_side({"T1-1-N-B2": 1800, "T1-1-N-B1": 2400}))]
    curves = import_curves(editor, project, "bending_strength", files)
    peaks = {curve.state.specimen.code: points_of(curve).peak_n for curve in curves}
    assert peaks == pytest.approx({"T1-1-N-B2": 1800, "T1-1-N-B1": 2400}, rel=1e-3)
    assert import_curves(editor, project, "bending_strength", files, curves[1].state) == curves
    changed = client_of(editor).patch(f"/api/curves/{curves[1].pk}/", {"load_column": "Force"}, format="json").json()
    assert changed["reading"]["peak_load_n"] == pytest.approx(2400, rel=1e-3)


def test_curves_without_codes_wait_until_the_user_names_them(states, editor, project, client_of):
    content, client = side_by_side({"1-1": 1800, "1-2": 2400, "1-3": 1500}), client_of(editor)

    def post(specimens):
        file = SimpleUploadedFile("T1-1-N-B1.csv", content)
        asked = {"project": project.pk, "kind": "bending_strength", "files": [file], "specimens": specimens}
        return client.post("/api/curves/import/", asked)

    assert "1-1 (1800 N), 1-2 (2400 N), 1-3 (1500 N)" in post("").content.decode()
    assert [post(codes).status_code for codes in ("T1-1-N-B1", "T1-1-N-B1, T1-1-N-B1, -", "a, b, c")] == [400] * 3
    assert not LoadCurve.objects.exists()
    made = post("T1-1-N-B2, -, T1-1-N-B1").json()
    assert [(each["state"], round(each["reading"]["peak_load_n"])) for each in made] == [
        (states[1].pk, 1800),
        (states[0].pk, 1500),
    ]


def test_a_peak_that_disagrees_with_the_typed_load_is_raised(states, editor, project, record, client_of):
    test, client = record(states[0], measurements={**BEAM, "max_load_n": 2000}), client_of(editor)
    file = SimpleUploadedFile("T1-1-N-B1.csv", export(peak=1480, noise=0))
    asked = {"project": project.pk, "kind": "bending_strength", "files": [file]}
    (made,) = client.post("/api/curves/import/", asked).json()
    warning = "2000 N, but the load curve T1-1-N-B1.csv peaks at 1480 N"
    assert warning in made["disagreement"]
    assert warning in remarks_on(list(test.results.all()))[0][0]
    client.force_login(editor)
    for page in (test, LoadCurve.objects.get()):
        assert warning in client.get(page.get_absolute_url()).content.decode()

    test = record(states[0], measurements={**BEAM, "max_load_n": 1485}, replacing=test, reason="typo")
    assert client.get(f"/api/curves/{made['id']}/").json()["disagreement"] == ""
    wrong = {"measurements": {**BEAM, "max_load_n": 1845}, "replacing": test, "reason": "again"}
    with pytest.raises(InputError, match="1845 N, but the load curve"):
        record(states[0], **wrong)
    assert record(states[0], **wrong, confirmed=True).was_queried


def test_a_curve_that_was_read_from_its_set_point_still_plots_and_can_be_read_again(states, editor, project):
    load, travel = simulated_curve(noise=0)
    content = csv_of([("Force Command (N)", 400 * travel), ("Force (N)", load), ("Stroke (mm)", travel)])
    (curve,) = import_curves(editor, project, "bending_strength", [("a.csv", content)], states[0], load_column="A")
    curve.load_column = ""
    del curve.reading["place"]
    assert points_of(curve).load_column == "A: Force Command"
    refit(editor, curve)
    assert curve.reading["peak_load_n"] == pytest.approx(2000, rel=1e-3)
