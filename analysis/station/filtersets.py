from lims.core.filtersets import RecordFilterSet

from .models import Referral, Station


class StationFilterSet(RecordFilterSet):
    class Meta:
        model = Station
        fields = ["project", "panel", "instrument", "name"]


class ReferralFilterSet(RecordFilterSet):
    class Meta:
        model = Referral
        fields = ["project", "specimen"]
