from argparse import ArgumentParser
from pathlib import Path
from typing import Any

from instruments.readers.description import describe_file
from lims.core.management.base import PlainCommand


class Command(PlainCommand):
    help = "Print what is understood of a spectra file, a table or a zip of them. Stores nothing."

    def add_arguments(self, parser: ArgumentParser) -> None:
        parser.add_argument("file", type=Path)

    def handle(self, *args: Any, **options: Any) -> None:
        self.stdout.write(describe_file(options["file"]))
