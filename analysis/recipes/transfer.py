"""One fit of a recipe that moves a calibration to a second instrument."""

from dataclasses import replace
from typing import Any

import numpy as np

from analysis import chemometrics
from analysis.chemometrics.folds import group_of_row
from analysis.chemometrics.inputs import group_means
from analysis.recipes.conforming import conform
from analysis.recipes.holdout import Standards, Training, has_reference, inner_groups, inner_level
from analysis.recipes.pipeline import Fit, Fitter, Journal
from analysis.recipes.recipe import Recipe
from analysis.recipes.samples import Roles, Samples
from analysis.recipes.steps.base import construct
from analysis.recipes.steps.models import Auto
from analysis.recipes.steps.preprocessing import Crop
from analysis.recipes.steps.transfer import SWCSS
from lims import progress
from lims.errors import InputError
from lims.i18n import gettext as _

LEAST_REPEATS = 3


def pair_standards(roles: Roles) -> Standards | None:
    """The states that both instruments scanned, with the scans of each averaged and any reference value attached."""
    if roles.slave_standards is None:
        return None
    calibration = roles.calibration
    master = _by_state(
        conform(roles.master_standards, calibration) if roles.master_standards is not None else calibration
    )
    slave = _by_state(roles.slave_standards)
    states, in_master, in_slave = np.intersect1d(master.states, slave.states, return_indices=True)
    if not len(states):
        raise InputError(
            _(
                "No specimen is in both sets of standards. Scan the same specimens, in the same state, on both instruments."
            )
        )
    master, slave = master.take(in_master), slave.take(in_slave)
    # The standards' own values may be of another property.
    known = dict(zip(calibration.states.tolist(), np.asarray(calibration.y).tolist(), strict=True))
    y = np.array([known.get(state, np.nan) for state in states.tolist()], dtype=np.float64)
    for samples in (master, slave):
        if samples.y is not None and samples.task is calibration.task:
            y = np.where(np.isnan(y), samples.y, y)
    marks = master.marked_as_test if slave.marked_as_test is None else slave.marked_as_test
    return Standards(replace(master, y=y), replace(slave, y=y, units=master.units, marked_as_test=marks))


def _by_state(samples: Samples) -> Samples:
    state = group_of_row(samples.states, len(samples))
    weights = samples.scans[:, None].astype(np.float64)
    return replace(
        samples.take(np.unique(state, return_index=True)[1]),
        X=group_means(samples.X * weights, state) / group_means(weights, state),
        scans=np.bincount(state, samples.scans).astype(int),
    )


def on_master(recipe: Recipe) -> Recipe:
    """The recipe for the first instrument alone."""
    return recipe.model_copy(update={"transfer": (), "model": recipe.model and recipe.model.without_transfer()})


def fit_transfer(recipe: Recipe, training: Training, seed: int, journal: Journal | None = None) -> Fit:
    """The fit takes the second instrument's spectra."""
    assert training.standards is not None
    assert recipe.model is not None
    standards = most_useful(training.standards, recipe.max_standards)
    is_auto = isinstance(recipe.model, Auto) and not recipe.transfer
    fitter, quiet = Fitter(training.level, seed, journal), Fitter(training.level, seed)
    with progress.stage(0, 0.05):
        kept = fitter.without_outliers(recipe, training.samples)

    # Each instrument has its own signal, splices and step, so each gets its own fit of the treatments.
    master, cuts, slave_steps = kept, [], list(recipe.preprocessing)
    if not is_auto:
        is_corrected = any(step.part == "correction" for step in recipe.transfer)
        start, stop, shared_nm = _common_range(kept.wavelengths_nm, standards.slave.wavelengths_nm)
        # Both are cut before SNV or MSC, which depend on the range. Only DS and PDS can bridge two grids.
        cut = chemometrics.Crop(start, stop) if is_corrected else chemometrics.Resample(to_nm=shared_nm)
        cuts = [cut.fit(kept.X, wavelengths=kept.wavelengths_nm)]
        master = replace(kept, X=cut.transform(kept.X), wavelengths_nm=cut.wavelengths_)
        slave_steps.insert(0, Crop(start_nm=start, stop_nm=stop))
    treatments, master = fitter.transform_by(recipe.preprocessing, master)
    treat_master = Fit([*cuts, *treatments], master.wavelengths_nm).treat
    slave_treatments, slave = quiet.transform_by(slave_steps, standards.slave)

    context = {
        "groups": inner_groups(master, training.level),
        "wavelengths": master.wavelengths_nm,
        "master_standards": treat_master(standards.master.X),
        "slave_standards": slave.X,
        "slave_wavelengths": slave.wavelengths_nm,
    }
    if is_auto:
        model = construct("AutoTransfer", {}, seed)
    else:
        parts = {step.part: step.build(master, seed) for step in recipe.transfer}
        model = chemometrics.TransferChain(**parts, model=recipe.model.build(master, seed))
        context["standards_y"] = slave.y if has_reference(slave).any() else None
        context["standards_groups"] = slave.units_at(inner_level(master, training.level))
        if any(isinstance(step, SWCSS) and step.spread == "precision" for step in recipe.transfer):
            context["master_repeats"] = treat_master(_repeated_scans(kept))
    with progress.stage(0.05, 1):
        model.fit(master.X, master.y, **context)
    if journal:
        journal.kept, journal.treated = kept, master
        _record(recipe, model, master, journal, is_auto)
    return Fit(slave_treatments, slave.wavelengths_nm, model)


def most_useful(standards: Standards, count: int | None) -> Standards:
    master = standards.master
    if count is None or count >= len(master):
        return standards
    return standards.take(chemometrics.AutoTransfer.suggest_standards(master.X, count, groups=master.specimens))


def _common_range(master_nm: np.ndarray, slave_nm: np.ndarray) -> tuple[float, float, np.ndarray]:
    """Its ends, and the second instrument's wavelengths within it."""
    start, stop = float(max(master_nm[0], slave_nm[0])), float(min(master_nm[-1], slave_nm[-1]))
    shared_nm = slave_nm[(slave_nm >= start) & (slave_nm <= stop)]
    if len(shared_nm) < 2:
        raise InputError(_("The two instruments have no wavelength range in common."))
    return start, stop, shared_nm


def _repeated_scans(samples: Samples) -> np.ndarray:
    states, counts = np.unique(samples.states, return_counts=True)
    if counts.max() < LEAST_REPEATS:
        raise InputError(
            _("SWCSS by precision needs a calibration set that keeps at least %(needed)d scans of one specimen.")
            % {"needed": LEAST_REPEATS}
        )
    return samples.X[samples.states == states[counts.argmax()]]


def _record(recipe: Recipe, chain: Any, master: Samples, journal: Journal, is_auto: bool) -> None:
    assert recipe.model is not None
    for step in recipe.transfer:
        fitted = getattr(chain, f"{step.part}_")
        axis = getattr(fitted, "wavelengths_", master.wavelengths_nm)
        journal.record(step, fitted, master, len(axis))
        master = replace(master, wavelengths_nm=axis)
        if hasattr(fitted, "get_support"):
            journal.selected_nm = axis
    journal.record(recipe.model, chain if is_auto else chain.model_, master)
