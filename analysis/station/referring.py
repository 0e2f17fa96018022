"""Sending a specimen to the lab."""

from collections.abc import Sequence
from datetime import datetime

from django.db.models import Max
from django.utils.translation import gettext as _

from lims.core.history import acting
from lims.core.models import Role, User
from lims.records.models import Result, Specimen

from .models import Referral


def send_to_lab(user: User, specimen: Specimen, reasons: Sequence[str] = (), *, by_hand: bool = False) -> Referral:
    """A specimen waits once, however often it is sent."""
    user.require_role(Role.EDITOR, specimen.project_id)
    with acting(user):
        referral = Referral.objects.filter(specimen=specimen).waiting().first()
        last = Result.objects.aggregate(last=Max("pk"))["last"] or 0
        referral = referral or Referral(specimen=specimen, created_by=user, last_result_id=last)
        referral.reasons, referral.by_hand = list(reasons) or referral.reasons, referral.by_hand or by_hand
        referral.save()
    return referral


def call_back(user: User, specimen: Specimen, since: datetime) -> None:
    """What a verdict has sent since then, and no person."""
    with acting(user, _("The verdict no longer asks for a test.")):
        Referral.objects.filter(specimen=specimen, by_hand=False, created_at__gte=since).waiting().delete()
