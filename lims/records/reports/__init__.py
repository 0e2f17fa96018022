"""The test report of a set of results, as a page, a PDF, a workbook and JSON."""

from collections.abc import Iterable
from dataclasses import asdict
from typing import Any

from django.db.models import QuerySet
from django.utils.text import slugify

from lims.records.models import Result, Test

from .document import blocks, report_pdf, standing
from .statistics import Report, build_report, groupings
from .workbook import report_workbook

__all__ = ["blocks", "build_report", "groupings", "report_data", "report_file"]


def report_file(
    results: QuerySet[Result], by: str, file_format: str, without_results: Iterable[Test] = ()
) -> tuple[bytes, str]:
    """The content and a name for it."""
    report = build_report(results, by, without_results)
    name = slugify(" ".join(["test report", *(batch.code for batch in report.batches[:3])]), allow_unicode=True)
    return report_pdf(report) if file_format == "pdf" else report_workbook(report, results), f"{name}.{file_format}"


def report_data(report: Report) -> dict[str, Any]:
    return {
        "status": standing(report),
        "unverified": report.unverified,
        "unfinished_tests": [test.pk for test in report.unfinished],
        "invalid_tests": [test.pk for test in report.void],
        "simulated": report.is_simulated,
        "methods": [method.standing for method in report.methods.values()],
        "properties": [
            {
                "key": section.property.key,
                "unit": section.property.unit,
                "invalid": [result.pk for result in section.invalid],
                "withheld": section.withheld,
                **{
                    series.basis: [
                        {"group": line.group, "trees": line.trees, **asdict(line.summary)} for line in series.lines
                    ]
                    for series in section.series
                },
            }
            for section in report.sections
        ],
    }
