"""A fitted model: one file of JSON and arrays, which predicts without a database.

model = FittedModel.from_bytes(Path("density.xylolab").read_bytes())
predictions = model.predict(spectra.values, spectra.wavelengths_nm, spectra.signal)
"""

from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from analysis.chemometrics import persistence
from analysis.chemometrics.folds import group_of_row
from analysis.chemometrics.inputs import as_spectra, as_wavelengths, choice_setting, group_means
from analysis.recipes.conforming import in_signal, on_grid
from analysis.recipes.pipeline import Fit
from analysis.recipes.samples import Task
from instruments.readers.signals import Signal
from lims.errors import InputError
from lims.i18n import gettext as _

FORMAT = "xylolab-model-1"
INTERVAL_LEVEL = 0.95


@dataclass(frozen=True, slots=True)
class Prediction:
    """A property has `lower` and `upper`, its 95 % interval; a species has `probability` and `known`."""

    value: float | str
    in_domain: bool
    scans: int
    # Fewer scans than the reported accuracy rests on, so the answer is less sure than it says.
    few_scans: bool
    specimen: Any = None
    lower: float | None = None
    upper: float | None = None
    probability: float | None = None
    # False where the specimen seems to be of none of the known species.
    known: bool | None = None

    def as_json(self) -> dict[str, Any]:
        return {name: value for name in self.__slots__ if (value := getattr(self, name)) is not None}


@dataclass(frozen=True, eq=False)
class FittedModel:
    task: Task
    # What the model takes. After a transfer, these are the second instrument's.
    wavelengths_nm: np.ndarray
    signal: str
    # How many scans a calibration spectrum averaged, and how many were behind each answer that was scored. They differ
    # for species, whose scans are pooled.
    scans: int
    scans_per_specimen: int
    # The wavelengths that it uses.
    bands_nm: np.ndarray
    classes: list[str]
    value_range: tuple[float, float] | None
    recipe: dict[str, Any]
    seed: int
    fit: Fit
    # Says whether a spectrum is in the domain. None where the model itself can.
    guard: Fit | None
    # From the errors of the nested cross-validation. None for species, and where the model has its own.
    intervals: Any
    # A calibration's mean spectrum. A loaded model must give it the answer that it gave when it was saved.
    probe: np.ndarray
    # For whoever keeps the model: its name, property, unit and provenance, as JSON.
    about: dict[str, Any] = field(default_factory=dict)

    def predict(
        self,
        values: ArrayLike,
        wavelengths_nm: ArrayLike,
        signal: str = Signal.UNKNOWN,
        *,
        specimens: ArrayLike | None = None,
        scans: ArrayLike | None = None,
    ) -> list[Prediction]:
        """One prediction for each spectrum, or for each of the `specimens` in order of first appearance.

        `scans` says how many scans each spectrum already averages.
        """
        X = np.atleast_2d(np.asarray(values, dtype=np.float64))
        axis = np.atleast_1d(np.asarray(wavelengths_nm, dtype=np.float64))
        if axis.size and axis[0] > axis[-1]:
            X, axis = X[:, ::-1], axis[::-1]
        X = as_spectra(on_grid(X, as_wavelengths(axis, X.shape[1]), self.wavelengths_nm))
        X = in_signal(X, choice_setting("signal", signal, tuple(Signal)), self.signal)
        group = group_of_row(specimens, len(X))
        weights = np.ones(len(X)) if scans is None else np.asarray(scans, dtype=np.float64)
        counts = np.bincount(group, weights).astype(int)
        columns = {"scans": counts, "few_scans": counts < self.scans_per_specimen}
        if specimens is not None:
            columns["specimen"] = np.asarray(specimens)[np.unique(group, return_index=True)[1]]
            if self.scans > 1:
                X = group_means(X * weights[:, None], group) / group_means(weights[:, None], group)
                group = np.arange(len(X))
        columns |= self.answers(X, group)
        rows = zip(*(column.tolist() for column in columns.values()), strict=True)
        return [Prediction(**dict(zip(columns, row, strict=True))) for row in rows]

    def answers(self, X: np.ndarray, group: np.ndarray) -> dict[str, np.ndarray]:
        """The columns of `Prediction` for groups numbered from 0, from spectra of the model's own grid and signal."""
        model, treated = self.fit.model, self.fit.treat(X)
        inside = model.in_domain(treated) if self.guard is None else self.guard.predict(X)
        in_domain = _mostly(inside, group)
        if self.task is Task.SPECIES:
            species, probability = self.fit.identify(X, group)
            known = in_domain
            if hasattr(model, "is_known"):
                known = known & _mostly(model.is_known(treated, group), group)
            return {"value": species, "probability": probability, "in_domain": in_domain, "known": known}

        if self.intervals is None:
            by_row = model.predict_with_interval(treated, INTERVAL_LEVEL)
        else:
            value = model.predict(treated)
            by_row = (value, *self.intervals.bounds(value, INTERVAL_LEVEL))
        value, lower, upper = group_means(np.column_stack(by_row), group).T
        return {"value": value, "lower": lower, "upper": upper, "in_domain": in_domain}

    def to_bytes(self) -> bytes:
        """The same model always gives the same bytes."""
        state = {entry.name: getattr(self, entry.name) for entry in fields(self)}
        state |= {"task": self.task.value, "fit": vars(self.fit), "guard": self.guard and vars(self.guard)}
        return persistence.dumps({"format": FORMAT, "model": state, "answer": self._probe_answer()})

    @classmethod
    def from_bytes(cls, content: bytes) -> "FittedModel":
        saved = persistence.loads(content)
        try:
            state = saved["model"] if saved["format"] == FORMAT else {}
            guard = state["guard"] and Fit(**state["guard"])
            parts = {"task": Task(state["task"]), "signal": Signal(state["signal"]).value, "fit": Fit(**state["fit"])}
            model = cls(**state | parts | {"guard": guard, "about": dict(state["about"])})
            is_intact = np.allclose(model._probe_answer(), saved["answer"], rtol=1e-5, atol=0)
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            raise InputError(
                _("This is not a Xylolab model file, or it is damaged. Export the model again.")
            ) from error
        if not is_intact:
            raise InputError(_("This model no longer gives the answers that it gave when it was saved. Rerun it."))
        return model

    def _probe_answer(self) -> list[float]:
        [answer] = self.predict(self.probe, self.wavelengths_nm)
        figures = (answer.probability,) if self.task is Task.SPECIES else (answer.lower, answer.upper)
        return [figure for figure in figures if figure is not None]


def _mostly(flags: np.ndarray, group: np.ndarray) -> np.ndarray:
    """True for the groups in which more than half of the flags are."""
    return group_means(flags.astype(float), group) > 0.5
