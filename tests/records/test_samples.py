import pytest
from django.core.exceptions import PermissionDenied, ValidationError
from django.urls import reverse

from lims.core.editing import ConflictError, save_record
from lims.errors import InputError
from lims.records.cutting import CuttingPlan, cut_batch, discard_batch
from lims.records.forms.samples import ListField
from lims.records.models import Batch, Log, ScanPoint, Species, Specimen, State, Strip, Tree
from tests.printing.reading import pdf_text


def test_a_plan_makes_the_whole_chain(batch, larch):
    specimen = Specimen.objects.get(code="T2-1-N-B3")
    assert [str(link) for link in (specimen.tree, specimen.log, specimen.strip)] == ["T2", "T2-1", "T2-1-N"]
    assert (specimen.species, specimen.height_m, specimen.position, specimen.length_mm) == (larch, 1.3, "N", 300)
    assert list(specimen.scan_points.values_list("code", "face", "along_pct")) == [
        ("R1", "radial", 25),
        ("R2", "radial", 75),
    ]
    assert (Specimen.objects.count(), State.objects.count(), ScanPoint.objects.count()) == (6, 6, 12)


def test_a_second_plan_uses_the_trees_and_strips_that_exist(batch, editor, project, larch):
    again = cut_batch(editor, project, CuttingPlan("B2", {"density": 1}, ["t1"], ["1"], strips=["N"]))
    assert (Tree.objects.count(), Log.objects.count(), Strip.objects.count()) == (2, 2, 2)
    assert again.specimen_set.get().species == larch


def test_a_plan_that_repeats_a_code_stores_nothing(batch, editor, project):
    with pytest.raises(InputError, match="T1-1-N-B1"):
        cut_batch(editor, project, CuttingPlan("B2", {"bending": 1}, ["T9", "T1"], ["1"], strips=["N"]))
    assert (Batch.objects.count(), Tree.objects.count()) == (1, 2)


def test_a_viewer_cannot_cut(viewer, project):
    with pytest.raises(PermissionDenied):
        cut_batch(viewer, project, CuttingPlan("B2", {"bending": 1}))


def test_a_plan_can_be_undone_until_a_specimen_is_tested(batch, states, record, editor, project):
    discard_batch(editor, cut_batch(editor, project, CuttingPlan("Sawn", {"shear": 4}, layout="cross-section")))
    record(states[0])
    with pytest.raises(ConflictError):
        discard_batch(editor, batch)
    assert (Specimen.objects.count(), Batch.objects.get()) == (6, batch)


def test_a_specimen_cannot_contradict_its_strip(batch, editor):
    specimen = Specimen(code="X", strip=Strip.objects.get(code="T1-1-N"), tree=Tree.objects.get(code="T2"))
    with pytest.raises(ValidationError, match="is recorded under “T1”"):
        save_record(editor, specimen)


def test_specimens_follow_a_corrected_tree_or_log(batch, editor):
    save_record(editor, birch := Species(name="Betula platyphylla"))
    tree, log = Tree.objects.get(code="T1"), Log.objects.get(code="T2-1")
    tree.species = birch
    save_record(editor, tree)
    assert Specimen.objects.filter(species=birch).count() == 3
    log.tree = tree
    save_record(editor, log)
    assert Specimen.objects.filter(species=birch, tree=tree).count() == 6


def test_a_specimen_added_by_hand_has_a_state(client_of, editor, project):
    client = client_of(editor)
    client.post(reverse("records:specimen-add"), {"project": project.pk, "code": "A"})
    made = client.post("/api/specimens/", [{"project": project.pk, "code": code} for code in "BC"], format="json")
    assert made.status_code == 201
    assert sorted(State.objects.values_list("specimen__code", flat=True)) == ["A", "B", "C"]


def test_a_scan_point_is_added_from_its_specimen(client_of, editor, states):
    specimen = states[0].specimen
    url = reverse("records:specimen-add-scanpoint", args=[specimen.pk])
    assert client_of(editor).post(url, {"specimen": specimen.pk, "code": "T1", "face": "tangential"}).status_code == 302
    assert b"already in use" in client_of(editor).post(url, {"specimen": specimen.pk, "code": "T1"}).content


def test_labels_are_printed_for_readers_only(client_of, viewer, outsider, batch):
    url, paper = reverse("records:labels", query={"batch": batch.pk}), {"stock": "a4-65", "skip": 0}
    text = pdf_text(client_of(viewer).post(url, paper).getvalue())
    assert ("T2-1-N-B3" in text, text.count("兴安落叶松")) == (True, 6)
    assert b"Choose between 1 and" in client_of(outsider).post(url, paper).content


def test_a_scanned_label_opens_the_specimens_whole_life(client_of, viewer, states, record):
    record(states[0])
    page = client_of(viewer).get(reverse("portal:search"), {"q": "T1-1-N-B1"}, follow=True).content.decode()
    assert all(words in page for words in ["No longer intact", "Registered", "Tested", "T1-1-N-B2"])
    assert "T2-1-N-B1" not in page


def test_specimens_follow_a_corrected_height_unless_they_state_their_own(batch, editor):
    own, log = Specimen.objects.get(code="T1-1-N-B1"), Log.objects.get(code="T1-1")
    own.height_m, log.height_m = 2.0, 1.5
    for record in (own, log):
        save_record(editor, record)
    assert list(log.specimen_set.values_list("height_m", flat=True)) == [2.0, 1.5, 1.5]


def test_a_list_of_trees_may_hold_runs():
    assert ListField().clean("T08..T11，A1~3 K-1-2") == ["T08", "T09", "T10", "T11", "A1", "A2", "A3", "K-1-2"]


def plan_with_height(height_m, code="B1", cuts="bending"):
    return CuttingPlan(code, {cuts: 2}, ["T1", "T2"], ["1"], [height_m] if height_m else [], ["N"])


def test_a_plan_that_is_deleted_and_redone_has_its_new_heights(editor, project):
    discard_batch(editor, cut_batch(editor, project, plan_with_height(13)), "13 for 1.3")
    assert (Tree.objects.count(), Log.objects.count(), Strip.objects.count()) == (0, 0, 0)
    cut_batch(editor, project, plan_with_height(1.3))
    assert {*Log.objects.values_list("height_m"), *Specimen.objects.values_list("height_m")} == {(1.3,)}


def test_deleting_a_batch_keeps_what_people_entered_or_still_use(editor, project):
    save_record(editor, Tree(project=project, code="T1", age_years=40))
    first = cut_batch(editor, project, plan_with_height(13))
    second = cut_batch(editor, project, plan_with_height(13, "B2", "shear"))
    log = Log.objects.get(code="T2-1")
    log.notes = "Blue stain"
    save_record(editor, log)
    discard_batch(editor, first)
    assert (Tree.objects.count(), Log.objects.count(), Strip.objects.count()) == (2, 2, 2)
    discard_batch(editor, second)
    assert [*map(str, Tree.objects.all()), *map(str, Log.objects.all())] == ["T1", "T2", "T2-1"]
    with pytest.raises(InputError, match=r"“T2-1” is recorded with the height in the stem \(m\) 13, not 1\.3"):
        cut_batch(editor, project, plan_with_height(1.3))
    assert not Batch.objects.exists()


def test_a_plan_fills_in_the_height_that_a_log_lacks(editor, project):
    cut_batch(editor, project, plan_with_height(None))
    cut_batch(editor, project, plan_with_height(1.3, "B2", "shear"))
    assert {*Log.objects.values_list("height_m"), *Specimen.objects.values_list("height_m")} == {(1.3,)}
