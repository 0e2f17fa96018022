"""An import from start to end in this process, for commands."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from django.utils.translation import gettext as _

from instruments.importing.rows import check_roles
from instruments.models import Instrument, Spectrum, Upload
from instruments.planning.roles import Role, guess_roles
from instruments.readers import Spectra
from lims.core.models import ImportBatch, Project, User
from lims.errors import InputError
from lims.records.models import Property
from lims.sheets import header_key, split_unit
from lims.sheets.numbers import is_missing, is_number

from .choices import Choices, Kind
from .plan import Plan
from .preview import may_be_table, preview
from .reading import read_file
from .staging import discard, start_upload
from .storing import commit_here
from .tables import with_names


@dataclass(frozen=True)
class ImportedTable:
    upload: Upload | None  # None, like the batch, if everything was stored before.
    batch: ImportBatch | None
    instrument: Instrument
    spectrum_ids: list[int]  # One for each distinct row, whether new or stored before.
    properties: dict[str, Property]  # By column.
    target: Property | None  # None for species.
    summary: dict[str, Any]
    notes: list[str]


def store_now(user: User, upload: Upload, plan: Plan) -> bool:
    """Whether anything was new. An upload that stores nothing is discarded, since nobody will return to it."""
    try:
        if not plan.errors and not plan.has_news:
            return False
        commit_here(user, upload, plan)
        return True
    finally:
        upload.refresh_from_db()
        if upload.status == Upload.Status.PREVIEW:
            discard(user, upload)


def column_named(text: str, spectra: Spectra, file: str) -> str:
    """The column with this header, in any letter case and with or without its unit."""
    for key in (str, header_key, lambda header: header_key(split_unit(header)[0])):
        if len(found := [column for column in spectra.columns if key(column) == key(text)]) == 1:
            return found[0]
    check_roles({text: Role.IGNORED}, spectra, file)
    return text


def _is_numeric(cells: Sequence[str]) -> bool:
    filled = [cell for cell in cells if not is_missing(cell)]
    return sum(map(is_number, filled)) > len(filled) / 2


def roles_for(spectra: Spectra, target: str | None, id_column: str | None, group: str | None) -> dict[str, str]:
    """The roles that a command's options fix. A stray word in some other column of numbers must not stop it."""
    guessed, columns = guess_roles(spectra.columns), spectra.columns
    roles: dict[str, Role] = {}
    if target:
        dirty = (c for c in columns if not all(is_number(cell) or is_missing(cell) for cell in columns[c]))
        roles |= {column: Role.IGNORED for column in dirty if guessed[column] is Role.REFERENCE}
        is_class = guessed[target] is Role.SPECIES or not _is_numeric(columns[target])
        roles[target] = Role.SPECIES if is_class else Role.REFERENCE
    specimen = id_column or next((c for c, role in guessed.items() if role is Role.SPECIMEN and c != target), None)
    if target and target in (id_column, group):
        raise InputError(
            _("The column “%(column)s” cannot be the target and name the samples too.") % {"column": target}
        )
    if specimen:
        roles[specimen] = Role.SPECIMEN
    if group and group != specimen:
        roles[group] = Role.TREE
    elif group:
        # The specimen is to be held out, so no guess may put a larger unit above it.
        roles |= {c: Role.IGNORED for c, role in guessed.items() if role in (Role.TREE, Role.SITE) and c not in roles}
    return {column: role.value for column, role in roles.items()}


def import_table(
    user: User,
    project: Project,
    name: str,
    content: bytes,
    *,
    instrument: Instrument | str,
    target: str | None = None,
    id_column: str | None = None,
    group_column: str | None = None,
    signal: str | None = None,
) -> ImportedTable:
    """Columns that are not named keep their guessed roles. A target that holds words is taken for the species."""
    file = read_file(name, content)
    if file.spectra is None:
        raise InputError(file.error)
    if not may_be_table([file]):
        raise InputError(_("%(file)s holds spectra alone. A table with a column of values is needed.") % {"file": name})
    spectra = with_names(file.spectra)
    target, id_column, group_column = (
        text and column_named(text, spectra, name) for text in (target, id_column, group_column)
    )
    choices = Choices(Kind.TABLE.value, signal=signal or "", roles=roles_for(spectra, target, id_column, group_column))
    choices.new_instrument = instrument if isinstance(instrument, str) else instrument.name
    upload = start_upload(user, project, [(name, content)], choices)
    plan = preview(upload)
    is_new = store_now(user, upload, plan)
    added = Spectrum.objects.filter(import_batch=upload.batch).values_list("pk", flat=True) if is_new else []
    properties = {column: Property.objects.get(key=found.key) for column, found in plan.properties.items()}
    return ImportedTable(
        upload=upload if is_new else None,
        batch=upload.batch,
        instrument=Instrument.objects.get(name=plan.instrument and plan.instrument.name),
        spectrum_ids=sorted({*added, *(entry.stored_id for entry in plan.entries if entry.stored_id)}),
        properties=properties,
        target=properties.get(target or ""),
        summary=plan.summary,
        notes=plan.warnings + plan.notes,
    )
