from pathlib import Path
from typing import Any

from django.core.management import CommandParser
from django.utils.translation import gettext as _

from lims import home
from lims.core import backup
from lims.core.management.base import LabCommand
from lims.core.models import Event
from lims.errors import InputError


class Command(LabCommand):
    help = "Write the whole lab to one file. The lab may be in use meanwhile."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--replace", action="store_true", help="overwrite the file if it exists")

    def handle(self, *args: Any, file: Path, replace: bool, **options: Any) -> None:
        if file.resolve().parent == home.HOME:
            raise InputError(_("A backup belongs outside the lab's own folder, best on another disk."))
        if file.exists() and not replace:
            raise InputError(_("%(file)s exists. Choose another name, or add --replace.") % {"file": file})
        # A nightly job with the wrong XYLOLAB_HOME would otherwise back up nothing, for years.
        if not Event.objects.exists():
            raise InputError(_("The lab in %(folder)s is empty. Check XYLOLAB_HOME.") % {"folder": home.HOME})
        backup.back_up(file)
        message = _("The lab was written to %(file)s (%(size).1f MB).")
        self.stdout.write(message % {"file": file, "size": file.stat().st_size / 2**20})
