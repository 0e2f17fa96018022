"""The `watch` command, all but the link to this computer's own database."""

import json
import os
import signal
import sys
from argparse import ArgumentParser, Namespace
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import fields
from functools import partial
from itertools import groupby
from operator import itemgetter
from pathlib import Path
from threading import Event
from typing import Any

from analysis.recipes.prediction import Prediction, Reason
from instruments.readers import Signal
from lims.errors import InputError
from lims.i18n import gettext as _
from lims.i18n import gettext_noop

from .delivering import Answer, Courier, Lab, Wish
from .journal import journal_of
from .noticing import Lookout
from .remote import RemoteStation
from .settling import Settler

HELP = "Store each scan that an instrument saves to a folder, and answer it with a panel, until Ctrl-C."
IDLE_S = 0.2
VERDICTS = {"good": gettext_noop("Good"), "again": gettext_noop("Scan again"), "lab": gettext_noop("Send to the lab")}


def add_arguments(parser: ArgumentParser) -> None:
    add = parser.add_argument
    add("folder", type=Path, metavar="FOLDER", help="with its subfolders; nothing in it is ever changed")
    add("--panel", required=True, metavar="NAME")
    add("--project", default="", metavar="P", help="where the scans are stored (default: the panel's)")
    add("--server", metavar="URL", help="send to this lab, with the API token in XYLOLAB_TOKEN")
    add("--station", default="", metavar="NAME", help="its name on the station page (default: the panel's)")
    add("--instrument", default="", metavar="NAME", help="where the files do not tell it")
    add("--signal", default="", choices=list(map(str, Signal)), help="where the files do not state it")
    add("--json", action="store_true", help="one line of JSON for each prediction")


def watch_if_remote(arguments: Sequence[str]) -> bool:
    """False leaves the command to Django, since it needs this computer's lab."""
    add_arguments(parser := ArgumentParser("xylolab watch", description=HELP))
    options, unknown = parser.parse_known_args(arguments)
    if options.server is None:
        return False
    if unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    watch(options, remote_station(options))
    return True


def remote_station(options: Namespace) -> RemoteStation:
    return RemoteStation(options.server, os.environ.get("XYLOLAB_TOKEN", ""))


def watch(options: Namespace, lab: Lab) -> None:
    """Files are noticed and read in threads of their own, so that a slow or absent lab cannot make us miss one."""
    if not os.path.isdir(options.folder):  # noqa: PTH112 (unlike Path.is_dir, it never raises)
        raise InputError(_("There is no folder %(folder)s.") % {"folder": options.folder})
    folder, stop = options.folder.resolve(), Event()
    wish = Wish(options.panel, options.project, options.station, options.instrument, options.signal)
    with journal_of(folder) as journal, _stop_requests() as requests, ThreadPoolExecutor() as threads:
        courier = Courier(folder, journal, lab, wish, partial(_show, as_json=options.json), _say)
        settler = Settler(folder, journal, _say)
        tasks = [threads.submit(task, stop) for task in (settler.run, Lookout(folder, settler.notices.put, _say).run)]
        try:
            courier.start()
            while not requests and not any(task.done() for task in tasks):
                journal.has_news.clear()
                if not courier.step():
                    journal.has_news.wait(IDLE_S)
        finally:
            stop.set()
        courier.sign_off()
        for task in tasks:
            task.result()


@contextmanager
def _stop_requests() -> Iterator[list[int]]:
    """The first Ctrl-C lets the file in hand be answered. The second ends the process, which loses nothing either."""
    requests: list[int] = []

    def note(number: int, _frame: object) -> None:
        requests.append(number)
        signal.signal(number, signal.SIG_DFL)

    before = {number: signal.signal(number, note) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield requests
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)


def _say(text: str) -> None:
    sys.stderr.write(f"{text}\n".encode("utf-8", "backslashreplace").decode("utf-8"))
    sys.stderr.flush()


def _show(name: str, answer: Answer, as_json: bool) -> None:
    if rows := answer["rows"]:
        lines = (json.dumps({**row, "file": name}, ensure_ascii=False) for row in rows) if as_json else [_table(rows)]
        # In one piece, so that a kill cannot part a scan's lines.
        sys.stdout.write("".join(f"{line}\n" for line in lines))
        sys.stdout.flush()
    for text in filter(None, [answer["message"], *answer["notes"]]):
        _say(text if text.startswith(name) else _("%(name)s: %(reason)s") % {"name": name, "reason": text})


def _table(rows: Sequence[dict[str, Any]]) -> str:
    from lims.core.management.tables import aligned

    lines: list[list[str]] = []
    for name, group in groupby(rows, itemgetter("id")):
        own = list(group)
        lines += map(_cells, own)
        lines.append([name, "→", _(VERDICTS[own[0]["verdict"]]), own[0].get("sorted_as") or "", ""])
    return aligned(lines)


def _cells(row: dict[str, Any]) -> list[str]:
    held: dict[str, Any] = {each.name: row[each.name] for each in fields(Prediction) if each.name in row}
    held["reasons"] = tuple(map(Reason, row.get("reasons", ())))
    found = Prediction(**held)
    is_candidate = row["model_status"] == "candidate"
    remarks = "; ".join(filter(None, [found.alternatives, *found.cautions, _("Candidate") * is_candidate]))
    return [row["id"], row["property"], found.answer_in(row.get("unit", "")), found.certainty, remarks]
