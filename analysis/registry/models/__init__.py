from .checks import Reproduction, Validation, Verdict
from .predictions import PredictedSpectrum, Prediction, PredictionBatch
from .sorting import SortingRule
from .versions import ApprovalPolicy, ModelVersion, Status

__all__ = [
    "ApprovalPolicy",
    "ModelVersion",
    "PredictedSpectrum",
    "Prediction",
    "PredictionBatch",
    "Reproduction",
    "SortingRule",
    "Status",
    "Validation",
    "Verdict",
]
