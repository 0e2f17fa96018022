"""A fitted model: one file of JSON and arrays, which predicts with NumPy alone. See docs/model-file.md.

model = FittedModel.from_bytes(Path("density.xylolab").read_bytes())
predictions = model.predict(spectra.values, spectra.wavelengths_nm, spectra.signal)
"""

import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from typing import Any, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from analysis.chemometrics.fitted import archive, version1
from analysis.chemometrics.fitted.answers import Identification, Region, Regression, inside, sharpened
from analysis.chemometrics.fitted.plain import Plain
from analysis.chemometrics.fitted.program import Program
from analysis.chemometrics.folds import group_of_row
from analysis.chemometrics.inputs import as_spectra, as_wavelengths, choice_setting, group_means
from analysis.recipes.conforming import in_signal, on_grid
from analysis.recipes.prediction import Prediction, Reason
from analysis.recipes.samples import Task
from instruments.readers.signals import Signal
from lims.errors import InputError
from lims.i18n import gettext as _

FORMAT = "xylolab-model"
SUFFIX = ".xylolab"
# Another processor sums in another order.
ROUND_OFF = 1e-5

Saved = TypeVar("Saved", bound=Plain)


@dataclass(frozen=True, eq=False)
class FittedModel(Plain, kind="model"):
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
    answer: Regression | Identification
    domain: Sequence[Region]
    # A calibration's mean spectrum. A loaded model must give it the answer that it gave when it was made.
    probe: np.ndarray
    probe_answer: Sequence[float] = ()
    # For whoever keeps the model: its name, property, unit and provenance, as JSON.
    about: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        super().__post_init__()
        settled = {"task": Task(self.task), "signal": Signal(self.signal).value, "classes": list(self.classes)}
        vars(self).update(settled, about=dict(self.about))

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
        columns = self.answers(X, group, np.ones(len(X)) if scans is None else np.asarray(scans, dtype=np.float64))
        if specimens is not None:
            columns["specimen"] = np.asarray(specimens)[np.unique(group, return_index=True)[1]]
        lists = (column.tolist() if isinstance(column, np.ndarray) else column for column in columns.values())
        return [Prediction(**dict(zip(columns, row, strict=True))) for row in zip(*lists, strict=True)]

    def answers(self, X: np.ndarray, group: np.ndarray, scans: np.ndarray) -> dict[str, Any]:
        """The columns of `Prediction` for groups numbered from 0, from spectra of the model's own grid and signal."""
        counts = np.bincount(group, scans)
        if self.scans > 1 and len(counts) < len(X):
            X = group_means(X * scans[:, None], group) / group_means(scans[:, None], group)
            group, scans = np.arange(len(X)), counts
        doubts = {Reason.UNLIKE_SPECTRUM: group_means(inside(self.domain, X, scans).astype(float), group) <= 0.5}
        if isinstance(self.answer, Regression):
            value, width = self.answer.values_and_widths(X, group, counts)
            lowest, highest = self.answer.trusted
            doubts |= {Reason.BELOW_RANGE: value < lowest, Reason.ABOVE_RANGE: value > highest}
            columns: dict[str, Any] = {"value": value, "lower": value - width, "upper": value + width}
            columns["in_domain"] = ~np.any(list(doubts.values()), axis=0)
        else:
            columns = self._species(self.answer, X, group, counts)
            columns["in_domain"] = ~doubts[Reason.UNLIKE_SPECTRUM]
            unknown = Reason.UNKNOWN_CLASS if self.about.get("category_key") else Reason.UNKNOWN_SPECIES
            doubts[unknown] = ~columns["known"]
            columns["known"] &= columns["in_domain"]
        reasons = [tuple(compress(doubts, row)) for row in np.column_stack(list(doubts.values())).tolist()]
        return columns | {
            "reasons": reasons,
            "scans": counts.astype(int),
            "few_scans": counts < self.scans_per_specimen,
        }

    def _species(self, answer: Identification, X: np.ndarray, group: np.ndarray, counts: np.ndarray) -> dict[str, Any]:
        scores = answer.classification.scores(X)
        probabilities = sharpened(answer.classification.probabilities(scores, group), answer.power.at(counts))
        ranked = np.array(self.classes)[np.argsort(-probabilities, axis=1, kind="stable")]
        columns = {"value": ranked[:, 0], "probability": probabilities.max(axis=1)}
        if answer.least_probability:
            sizes = np.sum(probabilities >= answer.least_probability.at(counts)[:, None], axis=1).tolist()
            columns["possible"] = [tuple(row[: size or 1]) for row, size in zip(ranked.tolist(), sizes, strict=True)]
        return columns | {"known": answer.classification.is_known(X, scores, group)}

    def probed(self) -> "FittedModel":
        """With today's answer for the probe."""
        return replace(self, probe_answer=self._answer_for_probe())

    def _answer_for_probe(self) -> list[float]:
        found = self.answers(self.probe[None], np.zeros(1, int), np.ones(1))
        return [float(found[name][0]) for name in ("lower", "upper", "probability") if name in found]

    def to_bytes(self) -> bytes:
        """The same model always gives the same bytes."""
        return archive.write(FORMAT, self)

    @classmethod
    def from_bytes(cls, content: bytes) -> "FittedModel":
        with archive.refusing_damage():
            version, model = _read(content, cls, version1.model)
            found, saved = model._answer_for_probe(), model.probe_answer
            room = version1.PROBE_TOLERANCE * (np.ptp(saved) or 1) if version == 1 else 0
            if not np.allclose(found, saved, rtol=0, atol=room + ROUND_OFF * np.abs(saved).max()):
                raise InputError(_("This model no longer gives the answers that it gave when it was saved. Rerun it."))
        return replace(model, probe_answer=found) if version == 1 else model


@dataclass(frozen=True, eq=False)
class Treatment(Plain, kind="treatment"):
    """What a recipe does to spectra before any model."""

    program: Program
    # Of the output: wavelengths, or the numbers of principal components.
    axis: np.ndarray

    def treat(self, X: np.ndarray) -> np.ndarray:
        return self.program(X)

    def to_bytes(self) -> bytes:
        return archive.write(FORMAT, self)

    @classmethod
    def from_bytes(cls, content: bytes) -> "Treatment":
        with archive.refusing_damage():
            return _read(content, cls, version1.treatment)[1]


def _read(content: bytes, kind: type[Saved], from_version_1: Callable[[Any], dict[str, Any]]) -> tuple[int, Saved]:
    builders = {(FORMAT, archive.VERSION): None, version1.FORMAT: version1.converted}
    version, saved = archive.read(io.BytesIO(content), builders)
    if version == 1:
        saved = kind(**from_version_1(saved))
    if not isinstance(saved, kind):
        raise archive.damaged()
    return version, saved
