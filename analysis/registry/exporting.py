from django.utils.translation import gettext as _

from lims.core.models import Role, User
from lims.i18n import listed
from lims.sheets import Worksheet, write_xlsx

from .models import Prediction, PredictionBatch


def predictions_xlsx(user: User, batch: PredictionBatch) -> bytes:
    version = batch.version
    unit = f" ({version.unit})" if version.unit else ""
    if version.is_of_category:
        columns = {
            "species": _("Predicted class"),
            "probability": _("Probability"),
            "possible": _("Possible classes, 95 %"),
            "known": _("Of a known class"),
        }
    elif version.is_species:
        columns = {
            "species": _("Predicted species"),
            "probability": _("Probability"),
            "possible": _("Possible species, 95 %"),
            "known": _("Of a known species"),
        }
    else:
        columns = {
            "value": _("Predicted value") + unit,
            "lower": _("Lower limit, 95 %") + unit,
            "upper": _("Upper limit, 95 %") + unit,
        }
    columns = {
        "name": _("Name"),
        **columns,
        "in_domain": _("In the domain"),
        "reasons": _("Reasons"),
        "scans": _("Scans"),
        "few_scans": _("Few scans"),
    }
    model = version if user.has_role(Role.VIEWER, version.project_id) else _("In another project")
    title = _("%(target)s, predicted and not measured. Model: %(model)s") % {
        "target": version.target_name,
        "model": model,
    }
    preamble = [[text] for text in (title, *version.cautions, _("Simulated data") * batch.is_simulated) if text]
    preamble += [[note] for note in batch.worded_notes]
    rows = [[_cell(prediction, name) for name in columns] for prediction in batch.predictions.all()]
    sheets = [Worksheet(_("Predictions"), list(columns.values()), rows, preamble=preamble)]
    if left_out := [[each["name"], each["reason"]] for each in batch.left_out]:
        sheets.append(Worksheet(_("Left out"), [_("Name"), _("Reason")], left_out))
    return write_xlsx(*sheets)


def _cell(prediction: Prediction, column: str) -> object:
    if column == "reasons":
        return _("; ").join(reason.label for reason in prediction.found.reasons)
    return listed(prediction.possible or ()) if column == "possible" else getattr(prediction, column)
