"""Holding out by a category, such as the clone: its groups become the units of `Level.GROUP`."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from analysis.recipes.joining import by_set, merged
from analysis.recipes.report import Note
from analysis.recipes.samples import Category, Level, Roles, Samples
from lims.errors import InputError
from lims.i18n import gettext as _
from lims.i18n import gettext_noop

# Half of what other levels need: a trial often has few clones, and their ramets would flatter any model.
GROUPS_FOR_A_LEVEL = 5


def with_groups(roles: Roles, wanted: Level | str | None) -> Roles:
    """By the category whose key is `wanted` or, where no level is, by that which joins the most relatives."""
    if isinstance(wanted, Level):
        return roles
    given = {role: samples for role, samples in vars(roles).items() if samples is not None}
    sets = list(given.values())
    category = category_named(wanted, roles.calibration) if wanted else _widest_relatives(sets)
    if category is None:
        return roles
    return Roles(
        **{
            role: replace(samples, units={**samples.units, Level.GROUP: groups}, grouped_by=category)
            for (role, samples), groups in zip(given.items(), by_set(_groups(sets, category), sets), strict=True)
        }
    )


def category_named(key: str, samples: Samples) -> Category:
    found = next((each for each in samples.categories if each.key == key), None)
    if found is None:
        raise InputError(_("This dataset records no category “%(key)s” to hold out by.") % {"key": key})
    if found == samples.target:
        raise InputError(_("%(name)s is what the model predicts, so it cannot be held out.") % {"name": found})
    return found


def _relatives(samples: Samples) -> list[Category]:
    return [each for each in samples.categories if each.joins_relatives and each != samples.target]


def _widest_relatives(sets: Sequence[Samples]) -> Category | None:
    trees = len(np.unique(_trees(sets)))
    counts = {each: len(np.unique(_groups(sets, each))) for each in _relatives(sets[0])}
    enough = [each for each, count in counts.items() if GROUPS_FOR_A_LEVEL <= count < trees]
    return min(enough, key=counts.__getitem__, default=None)


def _trees(sets: Sequence[Samples]) -> np.ndarray:
    """A name for each row's tree, or for the next smaller unit that its set records."""
    levels = (next(level for level in Level.TREE.and_smaller if level in each.units) for each in sets)
    names = (np.char.add(level.value, each.units[level].astype(str)) for level, each in zip(levels, sets, strict=True))
    return np.concatenate(list(names))


def _groups(sets: Sequence[Samples], category: Category) -> np.ndarray:
    """Numbered alike in all sets. A row without a value counts with its tree."""
    trees, values = _trees(sets), np.concatenate([each.values_of(category.key) for each in sets])
    groups = np.unique(np.where(values == "", trees, np.char.add("=", values)), return_inverse=True)[1]
    groups = merged(groups, np.concatenate([each.specimens for each in sets]))
    return merged(groups, trees) if category.joins_relatives else groups


def is_split(whole: np.ndarray, units: np.ndarray) -> bool:
    """Whether some rows that share a label in `whole` lie in different units."""
    return len(set(zip(whole.tolist(), units.tolist(), strict=True))) > len(set(whole.tolist()))


def notes_on_kin(samples: Samples, level: Level) -> list[Note]:
    """What vouches for the held-out units although they are whole."""
    units, texts = samples.units_at(level), []
    named = (samples.categories[each] for each in _relatives(samples))
    if any(is_split(values[values != ""], units[values != ""]) for values in named):
        texts.append(
            gettext_noop(
                "Relatives, such as the ramets of one clone, lie on both sides of the folds. The figures hold for "
                "more wood of the same groups, and new groups may do worse."
            )
        )
    if level is Level.GROUP and Level.TREE in samples.units and is_split(samples.units[Level.TREE], units):
        texts.append(
            gettext_noop("Some trees lie in several of the held-out groups, so the figures say little about new trees.")
        )
    return [Note(text=text, is_about_data=True) for text in texts]
