from typing import Any

from django.http import Http404, HttpRequest

from lims.core.views import SignedIn, download
from lims.records.sheets import sheets


class SheetTemplate(SignedIn):
    def get(self, request: HttpRequest) -> Any:
        sheet = sheets().get(request.GET.get("sheet", "specimens"))
        if sheet is None:
            raise Http404
        return download(*sheet.template("csv" if request.GET.get("export") == "csv" else "xlsx"))
