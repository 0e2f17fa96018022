"""Saving and deleting one record for a user. Forms, the API and imports all come here."""

from collections import Counter

from django.db.models import ProtectedError, RestrictedError
from django.utils.translation import gettext as _

from lims.errors import InputError

from .history import acting
from .models import ProjectRecord, Record, User


class ConflictError(InputError):
    """The request is sound, but the state of the records forbids it."""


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
