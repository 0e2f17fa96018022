from typing import Any

from django.core.management import CommandParser
from django.utils.translation import gettext as _

from analysis.panels.models import Panel
from analysis.registry.models import ModelVersion
from analysis.registry.serializers import ModelVersionSerializer
from analysis.registry.tables import error_or_accuracy
from lims.core.management.base import LabCommand
from lims.core.management.tables import aligned


class Command(LabCommand):
    help = "List the models of the registry and, except as JSON, the panels."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, **options: Any) -> None:
        versions = ModelVersion.objects.with_outdated().select_related("instrument").order_by("name", "number")
        if options["json"]:
            self.write_json(ModelVersionSerializer(versions, many=True).data)
            return
        headers = (_("Model"), _("Status"), _("Method"), _("Nested CV"), _("Instrument"), "")
        self.stdout.write(aligned([headers, *map(self.row, versions)]))
        if panels := [(panel.name, ", ".join(panel.model_names)) for panel in Panel.objects.all()]:
            self.stdout.write(f"\n{aligned([(_('Panel'), _('Models')), *panels])}")

    @staticmethod
    def row(version: ModelVersion) -> tuple[object, ...]:
        error = error_or_accuracy(version.figures["rmsecv"], version.figures["accuracy_cv"], version.unit)
        marks = [_("Outdated")] * version.is_outdated + [_("Simulated")] * version.simulated
        return version, version.get_status_display(), version.method_name, error, version.instrument, ", ".join(marks)
