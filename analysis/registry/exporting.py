from django.utils.translation import gettext as _

from lims.core.models import Role, User
from lims.sheets import Worksheet, write_xlsx

from .models import PredictionBatch


def predictions_xlsx(user: User, batch: PredictionBatch) -> bytes:
    version = batch.version
    unit = f" ({version.unit})" if version.unit else ""
    if version.is_species:
        columns = {"species": _("Predicted species"), "probability": _("Probability"), "known": _("Of a known species")}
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
        "scans": _("Scans"),
        "few_scans": _("Few scans"),
    }
    model = version if user.has_role(Role.VIEWER, version.project_id) else _("In another project")
    title = _("%(target)s, predicted and not measured. Model: %(model)s") % {
        "target": version.target_name,
        "model": model,
    }
    preamble = [[text] for text in (title, *version.cautions, _("Simulated data") * batch.is_simulated) if text]
    rows = batch.predictions.values_list(*columns)
    return write_xlsx(Worksheet(_("Predictions"), list(columns.values()), list(rows), preamble=preamble))
