import re
from typing import Any

from django import forms
from django.utils.translation import gettext_lazy as _

from lims.core.forms import RecordForm, ScopedForm
from lims.core.models import Project, ProjectRecord
from lims.printing import DEFAULT_STOCK, STOCKS
from lims.records.attributes.entering import AttributedForm
from lims.records.catalogue import install_attributes
from lims.records.cutting import CuttingPlan
from lims.records.models import (
    Attribute,
    Batch,
    Kind,
    Log,
    ScanPoint,
    Site,
    Species,
    Specimen,
    State,
    Strip,
    Tree,
    WoodType,
)
from lims.standards import PURPOSES
from lims.standards.cutting import DEFAULT_PATTERN, MOST_SPECIMENS


class SampleForm(RecordForm):
    """Once the record or a filled-in parent gives the project, only that project's records are offered."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        links = {
            name: field
            for name, field in self.fields.items()
            if isinstance(field, forms.ModelChoiceField) and issubclass(field.queryset.model, ProjectRecord)  # type: ignore[union-attr]
        }
        project_id = self.instance.project_id
        for name, field in links.items():
            if not project_id and (chosen := str(self.initial.get(name, ""))).isdecimal() and len(chosen) < 19:
                project_id = field.queryset.filter(pk=chosen).values_list("project", flat=True).first()  # type: ignore[union-attr]
        if project_id and not (self.is_bound and self.instance._state.adding):
            self.initial["project"] = project_id
            for field in links.values():
                field.queryset = field.queryset.filter(project=project_id)  # type: ignore[union-attr]


class SpeciesForm(RecordForm):
    class Meta:
        model = Species
        fields = ["name", "chinese_name", "wood_type"]


class AttributeForm(RecordForm):
    expert_fields = ("key",)

    class Meta:
        model = Attribute
        fields = ["name", "chinese_name", "kind", "unit", "holder", "joins_relatives", "key"]

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        # A new one must not take the name of one that is still to be installed.
        install_attributes()
        for name, kind in (("unit", Kind.NUMBER), ("joins_relatives", Kind.CATEGORY)):
            self.fields[name].widget.attrs["data-only-for"] = f"kind={kind}"

    def clean(self) -> None:
        """What the page hides does not count."""
        values = self.cleaned_data
        values["unit"] = values.get("unit", "") if values.get("kind") == Kind.NUMBER else ""
        values["joins_relatives"] = values.get("joins_relatives") and values.get("kind") == Kind.CATEGORY
        super().clean()


class SiteForm(SampleForm, AttributedForm):
    class Meta:
        model = Site
        fields = ["project", "code", "place", "latitude", "longitude", "altitude_m", "notes"]


class TreeForm(SampleForm, AttributedForm):
    class Meta:
        model = Tree
        fields = ["project", "code", "species", "site", "age_years", "diameter_cm", "height_m", "felled_on", "notes"]


class LogForm(SampleForm, AttributedForm):
    class Meta:
        model = Log
        fields = ["project", "code", "tree", "height_m", "length_m", "diameter_cm", "notes"]


class StripForm(SampleForm):
    class Meta:
        model = Strip
        fields = ["project", "code", "log", "position", "notes"]


class BatchForm(SampleForm):
    class Meta:
        model = Batch
        fields = ["project", "code", "cut_on", "notes"]


class SpecimenForm(SampleForm, AttributedForm):
    expert_fields = (
        "log",
        "strip",
        "batch",
        "height_m",
        "position",
        "length_mm",
        "width_mm",
        "thickness_mm",
        "conditioning",
    )

    class Meta:
        model = Specimen
        fields = [
            "project",
            "code",
            "species",
            "own_site",
            "tree",
            "log",
            "strip",
            "batch",
            "purpose",
            "height_m",
            "position",
            "length_mm",
            "width_mm",
            "thickness_mm",
            "defects",
            "conditioning",
            "storage_place",
            "is_intact",
            "notes",
        ]


class StateForm(RecordForm):
    class Meta:
        model = State
        fields = ["specimen", "code", "at", "moisture_pct", "temperature_c"]
        widgets = {"specimen": forms.HiddenInput}
        help_texts = {
            "code": _("Such as green, conditioned or dried."),
            "moisture_pct": _("For your information. Corrections to 12 per cent use the moisture test."),
        }


class ScanPointForm(RecordForm):
    class Meta:
        model = ScanPoint
        fields = ["specimen", "code", "face", "along_pct", "across_pct"]
        widgets = {"specimen": forms.HiddenInput}


class ListField(forms.CharField):
    """Names or numbers between commas or spaces. T01..T12 stands for a run of them."""

    def __init__(self, each: forms.Field | None = None, **kwargs: Any) -> None:
        super().__init__(required=False, max_length=5000, **kwargs)
        self.each = each or forms.CharField(max_length=100)

    def clean(self, value: Any) -> list[Any]:
        parts = filter(None, re.split(r"[,;，；、\s]+", super().clean(value)))
        return [self.each.clean(name) for part in parts for name in _spelled_out(part)]


def _spelled_out(part: str) -> list[str]:
    run = re.fullmatch(r"(.*?)([0-9]{1,3})(?:\.\.|[~～…])\1?([0-9]{1,3})", part)
    if not run or int(run[2]) > int(run[3]):
        return [part]
    return [f"{run[1]}{number:0{len(run[2])}}" for number in range(int(run[2]), int(run[3]) + 1)]


class CuttingPlanForm(ScopedForm):
    project = forms.ModelChoiceField(Project.objects.all(), label=_("Project"))
    code = forms.CharField(label=_("Batch code"), max_length=100)
    species = forms.ModelChoiceField(Species.objects.all(), label=_("Species"), required=False)
    new_name = forms.CharField(label=_("Latin name"), required=False, max_length=150)
    new_chinese_name = forms.CharField(label=_("Chinese name"), required=False, max_length=100)
    new_wood_type = forms.ChoiceField(
        label=_("Hardwood or softwood"), required=False, choices=[("", "—"), *WoodType.choices]
    )
    site = forms.ModelChoiceField(Site.objects.all(), label=_("Site"), required=False)
    trees = ListField(label=_("Trees"), help_text=_("Such as T1, T2 or T01..T12. New ones are added."))
    logs = ListField(label=_("Logs of each tree"), help_text=_("Such as 1, 2. Sawn timber has no trees or logs."))
    log_heights_m = ListField(
        forms.FloatField(min_value=0), label=_("Their heights in the stem (m)"), help_text=_("Such as 1.3, 3.3")
    )
    strips = ListField(label=_("Strips of each log"), help_text=_("Such as N1, N2, S1, S2"))
    layout = forms.CharField(
        label=_("Scan points on each specimen"),
        required=False,
        max_length=200,
        initial=_("4 radial + 4 tangential"),
        help_text=_("Also “cross-section” or “2 × 5 grid”. Leave it empty for none."),
    )
    pattern = forms.CharField(
        label=_("Code pattern"),
        max_length=200,
        initial=DEFAULT_PATTERN,
        help_text=_("Also {batch}, and {serial:3} for 001, 002 and so on."),
    )
    cut_on = forms.DateField(label=_("Cut on"), required=False)
    conditioning = forms.CharField(label=_("Conditioning"), required=False, max_length=200)
    storage_place = forms.CharField(label=_("Storage place"), required=False, max_length=200)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for key, purpose in PURPOSES.items():
            label = f"{purpose.label} ({purpose.letter})"
            self.fields[f"cut_{key}"] = forms.IntegerField(
                label=label, required=False, min_value=0, max_value=MOST_SPECIMENS
            )

    def clean(self) -> None:
        values = self.cleaned_data
        described = {name: values.get(f"new_{name}", "") for name in ("name", "chinese_name", "wood_type")}
        if not any(described.values()):
            return
        if values.get("species"):
            self.add_error("species", _("Choose a listed species or describe a new one, not both."))
        elif not described["name"]:
            self.add_error("new_name", _("A new species needs its Latin name."))
        else:
            values["species"] = Species.objects.filter(name__iexact=described["name"]).first() or Species(**described)

    def asks_for_new_species(self) -> bool:
        listed: Any = self.fields["species"]
        return bool(self["new_name"].value() or self["new_name"].errors or not listed.queryset.exists())

    def cut_fields(self) -> list[forms.BoundField]:
        return [self[f"cut_{key}"] for key in PURPOSES]

    def plan(self) -> CuttingPlan:
        values = {name: value for name, value in self.cleaned_data.items() if name in CuttingPlan.__annotations__}
        cuts = {key: count for key in PURPOSES if (count := self.cleaned_data.get(f"cut_{key}"))}
        return CuttingPlan(**{"code": "", **values}, cuts=cuts)


def stocks() -> list[tuple[str, Any]]:
    return [(key, _(stock.name)) for key, stock in STOCKS.items()]


class LabelForm(ScopedForm):
    stock = forms.ChoiceField(label=_("Label paper"), choices=stocks, initial=DEFAULT_STOCK)
    skip = forms.IntegerField(label=_("Labels already used on the first sheet"), min_value=0, max_value=200, initial=0)
