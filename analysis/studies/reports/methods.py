"""The methods paragraph, written from what ran."""

from collections.abc import Iterable, Sequence

from django.utils.translation import gettext as _

from analysis.recipes import catalogue
from analysis.recipes.recipe import Recipe
from analysis.recipes.report import Report, StepReport
from analysis.recipes.steps.base import SEARCH_ERROR, Step
from analysis.studies.models import Experiment, Run

from .blocks import Cell, as_text
from .maps import signal_label


def listed(texts: Iterable[str]) -> str:
    # Translators: separates the items of a list within a sentence.
    return _("; ").join(texts)


def _pair(label: str, value: Cell) -> str:
    return _("%(label)s: %(value)s") % {"label": _(label), "value": as_text(value)}


def settings_of(step: Step, *, all_of_them: bool = False) -> dict[str, str]:
    """By untranslated label: the everyday settings that are filled in, and any other that is not at its default."""
    found = {}
    for parameter in catalogue.parameters(type(step)):
        value = getattr(step, parameter.name)
        if value is None or (parameter.expert and not all_of_them and value == parameter.default):
            continue
        if parameter.options:
            value = _(parameter.options[value])
        elif isinstance(value, bool):
            value = _("yes") if value else _("no")
        found[parameter.label] = _pair(parameter.label, value if isinstance(value, str) else f"{value:g}")
    return found


def findings_of(report: StepReport) -> dict[str, str]:
    whole = {label: int(value) if value == int(value) else value for label, value in report.findings.items() if value}
    return {label: _pair(label, whole.get(label, 0)) for label in report.findings}


def described(step: Step, report: StepReport | None = None) -> str:
    details = settings_of(step, all_of_them=True) | (findings_of(report) if report else {})
    details.pop(SEARCH_ERROR, None)
    if not details:
        return _(step.label)
    return _("%(label)s (%(unit)s)") % {"label": _(step.label), "unit": _(", ").join(details.values())}


def reported_steps(recipe: Recipe, report: Report) -> list[tuple[catalogue.Stage, Step, StepReport]]:
    """Each step that acted, with what it found. A conversion that had nothing to do is left out."""
    waiting, found = list(report.steps), []
    for stage in catalogue.STAGES:
        for step in recipe.steps_of(stage):
            if told := next((each for each in waiting if each.method == step.method), None):
                waiting.remove(told)
                found.append((stage, step, told))
    return found


def data_sentences(experiment: Experiment, report: Report) -> list[str]:
    dataset, spectra = experiment.calibration, report.raw_spectra
    facts = {
        "target": dataset.target_name,
        "spectra": dataset.n_spectra,
        "specimens": dataset.n_specimens,
        "instrument": dataset.instrument,
        "signal": signal_label(spectra).lower(),
        "first": spectra.wavelengths_nm[0],
        "last": spectra.wavelengths_nm[-1],
        "rows": dataset.n_rows,
    }
    sentences = [
        _(
            "The data (%(target)s) were %(spectra)d spectra of %(specimens)d specimens, from the instrument "
            "%(instrument)s (%(signal)s, %(first).0f to %(last).0f nm)."
        )
        % facts
    ]
    if experiment.is_simulated:
        sentences.append(_("They are simulated."))
    if dataset.n_rows < dataset.n_spectra:
        sentences.append(_("Repeated scans were averaged, which left %(rows)d spectra.") % facts)
    if experiment.slave_standards and report.transfer:
        sentences.append(
            _("The calibration was moved to the instrument %(instrument)s with %(count)d standards scanned on both.")
            % {"instrument": experiment.slave_standards.instrument, "count": report.transfer.n_standards}
        )
    return sentences


def split_sentence(experiment: Experiment, recipe: Recipe, report: Report) -> str:
    facts = {"level": _(report.holdout_level.label), "test": report.n_test, "calibration": report.n_calibration}
    if experiment.validation:
        text = _("The test set was a separate dataset of %(test)d spectra; %(calibration)d served for calibration.")
        return text % facts
    if not (recipe.split and report.n_test):
        return _("No test set was put aside, and the hold-out level was the %(level)s.") % facts
    return _(
        "Whole units (%(level)s) were divided into a calibration set of %(calibration)d spectra and a test set of "
        "%(test)d; the split was: %(split)s."
    ) % {**facts, "split": described(recipe.split)}


def step_sentences(recipe: Recipe, report: Report) -> list[str]:
    wording = {
        "preprocessing": _("The spectra were treated, in order, by: %(steps)s."),
        "outliers": _("Calibration rows were screened by: %(steps)s."),
        "selection": _("The inputs were chosen by: %(steps)s; %(count)d remained."),
        "transfer": _("The transfer used: %(steps)s."),
        "model": _("The model was: %(steps)s."),
    }
    steps, sentences = reported_steps(recipe, report), []
    for name, text in wording.items():
        if told := [(step, each) for stage, step, each in steps if stage.name == name]:
            sentences.append(
                text % {"steps": listed(described(*pair) for pair in told), "count": told[-1][1].bands_out}
            )
    return sentences


def validation_sentence(report: Report) -> list[str]:
    text = _(
        "The cross-validation was nested: every learned step was repeated inside each of %(folds)d folds of whole "
        "units, and the test set took no part in any choice. Intervals come from 1000 bootstrap resamples of units."
    )
    return [text % {"folds": report.n_folds}] if report.n_folds else []


def software_sentence(run: Run, seed: int) -> str:
    versions = _(", ").join(f"{name} {version}" for name, version in run.software.items())
    return _("The random seed was %(seed)d, and the software was %(versions)s.") % {"seed": seed, "versions": versions}


def paragraph(sentences: Sequence[str]) -> str:
    return " ".join(sentences)


def of_run(run: Run, report: Report) -> str:
    recipe = run.parsed_recipe
    return paragraph(
        [
            *data_sentences(run, report),
            split_sentence(run, recipe, report),
            *step_sentences(recipe, report),
            *validation_sentence(report),
            software_sentence(run, run.seed),
        ]
    )
