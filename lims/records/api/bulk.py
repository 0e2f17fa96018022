"""Writing thousands of sample records in one request."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import IntegrityError
from django.utils.translation import gettext as _
from drf_spectacular.utils import extend_schema
from rest_framework import serializers
from rest_framework.decorators import action
from rest_framework.request import Request
from rest_framework.response import Response

from lims.core.api.generic import (
    MAX_BULK_RECORDS,
    BulkSerializer,
    RecordSerializer,
    RecordViewSet,
    ScopedRelatedField,
)
from lims.core.history import acting
from lims.core.models import ProjectRecord, Record
from lims.records.lookup import check_in_memory
from lims.records.sheets import sheet_for

from .base import CountSerializer, Id, validated


class RepeatedLink(ScopedRelatedField):
    """The records of a list mostly share their project and tree, so each id is looked up once."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.known: dict[str, Record] = {}

    def to_internal_value(self, data: Any) -> Record:
        if repr(data) not in self.known:
            self.known[repr(data)] = super().to_internal_value(data)
        return self.known[repr(data)]


class SampleListSerializer(BulkSerializer):
    def create(self, validated_data: list[dict[str, Any]]) -> list[Record]:
        """In one statement. Only a list with a fault goes one by one, which finds where each fault is."""
        child: Any = self.child
        if any("reason" in values or "revision" in values for values in validated_data):
            return super().create(validated_data)
        records = [child.Meta.model(**values) for values in validated_data]
        try:
            with acting(child.user):
                for record in records:
                    if isinstance(record, ProjectRecord):
                        record.inherit_project()
                    child.user.require_role(record.write_role, record.owner_id)
                    check_in_memory(record)
                sheet_for(child.Meta.model).store(records)  # type: ignore[attr-defined]
        except (ValidationError, IntegrityError):
            return super().create(validated_data)
        return records


class SampleSerializer(RecordSerializer):
    serializer_related_field = RepeatedLink

    @classmethod
    def many_init(cls, *args: Any, **kwargs: Any) -> BulkSerializer:
        kwargs.update(child=cls(), max_length=MAX_BULK_RECORDS)
        return SampleListSerializer(*args, **kwargs)


class BulkChangeSerializer(serializers.Serializer):
    ids = serializers.ListField(child=Id(), max_length=MAX_BULK_RECORDS)
    changes = serializers.DictField(help_text='As for one record: {"storage_place": "Shelf 3", "reason": "Moved"}')


class ChangesInBulk(RecordViewSet):
    @extend_schema(request=BulkChangeSerializer, responses=CountSerializer)
    @action(detail=False, methods=["post"])
    def change(self, request: Request) -> Response:
        """Make one change to many records: all of them, or none. Their other fields stay as they are."""
        asked = validated(BulkChangeSerializer, request)
        serializer = self.get_serializer(data=asked["changes"], partial=True)
        serializer.is_valid(raise_exception=True)
        with acting(self.user):
            records = self.get_queryset().in_bulk(asked["ids"])
            if len(records) < len(set(asked["ids"])):
                raise serializers.ValidationError({"ids": [_("Some of these records do not exist.")]})
            for record in records.values():
                serializer.update(record, dict(serializer.validated_data))
        return Response({"count": len(records)})
