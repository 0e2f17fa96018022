"""Sheets of records through the import. The options are its choices, with `method` as a record."""

from instruments import importing
from lims.records.sheets import sheets

SheetError = importing.SheetError


def _import(user, project, key, content, options, name="sheet.csv", method=None, **choices):
    file = (name, content.encode() if isinstance(content, str) else content)
    said = importing.Choices(method=method.pk if method else 0, **choices)
    return importing.import_sheet(user, project, sheets()[key], file, said, **options).records


def preview_sheet(user, project, key, content, **choices):
    return _import(user, project, key, content, {"is_preview": True}, **choices)


def bring_sheet(user, project, key, content, digest="", **choices):
    return _import(user, project, key, content, {"digest": digest}, **choices)
