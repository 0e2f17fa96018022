"""A sheet that is stored within one request."""

from dataclasses import dataclass, field

from django.db import IntegrityError
from django.utils.translation import gettext as _

from lims.core.editing import ConflictError
from lims.core.history import acting
from lims.core.models import Project, User
from lims.errors import InputError
from lims.records.models import MethodVersion

from .choices import RecordChoices
from .sheet import Preview, Sheet


@dataclass(frozen=True)
class Upload:
    name: str
    content: bytes = field(repr=False)
    project: Project | None = None
    method: MethodVersion | None = None
    reason: str = ""
    confirmed: bool = False
    may_be_unfinished: bool = False
    more: dict = field(default_factory=dict)


class SheetError(InputError):
    def __init__(self, name: str, preview: Preview) -> None:
        self.preview = preview
        first = preview.problems[0]
        super().__init__(
            _("Nothing was imported from %(file)s. The first fault is in row %(row)s, “%(column)s”: %(message)s")
            % {"file": name, "row": first.row or 1, "column": first.column, "message": first.message}
        )


def preview(sheet: Sheet, user: User, upload: Upload) -> Preview:
    if sheet.has_project and upload.project is None:
        raise InputError(_("Choose the project to import into."))
    user.require_role(sheet.model.write_role, upload.project.pk if sheet.has_project and upload.project else None)
    options = {name: getattr(upload, name) for name in ("reason", "confirmed", "may_be_unfinished")}
    choices = RecordChoices(method=upload.method.pk if upload.method else None, **options, **upload.more)
    found = sheet.interpret(user, upload.project, [(upload.name, upload.content)], choices)
    found.problems.sort(key=lambda problem: problem.row or 0)
    return found


def commit(sheet: Sheet, user: User, upload: Upload, digest: str = "") -> Preview:
    reason = " ".join([_("Imported from %(file)s.") % {"file": upload.name}, upload.reason]).strip()
    with acting(user, reason):
        found = preview(sheet, user, upload)
        if found.problems:
            raise SheetError(upload.name, found)
        if digest and digest != found.digest:
            raise ConflictError(_("Someone changed these records after the preview. Check it again."))
        if found.needs_reason and sheet.key.startswith(("tests", "results")) and not upload.reason.strip():
            raise InputError(_("This sheet changes stored results. Give the reason for the correction."))
        if found.queries and not upload.confirmed:
            raise InputError(_("This sheet has unusual values. Correct them, or confirm that they are right."))
        try:
            found.write()
        except IntegrityError as error:
            raise ConflictError(_("Another import is adding some of these codes. Wait for it to end.")) from error
    return found
