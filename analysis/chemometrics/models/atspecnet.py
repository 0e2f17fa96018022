from itertools import chain
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from analysis.chemometrics.base import Regressor
from analysis.chemometrics.fitted import operations as op
from analysis.chemometrics.fitted.program import Program
from analysis.chemometrics.inputs import (
    as_target,
    choice_setting,
    fit_spectra,
    real_setting,
    whole_setting,
)
from analysis.chemometrics.preprocessing.scaling import column_scaling
from analysis.chemometrics.splitting import StratifiedSplit

# (filters, width) of each convolution, and the units of each dense layer.
CONVOLUTIONS = ((128, 5), (64, 5), (32, 3))
DENSE_UNITS = (32, 16, 8, 4, 2, 1)
FEWEST_POINTS, FEWEST_POINTS_UNPADDED = 8, 28
# The published rate, and one that also works on small sets.
LEARNING_RATES = (0.01, 0.001)
# The calibration range of y fills this much of the output's (-1, 1).
_OUTPUT_REACH = 0.8

# The weights, as (outputs, inputs[, width]), and the biases of each layer.
Layers = list[tuple[np.ndarray, np.ndarray]]


class ATSpecNet(Regressor):
    """A 1-D convolutional network for one property: three convolutions with pooling, then six dense layers, all tanh.

    It autoscales the columns and trains by RMSprop, keeping the epoch with the least error on an inner
    `validation_share` of the groups. A `learning_rate` of None lets that set choose between 0.01 and 0.001 too.
    Predictions cannot pass the calibration range by more than an eighth of it. `device` is "cpu", "cuda", or "auto"
    for a GPU where there is one; the two round differently, and so train different networks. Predicting needs no torch.

    Attributes: `layers_`, `learning_rate_`, `epoch_`, `device_`, `search_error_` (the inner set's error), and a
    `trace_` of `training_error` and `validation_error` by epoch.
    """

    def __init__(
        self,
        epochs: int = 200,
        learning_rate: float | None = None,
        batch_size: int = 32,
        validation_share: float = 0.2,
        device: str = "auto",
        random_state: int | None = 0,
    ) -> None:
        self.epochs = epochs
        self.learning_rate = learning_rate
        self.batch_size = batch_size
        self.validation_share = validation_share
        self.device = device
        self.random_state = random_state

    def fit(self, X: ArrayLike, y: ArrayLike, groups: ArrayLike | None = None) -> Self:
        X = fit_spectra(self, X, min_rows=5, min_columns=FEWEST_POINTS)
        y = as_target(y, len(X))
        rates = (
            LEARNING_RATES if self.learning_rate is None else (real_setting("learning_rate", self.learning_rate, 0, 1),)
        )
        epochs, batch_size = whole_setting("epochs", self.epochs), whole_setting("batch_size", self.batch_size)
        device = choice_setting("device", self.device, ("auto", "cpu", "cuda"))
        split = StratifiedSplit(1 - real_setting("validation_share", self.validation_share, 0, 1), self.random_state)
        is_inner = split.test_mask(X, y, groups)

        self.x_mean_, self.x_scale_ = column_scaling(X)
        self.y_middle_, self.y_scale_ = float(y.min() + y.max()) / 2, float(np.ptp(y)) / 2 / _OUTPUT_REACH
        random = np.random.default_rng(self.random_state)

        from .atspecnet_training import train  # Importing torch takes seconds.

        best = train(
            (X - self.x_mean_) / self.x_scale_,
            (y - self.y_middle_) / self.y_scale_,
            is_inner,
            initial_layers(X.shape[1], random),
            is_padded=is_padded(X.shape[1]),
            rates=rates,
            epochs=epochs,
            batch_size=batch_size,
            device=device,
            random=random,
        )
        self.layers_, self.learning_rate_, self.device_ = best.best_layers(), best.rate, best.device
        training, validation = np.sqrt(best.losses).T * self.y_scale_
        self.epoch_, self.search_error_ = int(validation.argmin()) + 1, float(validation.min())
        self.trace_ = {"training_error": training, "validation_error": validation}
        self.program_ = Program.of(
            op.Scale(self.x_mean_, 1 / self.x_scale_),
            *network(self.layers_, X.shape[1]),
            op.linear(np.array([self.y_scale_]), self.y_middle_),
        )
        return self


def is_padded(points: int) -> bool:
    return points < FEWEST_POINTS_UNPADDED


def initial_layers(points: int, random: np.random.Generator) -> Layers:
    """Glorot-uniform weights and zero biases."""
    shapes: list[tuple[int, ...]] = []
    inputs, length = 1, points
    for filters, width in CONVOLUTIONS:
        shapes.append((filters, inputs, width))
        inputs, length = filters, (length if is_padded(points) else length - width + 1) // 2
    shapes += zip(DENSE_UNITS, (inputs * length, *DENSE_UNITS), strict=False)
    limits = [np.sqrt(6 / ((shape[0] + shape[1]) * np.prod(shape[2:]))) for shape in shapes]
    return [
        (random.uniform(-limit, limit, shape), np.zeros(shape[0])) for shape, limit in zip(shapes, limits, strict=True)
    ]


def network(layers: Layers, points: int) -> list[op.Operation]:
    dense = [(op.linear(weights.T, biases), op.Tanh()) for weights, biases in layers[len(CONVOLUTIONS) :]]
    return [op.Convolutions(layers[: len(CONVOLUTIONS)], is_padded(points)), *chain.from_iterable(dense)]
