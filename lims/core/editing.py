"""Saving and deleting one record for a user. Forms, the API and imports all come here."""

from collections import Counter
from collections.abc import Callable, Sequence
from datetime import timedelta
from typing import TypeVar

from django.db.models import JSONField, ProtectedError, RestrictedError
from django.utils import timezone
from django.utils.translation import gettext as _

from lims.errors import ConflictError

from .history import acting, current, snapshot
from .models import ProjectRecord, Record, User

R = TypeVar("R", bound=Record)
# Long enough for a client that sends again after a timeout.
REPEATED_WITHIN = timedelta(minutes=10)


def save_record(user: User, record: Record, revision: str = "", reason: str = "") -> None:
    """Check the user's role and the record's rules, then save. `revision` is the one that the user was editing."""
    with acting(user, reason):
        if isinstance(record, ProjectRecord):
            record.inherit_project()
        user.require_role(record.write_role, record.owner_id)
        if revision and revision != record.stored().revision:
            raise ConflictError(
                _("Someone else changed “%(record)s” while you were editing. Open it again to see their change.")
                % {"record": record}
            )
        record.full_clean()
        record.save()


def twin_of(record: R, accepted: Callable[[R], bool] = lambda twin: True, alike_in: Sequence[str] = ()) -> R | None:
    """What the acting user made a moment ago with this unsaved record's name and frozen fields, or `alike_in` others.

    Ask inside `acting`, and answer with the twin in place of saving. The model needs `created_by` and `created_at`.
    """
    names = alike_in or (*record.frozen_fields, "name")
    fields = [field for field in record._meta.concrete_fields if field.name in names]
    plain = {field.attname: getattr(record, field.attname) for field in fields if not isinstance(field, JSONField)}
    recent = {"created_by": current().user, "created_at__gte": timezone.now() - REPEATED_WITHIN}
    wanted = snapshot(record)
    for twin in type(record)._base_manager.filter(**plain, **recent).order_by("-pk"):
        held = snapshot(twin)
        if all(held[field.name] == wanted[field.name] for field in fields) and accepted(twin):
            twin.was_asked_before = True
            return twin
    return None


def delete_record(user: User, record: Record, reason: str = "") -> None:
    user.require_role(record.write_role, record.owner_id)
    try:
        with acting(user, reason):
            record.delete()
    except (ProtectedError, RestrictedError) as error:
        raise still_in_use(str(record), error) from error


def still_in_use(name: str, error: ProtectedError | RestrictedError) -> ConflictError:
    """Counts only, since the dependants may lie in projects that the user cannot read."""
    counts = Counter(str(dependant._meta.verbose_name_plural) for dependant in error.args[1])
    listed = ", ".join(f"{kind}: {count}" for kind, count in counts.items())
    return ConflictError(
        _("“%(record)s” cannot be deleted, because other records rest on it (%(counts)s).")
        % {"record": name, "counts": listed}
    )
