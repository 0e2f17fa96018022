"""The lab's own categories through datasets, runs, cards and predictions."""

import hashlib
import html
import re

import pytest
from django.utils import translation

from analysis.datasets import outdating
from analysis.datasets.freezing import changes, freeze, rebuild
from analysis.datasets.models import Dataset
from analysis.datasets.verification import check_datasets
from analysis.recipes.builtin import BUILT_IN
from analysis.recipes.prediction import Reason
from analysis.registry.validating import validate
from analysis.studies.runs import queue_run
from lims.core.editing import save_record
from lims.core.models import StoredFile
from lims.errors import InputError
from lims.jobs.runner import run_here
from lims.records.attributes import defined
from lims.records.models import Attribute, Result, Site, Species, Tree
from tests.labs import GRID_NM, add_specimens, freeze_strength


def give(user, record, **values):
    record = record.stored()
    record.attributes |= values
    save_record(user, record)


def plant(user, project, prefix="S", seed=0):
    """Twelve trees of six clones, each with weak and strong wood."""
    specimens = add_specimens(project, 48, prefix=prefix, seed=seed)
    for number, tree in enumerate(Tree.objects.filter(code__startswith=prefix).order_by("pk")):
        give(user, tree, clone=f"C{number // 2}")
    for specimen in specimens:
        give(user, specimen, grade="strong" if Result.objects.get(state__specimen=specimen).value > 95 else "weak")
    return specimens


@pytest.fixture
def grade(editor, project):
    defined()
    save_record(editor, attribute := Attribute(key="grade", name="Grade", chinese_name="等级"))
    return attribute


def finished(user, dataset, recipe, **changed):
    run = queue_run(user, dataset, BUILT_IN[recipe].recipe.model_copy(update=changed))
    run_here(run.job)
    return run.stored()


def whole_page(client, record):
    """With the parts that it loads."""
    page = client.get(record.get_absolute_url()).text.partition("<main")[2]
    parts = (client.get(html.unescape(url), HTTP_HX_REQUEST="true").text for url in re.findall('hx-get="(.+?)"', page))
    return "".join([page, *parts])


def test_clones_are_held_out_by_default_and_count_in_a_validation(editor, project, grade, client_of):
    plant(editor, project)
    dataset = freeze_strength(editor, project)
    run = finished(editor, dataset, "pls")
    clone_of = {row.specimen: row.categories["clone"] for row in dataset.content.rows}
    tested, learnt = ({clone_of[pk] for pk in run.report.points[name].specimens} for name in ("test", "calibration"))
    assert (run.headline["holdout_level"], len(tested | learnt), tested & learnt) == ("clone", 6, set())
    assert "Whole groups of “Clone” are held out" in whole_page(client_of(editor), run.version)
    assert f"The test set is Clone {min(tested)}" in client_of(editor).get(run.get_absolute_url()).text
    with translation.override("zh-hans"):
        assert run.version.card.report.level_name == "无性系"
    with pytest.raises(InputError, match="no category “block”"):
        finished(editor, dataset, "pls", holdout_level="block")

    plant(editor, project, "V", seed=5)
    validation = validate(editor, run.version, freeze_strength(editor, project))
    assert validation.findings.overlap.groups == [f"C{number}" for number in range(6)]
    assert "Groups of “Clone”" in client_of(editor).get(validation.get_absolute_url()).text


def test_a_category_is_a_target_without_a_word_about_species(editor, project, grade, client_of):
    plant(editor, project)
    dataset = freeze(editor, Dataset(project=project, target="category", category=grade))
    run = finished(editor, dataset, "plsda")
    version, client = run.version, client_of(editor)
    assert (version.name, version.target, run.headline["task"]) == ("birch-grade", "Grade", "category")
    assert version.fitted().classes == ["strong", "weak"]
    assert run.headline["accuracy_cv"] > 0.8
    assert Species.objects.count() == 2
    for record in (dataset, run, version):
        main = whole_page(client, record)
        # What species the wood was of is still worth saying.
        main = re.sub(r"within.species|within each species|>\s*Species\s*<", "", main)
        assert not re.findall(r".{30}species.{30}", main, re.IGNORECASE)

    stranger = version.fitted().predict(dataset.samples().X[:2].mean(axis=0)[::-1] * 3, GRID_NM, "absorbance")[0]
    assert Reason.UNKNOWN_SPECIES not in stranger.reasons
    with pytest.raises(InputError, match="holds Species, but the model predicts Grade"):
        validate(editor, version, freeze(editor, Dataset(project=project, target="species")))


def test_a_corrected_category_outdates_what_was_frozen_with_it(editor, project, grade):
    specimens = add_specimens(project)
    dataset, tree = freeze_strength(editor, project), specimens[0].tree
    assert b"categories" not in (content := StoredFile.read(dataset.digest))
    assert hashlib.sha256(dataset.content.model_dump_json().encode()).digest() == hashlib.sha256(content).digest()

    give(editor, specimens[0], grade="weak", ring=3)
    assert not dataset.stored().is_outdated
    give(editor, tree, clone="C1")
    assert outdating.causes(dataset) == [("Rows that differ in “Clone”", 3)]

    second = rebuild(editor, dataset)
    assert [change.aspects for change in changes(dataset, second)] == [["Clone", "Grade"], ["Clone"], ["Clone"]]
    for value, is_outdated in (("strong", True), ("weak", False)):
        give(editor, specimens[0], grade=value)
        assert second.stored().is_outdated == is_outdated
    grade.joins_relatives = True
    save_record(editor, grade)
    assert second.stored().is_outdated
    assert list(check_datasets()) == []


def test_a_sites_category_reaches_its_datasets(editor, project, grade):
    tree = add_specimens(project)[0].tree
    save_record(editor, Attribute(key="soil", name="Soil", holder="site"))
    save_record(editor, site := Site(project=project, code="North", attributes={"soil": "loam"}))
    tree.site = site
    save_record(editor, tree)
    dataset = freeze_strength(editor, project, group_level="soil")
    give(editor, site, soil="clay")
    assert outdating.causes(dataset) == [("Rows that differ in “Soil”", 3)]
    with pytest.raises(InputError, match="no Clone on record"):
        freeze_strength(editor, project, group_level="clone")
