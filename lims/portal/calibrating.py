"""From a table on disk to a registered model, through the functions that the pages call."""

import hashlib
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from django.db.models import ProtectedError
from django.utils.translation import gettext as _

from analysis.datasets.freezing import freeze, rebuild
from analysis.datasets.models import Dataset, Target
from analysis.recipes.recipe import Recipe
from analysis.studies.models import Run
from analysis.studies.runs import queue_run
from instruments.importing import Choices
from instruments.importing.instrument import reading_for
from instruments.importing.terminal import ImportedTable, column_named, import_table
from instruments.models import Instrument
from instruments.readers import read_bytes
from lims.core.history import acting
from lims.core.management.base import read_file
from lims.core.models import Project, User
from lims.jobs.runner import run_here
from lims.records.models import Species
from lims.sheets.numbers import is_missing, is_number


@dataclass(frozen=True)
class Source:
    path: Path
    # By default the instrument is named after the file.
    instrument: str | None = None
    choices: Choices = field(default_factory=Choices)


@dataclass(frozen=True)
class Calibration:
    run: Run
    imported: ImportedTable


def calibrate(
    user: User,
    table: Source,
    recipe: Recipe,
    *,
    target: str,
    id_column: str | None = None,
    group_column: str | None = None,
    signal: str | None = None,
    standards: Source | None = None,
    seed: int = 0,
) -> Calibration:
    """`standards` is a second instrument's table of some of the same specimens, to transfer the model to."""
    content = read_file(table.path)
    project = _project_for(user, table, content, target, (id_column, group_column, signal))
    columns = {"id_column": id_column, "group_column": group_column}
    try:
        imported = _import(user, project, table, content, target=target, signal=signal, **columns)
    finally:
        if not project.specimen_set.exists():
            with suppress(ProtectedError), acting(user):
                project.delete()

    wish = Dataset(project=project, instrument=imported.instrument, measured=imported.target)
    wish.target = Target.PROPERTY if imported.target else Target.SPECIES
    wish.group_level = imported.group_role
    dataset, slave = _frozen(user, wish), None
    if standards:
        # Its values correct none of the table's.
        standards = replace(standards, choices=Choices(new_states=True, confirmed=table.choices.confirmed))
        second = _import(user, project, standards, read_file(standards.path), id_column=id_column)
        slave = _frozen(user, Dataset(project=project, instrument=second.instrument, target=Target.NONE))

    run = queue_run(user, dataset, recipe, seed=seed, slave_standards=slave)
    run_here(run.job)
    return Calibration(run.stored(), imported)


def _project_for(user: User, table: Source, content: bytes, target: str, reading: tuple[str | None, ...]) -> Project:
    """One for each table and way of reading it: sample "1" of one table is not sample "1" of the next.

    Its targets share it. But a specimen has one species, so a second column of classes needs a project of its own.
    """

    path, said = table.path, replace(table.choices, confirmed=False)
    reading += (repr(said),) if said != Choices() else ()

    def name_for(*choices: str | None) -> str:
        return f"{path.stem[:60]} {hashlib.sha256(content + repr(choices).encode()).hexdigest()[:6]}"

    name, own = name_for(*reading), name_for(target, *reading)
    if Project.objects.filter(name=own).exists() or _has_other_classes(name, table, content, target):
        name = own
    description = _("Made by “xylolab calibrate” from %(file)s.") % {"file": path.name}
    with acting(user):
        return Project.objects.get_or_create(name=name, defaults={"description": description})[0]


def _has_other_classes(project: str, table: Source, content: bytes, target: str) -> bool:
    recorded = Species.objects.filter(specimen__project__name=project).values_list("name", "chinese_name").distinct()
    if not recorded:
        return False
    file, instrument = table.path.name, table.instrument or ""
    spectra = read_bytes(content, file, reading_for(replace(table.choices, new_instrument=instrument)))
    cells = [cell for cell in spectra.columns[column_named(target, spectra, file)] if not is_missing(cell)]
    words = {" ".join(cell.split()).casefold() for cell in cells}
    is_of_classes = sum(map(is_number, cells)) <= len(cells) / 2
    return is_of_classes and not all(words & {name.casefold() for name in names} for names in recorded)


def _import(user: User, project: Project, source: Source, content: bytes, **columns: str | None) -> ImportedTable:
    instrument = source.instrument or Instrument.stand_in_name(source.path.stem[:60])
    return import_table(
        user, project, source.path.name, content, instrument=instrument, choices=source.choices, **columns
    )


def _frozen(user: User, wish: Dataset) -> Dataset:
    """A second recipe on the same table shares the dataset of the first, so that the two can be compared."""
    alike = {name: getattr(wish, name) for name in ("project", "instrument", "target", "measured")}
    earlier = Dataset.objects.filter(**alike).first()
    return rebuild(user, earlier) if earlier else freeze(user, wish)
