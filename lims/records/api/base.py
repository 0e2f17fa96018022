from collections import defaultdict
from typing import Any, NoReturn, cast

from django.utils.translation import gettext as _
from drf_spectacular.types import OpenApiTypes
from drf_spectacular.utils import extend_schema
from rest_framework import serializers, status
from rest_framework.decorators import action
from rest_framework.parsers import MultiPartParser
from rest_framework.request import Request
from rest_framework.response import Response

from lims.core.api.generic import MAX_BULK_RECORDS, ReadOnlyRecordViewSet, ScopedRelatedField
from lims.core.models import Project, User
from lims.core.views import download
from lims.records.catalogue import install_published
from lims.records.models import MethodVersion, State
from lims.records.sheets import export_file, sheet_for
from lims.records.sheets.direct import SheetError, Upload, commit, preview
from lims.standards import PROCEDURES

FILE = {(200, "application/octet-stream"): OpenApiTypes.BINARY}


def validated(serializer_class: type[serializers.Serializer], request: Request, **options: Any) -> Any:
    data = request.query_params if request.method == "GET" else request.data
    serializer = serializer_class(data=data, context={"request": request}, **options)
    serializer.is_valid(raise_exception=True)
    return serializer.validated_data


class Id(serializers.IntegerField):
    """Looked up with the others of its list in one query."""

    def __init__(self, **options: Any) -> None:
        super().__init__(min_value=1, max_value=10**18, **options)


class FormatSerializer(serializers.Serializer):
    file_format = serializers.ChoiceField(["xlsx", "csv"], default="xlsx")


class TemplateSerializer(FormatSerializer):
    kind = serializers.ChoiceField(list(PROCEDURES), default="", help_text="Only for tests.")


class UploadSerializer(serializers.Serializer):
    file = serializers.FileField()
    project = ScopedRelatedField(queryset=Project.objects.all(), default=None)
    kind = serializers.ChoiceField(list(PROCEDURES), default="", help_text="Only for tests, if `method` is left out.")
    method = ScopedRelatedField(
        queryset=MethodVersion.objects.all(), default=None, help_text="For rows that name none."
    )
    reason = serializers.CharField(max_length=300, default="", help_text="Needed to correct stored results.")
    confirmed = serializers.BooleanField(default=False, help_text="The values listed in `queries` are right.")
    may_be_unfinished = serializers.BooleanField(default=False, help_text="Keep tests that still lack measurements.")
    preview = serializers.BooleanField(default=False, help_text="Store nothing.")
    digest = serializers.CharField(default="", help_text="Of a preview; the answer is 409 if it no longer holds.")


class CellSerializer(serializers.Serializer):
    row = serializers.IntegerField(allow_null=True)
    column, cell, message = (serializers.CharField() for _each in range(3))


class CellChangeSerializer(serializers.Serializer):
    row = serializers.IntegerField()
    record, column, before, after = (serializers.CharField() for _each in range(4))


class SheetPreviewSerializer(serializers.Serializer):
    added, changed, unchanged, other_projects = (serializers.IntegerField() for _each in range(4))
    also_added = serializers.DictField(child=serializers.ListField(child=serializers.CharField()))
    ignored_columns = serializers.ListField(source="reading.ignored_columns", child=serializers.CharField())
    skipped_rows = serializers.ListField(source="reading.skipped_rows", child=serializers.IntegerField())
    problems, queries = CellSerializer(many=True), CellSerializer(many=True)
    changes = CellChangeSerializer(many=True)
    needs_reason = serializers.BooleanField()
    digest = serializers.CharField()


class WithSheets(ReadOnlyRecordViewSet):
    @extend_schema(parameters=[FormatSerializer], responses=FILE, filters=True)
    @action(detail=False, pagination_class=None)
    def export(self, request: Request) -> Any:
        """What the filters select, as a sheet that imports again."""
        return download(*export_file(self.filter_queryset(self.get_queryset()), **validated(FormatSerializer, request)))

    @extend_schema(parameters=[TemplateSerializer], responses=FILE)
    @action(detail=False)
    def template(self, request: Request) -> Any:
        """An empty sheet with the headers that an import understands."""
        asked = validated(TemplateSerializer, request)
        return download(*sheet_for(self.get_queryset().model, asked["kind"]).template(asked["file_format"]))

    @extend_schema(request=UploadSerializer, responses={200: SheetPreviewSerializer, 400: SheetPreviewSerializer})
    @action(detail=False, methods=["post"], url_path="import", url_name="import", parser_classes=[MultiPartParser])
    def import_sheet(self, request: Request) -> Response:
        """Import a CSV or Excel file: all of it, or with a list of every bad cell none of it."""
        asked = validated(UploadSerializer, request)
        file, method = asked["file"], asked["method"]
        sheet = sheet_for(self.get_queryset().model, asked["kind"] or (method.kind if method else ""))
        options = {name: asked[name] for name in ("project", "method", "reason", "confirmed", "may_be_unfinished")}
        upload = Upload(file.name, file.read(), **options)
        try:
            done = (
                preview(sheet, self.user, upload)
                if asked["preview"]
                else commit(sheet, self.user, upload, asked["digest"])
            )
        except SheetError as error:
            listed = SheetPreviewSerializer(error.preview).data
            return Response({"detail": str(error), **listed}, status.HTTP_400_BAD_REQUEST)
        return Response(SheetPreviewSerializer(done).data)


class WithPublished(ReadOnlyRecordViewSet):
    def initial(self, request: Request, *args: Any, **kwargs: Any) -> None:
        super().initial(request, *args, **kwargs)
        install_published()


class CountSerializer(serializers.Serializer):
    count = serializers.IntegerField()


class OfSpecimenSerializer(serializers.Serializer):
    specimen = Id()
    state = Id(default=None, allow_null=True, help_text="Only for a specimen that has several.")


def each_of(serializer_class: type[serializers.Serializer], request: Request) -> list[dict[str, Any]]:
    """The body's one object or list of them."""
    if isinstance(request.data, list):
        return validated(serializer_class, request, many=True, max_length=MAX_BULK_RECORDS)
    return [validated(serializer_class, request)]


def refuse(request: Request, faults: dict[int, dict[str, str]]) -> NoReturn:
    """As for any bulk write: by position in the list, then by field."""
    listed = {
        str(index): {key or "non_field_errors": [text] for key, text in found.items()}
        for index, found in faults.items()
    }
    raise serializers.ValidationError(listed if isinstance(request.data, list) else listed["0"])


def resolve_states(request: Request, rows: list[dict[str, Any]]) -> None:
    """Put each row's State in place of its `specimen` and `state` ids."""
    readable = State.objects.readable_by(cast(User, request.user)).select_related("specimen__species")
    states_of = defaultdict(list)
    for state in readable.filter(specimen__in={row["specimen"] for row in rows}):
        states_of[state.specimen_id].append(state)
    faults = {}
    for index, row in enumerate(rows):
        states = [state for state in states_of[row.pop("specimen")] if row["state"] in (None, state.pk)]
        if len(states) == 1:
            row["state"] = states[0]
        elif states:
            faults[index] = {"state": _("This specimen has several states. Name one.")}
        else:
            faults[index] = {"specimen": _("There is no such specimen, or it has no such state.")}
    if faults:
        refuse(request, faults)
