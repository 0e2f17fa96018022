"""The report of a study."""

from django.utils.translation import gettext as _

from analysis.recipes.describing import LEAST_SKILL
from analysis.recipes.report import Report
from analysis.studies.models import Run, Study
from analysis.studies.studies import Progress
from lims.core.models import User

from . import comparisons, illustrations, methods
from .blocks import Block, Fixed, Notice, Section, Stat, Stats, Text
from .errors import figure_of, interval_hint, within_groups
from .results import Pool, Results
from .subject import Subject, meaning_of


def study_sections(study: Study, user: User, results: Results | None = None) -> list[Section]:
    """While runs are waiting, only the tables: they are quick to make, and no winner is known yet."""
    results, subject = results or Results(study), Subject.of(study, user)
    tables = [
        block
        for phase in results.phases
        if not phase.is_curve
        for block in comparisons.phase_blocks(results, phase, subject)
    ]
    progress, favourite = Progress.of(study), results.favourite()
    if progress.waiting or favourite is None:
        return [Section("", tables)] if tables else []

    explanation = _(
        "The best has the lowest error in nested cross-validation; the test set chooses nothing. Two recipes cannot be "
        "told apart where the 95 % bootstrap interval of their paired difference includes zero."
    )
    sections = [
        Section("", _summary(results, subject, progress, *favourite)),
        Section(_("Comparison"), [Text(explanation), *tables]),
        Section(_("The study that this was cloned from"), _previous(results, subject)),
        Section(_("The paper's own protocol"), _paper(results, subject)),
        *illustrations.sections(results, subject),
        Section(_("The winners"), _winners(results.winners(), subject)),
        Section(_("Methods"), [Text(_methods(results, favourite[0]))]),
    ]
    return [section for section in sections if section.blocks]


def headline(results: Results) -> dict[str, float | None]:
    """Of each repeat's winner on that repeat's test set: the error of the whole procedure, choices included."""
    found, favourite = results.winners().statistics("test"), results.favourite()
    figures = {name: getattr(found, name, None) for name in ("r2", "rpd", "accuracy")}
    return {"rmsep": getattr(found, "rmse", None), **figures, "best_run": favourite[0].pk if favourite else None}


def _name_of(run: Run, results: Results) -> str:
    if len(results.template.rounds(results.design)) == 1 or run.report is None:
        return results.arm_of(run).label
    return " → ".join(_(step.label) for _stage, step, _told in methods.reported_steps(run.parsed_recipe, run.report))


def _summary(results: Results, subject: Subject, progress: Progress, favourite: Run, wins: int) -> list[Block]:
    winners = results.winners()
    report, notices = winners.reports[0], []
    unit = "%" if subject.is_species else subject.unit
    if losses := winners.losses("test"):
        label = _("Test accuracy of the winners") if subject.is_species else _("RMSEP of the winners")
        scores = winners.statistics("test")
    else:
        losses, scores = winners.losses("cross_validation"), winners.statistics("cross_validation")
        label = _("Accuracy in cross-validation") if subject.is_species else _("RMSECV (nested)")
        notices.append(_("There is no test set. The winner was chosen by this figure, which flatters it a little."))
    assert losses is not None
    stats = [Stat(label, figure_of(losses), unit, interval_hint(losses))]
    if not subject.is_species:
        stats += [Stat("R²", Fixed(scores.r2, 2)), Stat("RPD", Fixed(scores.rpd, 2))]
        if (scores.r2 or 0) < LEAST_SKILL:
            notices.append(_("On held-out units, the winners do little or no better than the mean."))
    stats += _by_tree(results, favourite, unit)
    stats.append(Stat(_("Repeats"), len(winners.runs), hint=_("Runs: %(count)d") % {"count": progress.done}))

    if progress.stopped:
        notices.append(_("This study was stopped before its end, so the comparison is incomplete."))
    if results.design.is_quick:
        notices.append(_("This is a quick study, with shortened searches. Clone it at full size before you report it."))
    notices += [str(note) for note in report.notes if note.is_about_data]
    choice = _("Cross-validation chose %(name)s in %(wins)d of %(count)d repeats.")
    if len(winners.runs) == 1:
        choice = _("Cross-validation chose %(name)s.")
    sentences = [
        choice % {"name": _name_of(favourite, results), "wins": wins, "count": len(winners.runs)},
        _("Each repeat chooses by its own calibration set, and is then scored on its own test set."),
        meaning_of(report.holdout_level),
    ]
    return [Stats(stats), Text(methods.paragraph(sentences)), *map(Notice, notices)]


def _by_tree(results: Results, favourite: Run, unit: str) -> list[Stat]:
    """Only the first repeat leaves out trees."""
    entry = results.entry(favourite.phase, favourite.arm)
    if not (scores := entry and entry.reports[0].leave_one_tree_out):
        return []
    value = getattr(scores, "rmse", None) or Fixed(100 * getattr(scores, "accuracy", 0), 1)
    return [Stat(_("Leaving out one tree at a time"), value, unit, _("What to expect for a new tree"))]


def _previous(results: Results, subject: Subject) -> list[Block]:
    previous = Study.objects.readable_by(subject.user).filter(clones=results.study).first()
    return comparisons.against_previous(results, Results(previous), subject) if previous else []


def _paper(results: Results, subject: Subject) -> list[Block]:
    tables = [block for phase in results.phases for block in comparisons.paper_tables(results, phase, subject)]
    if not tables:
        return []
    warning = (
        f"{_(results.template.paper_protocol)} {_('These figures are optimistic: do not expect them of new wood.')}"
    )
    return [Notice(warning), *tables, *illustrations.spread(results, results.phases[0], subject, by_paper=True)]


def _winners(winners: Pool, subject: Subject) -> list[Block]:
    blocks: list[Block] = [*illustrations.outcome("winners", _("Each repeat's winner"), winners, subject)]
    if folds := winners.points("cross_validation"):
        blocks += within_groups(folds, subject, _("From the winners' nested cross-validation."))
    return blocks


def _methods(results: Results, favourite: Run) -> str:
    study, report = results.study, favourite.report
    assert isinstance(report, Report)
    compared = [
        _("%(table)s were compared: %(names)s.")
        % {"table": _(phase.title), "names": methods.listed(entry.arm.label for entry in entries)}
        for phase in results.phases
        if not phase.is_curve and (entries := results.entries(phase))
    ]
    repeats = _(
        "Each comparison was made on %(count)d splits, and winners were chosen within each by cross-validation."
    )
    return methods.paragraph(
        [
            *methods.data_sentences(study, report),
            methods.split_sentence(study, favourite.parsed_recipe, report),
            *compared,
            repeats % {"count": len(results.winners().runs)},
            *methods.validation_sentence(report),
            _("The recipe that won most often was as follows."),
            *methods.step_sentences(favourite.parsed_recipe, report),
            methods.software_sentence(favourite, study.seed),
        ]
    )
