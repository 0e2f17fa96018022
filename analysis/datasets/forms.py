from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from instruments.models import Spectrum
from instruments.readers import Signal
from lims.core.forms import RecordForm, ScopedForm
from lims.core.models import Project
from lims.records.models import Result

from .models import Dataset, Target

WISH_FIELDS = ["project", "name", "description", *Dataset.CRITERIA, "species", "sources"]


class FreezeForm(ScopedForm, forms.ModelForm):  # type: ignore[misc]
    expert_fields = (
        "at_12",
        "face",
        "species",
        "sources",
        "import_batch",
        "axis",
        "signal",
        "group_level",
        "description",
    )
    field_order = ["project", "target", "measured", "instrument", "averaging", "name", *expert_fields]

    signal = forms.ChoiceField(
        label=_("Signal"), required=False, choices=lambda: [("", _("Any")), *((s.value, s.label) for s in Signal)]
    )

    class Meta:
        model = Dataset
        fields = WISH_FIELDS
        widgets = {"species": forms.CheckboxSelectMultiple, "sources": forms.CheckboxSelectMultiple}
        help_texts = {"sources": _("By default only the dataset's own project.")}

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        fields: dict[str, Any] = self.fields
        spectra, results = Spectrum.objects.readable_by(self.user), Result.objects.readable_by(self.user)
        # Reading is enough to draw on a project.
        fields["sources"].queryset = Project.objects.readable_by(self.user)
        fields["measured"].queryset = fields["measured"].queryset.filter(pk__in=results.values("property"))
        fields["axis"].queryset = fields["axis"].queryset.filter(pk__in=spectra.values("axis"))
        fields["import_batch"].queryset = fields["import_batch"].queryset.filter(is_published=True)
        for name in ("instrument", "axis", "import_batch"):
            fields[name].empty_label = _("Any")
        for name, label in (("face", _("Any")), ("averaging", _("Automatic")), ("group_level", _("Automatic"))):
            fields[name].choices = [("", label), *fields[name].choices[1:]]
        if not self.is_bound and not self.initial.get("measured"):
            self._suggest_property(results)

    def _suggest_property(self, results: Any) -> None:
        """The one measured last, which is most likely what the user came for."""
        project = str(getattr(self.initial.get("project"), "pk", self.initial.get("project")))
        if project.isdecimal() and len(project) < 18:
            results = results.filter(project=project)
        self.initial["measured"] = results.values_list("property", flat=True).first()
        if self.initial["measured"] is None:
            self.initial["target"] = Target.SPECIES


class DatasetForm(RecordForm):
    class Meta:
        model = Dataset
        fields = ["name", "description"]
