"""The files of a run's or a study's report, for pages and the API alike."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from django.http import Http404, HttpRequest, HttpResponseBase
from django.utils.text import slugify

from analysis.studies import treated
from analysis.studies.models import Run, Study
from lims.core.models import User
from lims.core.views import SignedIn, download

if TYPE_CHECKING:
    from analysis.studies.reports.blocks import Section

FILE_NAME = r"(?P<name>[\w.-]+)"


def sections_of(record: Run | Study, user: User) -> list["Section"]:
    from analysis.studies.reports.run import run_sections
    from analysis.studies.reports.study import study_sections

    return run_sections(record, user) if isinstance(record, Run) else study_sections(record, user)


def report_file(record: Run | Study, user: User, name: str) -> HttpResponseBase:
    from analysis.studies.reports import exports

    if isinstance(record, Run) and name == "recipe.json":
        content = record.parsed_recipe.model_dump_json(indent=2).encode()
    elif isinstance(record, Run) and name == "treated.csv" and record.treatment_file_id:
        content = treated.treated_csv(record, user)
    elif isinstance(record, Run) and name == "bands.csv" and record.report and record.report.selected_nm:
        content = treated.bands_csv(record)
    elif not (sections := sections_of(record, user)):
        raise Http404
    elif name == "report.pdf":
        content = exports.as_pdf(record, sections)
    else:
        content = block_file(sections, name, is_simulated=record.is_simulated, cautions=record.cautions)
    return download(content, f"{slugify(record.name, allow_unicode=True)[:80]}-{name}")


def block_file(sections: list["Section"], name: str, *, is_simulated: bool, cautions: Sequence[str] = ()) -> bytes:
    """`tables.xlsx`, or the key of a table with .xlsx, or that of a figure with .svg or .png."""
    from analysis.studies.reports import exports
    from analysis.studies.reports.blocks import Figure, Table, blocks_of

    key, _dot, extension = name.rpartition(".")
    tables, figures = blocks_of(sections, Table), blocks_of(sections, Figure)
    if extension == "xlsx" and (key == "tables" or key in tables):
        wanted = [tables[key]] if key in tables else tables.values()
        return exports.as_xlsx(wanted, is_simulated=is_simulated, cautions=cautions)
    if extension == "svg" and key in figures:
        return exports.as_svg(figures[key], is_simulated=is_simulated).encode()
    if extension == "png" and key in figures:
        return exports.as_png(figures[key], is_simulated=is_simulated)
    raise Http404


class ReportFile(SignedIn):
    def get(self, request: HttpRequest, pk: str, name: str) -> HttpResponseBase:
        return report_file(self.record, self.user, name)
