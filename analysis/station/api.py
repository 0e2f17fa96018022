from typing import Any

from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response
from rest_framework.routers import SimpleRouter

from lims.core.api.generic import DeletesRecords, ReadOnlyRecordViewSet, RecordSerializer, RecordViewSet
from lims.core.api.strictness import StrictSerializer
from lims.core.models import Role

from .filtersets import ReferralFilterSet, StationFilterSet
from .models import Arrival, Referral, Station


class StationSerializer(RecordSerializer):
    class Meta:
        model = Station
        fields = ("project", "name", "panel", "instrument", "scans_each", "check_every_hours", "name_pattern", "signal")


def _optional(longest: int, help_text: str) -> serializers.CharField:
    return serializers.CharField(default="", allow_blank=True, max_length=longest, help_text=help_text)


class ConnectionSerializer(StrictSerializer):
    panel = serializers.CharField(max_length=100, help_text="The panel's name.")
    project = _optional(200, "The name of the project that gets the scans; by default the panel's.")
    name = _optional(100, "The station's name; by default the panel's.")
    instrument = _optional(100, "The instrument's name.")
    signal = _optional(20, "For files that state none.")


class HeartbeatSerializer(StrictSerializer):
    folder = _optional(5000, "The folder that is watched.")
    waiting = serializers.IntegerField(default=0, min_value=0, max_value=10**9, help_text="Files yet to be sent.")
    stopped = serializers.BooleanField(default=False)


class ScanFileSerializer(StrictSerializer):
    file = serializers.FileField(allow_empty_file=True)
    name = _optional(5000, "The path within the folder; by default the file's own name.")
    age_s = serializers.FloatField(default=0, help_text="Seconds since the file was saved.")
    may_grow = serializers.BooleanField(default=False, help_text="A file that seems cut is then only `unfinished`.")


class ArrivalSerializer(serializers.Serializer):
    name = serializers.CharField(help_text="Under which these bytes first came.")
    status = serializers.ChoiceField(Arrival.Status.values)
    repeated = serializers.BooleanField()
    message = serializers.CharField()
    notes = serializers.ListField(child=serializers.CharField())
    rows = serializers.ListField(child=serializers.DictField())


def _valid(serializer: type[serializers.Serializer], request: Request) -> dict[str, Any]:
    asked = serializer(data=request.data)
    asked.is_valid(raise_exception=True)
    return dict(asked.validated_data)


class StationViewSet(RecordViewSet):
    queryset = Station.objects.all()
    serializer_class = StationSerializer
    filterset_class = StationFilterSet

    def station(self) -> Station:
        station = self.get_object()
        self.user.require_role(Role.EDITOR, station.project_id)
        return station

    @extend_schema(request=ConnectionSerializer, responses=OpenApiTypes.OBJECT)
    @action(detail=False, methods=["post"])
    def connect(self, request: Request) -> Response:
        """Find or add the station of a panel, by names, and load its models."""
        from .connecting import connect

        self.user.require_role(Role.EDITOR, None)
        return Response(connect(self.user, **_valid(ConnectionSerializer, request)).as_json())

    @extend_schema(request=HeartbeatSerializer, responses=OpenApiTypes.OBJECT)
    @action(detail=True, methods=["post"])
    def heartbeat(self, request: Request, pk: str) -> Response:
        """Send it every 5 s, so that the page shows the watcher as connected."""
        from .connecting import heartbeat

        heartbeat(self.user, station := self.station(), **_valid(HeartbeatSerializer, request))
        return Response({"id": station.pk})

    @extend_schema(request=ScanFileSerializer, responses=ArrivalSerializer)
    @action(detail=True, methods=["post"], parser_classes=[MultiPartParser])
    def files(self, request: Request, pk: str) -> Response:
        """Store a file's scans and answer them. The same bytes again store nothing, and get the same answer."""
        from .receiving import receive

        station, values = self.station(), _valid(ScanFileSerializer, request)
        file, name = values.pop("file"), values.pop("name")
        return Response(receive(self.user, station, name or file.name, file.read(), **values))


class ReferralSerializer(serializers.ModelSerializer):
    code = serializers.CharField(source="specimen.code")

    class Meta:
        model = Referral
        fields = ("id", "project", "specimen", "code", "reasons", "by_hand", "created_at")


class ReferralViewSet(DeletesRecords, ReadOnlyRecordViewSet):
    """The specimens that were sent to the lab, and wait for a test."""

    queryset = Referral.objects.select_related("specimen")
    serializer_class = ReferralSerializer
    filterset_class = ReferralFilterSet

    def get_queryset(self) -> Any:
        return super().get_queryset().waiting()  # type: ignore[attr-defined]


router = SimpleRouter()
router.register("stations", StationViewSet)
router.register("referrals", ReferralViewSet)
