from datetime import date
from decimal import Decimal

import pytest
from django.urls import reverse
from django.utils import timezone, translation

from lims.core.editing import ConflictError, save_record
from lims.core.history import acting
from lims.core.models import Event
from lims.errors import InputError
from lims.records.catalogue import method_named
from lims.records.cutting import CuttingPlan, cut_batch
from lims.records.models import Log, Property, Result, Site, Species, Specimen, State, Test, Tree
from lims.records.sheets import export_file, sheets
from lims.sheets import read_table, write_csv
from tests.records.bringing import SheetError, bring_sheet, preview_sheet
from tests.records.conftest import BEAM, BENDING, MASSES, MOISTURE
from tests.records.forms import interpreted, store


@pytest.fixture
def bring(editor, project):
    def bring(key, text, digest="", into=project, **options):
        return bring_sheet(editor, into, key, text, digest, **options)

    return bring


@pytest.mark.parametrize(
    "content",
    [
        "code,species,age_years,diameter_cm,felled_on\n007,Larix gmelinii,45,28.5,2024-03-15\n",
        "Trees of spring\n\nCode ; SPECIES;Age (years);DBH (cm);Felled on\n"
        " 007 ;larix  gmelinii;45;28,5;15.03.2024\n;;;;\n",
        "样木编号,树种,树龄/年,胸径（mm）,采伐日期\n007,兴安落叶松,45,285,2024年3月15日\n".encode("gbk"),
        "felled on\tdiameter\tage\tspecies\ttree id\n15 Mar 2024\t28.50\t45.0\tLarix gmelinii\t007\n".encode("utf-16"),
    ],
)
def test_a_sheet_as_people_save_it_gives_the_same_record(bring, larch, content):
    bring("trees", content)
    values = Tree.objects.values_list("code", "species", "age_years", "diameter_cm", "felled_on")
    assert list(values) == [("007", larch.pk, 45, 28.5, date(2024, 3, 15))]


def test_every_bad_cell_is_listed_and_nothing_is_stored(bring, larch):
    text = "code,species,site,age,height_m,felled_on\n"
    text += "T1,Pinus,A,4.5,tall,2024-13-45\nT2,,A,,900,\n,,,3,,\nT3,,A,1,,\nT3,,,2,,\n"
    with pytest.raises(SheetError) as caught:
        bring("trees", text)
    assert {(problem.row, problem.column) for problem in caught.value.preview.problems} == {
        *((2, column) for column in ["age", "height_m", "felled_on"]),
        (3, "height_m"),
        (4, "code"),
        (6, "age"),
    }
    assert not Tree.objects.exists()
    assert not Site.objects.exists()


def test_a_flat_sheet_adds_the_trees_logs_and_strips_that_it_names(bring, larch):
    text = "试样编号,树种,树号,试材段号,试条号,用途\nA,兴安落叶松,T1,1,N1,抗弯\nB,兴安落叶松,T2,1,N1,density\n"
    assert bring("specimens", text).also_added["Strips"] == ["T1-1-N1", "T2-1-N1"]
    specimen = Specimen.objects.get(code="A")
    assert (specimen.tree.species, specimen.purpose, specimen.position, specimen.states.count()) == (
        larch,
        "bending",
        "N1",
        1,
    )
    events = Event.objects.count()
    assert bring("specimens", text).unchanged == 2
    assert Event.objects.count() == events


def test_an_empty_cell_erases_nothing_and_a_stale_preview_is_refused(bring, editor, project):
    bring("trees", "code,age,notes\nT1,40,Leaning\n")
    text = "code,age,notes\nT1,41,\n"
    preview = preview_sheet(editor, project, "trees", text)
    assert [(change.before, change.after) for change in preview.changes] == [("40", "41")]
    bring("trees", "code,age\nT1,45\n")
    with pytest.raises(ConflictError):
        bring("trees", text, digest=preview.digest)
    assert Tree.objects.values_list("age_years", "notes").get() == (45, "Leaning")


def test_measurements_are_converted_computed_and_corrected(bring, states):
    text = "试样编号,宽度 b(mm),h (mm),最大载荷/kN,含水率(%)\nT1-1-N-B1,20.1,19.9,2.000,11.4\nT1-1-N-B2,,,,\n"
    assert bring("tests-bending_strength", text, method=method_named(BENDING)).added == 1
    assert Result.objects.values_list("value", "value_at_12").get() == (90.5, 88.3)
    correction = "specimen,max load (N)\nT1-1-N-B1,2.1\n"
    with pytest.raises(InputError, match="reason"):
        bring("tests-bending_strength", correction)
    with pytest.raises(InputError, match="unusual"):
        bring("tests-bending_strength", correction, reason="Misread")
    bring("tests-bending_strength", correction.replace("(N)", "(kN)"), reason="Misread")
    assert Result.objects.usable().get().value == 95.0


def test_an_unknown_unit_is_never_taken_for_the_right_one(bring, states):
    with pytest.raises(SheetError, match="in N, not in “lb”"):
        bring("tests-bending_strength", "specimen,max load (lb)\nT1-1-N-B1,450\n", method=method_named(BENDING))


def test_results_come_one_a_row_or_one_a_column(bring, states):
    bring("properties", "key,name,unit\nlignin,木质素,%\n")
    bring("results", "specimen,property,value,unit\nT1-1-N-B1,Bending modulus,11.44,GPa\n")
    bring("results", "试样编号,木质素(%),气干密度 (kg/m3)\nT1-1-N-B1,27.10,561\n")
    values = {result.property.key: result.decimal for result in Result.objects.all()}
    assert values == {"bending_modulus": 11440, "lignin": Decimal("27.10"), "density_air_dry": Decimal("0.561")}


@pytest.fixture
def full_project(states, record, editor, project, bring):
    bring("trees", 'code,site,height_m,felled_on,notes\nT1,Mohe,18.25,2024-03-04,"=1+1; ""two""\nlines"\n')
    record(states[0], MOISTURE, MASSES)
    record(states[0], tested_on=date(2024, 5, 6), notes="-")
    record(states[1], measurements={**BEAM, "max_load_n": 150}, confirmed=True)
    record(states[2], invalid_reason="节子")
    record(states[4], measurements={"width_mm": 20}, may_be_unfinished=True)
    record(states[3], "GB/T 1941-2009", {"end_load_1_n": 3000, "end_depth": "half", "moisture_pct": 11.4})
    with acting(editor):
        lignin = Property.objects.create(key="lignin", name="Lignin", unit="%")
        Result.objects.create(state=states[0], property=lignin, value=0.1 + 0.2)
    save_record(editor, State(specimen=states[0].specimen, code="dried", at=timezone.now(), moisture_pct=1 / 3))


def records_of(sheet, project):
    records = sheet.model.objects.filter(project=project) if sheet.has_project else sheet.model.objects.all()
    return records.filter(kind=sheet.procedure.key) if sheet.model is Test else records


@pytest.fixture
def language(request):
    with translation.override(request.param):
        yield


@pytest.mark.parametrize("language", ["zh-hans"], indirect=True)
def test_a_chinese_export_spells_its_choices_in_chinese(bring, language):
    bring("species", "name,wood_type\nBetula costata,hardwood\n")
    assert "阔叶" in export_file(Species.objects.all(), "csv")[0].decode()


@pytest.mark.parametrize(
    ("file_format", "language"), [("csv", "en"), ("xlsx", "en"), ("xlsx", "zh-hans")], indirect=["language"]
)
def test_every_export_imports_again_here_and_elsewhere(
    full_project, bring, add_project, project, editor, file_format, language
):
    copy = add_project("Copy", editor=editor)
    # Tests come before the results that they compute.
    for sheet in sorted(sheets().values(), key=lambda sheet: sheet.model is Result):
        if sheet.key == "tests" or not (records := records_of(sheet, project)):
            continue
        content, name = export_file(records, file_format)
        again = bring(sheet.key, content)
        assert (again.added, again.changed, again.reading.ignored_columns) == (0, 0, []), sheet.key
        bring(sheet.key, content, into=copy)
        tables = [read_table(each, name) for each in (content, export_file(records_of(sheet, copy), file_format)[0])]
        first, second = (sorted(table.row(row)[:-1] for row in range(len(table))) for table in tables)
        assert first == second, sheet.key


def test_an_export_of_two_projects_goes_back_one_at_a_time(bring, add_project, editor):
    bring("trees", "code,age\nT1,40\n")
    bring("trees", "code,age\nT1,80\n", into=add_project("Other", editor=editor))
    again = bring("trees", export_file(Tree.objects.all(), "csv")[0])
    assert (again.unchanged, again.changed, again.other_projects) == (1, 0, 1)


def test_every_template_is_understood(client_of, editor, project):
    for key, sheet in sheets().items():
        if key == "tests":
            continue
        template = client_of(editor).get(reverse("records:template"), {"sheet": key, "export": "csv"}).getvalue()
        filled = template + b",".join([b"1"] * len(sheet.template_columns))
        headers = preview_sheet(editor, project, key, filled).reading.headers
        assert list(headers) == [column.key for column in sheet.template_columns]


def test_masses_come_in_two_sheets_a_day_apart(bring, states):
    wet, method = "试样编号;试验时质量 (g)\nT1-1-N-B1;4,512\n", method_named(MOISTURE)
    with pytest.raises(SheetError, match="Oven-dry mass is missing"):
        bring("tests-moisture", wet, method=method)
    bring("tests-moisture", wet, method=method, may_be_unfinished=True)
    bring("tests-moisture", "specimen,dry mass\nt1-1-n-b1,4050 mg\n")
    assert Result.objects.get().decimal == Decimal("11.4")


def test_the_grids_sheet_is_filled_in_and_imported(bring, batch, client_of, editor):
    asked = {"batch": batch.pk, "kind": "moisture", "export": "xlsx"}
    table = read_table(client_of(editor).get(reverse("records:grid"), asked).getvalue(), "sheet.xlsx")
    rows = [table.row(index) for index in range(len(table))]
    rows[1][2:4] = MASSES.values()
    assert (len(rows), bring("tests-moisture", write_csv(table.headers, rows)).added) == (6, 1)
    assert Result.objects.values_list("state__specimen__code", "value").get() == ("T1-1-N-B2", 11.4)


def test_codes_saved_as_decimals_and_units_in_cells_are_understood(bring):
    bring("logs", "code,tree,length (m),notes,comment\n1.1,1.0,205 cm,a\xa0b,c\n1.0,2.0,2 m,,\n")
    assert list(Log.objects.order_by("id").values_list("code", "tree__code", "length_m", "notes")) == [
        ("1.1", "1", 2.05, "a b"),
        ("1.0", "2", 2, ""),
    ]


def test_a_sheet_may_link_to_more_than_a_thousand_records(bring, editor, project):
    cut_batch(editor, project, CuttingPlan("L", {"density": 1}, strips=[f"S{number}" for number in range(1001)]))
    assert bring("specimens", export_file(Specimen.objects.all(), "csv")[0]).unchanged == 1001


def test_a_species_that_the_lab_lacks_is_offered(editor, project):
    text = "code,species,tree\nA,Pinus,T1\nB,pinus,T1\n"
    assert interpreted(editor, project, text, "specimens", create_specimens=False).questions == [
        "The lab lacks these species: Pinus."
    ]
    store(editor, interpreted(editor, project, text, "specimens"))
    assert set(Specimen.objects.values_list("species__name", "tree__species__name")) == {("Pinus", "Pinus")}


def test_a_short_code_is_not_taken_for_a_statistic(editor, project):
    preview = interpreted(editor, project, "code,place,altitude\nHLJ,Mohe,300\nSD,Tai'an,150\nTotal,,450\n", "sites")
    assert (preview.added, preview.obstacles, preview.reading.skipped_rows) == (2, [], [4])
