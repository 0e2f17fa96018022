"""How far a prediction of any model can be trusted."""

from .domain import Domain
from .intervals import PredictionIntervals

__all__ = ["Domain", "PredictionIntervals"]
