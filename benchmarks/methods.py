"""Time preprocessing, splits, outlier screens, models, GA and transfer, on simulated wood.

python -m benchmarks.methods                  beside scikit-learn, SciPy and chemotools (the `benchmarks` extra)
python -m benchmarks.methods sizes [NAME...]  time and peak memory of each method at three sizes
"""

import argparse
import time
import timeit
import warnings
from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

import numpy as np
from scipy.signal import savgol_filter
from sklearn import svm
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.neural_network import MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler

from analysis import chemometrics as cm
from analysis.chemometrics.blas import one_blas_thread
from analysis.chemometrics.folds import fold_of_row, splits
from analysis.chemometrics.inputs import fit_with
from analysis.chemometrics.models.bp import Trainer
from analysis.chemometrics.models.rbf import C_GRID, GAMMA_GRID
from analysis.chemometrics.selection.ga import Fitness

from .simulated_wood import Scans, scan_blocks
from .timing import Comparison, best_time, print_comparisons, print_sizes

STANDARDS = 30
METHODS: dict[str, Any] = {
    "Absorbance": cm.Absorbance(),
    "Splice correction": cm.SpliceCorrection((1000, 1400)),
    "Crop": cm.Crop(1000, 1600),
    "Resample": cm.Resample(2),
    "Moving average": cm.MovingAverage(),
    "Savitzky-Golay": cm.SavitzkyGolay(derivative=1),
    "Derivative": cm.Derivative(),
    "MSC": cm.MSC(),
    "SNV": cm.SNV(),
    "Detrend": cm.Detrend(),
    "Centre": cm.Centre(),
    "Autoscale": cm.Autoscale(),
    "Random split": cm.RandomSplit(),
    "Stratified split": cm.StratifiedSplit(),
    "Kennard-Stone": cm.KennardStone(),
    "SPXY": cm.SPXY(),
    "HLSR": cm.HLSR(),
    "ODXY": cm.ODXY(),
    "Spectral residual": cm.SpectralResidual(),
    "Monte-Carlo": cm.MonteCarloOutliers(),
    "SVR": cm.SVR(),
    "SVM": cm.SVM(),
    "PLS-DA": cm.PLSDA(),
    "BP regressor": cm.BPRegressor(),
    "BP classifier": cm.BPClassifier(),
    "ATSpecNet, one epoch": cm.ATSpecNet(epochs=1),
    "GA on 10 candidates": cm.GA(),
    "GA on all, one generation": cm.GA(generations=1),
    "Slope/bias-PLS": cm.TransferChain(adjustment=cm.SlopeBias()),
    "DS-PLS": cm.TransferChain(correction=cm.DS()),
    "PDS-PLS": cm.TransferChain(correction=cm.PDS()),
    "PDS-GFK-SVR": cm.TransferChain(correction=cm.PDS(), model=cm.GFKSVR()),
    "PDS-SWCSS-GFK-SVR": cm.TransferChain(correction=cm.PDS(), selection=cm.SWCSS(), model=cm.GFKSVR()),
}


def on_slave(X: np.ndarray) -> np.ndarray:
    """A second instrument with a shifted axis, and its own gain, baseline and noise."""
    blurred = 0.6 * X + 0.3 * np.pad(X[:, 2:], ((0, 0), (0, 2)), "edge")
    return blurred + np.linspace(0, 0.05, X.shape[1]) + np.random.default_rng(1).normal(0, 2e-4, X.shape)


def work_of(method: str, scans: Scans) -> Callable[[], object]:
    """Fit the method and apply it to the same spectra."""
    estimator, X, axis = clone(METHODS[method]), scans.X, scans.wavelengths
    y = scans.species if is_classifier(estimator) else scans.density
    if hasattr(estimator, "test_mask"):
        return partial(estimator.test_mask, X, y)
    if method == "GA on 10 candidates":
        columns = np.linspace(0, len(axis) - 1, 10).astype(int)
        X, axis = X[:, columns], axis[columns]
    standards = slice(None, None, max(len(X) // STANDARDS, 1))
    context = {"wavelengths": axis, "master_standards": X[standards], "slave_standards": on_slave(X[standards])}

    def work() -> object:
        fit_with(estimator, X, y, **context)
        return [getattr(estimator, name)(X) for name in ("transform", "predict") if hasattr(estimator, name)]

    return work


def time_at_size(method: str, n_rows: int, n_bands: int) -> float:
    work_of(method, scan_blocks(40, 1, 40))()
    return timeit.timeit(work_of(method, scan_blocks(n_rows, 1, n_bands)), number=1)


def mlp(max_iter: int) -> Any:
    network = MLPRegressor(
        hidden_layer_sizes=(10,), activation="tanh", solver="lbfgs", max_iter=max_iter, tol=1e-5, random_state=0
    )
    return make_pipeline(MinMaxScaler((-1, 1)), network)


def once(work: Callable[[], Any]) -> tuple[float, Any]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def ga_generation(name: str, X: np.ndarray, targets: np.ndarray, folds: np.ndarray) -> Comparison:
    """Twenty different strings in five folds. The mean errors show that the networks are trained as well."""
    random = np.random.default_rng(0)
    strings = (random.choice(np.arange(1, 1024), (20, 1), replace=False) >> np.arange(10) & 1).astype(bool)
    trainer = Trainer.seeded(10, targets.shape[1], 10, 1e-4, 100, random)

    @one_blas_thread()
    def batch() -> np.ndarray:
        return Fitness(X, targets, folds, trainer).errors(strings)

    def loop() -> list[float]:
        y, cv = targets.squeeze(), list(splits(folds))
        return [np.sqrt(np.mean((cross_val_predict(mlp(100), X[:, bits], y, cv=cv) - y) ** 2)) for bits in strings]

    theirs_s, errors = once(loop)
    work = f"GA, one generation, {name}; error {batch().mean():.3f} against {np.mean(errors):.3f}"
    return Comparison(work, best_time(batch), "scikit-learn MLP loop", theirs_s)


def grid_search(name: str, ours: Any, machine: Any, scans: Scans, y: np.ndarray, scoring: str) -> Comparison:
    prefix = type(machine).__name__.lower()
    peer = GridSearchCV(
        make_pipeline(StandardScaler(), machine),
        {f"{prefix}__C": C_GRID, f"{prefix}__gamma": GAMMA_GRID},
        scoring=scoring,
        cv=list(splits(fold_of_row(y, 5, scans.blocks))),
    )
    ours_s = best_time(partial(ours.fit, scans.X, y, scans.blocks))
    return Comparison(name, ours_s, "scikit-learn", once(partial(peer.fit, scans.X, y))[0])


def model_comparisons() -> Iterator[Comparison]:
    blocks, boards = scan_blocks(50, 8, 512), scan_blocks(120, 1, 512)
    bands = np.linspace(0, 511, 10).astype(int)
    indicators = (blocks.species[:, None] == np.unique(blocks.species)).astype(float)
    density = np.interp(boards.density, np.sort(boards.density)[[0, -1]], [-1, 1])
    folds = fold_of_row(blocks.species, 5, blocks.blocks)
    yield ga_generation("10 species, 400 × 10", cm.SNV().fit_transform(blocks.X)[:, bands], indicators, folds)
    yield ga_generation("density, 120 × 10", boards.X[:, bands], density[:, None], fold_of_row(density))

    ours_s, theirs_s = (best_time(partial(model.fit, boards.X, density), 2) for model in (cm.BPRegressor(), mlp(500)))
    yield Comparison("BP network, 120 × 512", ours_s, "scikit-learn", theirs_s)
    scaled = (density - density.mean()) / density.std(ddof=1)
    yield grid_search("SVR search, 120 × 512", cm.SVR(), svm.SVR(), boards, scaled, "neg_mean_squared_error")
    yield grid_search("SVM search, 120 × 512", cm.SVM(), svm.SVC(), boards, boards.species, "accuracy")


def treatment_comparisons() -> Iterator[Comparison]:
    from chemotools import adaptation, baseline, scatter, smooth

    X = scan_blocks(500, 1, 1500).X
    ours_s = best_time(partial(cm.SavitzkyGolay(11, 2, 1).fit_transform, X), 20)
    yield Comparison("Savitzky-Golay, 500 × 1,500", ours_s, "SciPy", best_time(partial(savgol_filter, X, 11, 2, 1), 20))
    for name, ours, library, theirs in (
        ("Moving average", cm.MovingAverage(11), "chemotools", smooth.MeanFilter(11)),
        ("SNV", cm.SNV(), "chemotools", scatter.StandardNormalVariate()),
        ("MSC", cm.MSC(), "chemotools", scatter.MultiplicativeScatterCorrection()),
        ("Detrend", cm.Detrend(2), "chemotools", baseline.PolynomialCorrection(2)),
        ("Autoscale", cm.Autoscale(), "scikit-learn", StandardScaler()),
    ):
        ours_s, theirs_s = (best_time(partial(step.fit_transform, X), 10) for step in (ours, theirs))
        yield Comparison(f"{name}, 500 × 1,500", ours_s, library, theirs_s)

    master, slave = X[::17], on_slave(X[::17])
    for name, ours, theirs in (
        ("DS", cm.DS(), adaptation.DirectStandardization()),
        ("PDS", cm.PDS(5, 2), adaptation.PiecewiseDirectStandardization(window_length=5, n_components=2, scale=False)),
    ):
        ours_s = best_time(lambda step=ours: step.fit(slave, master).transform(X))  # type: ignore[misc]
        theirs_s = best_time(lambda step=theirs: step.fit(slave, X_source=master).transform(X), 1)  # type: ignore[misc]
        yield Comparison(f"{name}, 30 standards, 500 × 1,500", ours_s, "chemotools", theirs_s)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("what", nargs="?", choices=("peers", "sizes"), default="peers")
    parser.add_argument("names", nargs="*", help=", ".join(METHODS))
    arguments = parser.parse_args()
    if arguments.what == "sizes":
        print_sizes(time_at_size, arguments.names or METHODS)
    else:
        warnings.simplefilter("ignore", ConvergenceWarning)
        print_comparisons([*model_comparisons(), *treatment_comparisons()])
