"""The life of a Job row: queued, claimed, ended, and requeued when its worker is lost."""

import logging
import secrets
import socket
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.db import transaction
from django.db.models import F
from django.utils import timezone, translation
from django.utils.module_loading import import_string
from django.utils.translation import gettext as _

from lims.core.editing import ConflictError
from lims.core.models import Project, Role, User

from .models import Job, JobQuerySet, Priority, Status, Worker

logger = logging.getLogger(__name__)
MAX_REQUEUES = 2


def enqueue(
    user: User,
    project: Project,
    title: str,
    function: str,
    arguments: dict[str, Any],
    *,
    priority: Priority = Priority.NORMAL,
    clean_up: str = "",
    result_url: str = "",
) -> Job:
    """Queue `function`, a dotted path. It may be started again after a crash, so it ends with `job.finishing()`."""
    job = Job.objects.create(
        project=project,
        title=title[:200],
        function=function,
        clean_up=clean_up,
        arguments=arguments,
        priority=priority,
        language=translation.get_language() or settings.LANGUAGE_CODE,
        created_by=user,
        result_url=result_url,
    )
    transaction.on_commit(wake_a_worker)
    return job


def wake_a_worker() -> None:
    """A wake-up that gets lost only costs time: the sweeper sends another."""
    if not Worker.objects.alive().exists():
        return
    from lims.celery import WAKE, app

    try:
        with app.connection_for_write(connect_timeout=1) as connection:
            connection.ensure_connection(max_retries=0)
            app.send_task(WAKE, connection=connection, retry=False)
    except Exception as error:
        logger.warning("Could not wake a worker: %s", error)


def claim(worker: str, among: JobQuerySet | None = None) -> Job | None:
    """Take the most urgent queued job. The conditional update lets exactly one of several workers win."""
    queued = (Job.objects.all() if among is None else among).filter(status=Status.QUEUED).order_by("priority", "id")
    while job := queued.first():
        now = timezone.now()
        started = {"status": Status.RUNNING, "worker": worker, "started_at": now, "heartbeat_at": now}
        if queued.filter(pk=job.pk, attempt=job.attempt).update(attempt=job.attempt + 1, **started):
            return Job.objects.filter(pk=job.pk, attempt=job.attempt + 1).first()
    return None


def end(job: Job, status: Status, error: str = "", only: JobQuerySet | None = None) -> None:
    """Fail or cancel the present attempt, and remove what it left behind."""
    rows = job.this_attempt() if only is None else only
    if rows.update(status=status, error=error, stage="", finished_at=timezone.now()) and job.clean_up:
        try:
            import_string(job.clean_up)(job, **job.arguments)
        except Exception:
            logger.exception("Cleaning up after job %s failed", job.pk)


def cancel(user: User, job: Job) -> None:
    """A queued job ends at once; a running one as soon as its worker sees the flag."""
    user.require_role(Role.EDITOR, job.project_id)
    row = Job.objects.filter(pk=job.pk)
    row.unfinished().update(cancel_requested=True)
    end(job, Status.CANCELLED, only=row.filter(status=Status.QUEUED))
    job.refresh_from_db()


def retry(user: User, job: Job) -> None:
    user.require_role(Role.EDITOR, job.project_id)
    stopped = Job.objects.filter(pk=job.pk, status__in=[Status.FAILED, Status.CANCELLED])
    fresh = {"cancel_requested": False, "error": "", "times_lost": 0, "finished_at": None, "created_by": user}
    if not _requeue(stopped, **fresh):
        raise ConflictError(_("Only a job that failed or was cancelled can be tried again."))
    job.refresh_from_db()


def _requeue(rows: JobQuerySet, **fields: Any) -> bool:
    requeued = rows.update(status=Status.QUEUED, progress=0, stage="", worker="", started_at=None, **fields)
    transaction.on_commit(wake_a_worker)
    return requeued > 0


def new_worker_name() -> str:
    return f"{socket.gethostname()}-{secrets.token_hex(3)}"


def sign_off(worker: str) -> None:
    """A worker stops in good order, which is no fault of its job."""
    Worker.objects.filter(name=worker).delete()
    _requeue(Job.objects.filter(worker=worker, status=Status.RUNNING))


def recover(job: Job) -> None:
    """The process that ran this attempt has gone."""
    with translation.override(job.language):
        if job.this_attempt().filter(cancel_requested=True).exists():
            end(job, Status.CANCELLED)
        elif job.times_lost < MAX_REQUEUES:
            _requeue(job.this_attempt(), times_lost=F("times_lost") + 1)
        else:
            end(job, Status.FAILED, _("The worker stopped three times during this job, perhaps for lack of memory."))


def sweep() -> None:
    now = timezone.now()
    running = Job.objects.filter(status=Status.RUNNING)
    for job in running.filter(heartbeat_at__lt=now - timedelta(seconds=settings.JOB_STALE_SECONDS)):
        recover(job)
    Worker.objects.filter(seen_at__lt=now - timedelta(days=1)).delete()
    idle = Worker.objects.alive().exclude(name__in=running.values("worker"))
    if Job.objects.filter(status=Status.QUEUED).exists() and idle.exists():
        wake_a_worker()
