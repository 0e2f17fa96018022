import json
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any, cast

from django import forms
from django.core.files.uploadedfile import UploadedFile
from django.utils.translation import gettext
from django.utils.translation import gettext_lazy as _

from instruments.planning.roles import Role as ColumnRole
from instruments.readers import Unit
from lims.core.forms import RecordForm, ScopedForm
from lims.core.models import Project
from lims.records.models import Property

from .filtersets import signals
from .importing import FileChoice, Kind, Purpose
from .importing.plan import Plan
from .importing.preview import may_be_table
from .models import ControlKind, ControlScan, Instrument, LogEntry

GUESSED = _("The file does not say. Confirm or correct this guess.")


class InstrumentForm(RecordForm):
    expert_fields = ("name_pattern", "run_rules", "notes")

    class Meta:
        model = Instrument
        fields = [
            "name",
            "make",
            "model_name",
            "serial_number",
            "first_nm",
            "last_nm",
            "name_pattern",
            "run_rules",
            "notes",
        ]


class LogEntryForm(RecordForm):
    class Meta:
        model = LogEntry
        fields = ["instrument", "kind", "done_on", "next_due", "restarts_charts", "done_at", "notes"]
        widgets = {"done_at": forms.TimeInput({"type": "time"}, "%H:%M")}


class ControlScanForm(RecordForm):
    class Meta:
        model = ControlScan
        fields = ["kind", "standard", "measured_at", "exclusion_reason"]


class DropZone(forms.FileInput):
    template_name = "instruments/drop_zone.html"
    allow_multiple_selected = True


class FilesForm(ScopedForm):
    # Not a FileField, which would refuse them all for one empty file. The preview names that one among the rest.
    files = forms.Field(label=_("Files"), widget=DropZone)  # type: ignore[assignment]
    # Django keeps only a file's name, so the page sends the paths within a dropped folder beside them.
    paths = forms.CharField(required=False, widget=forms.HiddenInput)

    def contents(self) -> Iterator[tuple[str, bytes]]:
        files: list[UploadedFile] = self.cleaned_data["files"]
        try:
            paths = [str(path) for path in json.loads(self.cleaned_data["paths"])]
        except (ValueError, TypeError, RecursionError):
            paths = []
        for file, path in zip(files, paths if len(paths) == len(files) else [""] * len(files), strict=True):
            yield (path if PurePosixPath(path).name == file.name else file.name or ""), file.read()


class UploadForm(FilesForm):
    field_order = ["project", "files"]

    project = forms.ModelChoiceField(Project.objects.all(), label=_("Project"))


class ControlFilesForm(FilesForm):
    field_order = ["kind", "standard", "files"]
    expert_fields = ("signal",)

    kind = forms.ChoiceField(label=_("Kind"), choices=ControlKind)
    standard = ControlScan._meta.get_field("standard").formfield()
    signal = forms.ChoiceField(
        label=_("Signal"),
        required=False,
        choices=lambda: [("", gettext("As before, or guessed")), *signals()],
        help_text=_("For files that do not state it."),
    )


class PreviewForm(ScopedForm):
    """The choices on a preview. Only those that the user has changed are kept, so that guesses stay guesses."""

    instrument = forms.TypedChoiceField(coerce=int, empty_value=None, required=False, label=_("Instrument"))
    new_instrument = forms.CharField(required=False, max_length=100, label=_("Name of the new instrument"))
    unit = forms.ChoiceField(
        label=_("Unit of the axis"), help_text=GUESSED, required=False, choices=[(u.value, u.label) for u in Unit]
    )
    signal = forms.ChoiceField(label=_("Signal"), help_text=GUESSED, required=False, choices=signals)
    kind = forms.ChoiceField(label=_("Find the specimens"), required=False, choices=Kind)
    exclude_faulty = forms.BooleanField(
        required=False, label=_("Exclude saturated, flat and white scans from datasets")
    )

    pattern = forms.CharField(
        required=False,
        max_length=120,
        label=_("File-name pattern"),
        help_text=_("Use {specimen}, {face}, {point} and {state}; # for a digit, * for any text, / for the folder."),
    )
    deal_from = forms.CharField(
        required=False,
        max_length=100,
        label=_("Or deal out from specimen"),
        help_text=_("For files that are only numbered. They go to the specimens in the order of their codes."),
    )
    scans_each = forms.IntegerField(
        required=False,
        min_value=1,
        max_value=1000,
        label=_("Scans of each specimen"),
        help_text=_("If empty, one for each of its scan points."),
    )
    state = forms.CharField(
        required=False,
        max_length=100,
        label=_("State"),
        help_text=_("Only for specimens that are scanned more than once, such as green and dried."),
    )
    standard = forms.CharField(required=False, max_length=100, label=_("Name of the check sample"))
    create_specimens = forms.BooleanField(required=False, label=_("Add specimens that the project lacks"))
    skip_problems = forms.BooleanField(required=False, label=_("Leave out files that are unreadable or have no match"))

    def __init__(self, *args: Any, plan: Plan, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.plan, choices = plan, plan.choices
        self.initial = {name: getattr(choices, name) for name in self.fields}
        self._offer_instruments()
        if choices.kind == Kind.TABLE:
            self.fields["skip_problems"].label = gettext("Count cells without a number as empty")
        for name in self._irrelevant():
            self.fields.pop(name, None)
        unstated = (file.spectra.unit.value for file in plan.files if file.spectra and not file.spectra.unit_stated)
        self.initial["unit"] = choices.unit or next(unstated, "")
        self.columns = list(choices.roles) if choices.kind == Kind.TABLE else []
        self._add_role_fields()
        for field in self.fields.values():
            field.show_hidden_initial = True

    def _offer_instruments(self) -> None:
        """Zero asks for a new instrument. Nothing is preselected while several could have written the files."""
        if self.plan.instrument:
            self.initial["instrument"] = self.plan.instrument.pk or 0
        options = [*Instrument.objects.values_list("pk", "name"), (0, gettext("A new instrument"))]
        field = cast(forms.ChoiceField, self.fields["instrument"])
        field.choices = options if self.plan.instrument else [("", gettext("Choose…")), *options]

    def _irrelevant(self) -> Iterator[str]:
        plan = self.plan
        readable = [file.spectra for file in plan.files if file.spectra]
        if plan.choices.kind == Kind.TABLE:
            yield from ("pattern", "deal_from", "scans_each", "state", "standard", "create_specimens")
        conditions = {
            "unit": any(not spectra.unit_stated for spectra in readable),
            "signal": any(not spectra.signal_stated for spectra in readable),
            "skip_problems": plan.choices.kind != Kind.TABLE or plan.unread_values,
            "kind": may_be_table(plan.files),
            "new_instrument": not plan.choices.instrument,
            "scans_each": plan.choices.deal_from,
            "pattern": not plan.choices.deal_from,
            "standard": any(entry.purpose == Purpose.CHECK for entry in plan.entries),
        }
        yield from (name for name, applies in conditions.items() if not applies)

    def _add_role_fields(self) -> None:
        if not self.columns:
            return
        properties = [(f"reference:{each.key}", each.heading) for each in Property.objects.all()]
        options: list[Any] = [(role.value, role.label) for role in ColumnRole]
        options += [(gettext("Reference value of"), properties)] if properties else []
        for index, column in enumerate(self.columns):
            role, key = self.plan.choices.roles[column], self.plan.choices.properties.get(column)
            widget = forms.Select({"aria-label": gettext("Role of %(column)s") % {"column": column}})
            self.fields[f"role_{index}"] = forms.ChoiceField(choices=options, required=False, widget=widget)
            self.initial[f"role_{index}"] = f"{role}:{key}" if key and role == ColumnRole.REFERENCE else role

    def _role_changes(self, changed: dict[str, Any]) -> dict[str, Any]:
        roles: dict[str, str] = {}
        properties: dict[str, str] = {}
        for index, column in enumerate(self.columns):
            if chosen := changed.pop(f"role_{index}", ""):
                role, _colon, properties[column] = chosen.partition(":")
                if ColumnRole(role).is_single:
                    # The role moves here from the column that had it.
                    had = (other for other, held in self.plan.choices.roles.items() if held == role)
                    roles = dict.fromkeys(had, ColumnRole.IGNORED.value) | roles
                roles[column] = role
        return {"roles": roles, "properties": properties}

    def _file_changes(self) -> dict[str, FileChoice]:
        """The rows are plain inputs named after their file, since the page may show any of thousands."""
        return {
            entry.key: FileChoice(
                purpose if (purpose := self.data.get(f"purpose:{entry.key}", "")) in Purpose.values else "",
                *(
                    self.data.get(f"{name}:{entry.key}", "").replace("\0", "").strip()[:100]
                    for name in ("specimen", "point")
                ),
            )
            for entry in self.plan.entries
            if f"purpose:{entry.key}" in self.data
        }

    def changes(self) -> dict[str, Any]:
        # A field that the page did not show comes without its hidden initial value.
        shown = (name for name in self.changed_data if self[name].html_initial_name in self.data)
        changed = {name: self.cleaned_data[name] for name in shown}
        return self._role_changes(changed) | changed | {"files": self._file_changes()}
