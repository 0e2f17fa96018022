"""What happens to results once they are stored: verifying, voiding and recomputing."""

from collections.abc import Iterable

from django.utils import timezone
from django.utils.translation import gettext as _

from lims.core.editing import ConflictError
from lims.core.history import acting
from lims.core.models import Project, Role, User
from lims.errors import InputError

from .entry import entry_of, follow_moisture, record_tests
from .lookup import in_chunks
from .models import MethodVersion, Result, Test


def _afresh(user: User, result_ids: Iterable[int], role: Role) -> list[Result]:
    """Read under the lock, so that nobody signs for a value that was corrected while they looked at it."""
    wanted = set(result_ids)
    readable = Result.objects.readable_by(user)
    results = [result for ids in in_chunks(wanted) for result in readable.filter(pk__in=ids)]
    if len(results) < len(wanted):
        raise InputError(_("Some of these results do not exist."))
    for project_id in {result.project_id for result in results}:
        user.require_role(role, project_id)
    if any(result.is_superseded for result in results):
        raise ConflictError(_("Some of these results have been corrected since. Open the list again."))
    return results


def _update(results: list[Result], **values: object) -> int:
    """Change these results, their tests, and those tests' other results."""
    count = 0
    for ids in in_chunks({result.test_id for result in results if result.test_id}):
        Test.objects.filter(pk__in=ids).update(**values)
        count += Result.objects.filter(test__in=ids).update(**values)
    for ids in in_chunks(result.pk for result in results if not result.test_id):
        count += Result.objects.filter(pk__in=ids).update(**values)
    return count


def verify(user: User, result_ids: Iterable[int]) -> int:
    """Gives the number newly verified. A test's results are verified together, and invalid ones are passed over."""
    with acting(user):
        results = _afresh(user, result_ids, Role.APPROVER)
        waiting = [result for result in results if not result.verified_at and not result.invalid_reason]
        return _update(waiting, verified_by=user, verified_at=timezone.now())


def set_validity(user: User, result_ids: Iterable[int], is_valid: bool, reason: str) -> int:
    """An invalid result is kept, and left out of statistics and datasets. Either way it needs verifying again."""
    if not reason.strip():
        raise InputError(_("Give the reason."))
    with acting(user, reason):
        results = [each for each in _afresh(user, result_ids, Role.EDITOR) if bool(each.invalid_reason) == is_valid]
        count = _update(results, invalid_reason="" if is_valid else reason, verified_by=None, verified_at=None)
        follow_moisture(user, {result.state_id for result in results})
    return count


def recompute(user: User, project: Project, method: MethodVersion, reason: str) -> int:
    """Supersede the project's tests by earlier versions of a method with the same measurements under this one."""
    user.require_role(Role.APPROVER, project.pk)
    with acting(user):
        tests = Test.objects.current().filter(
            project=project, method__code=method.code, method__version__lt=method.version
        )
        return len(record_tests(user, [entry_of(test, reason, method) for test in tests.select_related("state")]))
