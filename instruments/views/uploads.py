"""The import pages: drop files, mend the preview, watch the job, undo."""

import tempfile
import zipfile
from functools import cached_property
from typing import Any

from django.contrib import messages
from django.core.paginator import Page, Paginator
from django.http import FileResponse, Http404, HttpRequest, HttpResponseBase
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from instruments import importing
from instruments.filtersets import UploadFilterSet
from instruments.forms import FilesForm, PreviewForm, UploadForm
from instruments.importing import Kind, Purpose
from instruments.importing.plan import Entry, Outcome, Plan
from instruments.importing.wording import figures_of, summary_sentence
from instruments.models import Instrument, SourceFile, Upload
from instruments.tables import STATUS_TONES, UploadTable
from lims.core.forms import ReasonForm, ScopedForm
from lims.core.models import Role, StoredFile
from lims.core.views import RecordAction, RecordList, ScopedFormView, SignedIn
from lims.errors import InputError

from .curves import plan_curves_response
from .spectra import IMPORT

ROWS_A_PAGE = 50
ERRORS_SHOWN = 200
_URGENCY = {Outcome.UNREADABLE: 0, Outcome.UNMATCHED: 0, Outcome.DUPLICATE: 2, Outcome.LEFT_OUT: 3, Outcome.STORED: 5}


class UploadList(RecordList):
    queryset = Upload.objects.select_related("project", "created_by", "job").defer("choices", "side_effects", "notes")
    table_class = UploadTable
    filterset_class = UploadFilterSet
    buttons = [IMPORT]
    empty_text = _("Import the spectrometer's files, a folder, a zip or a table of spectra.")

    def get_buttons(self) -> list[Any]:
        return self.buttons


class UploadAdd(ScopedFormView):
    form_class = UploadForm
    title = _("Import scans")
    submit_label = _("Preview")
    explanation = _(
        "Drop the spectrometer's files, a folder, a zip, or a table of spectra with its reference values. "
        "You will see a preview before anything is stored."
    )

    def perform(self, form: UploadForm) -> Upload:
        return importing.start_upload(self.user, form.cleaned_data["project"], form.contents())


class UploadView(SignedIn):
    queryset = Upload.objects.select_related("project", "job")

    @cached_property
    def plan(self) -> Plan:
        return importing.preview(self.record)


class UploadDetail(UploadView):
    """The preview while the upload is open, and afterwards what became of it."""

    def get(self, request: HttpRequest, pk: int) -> HttpResponseBase:
        if self.record.status == Upload.Status.PREVIEW:
            return self.preview_page(self.form())
        return render(request, "instruments/upload_detail.html", self.outcome_context())

    def post(self, request: HttpRequest, pk: int) -> HttpResponseBase:
        upload = self.record
        self.user.require_role(Role.EDITOR, upload.project_id)
        if upload.status != Upload.Status.PREVIEW:
            return redirect(upload)
        form = self.form(request.POST)
        if not form.is_valid():
            return self.preview_page(form)
        try:
            previewed = upload.choices
            importing.choose(self.user, upload, **form.changes())
            if "store" in request.POST:
                plan = self.plan if upload.choices == previewed else importing.preview(upload)
                # The preview lists what stands in the way.
                if not plan.errors:
                    importing.commit(self.user, upload, plan)
        except InputError as error:
            messages.error(request, str(error))
        return redirect(request.get_full_path())

    def form(self, data: Any = None) -> PreviewForm:
        return PreviewForm(data, user=self.user, plan=self.plan)

    def common_context(self) -> dict[str, Any]:
        upload = self.record
        return {
            "record": upload,
            "title": upload.name,
            "kind": gettext("Scan import"),
            "tone": STATUS_TONES.get(upload.status, ""),
            "may_edit": self.user.has_role(Role.EDITOR, upload.project_id),
        }

    def listed_entries(self) -> Page:
        """What needs a look comes first. A mended file stays among those, where the user left it."""
        choices = self.plan.choices

        def urgency(entry: Entry) -> int:
            is_mended = entry.key in choices.files
            return 0 if is_mended else _URGENCY.get(entry.outcome, 1 if entry.fault else 4)

        entries = sorted(self.plan.entries, key=urgency)
        if choices.kind == Kind.TABLE:
            entries = [entry for entry in entries if entry.fault or entry.outcome == Outcome.DUPLICATE]
        return Paginator(entries, ROWS_A_PAGE).get_page(self.request.GET.get("page"))

    def column_rows(self, form: PreviewForm) -> list[dict[str, Any]]:
        cells = self.plan.entries[0].read.columns if form.columns else {}
        return [
            {
                "name": column,
                "field": form[f"role_{index}"],
                "examples": list(dict.fromkeys(filter(None, cells[column][:200])))[:4],
                "property": self.plan.properties.get(column),
            }
            for index, column in enumerate(form.columns)
            if column in cells
        ]

    def preview_page(self, form: PreviewForm) -> HttpResponseBase:
        plan, page = self.plan, self.listed_entries()
        is_table, summary = plan.choices.kind == Kind.TABLE, plan.summary
        formats = dict.fromkeys(file.spectra.format for file in plan.files if file.spectra)
        context = {
            "plan": plan,
            "form": form,
            "is_table": is_table,
            "sentence": summary_sentence(summary, is_table),
            "figures": figures_of(summary),
            "errors": plan.errors[:ERRORS_SHOWN],
            "more_errors": max(0, len(plan.errors) - ERRORS_SHOWN),
            "formats": ", ".join(formats),
            "columns": self.column_rows(form),
            "page": page,
            "entries": [(entry, plan.choices.files.get(entry.key), plan.excludes(entry)) for entry in page],
            "purposes": Purpose.choices,
            "curves_url": reverse("instruments:upload-curves", args=[self.record.pk]),
        }
        return render(self.request, "instruments/upload_preview.html", self.common_context() | context)

    def outcome_context(self) -> dict[str, Any]:
        upload, context = self.record, self.common_context()
        if upload.summary is None:
            return context
        is_table, batch = upload.choices["kind"] == Kind.TABLE, {"import_batch": upload.batch_id}
        context |= {
            "sentence": summary_sentence(upload.summary, is_table),
            "figures": figures_of(upload.summary),
            "instrument": Instrument.objects.filter(pk=upload.choices["instrument"]).first(),
        }
        if upload.status != Upload.Status.STORED or not upload.summary["spectra"]:
            return context
        scope = {"project": upload.project_id, "instrument": upload.choices["instrument"]}
        return context | {
            "curves_url": reverse("instruments:spectrum-curves", query=batch),
            "spectra_url": reverse("instruments:spectrum-list", query=batch),
            "suspects_url": reverse("instruments:spectrum-list", query=batch | {"standing": "suspect"}),
            "coverage_url": reverse("instruments:coverage", query=scope),
            "dataset_url": reverse("datasets:dataset-add", query={"project": upload.project_id, **batch}),
        }


class UploadCurves(UploadView):
    def get(self, request: HttpRequest, pk: int) -> HttpResponseBase:
        return plan_curves_response(self.plan, request.GET.get("series", ""))


def download_originals(upload: Upload) -> FileResponse:
    sources = SourceFile.objects.filter(import_batch=upload.batch_id or 0).order_by("id")
    if upload.status != Upload.Status.STORED:
        raise Http404
    output = tempfile.TemporaryFile()  # noqa: SIM115 - The response closes it.
    with zipfile.ZipFile(output, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, digest in sources.values_list("name", "content"):
            archive.writestr(name, StoredFile.read(digest))
    output.seek(0)
    return FileResponse(output, as_attachment=True, filename=f"import-{upload.pk}.zip")


class UploadOriginals(UploadView):
    def get(self, request: HttpRequest, pk: int) -> HttpResponseBase:
        return download_originals(self.record)


class UploadMore(RecordAction):
    queryset = Upload.objects.all()
    form_class = FilesForm
    title = _("Add or replace files")
    submit_label = _("Back to the preview")
    explanation = _("A file with the name of one in the preview takes its place.")

    def perform(self, form: FilesForm) -> Upload:
        importing.add_files(self.user, self.record, form.contents())
        return self.record


class UploadDiscard(RecordAction):
    queryset = Upload.objects.all()
    title = _("Discard this upload?")
    submit_label = _("Discard")
    explanation = _("Nothing of it has been stored. The files on your computer stay as they are.")

    def perform(self, form: ScopedForm) -> str:
        importing.discard(self.user, self.record)
        return reverse("instruments:upload-list")


class UploadUndo(RecordAction):
    queryset = Upload.objects.all()
    form_class = ReasonForm
    title = _("Undo this import?")
    submit_label = _("Undo the import")
    explanation = _(
        "Its spectra, reference values and original files are deleted, and the specimens that it added unless they "
        "have found another use. This is refused while a dataset holds any of them."
    )

    def perform(self, form: ReasonForm) -> Upload:
        importing.undo(self.user, self.record, form.cleaned_data["reason"])
        return self.record
