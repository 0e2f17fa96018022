from typing import Any

from django.http import Http404, HttpRequest, HttpResponseBase
from django.utils.translation import gettext_lazy as _
from django.views.generic import TemplateView

from analysis.registry import lineage, predicting
from analysis.registry.exporting import predictions_xlsx
from analysis.registry.filtersets import PredictionBatchFilterSet, PredictionFilterSet
from analysis.registry.forms import PredictFilesForm, PredictStoredForm
from analysis.registry.models import Prediction, PredictionBatch, Status
from analysis.registry.tables import PredictionBatchTable, PredictionTable
from lims.core import display
from lims.core.models import Role, StoredFile
from lims.core.views import Button, Panel, RecordDetail, RecordList, SignedIn, download

from .versions import VersionAction


class PredictView(VersionAction):
    """Reading the model is enough; the predictions go into a project where the user may write."""

    template_name = "registry/predict.html"
    role = Role.VIEWER
    title = _("Predict")
    submit_label = _("Predict")

    def get_initial(self) -> dict[str, Any]:
        return {"project": self.record.project_id, **super().get_initial()}

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        return super().get_context_data(is_candidate=self.record.status == Status.CANDIDATE, **kwargs)


class PredictFiles(PredictView):
    form_class = PredictFilesForm

    def perform(self, form: PredictFilesForm) -> PredictionBatch:
        return predicting.predict_files(self.user, self.record, finds_column=True, **form.cleaned_data)


class PredictStored(PredictView):
    form_class = PredictStoredForm

    def perform(self, form: PredictStoredForm) -> PredictionBatch:
        options = dict(form.cleaned_data)
        instrument = options.pop("instrument")
        return predicting.predict_stored(self.user, self.record, predicting.stored_scans(**options), instrument)


class PredictionBatchList(RecordList):
    queryset = PredictionBatch.objects.select_related("project", "version", "created_by")
    table_class = PredictionBatchTable
    filterset_class = PredictionBatchFilterSet
    empty_text = _("Open a model and choose Predict. Every prediction is kept here, with the version that made it.")


class PredictionBatchDetail(RecordDetail):
    template_name = "registry/batch.html"
    queryset = PredictionBatch.objects.select_related("project", "version")
    fields = ("count", "n_outside", "created_by", "created_at")
    panels = [Panel(_("Predictions"), "registry:prediction-list", "batch")]

    def get_buttons(self) -> list[Button]:
        original = Button(_("Spectra as sent"), "registry:predictionbatch-input", "file", Role.VIEWER)
        table = Button(_("Excel"), "registry:predictionbatch-export", "download", Role.VIEWER)
        return [original, table] if self.record.input_file_id else [table]

    def get_facts(self) -> list[tuple[str, Any]]:
        version = self.record.version
        model = (
            display.link(version) if self.user.has_role(Role.VIEWER, version.project_id) else _("In another project")
        )
        return [(str(_("Predicts")), version.target_name), (str(_("Model")), model), *super().get_facts()]


class PredictionExport(SignedIn):
    queryset = PredictionBatch.objects.all()

    def get(self, request: HttpRequest, pk: int) -> HttpResponseBase:
        return download(predictions_xlsx(self.user, self.record), f"predictions-{pk}.xlsx")


class PredictionInput(SignedIn):
    queryset = PredictionBatch.objects.all()

    def get(self, request: HttpRequest, pk: int) -> HttpResponseBase:
        if not self.record.input_file_id:
            raise Http404
        return download(StoredFile.read(self.record.input_file_id), self.record.input_name)


class PredictionList(RecordList):
    queryset = Prediction.objects.select_related("batch__version")
    table_class = PredictionTable
    filterset_class = PredictionFilterSet
    empty_text = _("No model has made a prediction here yet.")


class PredictionDetail(SignedIn, TemplateView):
    template_name = "registry/prediction.html"
    queryset = Prediction.objects.select_related("batch__version")

    def get_context_data(self, **kwargs: Any) -> dict[str, Any]:
        prediction, version = self.record, self.record.batch.version
        return {
            "title": _("Prediction for %(name)s") % {"name": prediction.name},
            "record": prediction.batch,
            "prediction": prediction,
            "links": lineage.inputs_of(self.user, prediction),
            "version": self.user.has_role(Role.VIEWER, version.project_id) and version,
        }
