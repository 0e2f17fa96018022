"""What every record type's sheet does: a template, an export, and a plan of what a file would store."""

import hashlib
from abc import ABC, abstractmethod
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import datetime
from functools import cached_property
from typing import Any

from django.core.exceptions import ValidationError
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.translation import gettext as _

from lims.core.models import Project, ProjectRecord, Record, User
from lims.errors import InputError
from lims.sheets import Worksheet, write_csv, write_xlsx

from .choices import IGNORED, RecordChoices
from .columns import Column, Reading, Row, in_each_language, read_rows
from .findings import Findings, Problem

Files = Sequence[tuple[str, bytes]]  # Each one's name and content.


@dataclass(kw_only=True)
class Preview(Findings):
    """What a sheet of records would do. `write` does it, inside `acting` and while no record has changed since."""

    reading: Reading
    added: int = 0
    changed: int = 0
    unchanged: int = 0
    other_projects: int = 0
    also_added: dict[str, list[str]] = field(default_factory=dict)
    write: Callable[[], object] = lambda: None

    @property
    def digest(self) -> str:
        """Changes when someone else's edit alters what the import would do."""
        return hashlib.sha256(repr((self.added, self.changed, self.changes)).encode()).hexdigest()[:16]

    def about(self, row: Row, key: str, message: str) -> Problem:
        return Problem(row.number, self.reading.headers.get(key, ""), row.cells.get(key, ""), message)

    def refuse(self, row: Row, key: str, message: str) -> None:
        """An unreadable cell has had its message."""
        if key not in row.unreadable:
            row.unreadable.add(key)
            self.problems.append(self.about(row, key, message))

    @contextmanager
    def checking(self, row: Row, key: str = "") -> Iterator[None]:
        """Note a fault against its cell, and go on."""
        try:
            yield
        except InputError as error:
            self.refuse(row, key, str(error))
        except ValidationError as error:
            for name, faults in error.update_error_dict({}).items():
                self.refuse(row, key or name, " ".join(ValidationError(faults).messages))


def project_heading(project: Project) -> str:
    return f"{project.name} (simulated)" if project.simulated else project.name


class Sheet(ABC):
    """An empty cell leaves a stored value as it is, so a sheet never erases anything."""

    key: str
    model: type[Record]

    @property
    @abstractmethod
    def title(self) -> str: ...

    @abstractmethod
    def own_columns(self) -> list[Column]: ...

    @abstractmethod
    def plan(self, user: User, project: Project | None, choices: RecordChoices, preview: Preview) -> None:
        """Go through `preview.reading.rows`, and fill in the preview and its `write`."""

    @abstractmethod
    def exported(self, records: QuerySet) -> Iterable[tuple[Record, Mapping[str, Any]]]: ...

    @property
    def has_project(self) -> bool:
        return issubclass(self.model, ProjectRecord)

    @cached_property
    def columns(self) -> list[Column]:
        project = Column("project", _("Project"), [*in_each_language(lambda: _("Project")), "项目"], in_template=False)
        return [*self.own_columns(), project] if self.has_project else self.own_columns()

    def export_columns(self) -> list[Column]:
        return self.columns

    def interpret(self, user: User, project: Project | None, files: Files, choices: RecordChoices) -> Preview:
        """Reads only. A fault of the whole file is raised, and those of its cells are listed."""
        if len(files) != 1:
            raise InputError(_("Import one sheet at a time."))
        reading = read_rows(files[0][1], files[0][0], self.columns)
        labels = {column.key: column.heading for column in self.columns if column.is_read}
        rows = {row.number: row.values for row in reading.rows}
        preview = Preview(
            reading=reading,
            problems=reading.problems,
            roles={header: key for key, header in reading.headers.items()}
            | dict.fromkeys(reading.ignored_columns, IGNORED),
            offered=labels,
            stored_as={header: labels[key] for key, header in reading.headers.items()},
            stored_row=lambda _worksheet, row: {labels[key]: str(value) for key, value in rows.get(row, {}).items()},
        )
        if project and self.has_project:
            _keep_own_rows(preview, project)
        self.plan(user, project, choices, preview)
        return preview

    @property
    def template_columns(self) -> list[Column]:
        return [column for column in self.columns if column.in_template and column.is_read]

    def template(self, file_format: str) -> tuple[bytes, str]:
        return as_file([self._worksheet(self.template_columns, [])], f"{self.key}-template", file_format)

    def worksheet(self, records: QuerySet) -> Worksheet:
        return self._worksheet(self.export_columns(), self._rows(records))

    def _rows(self, records: QuerySet) -> Iterator[list[Any]]:
        columns = self.export_columns()
        projects: dict[int | None, str] = {project.pk: project_heading(project) for project in Project.objects.all()}
        for record, values in self.exported(records):
            cells = {**values, "project": projects.get(record.owner_id)}
            yield [column.spelt(_as_cell(cells.get(column.key))) for column in columns]

    def _worksheet(self, columns: list[Column], rows: Iterable[list[Any]]) -> Worksheet:
        return Worksheet(
            self.title,
            [column.heading for column in columns],
            rows,
            text_columns=[index for index, column in enumerate(columns) if column.kind in ("text", "name")],
            choices={
                index: [*map(column.spelt, column.choices)] for index, column in enumerate(columns) if column.choices
            },
            hints={index: column.hint for index, column in enumerate(columns) if column.hint},
        )


def as_file(worksheets: list[Worksheet], name: str, file_format: str) -> tuple[bytes, str]:
    if file_format != "csv":
        return write_xlsx(*worksheets), f"{name}.xlsx"
    if len(worksheets) > 1:
        raise InputError(_("A CSV file holds one kind of test. Filter by test, or export to Excel."))
    return write_csv(worksheets[0].headers, worksheets[0].rows), f"{name}.csv"


def _as_cell(value: Any) -> Any:
    """A sheet keeps 15 digits, whole seconds and no time zone."""
    if isinstance(value, float):
        return float(f"{value:.15g}")
    return timezone.localtime(value).replace(tzinfo=None, microsecond=0) if isinstance(value, datetime) else value


def _keep_own_rows(preview: Preview, project: Project) -> None:
    """An export of several projects goes back one project at a time. That of one project may be copied to another."""
    rows = preview.reading.rows
    named = Counter(row.values.get("project") for row in rows if "project" in row.values)
    if len(named) < 2:
        return
    own = [row for row in rows if row.values.get("project") in (None, project.name, project_heading(project))]
    if not own:
        raise InputError(_("This sheet holds several projects, and none is “%(project)s”.") % {"project": project})
    preview.reading.rows, preview.other_projects = own, len(rows) - len(own)
