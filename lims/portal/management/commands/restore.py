from pathlib import Path
from typing import Any

from django.core.management import CommandParser
from django.db import DatabaseError, connection
from django.utils.translation import gettext as _

from lims import home
from lims.core import accounts, backup
from lims.core.management.base import PlainCommand, prepare_lab
from lims.core.models import Event
from lims.errors import InputError
from lims.jobs import queue
from lims.jobs.models import Job, Status, Worker


class Command(PlainCommand):
    help = "Fill an empty lab from a backup, on SQLite or PostgreSQL, whichever the backup came from."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("file", type=Path)
        parser.add_argument("--replace", action="store_true", help="replace a lab that holds data, keeping a copy")

    def handle(self, *args: Any, file: Path, replace: bool, **options: Any) -> None:
        with home.lock("restore"), backup.staged(file) as copy:
            try:
                self.make_room(replace)
            except DatabaseError as error:
                self.set_damaged_lab_aside(replace, error)
            backup.replace_lab(copy)
        for worker in set(Job.objects.filter(status=Status.RUNNING).values_list("worker", flat=True)):
            queue.sign_off(worker)
        self.stdout.write(_("The lab was restored from %(file)s. `xylolab verify` checks all of it.") % {"file": file})

    def make_room(self, replace: bool) -> None:
        prepare_lab()
        if Worker.objects.alive().exists():
            raise InputError(_("This lab is running. Stop its server and workers first."))
        if not (Event.objects.exists() or accounts.people().exists()):
            return
        if not replace:
            raise InputError(_("This lab already holds data. Choose another XYLOLAB_HOME, or add --replace."))
        backup.back_up(kept := backup.safety_path("before-restore"))
        self.stdout.write(_("The lab as it was is kept in %(file)s.") % {"file": kept})

    def set_damaged_lab_aside(self, replace: bool, error: DatabaseError) -> None:
        if connection.vendor != "sqlite":
            raise error
        if not replace:
            message = _("This lab's database is damaged (%(cause)s). Add --replace to set it aside.")
            raise InputError(message % {"cause": error})
        connection.close()
        database, kept = connection.settings_dict["NAME"], backup.safety_path("damaged")
        for suffix in ("", "-wal", "-shm"):
            if (part := Path(f"{database}{suffix}")).exists():
                part.replace(f"{kept}{suffix}")
        self.stdout.write(_("The lab as it was is kept in %(file)s.") % {"file": kept})
