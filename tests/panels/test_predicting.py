import pytest

from analysis.panels import predicting
from analysis.panels.models import PanelBatch
from analysis.panels.reading import pieces_of, remarks_of
from analysis.registry import predicting as registry
from analysis.registry.models import Prediction
from instruments.models import Spectrum


def test_a_panel_answers_as_its_models_do_alone_and_only_once(editor, panel, identifier, version):
    scans = Spectrum.objects.filter(state__specimen__code__in=["S000", "S001"])
    batch = predicting.predict_stored(editor, panel, scans)
    assert predicting.predict_stored(editor, panel, scans) == batch
    assert Prediction.objects.count() == 4

    pieces = pieces_of(batch)
    assert [(piece.name, [row["property"] for row in piece.rows()]) for piece in pieces] == [
        ("S000", ["species", "strength"]),
        ("S001", ["species", "strength"]),
    ]
    X, nm = [scan.values for scan in scans.filter(state__specimen__code="S001")], scans[0].axis.wavelengths_nm
    (alone,) = version.fitted().predict(X, nm, specimens=[0, 0])
    assert pieces[1].rows()[1]["value"] == pytest.approx(alone.value)
    assert pieces[1].rows()[1]["model_status"] == "candidate"
    assert "Strength: The model is a candidate, which nobody has approved yet." in remarks_of(batch)
    assert registry.predict_stored(editor, identifier, scans).pk in batch.batch_ids

    predicting.withdraw(editor, batch)
    assert not (PanelBatch.objects.exists())
    assert not (Prediction.objects.exists())
