from pathlib import Path
from typing import Any

from django.core.management import CommandParser
from django.utils.translation import gettext as _

from analysis.registry import exchange, inputs, predicting
from analysis.registry.models import Prediction, Status
from analysis.registry.versions import find_version
from instruments.models import Instrument
from instruments.readers import Signal
from lims.core.management.base import PlainCommand, prepare_lab, read_file
from lims.core.management.tables import aligned
from lims.core.models import User
from lims.errors import InputError


class Command(PlainCommand):
    help = "Predict spectra with a model of the registry, which stores the predictions, or with an exported file."

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("model", help="a name, name@version, or the path of a .xylolab file")
        parser.add_argument(
            "files", nargs="+", type=Path, metavar="FILE", help="spectra in any supported format, or a zip"
        )
        parser.add_argument(
            "--id", default="", metavar="COL", help="the column that names the specimen: one prediction for each"
        )
        parser.add_argument(
            "--signal", default="", choices=[s.value for s in Signal], help="where the files do not state it"
        )
        parser.add_argument(
            "--instrument", metavar="NAME", help="if not the model's own; its registered transfer is used"
        )
        parser.add_argument("--json", action="store_true")

    def handle(self, *args: Any, model: str, files: list[Path], **options: Any) -> None:
        contents = [(path.name, read_file(path)) for path in files]
        is_file = Path(model).is_file() or model.endswith(exchange.SUFFIX)
        rows, unit, is_simulated = (self.with_file if is_file else self.with_registry)(model, contents, options)
        if is_simulated:
            self.stderr.write(_("This model was made from simulated data."))
        if options["json"]:
            self.write_json([row.as_json() for row in rows])
        else:
            self.stdout.write(
                aligned((row.name, row.answer_in(unit), row.certainty, "; ".join(row.cautions)) for row in rows)
            )

    def with_file(
        self, path: str, files: list[inputs.File], options: dict[str, Any]
    ) -> tuple[list[Prediction], str, bool]:
        model, card = exchange.open_model(read_file(Path(path)), path)
        if options["instrument"] not in (None, card.instrument):
            raise InputError(_("This file is for the instrument %(name)s.") % {"name": card.instrument})
        given = inputs.read_inputs(files, options["id"], options["signal"])
        answers = inputs.answer(model, given, bool(options["id"]), card.serial_number)
        return [Prediction.of(name, found) for name, found in answers], card.unit, card.simulated

    def with_registry(
        self, name: str, files: list[inputs.File], options: dict[str, Any]
    ) -> tuple[list[Prediction], str, bool]:
        prepare_lab()
        user, instrument = User.console(), None
        if options["instrument"] and not (instrument := Instrument.objects.filter(name=options["instrument"]).first()):
            raise InputError(_("There is no instrument “%(name)s”.") % {"name": options["instrument"]})
        batch = predicting.predict_files(
            user,
            find_version(user, name),
            files,
            instrument=instrument,
            id_column=options["id"],
            signal=options["signal"],
        )
        if batch.version.is_outdated:
            self.stderr.write(
                _("Records that %(model)s rests on have changed since. Rebuild it.") % {"model": batch.version}
            )
        if not options["json"] and batch.version.status != Status.APPROVED:
            self.stderr.write(_("%(model)s is a candidate, which nobody has approved yet.") % {"model": batch.version})
        return list(batch.predictions.all()), batch.version.unit, batch.is_simulated
