"""Names that tell recipes apart."""

from collections import Counter
from collections.abc import Sequence

from analysis.recipes import catalogue
from analysis.recipes.recipe import Recipe
from analysis.recipes.steps.base import Step
from lims.i18n import gettext as _
from lims.i18n import listed


def distinct_names(named: Sequence[tuple[str, Recipe | None]]) -> list[str]:
    """A name that several bear gains what sets its recipe apart from theirs, or failing that a number."""
    names = []
    for name, recipe in named:
        rivals = [other for same, other in named if same == name and other and other != recipe]
        marks = differences(recipe, rivals) if recipe and rivals else ""
        names.append(_("%(label)s (%(unit)s)") % {"label": name, "unit": marks} if marks else name)
    seen: Counter[str] = Counter()
    for at, name in enumerate(names):
        while names[at] in names[:at]:
            seen[name] += 1
            names[at] = f"{name} ({seen[name] + 1})"
    return names


def differences(recipe: Recipe, rivals: Sequence[Recipe]) -> str:
    """Its steps and settings that not all the others have; else what it lacks; else its order. Splits do not count."""
    own, theirs = _methods(recipe), [_methods(rival) for rival in rivals]
    if marks := [_mark(step, theirs) for step in own if not all(step in steps for steps in theirs)]:
        return listed(marks)
    if lacking := dict.fromkeys(_(step.label) for steps in theirs for step in steps if step not in own):
        return _("without %(steps)s") % {"steps": listed(lacking)}
    return "" if all(steps == own for steps in theirs) else recipe.summary()


def _methods(recipe: Recipe) -> list[Step]:
    return [step for step in recipe.steps() if step is not recipe.split]


def _mark(step: Step, theirs: Sequence[Sequence[Step]]) -> str:
    alike = [other for steps in theirs for other in steps if other.method == step.method]
    settings = [
        f"{_(parameter.label)} = {_shown(getattr(step, parameter.name), parameter.options)}"
        for parameter in catalogue.parameters(type(step))
        if any(getattr(other, parameter.name) != getattr(step, parameter.name) for other in alike)
    ]
    return (
        _("%(label)s: %(value)s") % {"label": _(step.label), "value": listed(settings)} if settings else _(step.label)
    )


def _shown(value: float | str | None, options: dict[str, str]) -> str:
    if value is None:
        return "—"
    if isinstance(value, bool):
        return _("yes") if value else _("no")
    return _(options.get(value, value)) if isinstance(value, str) else f"{value:g}"
