import io
import zipfile

from django.db.models import F, QuerySet

from analysis.registry import lineage, predicting
from instruments.importing import import_table
from instruments.models import SourceFile
from lims.records.models import Result
from tests.labs import freeze_strength, strength_table
from tests.registry.conftest import build


def link_of(kind, links):
    return next(link for link in links if link.kind == kind)


def test_a_model_at_12_per_cent_lists_the_values_that_it_learnt(client_of, editor, project, specimens):
    QuerySet(Result).update(value_at_12=F("value") + 1000)
    version = build(editor, freeze_strength(editor, project, at_12=True))
    learnt, client = version.run.calibration.content.rows[-1], client_of(editor)

    assert f"{learnt.code}: {learnt.value:g}" in client.get(f"/models/{version.pk}/origins/").text.replace(",", "")
    results = next(
        link for link in client.get(f"/api/models/{version.pk}/provenance/").json() if link["kind"] == "result"
    )
    assert results["records"][0]["label"] == f"Strength {learnt.value:g} MPa at 12 % moisture"


def test_the_further_original_files_are_a_link_to_all_of_them(client_of, editor, project):
    options = {"instrument": "Master", "target": "strength", "id_column": "specimen", "signal": "absorbance"}
    for k in range(7):
        import_table(editor, project, f"day{k}.csv", strength_table(4, seed=k, prefix=f"D{k}-"), **options)
    version, client = build(editor, freeze_strength(editor, project)), client_of(editor)

    [(_dataset, url)] = link_of("sourcefile", lineage.origins(editor, version)).lists
    assert f'<a href="{url}">and 2 more</a>' in client.get(f"/models/{version.pk}/origins/").text
    assert set(client.get(url).context["table"].data) == set(SourceFile.objects.all())


def test_a_prediction_from_a_zip_leads_back_to_it(client_of, editor, version):
    with zipfile.ZipFile(packed := io.BytesIO(), "w") as archive:
        archive.writestr("new.csv", strength_table(2))
    batch = predicting.predict_files(editor, version, [("scans.zip", packed.getvalue())])
    client, url = client_of(editor), f"/predictions/{batch.pk}/input/"

    assert f'<a href="{url}">scans.zip</a>' in client.get(batch.predictions.first().get_absolute_url()).text
    assert b"".join(client.get(url)) == packed.getvalue()
