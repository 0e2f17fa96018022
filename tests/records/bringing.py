"""Sheets of records through the import. The options are its choices, with `method` as a record."""

from lims.records.sheets import direct, sheets
from lims.records.sheets.direct import SheetError

__all__ = ["SheetError", "bring_sheet", "preview_sheet"]


def _upload(project, content, name="sheet.csv", **choices):
    own = {key: choices.pop(key) for key in ("method", "reason", "confirmed", "may_be_unfinished") if key in choices}
    return direct.Upload(name, content.encode() if isinstance(content, str) else content, project, more=choices, **own)


def preview_sheet(user, project, key, content, **choices):
    return direct.preview(sheets()[key], user, _upload(project, content, **choices))


def bring_sheet(user, project, key, content, digest="", **choices):
    return direct.commit(sheets()[key], user, _upload(project, content, **choices), digest)
