"""Rerunning a model from its record, and judging whether the same came out."""

import math
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

import numpy as np
from django.utils.translation import gettext as _

from analysis.recipes.samples import Roles
from analysis.studies.runs import roles_of, software_versions
from lims.core.history import acting
from lims.core.models import Role, StoredFile, User
from lims.jobs.models import Job
from lims.jobs.queue import enqueue

from .models import ModelVersion, Reproduction, Verdict
from .versions import run_of

if TYPE_CHECKING:
    from analysis.recipes.recipe import Recipe

# Relative. Another processor or BLAS sums in another order, and an ill-conditioned fit magnifies that.
ROUND_OFF = 1e-6
JOB = f"{__name__}.reproduce"


@dataclass(frozen=True)
class Comparison:
    verdict: Verdict
    differences: list[str]


def rerun(recipe: "Recipe", roles: Roles, seed: int, model_file: bytes, headline: dict[str, Any]) -> Comparison:
    from analysis.recipes.engine import run_recipe
    from analysis.recipes.model import FittedModel

    outcome, old = run_recipe(recipe, roles, seed), FittedModel.from_bytes(model_file)
    assert outcome.model is not None
    new_headline = outcome.report.headline()
    if outcome.model.to_bytes() == replace(old, about={}).to_bytes() and new_headline == headline:
        return Comparison(Verdict.IDENTICAL, [])

    differences = [
        _("%(figure)s was %(before)s and is now %(after)s.")
        % {"figure": name, "before": before, "after": new_headline.get(name)}
        for name, before in headline.items()
        if not _is_close(before, new_headline.get(name), headline.get("rmsecv") or 0)
    ]
    native = roles.slave_standards or roles.calibration
    before, after = (model.predict(native.X, native.wavelengths_nm, native.signal) for model in (old, outcome.model))
    spread = float(np.ptp(old.value_range)) if old.value_range else 1.0
    changed = sum(
        not all(_is_close(value, other.as_json().get(name), spread) for name, value in one.as_json().items())
        for one, other in zip(before, after, strict=True)
    )
    if changed:
        counts = {"changed": changed, "total": len(before)}
        differences.append(_("%(changed)d of %(total)d predictions of the calibration spectra differ.") % counts)
    return Comparison(Verdict.DIFFERENT if differences else Verdict.EQUIVALENT, differences)


def _is_close(before: object, after: object, scale: float) -> bool:
    if isinstance(before, float | int) and isinstance(after, float | int):
        return math.isclose(before, after, rel_tol=ROUND_OFF, abs_tol=ROUND_OFF * scale)
    return before == after


def queue_reproduction(user: User, version: ModelVersion) -> Job:
    user.require_role(Role.EDITOR, version.project_id)
    run_of(version).require_open_to(user)
    title = _("Rerun %(model)s") % {"model": version}
    arguments, url = {"version_id": version.pk}, version.get_absolute_url()
    with acting(user):
        under_way = Job.objects.unfinished().filter(function=JOB, result_url=url, cancel_requested=False).first()
        return under_way or enqueue(user, version.project, title, JOB, arguments, result_url=url)


def reproduce(job: Job, version_id: int) -> None:
    version = ModelVersion.objects.get(pk=version_id)
    run = run_of(version)
    found = rerun(run.parsed_recipe, roles_of(run), run.seed, StoredFile.read(version.file_id), version.figures)
    job.result = {"verdict": found.verdict.value, "differences": found.differences}
    with job.finishing():
        Reproduction.objects.create(
            version=version, software=software_versions(), created_by=job.created_by, **job.result
        )
