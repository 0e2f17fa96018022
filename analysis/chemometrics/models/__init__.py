"""Regression and species models."""

from .atspecnet import ATSpecNet
from .bp import BPClassifier, BPRegressor
from .pls import PLS
from .plsda import PLSDA
from .svm import SVM
from .svr import SVR

__all__ = ["PLS", "PLSDA", "SVM", "SVR", "ATSpecNet", "BPClassifier", "BPRegressor"]
