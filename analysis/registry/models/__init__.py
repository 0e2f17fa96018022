from .checks import Reproduction, Validation, Verdict
from .predictions import PredictedSpectrum, Prediction, PredictionBatch
from .versions import ApprovalPolicy, ModelVersion, Status

__all__ = [
    "ApprovalPolicy",
    "ModelVersion",
    "PredictedSpectrum",
    "Prediction",
    "PredictionBatch",
    "Reproduction",
    "Status",
    "Validation",
    "Verdict",
]
