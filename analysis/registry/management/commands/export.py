from pathlib import Path
from typing import Any

from django.core.management import CommandParser
from django.utils.translation import gettext as _

from analysis.registry import bundles, exchange, printing
from analysis.registry.versions import find_version
from lims.core.management.base import LabCommand
from lims.errors import InputError

MAKERS = {".zip": bundles.make_bundle, ".pdf": printing.card_pdf}


class Command(LabCommand):
    help = "Write a model as one file (.xylolab), its card (.pdf), or a reviewer's bundle (.zip)."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("model", help="a name, or name@version")
        parser.add_argument("file", type=Path, help="its ending says what to write")

    def handle(self, *args: Any, model: str, file: Path, **options: Any) -> None:
        content = MAKERS.get(file.suffix.lower(), exchange.export_model)(self.user, find_version(self.user, model))[0]
        try:
            with file.open("xb") as output:
                output.write(content)
        except OSError as error:
            raise InputError(
                _("Cannot write %(file)s: %(cause)s.") % {"file": file, "cause": error.strerror}
            ) from error
