"""From a fit and its held-out errors to the model that is saved."""

from dataclasses import dataclass

import numpy as np

from analysis.chemometrics.folds import group_of_row
from analysis.chemometrics.trust import Domain, PredictionIntervals
from analysis.recipes import describing
from analysis.recipes.holdout import Training, has_reference, inner_groups
from analysis.recipes.model import FittedModel
from analysis.recipes.pipeline import Fit, Fitter, Journal
from analysis.recipes.recipe import Recipe
from analysis.recipes.samples import Samples, Task
from analysis.recipes.scoring import OutOfFold

# Fewer errors than this say little about an interval.
ERRORS_FOR_AN_INTERVAL = 10


@dataclass(frozen=True)
class Assembly:
    """A `fit` of the recipe to `training`, with its `journal`, and the nested cross-validation that vouches for it."""

    recipe: Recipe
    seed: int
    training: Training
    fit: Fit
    journal: Journal
    nested: OutOfFold
    # Of a transfer: the same folds on the first instrument alone.
    master: OutOfFold | None = None

    def model(self) -> FittedModel:
        """As its file gives it back, which must predict exactly as it did."""
        model = self._model()
        loaded = FittedModel.from_bytes(model.to_bytes())
        X = self.native.X[:: max(1, len(self.native) // 50)]
        before, after = (each.answers(X, np.arange(len(X))) for each in (model, loaded))
        if any(not np.array_equal(before[name], after[name]) for name in before):
            raise RuntimeError("The saved model does not predict what the fitted one did.")
        return loaded

    @property
    def native(self) -> Samples:
        return native_samples(self.training, self.journal)

    def _model(self) -> FittedModel:
        native, task, fit = self.native, self.training.samples.task, self.fit
        assert task is not None
        assert self.journal.kept is not None
        y = np.asarray(self.journal.kept.y)
        has_own_intervals = task is Task.SPECIES or hasattr(fit.model, "predict_with_interval")
        pooled = group_of_row(native.specimens if task is Task.SPECIES else None, len(native))
        return FittedModel(
            task=task,
            wavelengths_nm=native.wavelengths_nm,
            signal=str(native.signal),
            scans=int(np.median(native.scans)),
            scans_per_specimen=int(np.median(np.bincount(pooled, native.scans))),
            bands_nm=describing.bands_nm(self.journal),
            classes=np.unique(y).tolist() if task is Task.SPECIES else [],
            value_range=None if task is Task.SPECIES else (float(y.min()), float(y.max())),
            recipe=self.recipe.model_dump(mode="json"),
            seed=self.seed,
            fit=fit,
            guard=None if hasattr(fit.model, "in_domain") else self._guard(),
            intervals=None if has_own_intervals else self._intervals(),
            probe=native.X.mean(axis=0),
        )

    def _guard(self) -> Fit:
        """The domain is judged before scatter correction and selection, which hide what makes a spectrum foreign."""
        level = self.training.level
        steps = [step for step in self.recipe.preprocessing if step.keeps_the_spectrum]
        transformers, plain = Fitter(level, self.seed).transform_by(steps, self.native)
        return Fit(transformers, plain.wavelengths_nm, Domain().fit(plain.X, groups=inner_groups(plain, level)))

    def _intervals(self) -> PredictionIntervals:
        nested, master = self.nested.predicted, self.master
        known = nested.take(has_reference(nested.samples))
        y, values, samples = np.asarray(known.samples.y), known.values, known.samples
        if master and len(y) < ERRORS_FOR_AN_INTERVAL:
            # The first instrument's errors stand in, widened by how far the instruments disagree.
            samples = master.predicted.samples
            y = np.asarray(samples.y)
            errors = master.predicted.values - y
            widening = np.hypot(1, disagreement(self.nested, master) / max(_rms(errors), np.finfo(float).tiny))
            values = y + errors * widening
        return PredictionIntervals().fit(y, values, samples.units_at(self.training.level))


def native_samples(training: Training, journal: Journal) -> Samples:
    """The calibration spectra of the instrument that the model is for."""
    assert journal.kept is not None
    return journal.kept if training.standards is None else training.standards.slave


def trust_in(model: FittedModel, test: Samples) -> dict[str, np.ndarray]:
    """The intervals and domain flags of a test set, as `Points` takes them."""
    answers = model.answers(test.X, group_of_row(test.specimens if model.classes else None, len(test)))
    return {name: answers[name] for name in ("lower", "upper", "in_domain") if name in answers}


def disagreement(on_slave: OutOfFold, master: OutOfFold) -> float:
    """The root mean square difference between the two instruments' predictions for left-out standards."""
    return _rms(on_slave.predicted.values - master.of_standards)


def _rms(errors: np.ndarray) -> float:
    return float(np.sqrt(np.mean(errors**2)))
