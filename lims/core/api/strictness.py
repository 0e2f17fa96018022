"""A misspelt field or filter is refused. Ignored, it would quietly widen what a request takes."""

from collections.abc import Mapping
from typing import Any

from django.db.models import QuerySet
from django.utils.translation import gettext as _
from django_filters.rest_framework import DjangoFilterBackend
from rest_framework import serializers

# What the actions that give many records take beside their filters.
OTHER_PARAMETERS = {
    "list": ("page", "page_size", "format"),
    "export": ("type", "file_format", "format"),
    "table": ("type", "shape", "format"),
}


class StrictSerializer(serializers.Serializer):
    def to_internal_value(self, data: Any) -> Any:
        if isinstance(data, Mapping) and (unknown := sorted(data.keys() - {*self.fields, "csrfmiddlewaretoken"})):
            raise serializers.ValidationError({name[:100]: [_("There is no such field.")] for name in unknown[:20]})
        return super().to_internal_value(data)


class StrictFilters(DjangoFilterBackend):
    def get_filterset(self, request: Any, queryset: QuerySet, view: Any) -> Any:
        filterset = super().get_filterset(request, queryset, view)
        if filterset is not None and not view.detail and view.action in OTHER_PARAMETERS:
            filterset.refuse_unknown(OTHER_PARAMETERS[view.action])
        return filterset
