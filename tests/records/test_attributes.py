"""Attributes as records hold and inherit them."""

from types import SimpleNamespace

import pytest
from django.core.exceptions import ValidationError

from lims.core.editing import delete_record, save_record
from lims.core.verification import check_records
from lims.errors import ConflictError, InputError
from lims.records.attributes import categories_of, defined, matching, value_of, values_of
from lims.records.models import Attribute, Holder, Log, Site, Specimen, Tree


@pytest.fixture
def stand(editor, project):
    def add(model, code, attributes=None, **links):
        save_record(editor, record := model(project=project, code=code, attributes=attributes or {}, **links))
        return record

    defined()
    save_record(editor, Attribute(key="soil", name="Soil", holder="site"))
    save_record(editor, Attribute(key="sawn", name="Sawn on", kind="date", holder="log"))
    site = add(Site, "North", {"soil": "loam"})
    tree, other = add(Tree, "T1", {"clone": "107"}, site=site), add(Tree, "T2", {"clone": "C2"})
    log = add(Log, "L1", {"sawn": "2024-05-31"}, tree=tree)
    add(Specimen, "A", {"ring": 3}, log=log)
    add(Specimen, "B", {"ring": 10.5}, tree=other)
    add(Specimen, "C", {"clone": "107"}, own_site=site)
    add(Specimen, "D")
    return SimpleNamespace(add=add, site=site, tree=tree, other=other, log=log)


EXPECTED = {
    "A": {"soil": "loam", "clone": "107", "sawn": "2024-05-31", "ring": 3.0},
    "B": {"clone": "C2", "ring": 10.5},
    "C": {"soil": "loam", "clone": "107"},
    "D": {},
}


def test_every_way_of_reading_gives_the_inherited_values(stand):
    specimens = Specimen.objects.all()
    expected = {each.pk: EXPECTED[each.code] for each in specimens}
    assert values_of(specimens) == values_of(list(expected)) == expected
    assert {each.pk: each.all_attributes for each in specimens} == expected
    for attribute in defined():
        found = dict(specimens.values_list("pk", value_of(attribute)))
        assert found == {pk: values.get(attribute.key) for pk, values in expected.items()}
    assert values_of([stand.log.pk], Holder.LOG) == {
        stand.log.pk: {"soil": "loam", "clone": "107", "sawn": "2024-05-31"}
    }
    assert categories_of(Attribute.objects.get(key="clone"), specimens) == ["107", "C2"]
    assert list(check_records()) == []


@pytest.mark.parametrize(
    ("conditions", "codes"),
    [
        ({"clone": {"in": ["107"]}}, "AC"),
        ({"clone": {"isnull": True}}, "D"),
        ({"ring": {"gte": 4}}, "B"),
        ({"ring": {"gte": 3, "lte": 10}, "soil": {"icontains": "OA"}}, "A"),
        ({"sawn": {"lte": "2024-05-31"}}, "A"),
        ({}, "ABCD"),
    ],
)
def test_conditions_select_by_inherited_values(stand, conditions, codes):
    assert "".join(each.code for each in Specimen.objects.filter(matching(conditions))) == codes


def test_an_unknown_attribute_is_refused(stand):
    with pytest.raises(InputError, match="no attribute “colour”"):
        matching({"colour": {"in": ["red"]}})


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ({"clone": "C9"}, "cannot be “107” for “T1” and “C9” for “X”"),
        ({"ring": "three"}, "must be a number"),
        ({"ring": float("nan")}, "must be a number"),
        ({"sawn": "31/5/24"}, "must be a date"),
        ({"family": ["F1"]}, "must be text"),
        ({"colour": "red"}, "no attribute"),
    ],
)
def test_bad_values_are_refused(stand, attributes, message):
    with pytest.raises(ValidationError, match=message):
        stand.add(Specimen, "X", attributes, tree=stand.tree)


def test_a_value_is_kept_once_and_never_contradicted(stand, editor):
    specimen = stand.add(Specimen, "X", {"clone": "１０７ ", "family": "F1"}, tree=stand.tree)
    assert specimen.attributes == {"family": "F1"}
    stand.tree.attributes["family"] = "F2"
    with pytest.raises(ValidationError, match="“F2” for “T1” and “F1” for “X”"):
        save_record(editor, stand.tree)
    for family in ("F1", "F2"):
        stand.tree.attributes["family"] = family
        save_record(editor, stand.tree)
    assert specimen.stored().all_attributes["family"] == "F2"
    with pytest.raises(ValidationError, match="recorded for specimens"):
        stand.add(Tree, "T3", {"ring": 1})


def test_an_attribute_in_use_keeps_its_meaning(stand, editor):
    for change in ({"kind": "number"}, {"holder": "tree"}):
        soil = Attribute.objects.get(key="soil")
        vars(soil).update(change)
        with pytest.raises(ValidationError):
            save_record(editor, soil)
    for key in ("soil", "block"):
        with pytest.raises(ConflictError):
            delete_record(editor, Attribute.objects.get(key=key))
    stand.site.attributes = {}
    save_record(editor, stand.site)
    delete_record(editor, Attribute.objects.get(key="soil"))
    assert "soil" not in [each.key for each in defined()]
