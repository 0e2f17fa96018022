"""A watcher finds its station, and tells that it is there."""

from contextlib import suppress

from django.utils import timezone
from django.utils.translation import gettext as _

from analysis.panels.members import answering_members, find_panel, serving_as
from analysis.registry.models import ModelVersion
from analysis.registry.origin import version_for
from instruments.models import Instrument
from lims.core.editing import save_record
from lims.core.history import acting
from lims.core.models import Project, Role, User
from lims.errors import InputError

from .models import Activity, Station


def _project(user: User, name: str) -> Project:
    if found := Project.objects.readable_by(user).filter(name=name).first():
        return found
    raise InputError(_("There is no project “%(name)s”.") % {"name": name})


def _instrument(user: User, name: str) -> Instrument:
    if found := Instrument.objects.readable_by(user).filter(name__iexact=name).first():
        return found
    raise InputError(_("There is no instrument “%(name)s”.") % {"name": name})


def connect(
    user: User, panel: str, project: str = "", name: str = "", instrument: str = "", signal: str = ""
) -> Station:
    """The station of this name, or else the project's only one with this panel. It is added if need be."""
    wanted = find_panel(user, panel)
    owner = _project(user, project) if project else wanted.project
    user.require_role(Role.EDITOR, owner.pk)
    chosen = _instrument(user, instrument) if instrument else None
    warm_up(Station(panel=wanted, instrument=chosen), user)
    with acting(user):
        stations = Station.objects.filter(project=owner)
        with_panel = [] if name else list(stations.filter(panel=wanted)[:2])
        station = with_panel[0] if len(with_panel) == 1 else stations.filter(name=name or wanted.name).first()
        station = station or Station(project=owner, name=name or wanted.name)
        station.panel, station.signal = wanted, signal or station.signal
        station.instrument = chosen or station.instrument
        save_record(user, station)
    return station


def versions_of(user: User, station: Station) -> list[ModelVersion]:
    """Those that the panel follows now. Without any, no file could be judged."""
    members, _problems = answering_members(user, station.panel)
    return [member.version for member in members if member.version]


def warm_up(station: Station, user: User | None = None) -> None:
    """Load the models, so that no scan waits for them, least of all while it holds the write lock."""
    for version in versions_of(user or User.console(), station):
        with suppress(InputError):
            serving_as(version, lambda each: version_for(each, station.instrument or each.instrument)).fitted()


def heartbeat(user: User, station: Station, folder: str = "", waiting: int = 0, stopped: bool = False) -> None:
    """`waiting` counts the files that the watcher has yet to send."""
    user.require_role(Role.EDITOR, station.project_id)
    facts = {"folder": folder[-500:], "waiting": waiting, "has_stopped": stopped}
    if not Activity.objects.filter(station=station, **facts).update(seen_at=timezone.now()):
        Activity.note(station, seen_at=timezone.now(), **facts)
