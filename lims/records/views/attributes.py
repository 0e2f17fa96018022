from typing import Any

from django.db.models import Count
from django.utils.text import capfirst
from django.utils.translation import gettext_lazy as _

from lims.core.views import RecordDetail, RecordList
from lims.records import filtersets, tables
from lims.records.attributes.filtering import PREFIX
from lims.records.attributes.inheriting import value_of
from lims.records.models import Attribute, Kind, Specimen
from lims.sheets.numbers import natural_order

from .base import WithPublished

MOST_VALUES = 500


class AttributeList(WithPublished, RecordList):
    queryset = Attribute.objects.all()
    table_class, filterset_class = tables.AttributeTable, filtersets.AttributeListFilterSet


class AttributeDetail(RecordDetail):
    template_name = "records/attribute.html"
    queryset = Attribute.objects.all()
    fields = ("name", "chinese_name", "key", "kind", "unit", "holder")

    def get_facts(self) -> list[tuple[str, Any]]:
        joins = [(capfirst(str(_("held out together"))), _("Yes"))] if self.record.joins_relatives else []
        return [*super().get_facts(), *joins]

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        """A class that was mistyped stands out by its count."""
        specimens = Specimen.objects.readable_by(self.user).order_by().annotate(held=value_of(self.record))
        specimens, counts = specimens.filter(held__isnull=False), []
        if self.record.kind == Kind.CATEGORY:
            counted = specimens.values_list("held").annotate(Count("pk"), Count("tree", distinct=True))
            counts = sorted(counted, key=lambda row: natural_order(row[0]))
        return super().get_context_data(
            parameter=PREFIX + self.record.key,
            counts=counts[:MOST_VALUES],
            more=len(counts[MOST_VALUES:]),
            specimens=sum(row[1] for row in counts) or specimens.count(),
            **kwargs,
        )
