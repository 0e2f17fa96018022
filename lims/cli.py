"""The `xylolab` entry point."""

import io
import os
import sys


def main() -> None:
    os.environ.setdefault("DJANGO_SETTINGS_MODULE", "lims.settings")
    for stream in (sys.stdout, sys.stderr):
        # Redirected output on Windows would otherwise be in a code page that lacks Chinese or "²".
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8")

    from django.core.management import execute_from_command_line

    execute_from_command_line(["xylolab", *sys.argv[1:]])
