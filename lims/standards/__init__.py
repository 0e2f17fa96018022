"""Tests of small clear wood specimens: methods, formulas, rounding and statistics. Needs no Django."""

from lims.standards.evaluation import Evaluation, Value, compute, evaluate
from lims.standards.measurements import MeasurementError, Query
from lims.standards.method import METHODS, Method
from lims.standards.procedure import Input, Procedure, Property
from lims.standards.procedures import PROCEDURES, PROPERTIES, PURPOSES
from lims.standards.rounding import plain, round_to
from lims.standards.summary import Summary, specimens_needed, summarise

__all__ = [
    "METHODS",
    "PROCEDURES",
    "PROPERTIES",
    "PURPOSES",
    "Evaluation",
    "Input",
    "MeasurementError",
    "Method",
    "Procedure",
    "Property",
    "Query",
    "Summary",
    "Value",
    "compute",
    "evaluate",
    "plain",
    "round_to",
    "specimens_needed",
    "summarise",
]
