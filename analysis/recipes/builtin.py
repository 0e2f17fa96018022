"""Recipes by name. None assumes a grid or a signal."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from analysis.recipes.recipe import MOST_BYTES, Recipe, parse_recipe
from analysis.recipes.samples import Task
from analysis.recipes.steps import models, selection, transfer
from analysis.recipes.steps import preprocessing as treat
from analysis.recipes.steps.base import Step
from lims.errors import InputError
from lims.i18n import gettext as _
from lims.i18n import gettext_noop

DEFAULT = "auto"
# The fields of a recipe that say how to model, as opposed to how to test.
METHODS = {"preprocessing", "outliers", "selection", "transfer", "model"}

AS_MEASURED = (treat.Absorbance(), treat.SpliceCorrection())
DERIVATIVE = (*AS_MEASURED, treat.SavitzkyGolay(derivative=1))
MSC_DERIVATIVE = (*AS_MEASURED, treat.MSC(), treat.SavitzkyGolay(derivative=1))
SCATTER_CORRECTED = (*AS_MEASURED, treat.SavitzkyGolay(), treat.SNV())
# PDS fails between unlike instruments after a derivative alone, and does poorly between like ones after SNV alone.
DERIVATIVE_SNV = (*DERIVATIVE, treat.SNV())
# Later components fit the first instrument's own peculiarities, which no correction carries over.
PLS_TO_MOVE = models.PLS(max_components=15)


@dataclass(frozen=True)
class Preset:
    """Texts are untranslated."""

    label: str
    help: str
    recipe: Recipe

    @property
    def tasks(self) -> frozenset[Task]:
        return Step.tasks.intersection(*(step.tasks for step in self.recipe.steps()))


def _preset(label: str, help: str, model: models.Model, treatments: Any = DERIVATIVE, **stages: Any) -> Preset:
    return Preset(label, help, Recipe(preprocessing=treatments, model=model, **stages))


BUILT_IN = {
    "auto": _preset(
        gettext_noop("Automatic"),
        gettext_noop("Finds the treatments and models by itself, and is shown beside plain PLS. Start here."),
        models.Auto(),
        AS_MEASURED,
    ),
    "pls": _preset("PLS", gettext_noop("Plain PLS on the first derivative of the whole spectrum."), models.PLS()),
    "mcuve": _preset(
        "MC-UVE",
        gettext_noop("PLS on the wavelengths with steady coefficients."),
        models.PLS(),
        MSC_DERIVATIVE,
        selection=[selection.MCUVE()],
    ),
    "ivso": _preset(
        "IVSO",
        gettext_noop("PLS on the wavelengths that IVSO finds."),
        models.PLS(),
        MSC_DERIVATIVE,
        selection=[selection.IVSO()],
    ),
    "vcpa": _preset(
        "VCPA",
        gettext_noop("PLS on a dozen wavelengths or so."),
        models.PLS(),
        MSC_DERIVATIVE,
        selection=[selection.VCPA()],
    ),
    "mcuve-ivso": _preset(
        "MC-UVE-IVSO",
        gettext_noop("MC-UVE thins the spectrum, and IVSO searches what is left."),
        models.PLS(),
        MSC_DERIVATIVE,
        selection=[selection.MCUVE(), selection.IVSO()],
    ),
    "mcuve-vcpa": _preset(
        "MC-UVE-VCPA",
        gettext_noop("MC-UVE thins the spectrum, and VCPA picks a few wavelengths from what is left."),
        models.PLS(),
        MSC_DERIVATIVE,
        selection=[selection.MCUVE(), selection.VCPA()],
    ),
    "cars": _preset(
        "CARS",
        gettext_noop("PLS on the wavelengths that CARS finds."),
        models.PLS(),
        MSC_DERIVATIVE,
        selection=[selection.CARS()],
    ),
    "svr": _preset("SVR", gettext_noop("Support vector regression on the first derivative."), models.SVR()),
    "cars-atspecnet": _preset(
        "CARS-ATSpecNet",
        gettext_noop("A convolutional network on the wavelengths that CARS finds."),
        models.ATSpecNet(),
        (*DERIVATIVE, treat.Autoscale()),
        selection=[selection.CARS(min_bands=models.ATSpecNet.least_bands)],
    ),
    "plsda": _preset("PLS-DA", gettext_noop("Species by PLS on the first derivative."), models.PLSDA()),
    "svm": _preset("SVM", gettext_noop("Species by a support vector machine on the first derivative."), models.SVM()),
    "pca-bp": _preset(
        "PCA-BP",
        gettext_noop("A BP network on the principal components."),
        models.BP(),
        SCATTER_CORRECTED,
        selection=[selection.PCA()],
    ),
    "spa-bp": _preset(
        "SPA-BP",
        gettext_noop("A BP network on the few wavelengths that SPA picks."),
        models.BP(),
        SCATTER_CORRECTED,
        selection=[selection.SPA()],
    ),
    "spa-ga-bp": _preset(
        "SPA-GA-BP",
        gettext_noop("A genetic algorithm prunes the wavelengths of SPA for a BP network."),
        models.BP(),
        SCATTER_CORRECTED,
        selection=[selection.SPA(), selection.GA()],
    ),
    "ds-pls": _preset(
        "DS-PLS",
        gettext_noop("PLS, moved by direct standardisation."),
        PLS_TO_MOVE,
        DERIVATIVE,
        transfer=[transfer.DS()],
    ),
    "pds-pls": _preset(
        "PDS-PLS",
        gettext_noop("PLS, moved by piecewise direct standardisation."),
        PLS_TO_MOVE,
        DERIVATIVE_SNV,
        transfer=[transfer.PDS()],
    ),
    "slope-bias": _preset(
        gettext_noop("Slope and bias"),
        gettext_noop("PLS, with its predictions corrected by a line."),
        PLS_TO_MOVE,
        SCATTER_CORRECTED,
        transfer=[transfer.SlopeBias()],
    ),
    "pds-gfk-svr": _preset(
        "PDS-GFK-SVR",
        gettext_noop("PDS, then one SVR for both instruments."),
        models.GFKSVR(),
        SCATTER_CORRECTED,
        transfer=[transfer.PDS()],
    ),
    "pds-swcss-gfk-svr": _preset(
        "PDS-SWCSS-GFK-SVR",
        gettext_noop("PDS, then one SVR on the wavelengths where the instruments agree."),
        models.GFKSVR(),
        SCATTER_CORRECTED,
        transfer=[transfer.PDS(), transfer.SWCSS()],
    ),
    "ds-swcss-gfk-svr": _preset(
        "DS-SWCSS-GFK-SVR",
        gettext_noop("DS, then one SVR on the wavelengths where the instruments agree."),
        models.GFKSVR(),
        SCATTER_CORRECTED,
        transfer=[transfer.DS(), transfer.SWCSS()],
    ),
}


def built_in(name: str) -> Recipe:
    """Takes a name in any letter case, or as the papers spell it, such as MC-UVE-IVSO."""
    wanted = _plain(name)
    for known, preset in BUILT_IN.items():
        if wanted == _plain(known):
            return preset.recipe
    raise InputError(
        _("There is no recipe called “%(name).60s”. The built-in ones are: %(names)s.")
        % {"name": name, "names": ", ".join(BUILT_IN)}
    )


def find_recipe(name_or_path: str) -> Recipe:
    """A built-in recipe, or the one in a JSON file. Reads the disk, so it is for commands and not for requests."""
    path = Path(name_or_path)
    if name_or_path in BUILT_IN or not (path.suffix.lower() == ".json" or path.is_file()):
        return built_in(name_or_path)
    try:
        with path.open("rb") as file:
            return parse_recipe(file.read(MOST_BYTES + 1))
    except (OSError, InputError) as error:
        cause = error.strerror if isinstance(error, OSError) else error
        raise InputError(_("%(place)s: %(problem)s") % {"place": path, "problem": cause}) from error


def name_of(recipe: Recipe) -> str | None:
    """The built-in recipe with the same methods, whatever its split."""
    wanted = recipe.model_dump(include=METHODS)
    return next((name for name, each in BUILT_IN.items() if each.recipe.model_dump(include=METHODS) == wanted), None)


def _plain(name: str) -> str:
    return "".join(filter(str.isalnum, name.lower()))
