from base64 import b64encode
from typing import Any

from django.contrib import messages
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from lims.core.views import ScopedFormView, SignedIn, download
from lims.errors import InputError
from lims.records.forms.bench import ImportForm
from lims.records.grid import usual_method
from lims.records.sheets import direct, sheets
from lims.records.sheets.direct import SheetError
from lims.standards import PROCEDURES

from .base import WithPublished


class SheetImport(WithPublished, ScopedFormView):
    template_name = "records/import.html"
    form_class = ImportForm
    title = _("Import a sheet")

    def get_initial(self) -> dict[str, Any]:
        initial = super().get_initial()
        kind = initial.get("sheet", "").removeprefix("tests-")
        return initial | {"method": usual_method(self.user, kind).pk} if kind in PROCEDURES else initial

    def form_valid(self, form: Any) -> HttpResponse:
        sheet, upload, preview = form.chosen, form.upload(), None
        try:
            if "commit" in self.request.POST and not self.request.FILES:
                return self._done(form, direct.commit(sheet, self.user, upload, form.cleaned_data["digest"]))
        except SheetError:
            pass  # The preview lists every fault.
        except InputError as error:
            form.add_error(None, str(error))
        try:
            preview = direct.preview(sheet, self.user, upload)
        except InputError as error:
            if str(error) not in form.non_field_errors():
                form.add_error(None, str(error))
        content = preview and not preview.problems and b64encode(upload.content).decode()
        return self.render_to_response(
            self.get_context_data(form=form, preview=preview, upload=upload, content=content)
        )

    def _done(self, form: Any, done: Any) -> HttpResponse:
        text = gettext("Imported. Added: %(added)s. Changed: %(changed)s. Already there: %(unchanged)s.")
        messages.success(self.request, text % vars(done))
        project = form.cleaned_data.get("project")
        return redirect(reverse(form.chosen.model.url_name("list"), query={"project": project.pk} if project else None))


class SheetTemplate(SignedIn):
    def get(self, request: HttpRequest) -> Any:
        sheet = sheets().get(request.GET.get("sheet", "specimens"))
        if sheet is None:
            raise Http404
        return download(*sheet.template("csv" if request.GET.get("export") == "csv" else "xlsx"))
