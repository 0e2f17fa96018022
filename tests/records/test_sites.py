import csv
import io

import pytest
from django.core.exceptions import ValidationError

from analysis.datasets.models import Dataset
from analysis.datasets.selection import select
from instruments.importing import commit, preview
from lims.core import verification
from lims.core.editing import save_record
from lims.core.history import acting
from lims.errors import InputError
from lims.records.cutting import CuttingPlan, cut_batch
from lims.records.models import Site, Specimen, Tree, site_of
from lims.records.sheets import export_file
from tests.instruments.scanning import table, upload_of
from tests.labs import add_specimens
from tests.records.bringing import bring_sheet, preview_sheet


@pytest.fixture
def sites(editor, project):
    with acting(editor):
        return [Site.objects.create(project=project, code=code) for code in ("Hill", "Vale")]


@pytest.fixture
def specimens(editor, project, sites):
    """A plank from the hill, a beam of a tree in the vale, and a stray."""
    tree = Tree(project=project, code="T1", site=sites[1])
    made = [
        Specimen(code="Plank", site=sites[0]),
        Specimen(code="Beam", tree=tree),
        Specimen(code="X", project=project),
    ]
    for record in (tree, *made):
        save_record(editor, record)
    return made


def test_a_specimen_has_its_trees_site_or_else_its_own(specimens, sites):
    assert [each.stored().site for each in specimens] == [*sites, None]
    assert list(Specimen.objects.order_by("pk").values_list(site_of(field="code"), flat=True)) == ["Hill", "Vale", None]
    assert not list(verification.check_records())


def test_a_site_cannot_contradict_the_tree(specimens, sites, editor, project):
    plank = specimens[0]
    plank.tree = Tree.objects.get()
    with pytest.raises(ValidationError, match="“T1” is recorded under “Vale”"):
        save_record(editor, plank)
    save_record(editor, tree := Tree(project=project, code="T2"))
    plank.tree = tree
    with pytest.raises(ValidationError, match="“T2” has none"):
        save_record(editor, plank)


def test_a_specimen_follows_its_tree_although_it_named_the_same_site(specimens, sites, editor):
    tree = Tree.objects.get()
    save_record(editor, specimen := Specimen(code="New", tree=tree, site=tree.site))
    tree.site = sites[0]
    save_record(editor, tree)
    save_record(editor, specimen := specimen.stored())
    assert specimen.site == sites[0]


def test_pages_and_api_show_filter_and_change_the_site(specimens, sites, editor, client_of):
    client = client_of(editor)
    for specimen, site in zip(specimens, sites, strict=False):
        listed = client.get(f"/api/specimens/?site={site.pk}").json()["results"]
        assert [(row["code"], row["site"]) for row in listed] == [(specimen.code, site.pk)]
        assert site.get_absolute_url() in client.get(specimen.get_absolute_url()).text
    page = client.get("/specimens/?sort=-site").text
    assert page.index(">Beam<") < page.index(">Plank<")
    changed = client.patch(f"/api/specimens/{specimens[2].pk}/", {"site": sites[1].pk}, format="json")
    assert changed.json()["site"] == sites[1].pk


def test_a_sheet_with_sites_invents_no_tree_and_imports_again(editor, project):
    bring_sheet(editor, project, "specimens", "code,site,tree\nA,Hill,\nB,Vale,T1\n")
    assert [(str(tree), str(tree.site)) for tree in Tree.objects.all()] == [("T1", "Vale")]
    content, name = export_file(Specimen.objects.all(), "csv")
    assert [row["Site"] for row in csv.DictReader(io.StringIO(content.decode("utf-8-sig")))] == ["Hill", "Vale"]
    assert preview_sheet(editor, project, "specimens", content, name=name).unchanged == 2


def test_a_plan_without_trees_gives_its_site_to_the_specimens(editor, project, sites):
    batch = cut_batch(editor, project, CuttingPlan("Sawn", {"shear": 2}, site=sites[0]))
    assert [each.site for each in batch.specimen_set.all()] == [sites[0]] * 2


def test_a_dataset_takes_the_site_of_a_specimen_without_a_tree(editor, project, sites):
    first, _second = add_specimens(project, count=2, trees=0)
    first.site = sites[0]
    save_record(editor, first)
    chosen = select(editor, Dataset(project=project, target="species"), [project], [])
    assert [scan.site for scan in chosen.scans] == [sites[0].pk, sites[0].pk, None, None]


def test_an_import_that_gives_a_specimen_a_tree_elsewhere_shows_the_change_of_site(specimens, sites, editor, project):
    upload = upload_of(editor, project, {"scans.csv": table("specimen,tree", [("Plank,T1", 0)])}, signal="reflectance")
    changes = preview(upload, editor).findings.changes
    assert [(change.before, change.after) for change in changes] == [("", "T1"), ("Hill", "Vale")]
    with pytest.raises(InputError, match="reason"):
        commit(editor, upload)
