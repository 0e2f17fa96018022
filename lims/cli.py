"""The `xylolab` entry point."""

import io
import os
import sys

from lims.errors import InputError

OVERVIEW = """\
usage: xylolab COMMAND [options]

  serve       Run the web server and the workers; --demo adds a simulated lab
  inspect     Show what is understood of a spectra file or table
  import      Import instrument files or a table into a project
  calibrate   From a table to a registered model
  models      List the models of the registry
  predict     Predict spectra with a registered or exported model
  export      Write a model file, its card or a reviewer's bundle
  reproduce   Fit a model again from its record, and compare
  verify      Check every digest, and the records against the history
  backup      Write the whole lab to one file
  restore     Read it back
  worker      Run one worker, beside PostgreSQL and Redis
  sweep       Requeue the jobs of lost workers

"xylolab COMMAND --help" gives a command's options, and "xylolab help" also lists Django's commands.
Data is kept in the folder that XYLOLAB_HOME names, by default "Xylolab" in your home folder."""


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "lims.settings")
    for stream in (sys.stdout, sys.stderr):
        # Redirected output on Windows would otherwise be in a code page that lacks Chinese or "²".
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")

    # Setting Django up takes longer than all that the first two do. It also brings the translations.
    match sys.argv[1:]:
        case [] | ["-h" | "--help"]:
            print(OVERVIEW)
        case ["inspect", path] if not path.startswith("-") and "XYLOLAB_LANGUAGE" not in os.environ:
            _inspect(path)
        case arguments:
            from django.core.management import execute_from_command_line

            execute_from_command_line(["xylolab", *arguments])


def _inspect(path: str) -> None:
    from instruments.readers.description import describe_file

    try:
        print(describe_file(path))
    except InputError as error:
        sys.exit(str(error))
