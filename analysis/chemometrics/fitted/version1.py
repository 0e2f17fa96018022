"""Version 1 saved each estimator's attributes. This turns them into operations, and knows nothing of today's classes.

Its constants are those of that release, and stay as they are.
"""

from collections.abc import Iterable
from types import SimpleNamespace as Old
from typing import Any

import numpy as np

from . import operations as op
from .answers import (
    ByScans,
    Classification,
    Identification,
    Novelty,
    Region,
    Regression,
    Strangeness,
    pooled_share,
    trusted_range,
    values_and_spreads,
)
from .archive import SavedEstimator
from .program import Program

FORMAT = ("xylolab-chemometrics", 1)
# How far the probe's answer may move, as a share of its interval. On very few bands, an automatic model could give a
# little weight to a member that had learnt from round-off alone, which no other arithmetic repeats.
PROBE_TOLERANCE = 0.02
# Classes that other estimators were built of, and the attributes that held them.
PARTS = frozenset({"Bridge", "Bridges", "Ensemble", "Member", "Novelty", "Strangeness", "Subspace", "View"})
HOLDERS = frozenset({"bridges_", "domain_", "ensemble_", "master_domain_", "novelty_", "shapes_", "spectra_"})

_TINY = float(np.finfo(float).tiny)
_LENGTHS = {"matern": 3.0, "rbf": 4.0, "local": 1.0, "near": 0.5}
_NORMALISED_FIRST = ("snv_d1", "snv_d2")
_NORMALISED_LAST = ("snv", "d1_snv", "d2_snv", "smooth_d1_snv")


def model(saved: dict[str, Any]) -> dict[str, Any]:
    """The fields of a model, from the content of its file."""
    if saved["format"] != "xylolab-model-1":
        raise ValueError("not a model")
    state = dict(saved["model"])
    fit, guard, _intervals = (state.pop(name) for name in ("fit", "guard", "intervals"))
    treated, estimator = _programs(fit["transformers"]), fit["model"]
    if guard:
        domain = [Region(_programs([*guard["transformers"], guard["model"]]))]
    else:
        domain = [region.after(treated) for region in estimator.regions_]
    answer: Identification | Regression
    if state["task"] == "species":
        answer = Identification(estimator.classification_.after(treated), ByScans.always(1.0), None)
    else:
        # The probe's interval gives the width, for which the saved errors would need Student's law, and so SciPy.
        estimate, (lower, upper) = Program.of(treated, estimator.program_), saved["answer"]
        width = (upper - lower) / 2 / values_and_spreads(estimate, state["probe"][None])[0, 1]
        answer = Regression(estimate, ByScans.always(width**2), trusted_range(*state["value_range"]))
    return state | {"answer": answer, "domain": domain, "probe_answer": saved["answer"]}


def treatment(saved: dict[str, Any]) -> dict[str, Any]:
    return {"program": _programs(saved["transformers"]), "axis": saved["axis"]}


def converted(saved: SavedEstimator) -> Old:
    """The estimator's attributes, with those that version 2 has in addition. Its parts were converted before it."""
    old = Old(**saved.settings, **saved.learned)
    vars(old).update(_additions(saved.name, old) if saved.learned else {})
    return old


def _additions(name: str, old: Any) -> dict[str, Any]:
    match name:
        case "PLSDA":
            return _scoring(old, op.linear(old.coef_.T, old.intercept_))
        case "BPClassifier":
            return _scoring(old, *_network(old.layers_))
        case "SVM":
            return _scoring(old, *_support(old), op.Duels(old.support_classes_, old.dual_coef_, old.intercept_))
        case "AutoRegressor":
            variance = op.Linear(np.diag([1.0, 3.0]), np.array([0, old.inner_error_**2 + _TINY]))
            return _explained(old, old.ensemble_) | {"program_": Program.of(*_ensemble(old), variance)}
        case "AutoClassifier":
            return _explained(old, old.ensemble_) | {"classification_": _auto_classification(old)}
        case "AutoTransfer":
            return _explained(old, old.bridges_) | _auto_transfer(old)
    steps = _steps(name, old)
    return {} if steps is None else {"program_": Program.of(*steps)}


def _programs(estimators: Iterable[Any]) -> Program:
    return Program.of(*(each.program_ for each in estimators if each is not None))


def _steps(name: str, old: Any) -> list[op.Operation | Program] | None:
    if hasattr(old, "support_"):
        return [op.Columns(old.support_)]
    match name:
        case "Absorbance":
            return [op.Absorbance(0.01 if old.percent else 1.0, old.floor or 0.0)]
        case "SpliceCorrection":
            return [op.Splice(old.edges_, old.anchor_, old.below_, old.above_, old.mode == "ratio")]
        case "Crop":
            return [op.columns(slice(*old.span_), old.n_features_in_)]
        case "Derivative" | "Resample" | "SavitzkyGolay":
            return [op.Band(old.n_features_in_, old.starts_, old.weights_)]
        case "MovingAverage":
            return [op.moving_means(min(old.window, old.n_features_in_), old.n_features_in_)]
        case "Detrend":
            return [op.Remove(old.basis_, np.ones(old.basis_.shape[1]))]
        case "MSC":
            return [op.MSC(old.reference_, 1e-8)]
        case "SNV":
            return [op.SNV(1e-12)]
        case "Centre":
            return [op.Scale(old.mean_)]
        case "Autoscale":
            return [op.Scale(old.mean_, 1 / old.scale_)]
        case "PCA":
            return [op.Scale(old.mean_), op.linear(old.components_.T)]
        case "GFK":
            return [op.linear(old.factor_)]
        case "DS":
            return [op.Scale(old.slave_mean_), op.linear(old.directions_), op.linear(old.images_, old.master_mean_)]
        case "PDS":
            return [op.Band(old.n_features_in_, old.starts_, old.weights_), op.Scale(-old.offsets_)]
        case "PLS":
            return [op.linear(old.coef_, old.intercept_)]
        case "SlopeBias":
            return [op.linear(np.array([old.slope_]), old.intercept_)]
        case "SVR":
            return [*_support(old), op.linear(old.dual_coef_, old.intercept_)]
        case "GFKSVR":
            return [_programs([old.scaler_, old.gfk_, old.svr_])]
        case "BPRegressor":
            return [*_network(old.layers_)]
        case "ATSpecNet":
            dense = [step for weights, biases in old.layers_[3:] for step in (op.linear(weights.T, biases), op.Tanh())]
            convolutions = op.Convolutions(old.layers_[:3], old.n_features_in_ < 28)
            value = op.linear(np.array([old.y_scale_]), old.y_middle_)
            return [op.Scale(old.x_mean_, 1 / old.x_scale_), convolutions, *dense, value]
        case "TransferChain":
            first = [op.columns(slice(1), 2)] if hasattr(old.model_, "members_") else []
            modelled = _programs([*old.slave_steps_, old.correction_, old.selection_, old.model_])
            return [modelled, *first, _programs([old.adjustment_])]
        case "Domain":
            return [_domain(old)]
    return None


def _support(old: Any) -> list[op.Operation]:
    return [op.Scale(old.x_mean_, 1 / old.x_scale_), op.Kernel((), old.support_vectors_, "gaussian", old.gamma_)]


def _network(layers: Any) -> list[op.Operation]:
    first, second = (op.linear(layer[:, :-1].T, layer[:, -1]) for layer in layers)
    return [first, op.Tanh(), second]


def _scoring(old: Any, *scores: op.Operation) -> dict[str, Any]:
    return {"classification_": Classification(Program(scores), op.linear(old.sharpness_ * np.eye(len(old.classes_))))}


def _domain(old: Any) -> op.Operation:
    chains = _distances(old.spectra_)
    if old.shapes_:
        starts = np.linspace(0, old.n_features_in_, 40, endpoint=False).astype(int)
        slopes = op.Band(40, np.arange(39), np.tile([-1.0, 1.0], (39, 1)))
        shapes = [op.bin_means(starts, old.n_features_in_), slopes, op.Normalise(_TINY)]
        chains.append([*shapes, *_distances(old.shapes_)[1]])
    return op.Branches(chains)


def _distances(old: Any) -> list[list[op.Operation]]:
    centre, scores = op.Scale(old.mean_), op.linear(old.axes_ / old.deviations_)
    chains: list[list[op.Operation]] = [
        [centre, scores, op.Length()],
        [centre, op.Remove(old.axes_, np.ones(len(old.deviations_))), op.Length()],
        [centre, scores, op.Nearest(old.neighbours_)],
    ]
    return [[*chain, op.linear(np.array([1 / limit]))] for chain, limit in zip(chains, old.limits_, strict=True)]


def _binning(old: Any) -> Program:
    count = old.n_features_in_
    return Program([op.bin_means(np.arange(0, count, -(-count // 400)), count)] if count > 400 else [])


def _view(view: Any, examples: np.ndarray) -> list[op.Operation]:
    # Version 1 took this floor from each spectrum. It lies some ten digits below what it is added to.
    normalise = op.Normalise(1e-18 * float(np.vecdot(examples, examples).mean()) + _TINY)
    count = examples.shape[1]
    chain: list[op.Operation] = [normalise] if view.treatment in _NORMALISED_FIRST else []
    if view.filter_ is not None:
        chain.append(op.Band(count, *view.filter_))
    if view.stop_ - view.start_ < count:
        chain.append(op.columns(slice(view.start_, view.stop_), count))
    if view.treatment in _NORMALISED_LAST:
        chain.append(normalise)
    chain.append(op.Scale(view.mean_, None if (view.scales_ == 1).all() else view.scales_))
    return [*chain, op.Remove(view.axes_, view.shrinkage_)] if view.shrinkage_.size else chain


def _member(member: Any, examples: np.ndarray) -> list[op.Operation]:
    features, weights = _view(member.view, examples), op.linear(member.coefficients_, member.intercept_)
    if member.anchors_ is None:
        return [*features, weights]
    shape, factor = ("gaussian", 0.5) if member.kernel == "rbf" else ("matern", 3.0)
    gamma = factor / (member.spread_ * _LENGTHS[member.kernel] ** 2)
    return [op.Kernel(features, member.anchors_, shape, gamma), weights]


def _ensemble(old: Any) -> list[op.Operation | Program]:
    members = op.Branches([_member(member, old.examples_) for member in old.ensemble_.members_])
    return [_binning(old), members, op.Blend(old.ensemble_.weights_)]


def _explained(old: Any, average: Any) -> dict[str, Any]:
    described = []
    for member, weight, error in zip(average.members_, average.weights_, average.errors_, strict=True):
        view = member.view_ if hasattr(member, "mapping") else member.view
        facts = {"treatment": view.treatment, "scaling": view.scaling, "range_nm": list(view.range_nm_)}
        facts |= {"mapping": member.mapping} if hasattr(member, "mapping") else {}
        described.append(facts | {"model": member.kernel, "weight": float(weight), "error": float(error)})
    return {"members_": described, "n_candidates_": average.n_candidates_}


def _auto_classification(old: Any) -> Classification:
    count, binning, known = len(old.classes_), _binning(old), old.novelty_.specimens_
    spread = op.linear(np.array([1 / np.sqrt(known.var(axis=0).sum() or 1.0)]))
    distance = Program.of(binning, *_view(old.novelty_.view_, old.examples_), op.Nearest(known), spread)
    single, pooled = (
        Strangeness(each.centres_, each.spreads_, each.limit_) for each in (old.novelty_.single_, old.novelty_.pooled_)
    )
    return Classification(
        Program.of(*_ensemble(old), op.columns(slice(count), 2 * count)),
        op.linear(old.logits_[:-1], old.logits_[-1]),
        op.linear(old.pooled_logits_[:-1], old.pooled_logits_[-1]),
        pooled_share(old.usual_scans_),
        Novelty(distance, single, pooled, Region(old.domain_.program_).after(binning)),
    )


def _auto_transfer(old: Any) -> dict[str, Any]:
    binning, chains = _binning(old), []
    common = op.columns(getattr(old, "common_", slice(None)), old.examples_.shape[1])
    for bridge in old.bridges_.members_:
        first = [] if bridge.mapping in ("direct", "close") else [common]
        features = [*first, *_view(bridge.view_, op.through(first, old.examples_))]
        features.append(op.Remove(bridge.axes_, bridge.shrinkage_))
        chains.append([*features, *_member(bridge.member_, op.through(features, old.examples_))])
    regions = [Region(old.domain_.program_).after(binning)]
    if old.master_domain_:
        regions.append(Region(old.master_domain_.program_).after(Program.of(binning, common)))
    value = op.Blend(old.bridges_.weights_), op.columns(slice(1), 2)
    return {"program_": Program.of(binning, op.Branches(chains), *value), "regions_": regions}
