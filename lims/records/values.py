"""Results that were measured elsewhere, such as lignin or a published table: a value without raw measurements."""

from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal

from django.utils.translation import gettext as _

from lims.core.chunks import in_chunks
from lims.core.editing import ConflictError
from lims.core.history import acting
from lims.core.models import Role, User
from lims.errors import InputError

from .entry import follow_moisture
from .lookup import check_in_memory
from .models import MOISTURE_CONTENT, Property, Result, State
from .models.results import places_of


@dataclass(frozen=True)
class OutsideValue:
    state: State
    property: Property
    value: Decimal
    value_at_12: Decimal | None = None
    source: str = ""
    invalid_reason: str = ""
    supersedes: Result | None = None
    reason: str = ""

    def result(self) -> Result:
        """Checked, and not yet stored."""
        if self.supersedes and self.supersedes.test_id:
            raise InputError(_("This result was computed from a test. Correct the test's measurements instead."))
        if self.supersedes and not self.reason.strip():
            raise InputError(_("This changes a stored result. Give the reason for the correction."))
        if any(abs(number.adjusted()) > 15 for number in (self.value, self.value_at_12) if number):
            raise InputError(_("This number is far out of range."))
        result = Result(
            project_id=self.state.project_id,
            state=self.state,
            property=self.property,
            value=float(self.value),
            value_at_12=None if self.value_at_12 is None else float(self.value_at_12),
            decimal_places=min(places_of(self.value, self.value_at_12), 30),
            source=self.source,
            invalid_reason=self.invalid_reason,
            supersedes=self.supersedes,
            correction_reason=self.reason if self.supersedes else "",
        )
        check_in_memory(result)
        return result

    def repeats(self, stored: Result) -> bool:
        """A value at 12 % moisture that is left out stays as it is."""
        return stored.decimal == self.value and self.value_at_12 in (None, stored.decimal_at_12)


def current_results(state_ids: set[int]) -> dict[tuple[int, int], list[Result]]:
    """By state and property."""
    found: dict[tuple[int, int], list[Result]] = {}
    for ids in in_chunks(state_ids):
        for result in Result.objects.current().filter(Result.published, state__in=ids).order_by("id"):
            found.setdefault((result.state_id, result.property_id), []).append(result)
    return found


def record_values(user: User, values: Sequence[OutsideValue]) -> list[Result]:
    """Store all or none. A state has one value of a property, so another must name the one that it supersedes."""
    for project_id in {value.state.project_id for value in values}:
        user.require_role(Role.EDITOR, project_id)
    reasons = {value.reason for value in values if value.supersedes}
    with acting(user, reasons.pop() if len(reasons) == 1 else ""):
        current = current_results({value.state.pk for value in values})
        results = [_result(value, current.setdefault((value.state.pk, value.property.pk), [])) for value in values]
        new = list({id(result): result for result in results if result.pk is None}.values())
        for ids in in_chunks(result.supersedes_id for result in new if result.supersedes_id):
            Result.objects.filter(pk__in=ids).update(is_superseded=True)
        Result.objects.bulk_create(new)
        follow_moisture(user, {result.state_id for result in new if result.property.key == MOISTURE_CONTENT})
    return results


def _result(value: OutsideValue, current: list[Result]) -> Result:
    words = {"specimen": value.state.specimen, "property": value.property}
    if value.supersedes:
        if value.supersedes not in current:
            raise ConflictError(_("%(property)s of “%(specimen)s” has been corrected since. Open it again.") % words)
        current.remove(value.supersedes)
    elif repeated := next(filter(value.repeats, current), None):
        return repeated
    elif any(not result.invalid_reason for result in current) and not value.invalid_reason:
        raise ConflictError(_("“%(specimen)s” already has another value of %(property)s. Correct that one.") % words)
    current.append(value.result())
    return current[-1]
