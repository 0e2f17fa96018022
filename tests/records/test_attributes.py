"""Attributes as records hold and inherit them."""

import re
from types import SimpleNamespace

import pytest
from django.core.exceptions import ValidationError
from django.urls import reverse

from lims.core.editing import delete_record, save_record
from lims.core.history import acting
from lims.core.models import Event
from lims.core.verification import check_records
from lims.core.wording import Names, line_of
from lims.errors import ConflictError, InputError
from lims.portal.search import find
from lims.records.attributes import defined, matching, value_of, values_of
from lims.records.models import Attribute, Holder, Log, Property, Result, Site, Specimen, State, Tree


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


def test_an_attribute_rises_only_above_values_that_agree(stand, editor):
    stand.add(Specimen, "X", {"ring": 4}, tree=stand.tree)
    ring, clone = (Attribute.objects.get(key=key) for key in ("ring", "clone"))
    ring.holder, clone.holder = "tree", "site"
    with pytest.raises(ValidationError, match="specimens of one tree have different values"):
        save_record(editor, ring)
    save_record(editor, clone)
    assert Specimen.objects.get(code="X").all_attributes["clone"] == "107"


def listed(client, name, **query):
    response = client.get(reverse(f"records:{name}-list"), query)
    return "".join(row.record.code for row in response.context["table"].page.object_list), response.text


@pytest.mark.parametrize(
    ("query", "codes"),
    [
        ({"attr_clone": "107"}, "AC"),
        ({"attr_clone": ["107", "C2"], "attr_ring__gte": "3.5"}, "B"),
        ({"attr_ring": "3"}, "A"),
        ({"attr_sawn__lte": "2024-06-01"}, "A"),
        ({"attr_soil__isnull": "true"}, "BD"),
        ({"attribute": "clone", "attr_ring__gte": ""}, "ABCD"),
        ({"q": "LOAM"}, "AC"),
        ({"q": "soil"}, ""),
    ],
)
def test_the_page_and_the_api_filter_alike(stand, viewer, client_of, query, codes):
    client = client_of(viewer)
    assert listed(client, "specimen", **query)[0] == codes
    assert "".join(each["code"] for each in client.get(reverse("api:specimen-list"), query).data["results"]) == codes


def test_lists_show_and_sort_by_the_attributes_in_use(stand, viewer, outsider, client_of):
    codes, page = listed(client_of(viewer), "specimen", sort="-attr_ring", attribute="clone")
    assert codes == "BACD"
    headers = re.findall(r"sort=-?attr_(\w+)[^>]*>", page.partition("<thead")[2].partition("</thead")[0])
    assert headers == ["clone", "ring", "soil", "sawn"]
    assert 'name="attr_clone" value="C2">' in page
    assert "C2" not in listed(client_of(outsider), "specimen", attribute="clone")[1]
    assert listed(client_of(viewer), "tree", attr_soil="loam")[0] == "T1"


def test_the_search_box_finds_chinese_values(stand, viewer):
    stand.add(Tree, "T3", {"provenance": "云南"})
    assert [[each.code for each in found.records] for found in find(viewer, "云南")] == [["T3"]]


def test_a_form_changes_an_attribute_and_the_history_names_it(stand, editor, client_of):
    client, tree = client_of(editor), stand.tree
    values = {"project": tree.project_id, "code": "T1", "site": tree.site_id, "attr_clone": "108", "attr_block": "II"}
    assert client.post(reverse("records:tree-edit", args=[tree.pk]), values).status_code == 302
    assert tree.stored().attributes == {"clone": "108", "block": "II"}
    event = Event.objects.first()
    changes = line_of(event, Names(editor, [event])).changes
    assert [(each.name, each.before, each.after) for each in changes] == [("Block", "—", "II"), ("Clone", "107", "108")]

    specimen = Specimen.objects.get(code="A")
    assert re.search(r">108</a> <span[^>]*>from T1", client.get(specimen.get_absolute_url()).text)
    form = client.get(reverse("records:specimen-edit", args=[specimen.pk])).context["form"]
    assert [name for name in form.fields if name.startswith("attr_")] == ["attr_ring", "attr_distance_from_pith"]


def test_an_attribute_is_added_by_its_name_alone(stand, editor, client_of):
    client, url = client_of(editor), reverse("records:attribute-add")
    for name in ("Wood zone", "耐久等级"):
        assert (
            client.post(url, {"name": name, "kind": "category", "holder": "specimen"}, follow=True).status_code == 200
        )
    assert [each.key for each in defined()][-2:] == ["wood_zone", "attribute_1"]
    assert "would also mean “Clone”" in client.post(url, {"name": "无性系", "kind": "text", "holder": "tree"}).text
    page = client.get(Attribute.objects.get(key="clone").get_absolute_url())
    assert page.context["counts"] == [("107", 2, 1), ("C2", 1, 1)]


def test_the_api_changes_only_the_attributes_that_it_names(stand, editor, client_of):
    client, specimen = client_of(editor), Specimen.objects.get(code="A")
    url = reverse("api:specimen-detail", args=[specimen.pk])
    assert client.get(url).data["attributes"] == EXPECTED["A"]
    changed = client.patch(url, {"attributes": {"ring": None, "distance_from_pith": 12, "clone": "107"}}, format="json")
    assert (changed.status_code, specimen.stored().attributes) == (200, {"distance_from_pith": 12})
    for refused in ({"clone": None}, {"clone": "C9"}, {"colour": "red"}, {"ring": "x"}):
        assert client.patch(url, {"attributes": refused}, format="json").status_code == 400
    trees = [{"project": specimen.project_id, "code": f"N{k}", "attributes": {"clone": k}} for k in range(2)]
    added = client.post(reverse("api:tree-list"), trees, format="json").data
    assert [each["attributes"] for each in added] == [{"clone": "0"}, {"clone": "1"}]


def test_a_test_report_is_grouped_and_filtered_by_attributes(stand, editor, client_of):
    with acting(editor):
        lignin = Property.objects.create(key="klason", name="Klason lignin")
        for specimen, value in zip(Specimen.objects.all(), (20, 30, 24, 27), strict=True):
            Result.objects.create(state=State.objects.create(specimen=specimen), property=lignin, value=value)

    def means(**query):
        lines = client_of(editor).get(reverse("api:result-report"), query).data["properties"][0]["as_tested"]
        return {line["group"]: float(line["mean"]) for line in lines if line["group"] != "All"}

    assert means(by="clone") == {"107": 22, "C2": 30, "Not recorded": 27}
    assert means(by="ring", attr_clone="C2") == {"10.5": 30}
    assert client_of(editor).get(reverse("api:result-report"), {"by": "colour"}).status_code == 400
    assert ">C2<" in client_of(editor).get(reverse("records:report"), {"by": "clone"}).text
