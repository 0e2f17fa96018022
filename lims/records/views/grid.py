from typing import Any

from django.core.paginator import Paginator
from django.db.models import QuerySet
from django.http import HttpRequest
from django.urls import reverse
from django.utils import timezone
from django.utils.translation import gettext_lazy as _
from django.views.generic import TemplateView

from lims.core.models import Role
from lims.records import filtersets
from lims.records.forms.bench import GridForm
from lims.records.grid import grid_columns, grid_rows, grid_texts, states_to_test, usual_method
from lims.records.models import Batch, MethodVersion, Specimen, Test
from lims.standards import PROCEDURES

from .base import WithPublished, selected

ROWS_A_PAGE = 500


class Grid(WithPublished, TemplateView):
    """The specimens that the filters in the URL select, under `method`, or the usual method of `kind`."""

    template_name = "records/grid.html"
    queryset = Specimen.objects.all()

    def get(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        self.user.require_role(Role.EDITOR, None)
        return super().get(request, *args, **kwargs)

    def readable(self) -> QuerySet:
        return self.queryset.readable_by(self.user, Role.EDITOR)

    def _method(self, specimens: QuerySet[Specimen]) -> MethodVersion:
        asked = self.request.GET
        if asked.get("method", "").isdecimal():
            named = MethodVersion.objects.filter(pk=asked["method"][:18]).values("code")
            if found := MethodVersion.objects.newest().filter(code__in=named).first():
                return found
        purpose = specimens.order_by("id").values_list("purpose", flat=True).first() or "bending"
        suited = next(key for key, procedure in PROCEDURES.items() if procedure.purpose.key == purpose)
        return usual_method(self.user, asked["kind"] if asked.get("kind") in PROCEDURES else suited)

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        query = {
            name: text for name, text in self.request.GET.items() if name in filtersets.SpecimenFilterSet.base_filters
        }
        if not query and (latest := Batch.objects.readable_by(self.user, Role.EDITOR).first()):
            query["batch"] = str(latest.pk)
        specimens = selected(self, filtersets.SpecimenFilterSet, query)
        version = self._method(specimens)
        procedure = version.method.procedure
        page = Paginator(states_to_test(specimens, procedure), ROWS_A_PAGE).get_page(self.request.GET.get("page"))
        states, columns = list(page), grid_columns(procedure)
        last = Test.objects.filter(state__in=states, method=version).first()
        for column in columns:
            column["usual"] = (last.measurements if last else version.method.defaults).get(column["key"], "")
        properties = [
            {"key": key, "label": each.label, "unit": each.unit, "corrected": key in procedure.corrected}
            for key, each in procedure.properties.items()
        ]
        return super().get_context_data(
            title=_("Entry grid"),
            form=GridForm(user=self.user, initial=query | {"method": version.pk}),
            kept={name: text for name, text in query.items() if name not in GridForm.base_fields and text},
            version=version,
            results_url=reverse("records:result-list", query=query),
            columns=columns,
            properties=properties,
            page=page,
            today=timezone.localdate().isoformat(),
            is_simulated=specimens.filter(project__simulated=True).exists(),
            grid={
                "rows": grid_rows(states, procedure),
                "columns": columns,
                "properties": properties,
                "method": version.pk,
                "texts": grid_texts(),
                "drafts": f"grid/{self.user.username}/{procedure.key}",
                "preview_url": reverse("api:test-preview"),
                "save_url": reverse("api:test-list"),
            },
            **kwargs,
        )
