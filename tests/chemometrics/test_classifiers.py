import numpy as np
import pytest
from sklearn.cross_decomposition import PLSRegression

from analysis.chemometrics import PLSDA, SVM, BPClassifier
from lims.errors import InputError

from .support import mixtures

pytestmark = pytest.mark.filterwarnings("error")
each_classifier = pytest.mark.parametrize("model", [PLSDA(), SVM(), BPClassifier()], ids=repr)


@each_classifier
def test_distinct_species_are_told_apart_but_never_with_certainty(model):
    data, new = mixtures(), mixtures(seed=1)
    probabilities = model.fit(data.X, data.labels).predict_proba(new.X)
    assert (model.predict(new.X) == new.labels).all()
    assert (model.classes_[probabilities.argmax(axis=1)] == new.labels).all()
    assert 0.9 < probabilities.max(axis=1).mean() < 0.995


@each_classifier
def test_probabilities_match_the_share_of_right_answers(model):
    data, new = mixtures(150, 20, noise=0.35), mixtures(1500, 20, noise=0.35, seed=1)
    accuracy = model.fit(data.X, data.labels).score(new.X, new.labels)
    assert 0.45 < accuracy < 0.95
    assert model.predict_proba(new.X).max(axis=1).mean() == pytest.approx(accuracy, abs=0.08)


@each_classifier
def test_repeated_scans_of_meaningless_classes_earn_no_confidence(model):
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(30), 4)
    X, labels = random.normal(size=(30, 25))[groups] + random.normal(0, 0.01, (120, 25)), groups % 3
    assert model.fit(X, labels).predict_proba(X).max(axis=1).mean() > 0.9
    assert model.fit(X, labels, groups).predict_proba(X).max(axis=1).mean() < 0.7


@each_classifier
@pytest.mark.parametrize("others", [["birch", "larch", "pine"], ["birch"]])
def test_a_species_with_a_single_specimen_can_be_learned(model, others):
    data = mixtures(24, scans=3)
    rows = np.isin(data.labels, others)
    X, labels, groups = data.X[rows], data.labels[rows].astype(object), data.groups[rows]
    X[:3, :20] += 1
    labels[:3] = "紫檀"
    assert model.fit(X, labels, groups).classes_.tolist() == [*others, "紫檀"]
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)
    assert (model.predict(X) == labels).all()


@each_classifier
@pytest.mark.parametrize(
    ("labels", "message"),
    [
        (["pine"] * 6, "one class"),
        (["a", "b", None, "a", "b", "a"], "sample 3"),
        (np.linspace(0, 1, 6), "class labels"),
    ],
)
def test_unusable_labels_are_explained(model, labels, message):
    with pytest.raises(InputError, match=message):
        model.fit(mixtures(6).X, labels)


def test_plsda_is_scikit_learns_pls_on_each_indicator():
    data = mixtures()
    model = PLSDA(3).fit(data.X, data.labels)
    for at, name in enumerate(model.classes_):
        expected = PLSRegression(3, scale=False).fit(data.X, data.labels == name).predict(data.X)
        np.testing.assert_allclose(data.X @ model.coef_[at] + model.intercept_[at], expected, atol=1e-9)
