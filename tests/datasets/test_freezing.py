import numpy as np
import pytest
from django.core.exceptions import PermissionDenied
from django.db import connection

from analysis.datasets import freezing
from analysis.datasets.exporting import dataset_csv
from analysis.datasets.models import Dataset
from analysis.recipes.samples import Level
from instruments.models import Instrument, Spectrum
from instruments.readers import read_bytes
from lims.core.editing import ConflictError, delete_record
from lims.core.history import acting
from lims.errors import InputError
from lims.records.models import Result, Specimen, State
from tests.labs import GRID_NM, add_scans, add_specimens, freeze_strength


@pytest.fixture
def specimens(project):
    return add_specimens(project, count=6, trees=3)


def scans_of(specimen):
    return Spectrum.objects.filter(state__specimen=specimen).order_by("pk")


def result_of(specimen):
    return Result.objects.filter(state__specimen=specimen)


def test_a_row_is_the_mean_of_a_specimens_scans_with_its_result(editor, project, specimens):
    samples = freeze_strength(editor, project).samples()

    first, second = scans_of(specimens[2])
    np.testing.assert_allclose(samples.X[2], (first.values + second.values) / 2)
    assert samples.y[2] == result_of(specimens[2]).get().value
    assert samples.units[Level.TREE].tolist() == [specimen.tree_id for specimen in specimens]
    assert samples.scans.tolist() == [2] * 6


@pytest.mark.parametrize(("criteria", "rows", "scans"), [({"averaging": "face"}, 12, 1), ({"face": "radial"}, 6, 1)])
def test_faces_can_be_kept_apart_or_chosen(editor, project, specimens, criteria, rows, scans):
    samples = freeze_strength(editor, project, **criteria).samples()
    assert samples.scans.tolist() == [scans] * rows


def test_species_keep_every_scan(editor, project, specimens):
    samples = freezing.freeze(editor, Dataset(project=project, target="species")).samples()
    assert samples.y.tolist() == (["Betula platyphylla"] * 2 + ["Larix gmelinii"] * 2) * 3


def test_a_result_of_another_state_is_not_paired(editor, project, specimens):
    with acting(editor):
        measured = result_of(specimens[0]).get()
        dried = State.objects.create(specimen=specimens[0], code="dried")
        Result.objects.create(state=dried, property=measured.property, value=1.0)
    assert freeze_strength(editor, project).samples().y[0] == measured.value


def test_a_specimen_without_a_tree_is_a_unit_of_its_own(editor, project, specimens):
    with acting(editor):
        Specimen.objects.filter(pk__in=[specimens[0].pk, specimens[3].pk]).update(tree=None)
    trees = freeze_strength(editor, project).samples().units[Level.TREE]
    assert len(set(trees)) == 4


def test_the_live_count_says_why_spectra_stay_out(client_of, editor, project, specimens):
    with acting(editor):
        scans_of(specimens[0]).filter(scan_point__face="radial").update(exclusion_reason="Knot")
        result_of(specimens[1]).update(invalid_reason="Broke in the grip")
    wish = {"project": project.pk, "target": "property", "measured": result_of(specimens[0]).get().property_id}

    chosen = client_of(editor).post("/datasets/count/", wish).context["chosen"]

    assert chosen.left_out == [("The scan was excluded", 1), ("The test was invalid", 2)]
    assert (len(chosen.scans), chosen.counts) == (9, {"specimen": 5, "tree": 3})


def test_values_at_12_per_cent_are_never_replaced_by_values_as_tested(editor, project, specimens):
    with pytest.raises(InputError, match="No value at 12 % moisture: 12"):
        freeze_strength(editor, project, at_12=True)


def test_two_instruments_are_never_mixed(editor, project, specimens):
    add_scans(specimens[:2], "Slave")
    with pytest.raises(InputError, match=r"(?s)Master.*: 12.*Slave.*: 4"):
        freeze_strength(editor, project)
    assert freeze_strength(editor, project, instrument=Instrument.objects.get(name="Slave")).n_rows == 2


def test_the_digest_follows_the_content(editor, project, specimens):
    first, same = freeze_strength(editor, project), freeze_strength(editor, project, name="Again")
    assert first.digest == same.digest != freeze_strength(editor, project, face="radial").digest


def test_nothing_in_a_dataset_can_be_deleted(approver, project, specimens):
    freeze_strength(approver, project)
    for record in (scans_of(specimens[0])[0], result_of(specimens[0]).get(), specimens[0]):
        with pytest.raises(ConflictError):
            delete_record(approver, record)


def test_an_altered_spectrum_is_refused(editor, project, specimens):
    dataset = freeze_strength(editor, project)
    with connection.cursor() as cursor:
        cursor.execute("UPDATE instruments_spectrum SET content = %s", [np.ones(len(GRID_NM)).tobytes()])
    with pytest.raises(InputError, match="no longer what the dataset froze"):
        dataset.samples()


@pytest.mark.parametrize(
    "change",
    [
        lambda specimen: scans_of(specimen).update(exclusion_reason="Knot"),
        lambda specimen: result_of(specimen).update(invalid_reason="Broke in the grip"),
        lambda specimen: Specimen.objects.filter(pk=specimen.pk).update(tree=None),
    ],
)
def test_a_change_outdates_the_dataset_and_a_rebuild_shows_it(editor, project, specimens, change):
    old = freeze_strength(editor, project)
    assert freezing.rebuild(editor, old) == old
    with acting(editor):
        change(specimens[4])

    new = freezing.rebuild(editor, old)

    assert list(Dataset.objects.outdated()) == [old]
    assert [row.code for row in freezing.changes(old, new)] == ["S004"]
    assert len(old.samples()) == 6
    assert freezing.rebuild(editor, old) == new


def test_single_specimens_need_access_to_every_source(client_of, add_project, editor, viewer, project, specimens):
    other = add_project("Larch", viewer=editor)
    add_specimens(other, count=4, trees=0, prefix="L", seed=5)
    dataset = freeze_strength(editor, project, sources=[project, other])
    assert dataset.n_rows == 10

    client = client_of(viewer)
    page = client.get(dataset.get_absolute_url()).text
    assert "1 project that you cannot read" in page
    assert "Larch" not in page
    for url in (
        "/datasets/{}/export/",
        "/datasets/{}/figures/",
        "/api/datasets/{}/manifest/",
        "/api/datasets/{}/export/",
    ):
        assert client.get(url.format(dataset.pk)).status_code == 403
        assert client_of(editor).get(url.format(dataset.pk)).status_code == 200


def test_a_project_that_the_author_cannot_read_is_no_source(add_project, editor, project, specimens):
    with pytest.raises(PermissionDenied):
        freeze_strength(editor, project, sources=[add_project("Secret")])


def test_the_export_reads_back_exactly(editor, project, specimens):
    dataset = freeze_strength(editor, project)
    spectra = read_bytes(b"".join(dataset_csv(dataset)), "export.csv")
    np.testing.assert_array_equal(spectra.values, dataset.samples().X)
    assert list(spectra.columns["specimen"]) == [specimen.code for specimen in specimens]


def test_the_api_freezes_a_dataset(client_of, editor, viewer, project, specimens):
    wish = {"project": project.pk, "measured": result_of(specimens[0]).get().property_id}
    assert client_of(viewer).post("/api/datasets/", wish, format="json").status_code == 403
    made = client_of(editor).post("/api/datasets/", wish, format="json").json()
    assert (made["n_rows"], made["n_spectra"], made["sources"], made["is_outdated"]) == (6, 12, [project.pk], False)
