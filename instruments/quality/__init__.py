"""Checks on scans, and control charts for instruments. Nothing here needs Django."""

from instruments.quality.checks import check_scans
from instruments.quality.control import RULE_SETS, Alarm, Chart, Limits, Rule, control_chart
from instruments.quality.findings import Fault, Finding
from instruments.quality.stability import Measure, stability

__all__ = [
    "RULE_SETS",
    "Alarm",
    "Chart",
    "Fault",
    "Finding",
    "Limits",
    "Measure",
    "Rule",
    "check_scans",
    "control_chart",
    "stability",
]
