"""The user's own recipes, crossed with splits."""

from functools import partial

from django.utils.translation import gettext_noop

from analysis.recipes import catalogue
from analysis.recipes.recipe import Recipe

from .design import Arm, Design, Phase, Template, arm


def _recipes(split: str, competes: bool, design: Design, base: Recipe) -> list[Arm]:
    shared = {name: getattr(base, name) for name in ("holdout_level", "repeats", "n_folds", "max_standards")}
    return [
        arm(
            str(number),
            named.name,
            named.recipe,
            competes=competes,
            split=design.split(split),
            preprocessing=design.cropped(named.recipe.preprocessing),
            **shared,
        )
        for number, named in enumerate(design.recipes, start=1)
    ]


def _rounds(design: Design) -> list[list[Phase]]:
    # One split's calibration holds another's test set, so only the first, and least flattering, chooses the winner.
    splits = [method for method in catalogue.STEPS if method in design.splits]
    # The API names a table by its key, and the default table has always been "random".
    keys = {} if "random" in splits else {"default": "random"}
    return [
        [
            Phase(keys.get(each, each), catalogue.STEPS[each].label, partial(_recipes, each, each == splits[0]))
            for each in splits
        ]
    ]


CUSTOM = Template(
    "custom",
    gettext_noop("Compare your own recipes"),
    gettext_noop("Any built-in recipes and those of earlier runs, crossed with splits and repeats."),
    _rounds,
    repeats=(2, 10),
    task=None,
)
