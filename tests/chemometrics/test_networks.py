import subprocess
import sys

import numpy as np
import pytest
from scipy.optimize import minimize

from analysis.chemometrics import GA, SPA, ATSpecNet, BPRegressor, SelectorChain, StratifiedSplit, save
from analysis.chemometrics.models import backpropagation
from analysis.chemometrics.models.atspecnet import initial_layers
from lims.errors import InputError

from .support import mixtures


def test_the_compiled_tanh_is_right_to_single_precision():
    points = np.linspace(-30, 30, 6001, dtype=np.float32)
    values = points.copy()
    backpropagation._tanh(values)
    np.testing.assert_allclose(values, np.tanh(points.astype(float)), atol=3e-7)


def test_training_ends_at_a_minimum_of_the_stated_loss():
    random = np.random.default_rng(0)
    inputs = np.vstack([random.uniform(-1, 1, (2, 50)), np.ones(50)]).astype(np.float32)
    targets = np.array([np.sin(3 * inputs[0]), inputs[1] + 2])

    def loss(weights):
        first, second = weights[:9].reshape(3, 3), weights[9:].reshape(2, 4)
        errors = second[:, :3] @ np.tanh(first @ inputs) + second[:, 3:] - targets
        return (np.sum(errors**2) + 0.1 * (np.sum(first[:, :2] ** 2) + np.sum(second[:, :3] ** 2))) / 100

    weights, iterations = backpropagation.train(inputs, targets, random.uniform(-1, 1, 17), 3, 0.1, 2000)
    assert iterations < 2000
    assert loss(weights) == pytest.approx(minimize(loss, weights).fun, rel=1e-3)


def test_bp_learns_a_curved_relation_in_any_units():
    data, new = mixtures(120, 20), mixtures(50, 20, seed=1)
    model = BPRegressor().fit(1e4 * data.X + 5e4, 1e-6 * (data.y - 100) ** 2)
    assert model.score(1e4 * new.X + 5e4, 1e-6 * (new.y - 100) ** 2) > 0.95


def test_bp_ignores_a_column_that_was_constant():
    data = mixtures()
    data.X[:, 5] = 0.1
    model = BPRegressor().fit(data.X, data.y)
    np.testing.assert_array_equal(model.predict(data.X + 9 * (np.arange(60) == 5)), model.predict(data.X))


@pytest.mark.parametrize("is_species", [False, True])
def test_ga_recovers_planted_bands(is_species):
    X = np.random.default_rng(0).uniform(-1, 1, (120, 10))
    y = X[:, 2] * X[:, 7]
    y = np.where(y > 0, "birch", "pine") if is_species else y
    ga = GA(generations=15).fit(X, y, wavelengths=np.arange(1000, 1010))
    assert {1002, 1007} <= set(ga.wavelengths_)
    assert len(ga.wavelengths_) <= 3
    assert (np.diff(ga.trace_["error"]) <= 0).all()
    assert ga.search_error_ == ga.trace_["error"][-1] < ga.trace_["error"][0]


def test_ga_holds_out_whole_groups():
    random = np.random.default_rng(0)
    groups = np.repeat(np.arange(15), 4)
    X, y = random.normal(size=(15, 6))[groups], random.normal(size=15)[groups]
    ga = GA(population=4, generations=2)
    assert ga.fit(X, y).search_error_ < 0.05
    assert ga.fit(X, y, groups).search_error_ > 0.5


def test_ga_never_returns_an_empty_set():
    data = mixtures(12, 1)
    assert GA(population=3, generations=5).fit(data.X, data.y).get_support().tolist() == [True]


def test_spa_ga_finds_bands_for_species():
    data = mixtures(30, scans=2)
    chain = SelectorChain([SPA(), GA(population=6, generations=4)]).fit(data.X, data.labels, data.groups)
    assert chain.search_error_ < 0.1


def test_atspecnet_has_the_published_parameter_counts():
    sizes = [weights.size + biases.size for weights, biases in initial_layers(63, np.random.default_rng(0))]
    assert (sizes[:3], sum(sizes[3:]), sum(sizes)) == ([768, 41_024, 6_176], 5_865, 53_833)


@pytest.mark.parametrize("points", [8, 27, 28, 63])
def test_numpy_predicts_what_torch_scored_at_the_best_epoch(points):
    data = mixtures(20, points, scans=2)
    model = ATSpecNet(epochs=4).fit(data.X, data.y, data.groups)
    inner = StratifiedSplit(0.8, 0).test_mask(data.X, data.y, data.groups)
    error = np.sqrt(np.mean((model.predict(data.X[inner]) - data.y[inner]) ** 2))
    assert error == pytest.approx(model.trace_["validation_error"].min(), rel=1e-4)
    assert model.trace_["validation_error"][model.epoch_ - 1] == model.search_error_


def test_atspecnet_learns_and_predicts_elsewhere_without_torch(tmp_path):
    data, new = mixtures(96, 30), mixtures(40, 30, seed=1)
    model = ATSpecNet(epochs=40, learning_rate=0.001).fit(data.X, data.y)
    assert model.score(new.X, new.y) > 0.85
    save((model, new.X, model.predict(new.X)), tmp_path / "network.npz")
    script = (
        "import sys; from analysis.chemometrics import load; model, X, expected = load(sys.argv[1]);"
        "assert (model.predict(X) == expected).all(); assert not {'torch', 'django'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "network.npz"], check=True)


def test_atspecnet_refuses_too_few_wavelengths():
    data = mixtures(points=7)
    with pytest.raises(InputError, match="at least 8 wavelengths"):
        ATSpecNet().fit(data.X, data.y)


def test_atspecnet_takes_the_gpu_if_there_is_one_and_says_so_if_not():
    import torch

    data = mixtures(20, 30)
    if torch.cuda.is_available():
        first, again = (ATSpecNet(epochs=3).fit(data.X, data.y) for _ in range(2))
        assert first.device_ == "cuda"
        np.testing.assert_array_equal(first.predict(data.X), again.predict(data.X))
    else:
        with pytest.raises(InputError, match="No CUDA GPU"):
            ATSpecNet(device="cuda").fit(data.X, data.y)
