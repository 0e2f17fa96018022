"""Storing an upload: a job that writes under a hidden batch, and publishes it with one last update."""

from collections.abc import Iterator, Sequence
from contextvars import ContextVar
from typing import Any

from django.db import IntegrityError
from django.utils.translation import gettext as _

from instruments.models import Axis, ControlScan, Instrument, SourceFile, Spectrum, Upload
from lims import progress
from lims.core.editing import ConflictError
from lims.core.history import acting
from lims.core.models import Importable, ImportBatch, Role, User
from lims.errors import InputError
from lims.jobs.models import Job, Priority
from lims.jobs.queue import enqueue
from lims.jobs.runner import run_here
from lims.records.entry import follow_moisture
from lims.records.lookup import in_chunks
from lims.records.models import MOISTURE_CONTENT, Result

from .checks import planned_controls
from .choices import Kind
from .plan import Entry, Plan
from .preview import preview
from .reading import memory
from .staging import check_open, release
from .undoing import remove_batch

ROWS_AT_ONCE = 2000
ERRORS_IN_A_MESSAGE = 20

_plan_at_hand: ContextVar[Plan | None] = ContextVar("plan_at_hand", default=None)


def refuse(errors: list[str]) -> None:
    if errors:
        more = len(errors) - ERRORS_IN_A_MESSAGE
        rest = [_("Further faults: %(count)s.") % {"count": more}] if more > 0 else []
        raise InputError("\n".join(errors[:ERRORS_IN_A_MESSAGE] + rest))


def refuse_if_faulty(plan: Plan) -> None:
    refuse(plan.errors)
    if not plan.has_news:
        raise ConflictError(_("There is nothing new to store."))


def commit(user: User, upload: Upload, plan: Plan | None = None) -> Job:
    """Queue the upload for storing, with the preview's guesses now fixed as choices."""
    user.require_role(Role.EDITOR, upload.project_id)
    plan = plan or preview(upload)
    with acting(user):
        check_open(user, upload)
        refuse_if_faulty(plan)
        upload.choices = plan.choices.as_json()
        upload.job = job = enqueue(
            user,
            upload.project,
            _("Import %(name)s") % {"name": upload.name},
            f"{__name__}.store",
            {"upload_id": upload.pk},
            priority=Priority.QUICK,
            clean_up=f"{__name__}.clean_up",
            result_url=upload.get_absolute_url(),
        )
        upload.save(update_fields=["choices", "job"])
    return job


def commit_here(user: User, upload: Upload, plan: Plan) -> None:
    """Run the job in this process, on the plan that was made a moment ago."""
    token = _plan_at_hand.set(plan)
    try:
        run_here(commit(user, upload, plan))
    finally:
        _plan_at_hand.reset(token)


class _Writer:
    def __init__(self, job: Job, upload: Upload, plan: Plan) -> None:
        assert plan.instrument is not None
        self.job, self.upload, self.plan, self.instrument = job, upload, plan, plan.instrument
        self.axis_of: dict[Entry, Axis] = {}

    def begin(self) -> None:
        """The batch, and what is lab-wide and so cannot hide under it."""
        lab_wide = [
            new for model, all_new in self.plan.ledger.new.items() if model.owner_field is None for new in all_new
        ]
        lab_wide += [] if self.instrument.pk else [self.instrument]
        with self.job.writing():
            self.batch = ImportBatch.objects.create(
                project=self.upload.project, name=self.upload.name, created_by=self.job.created_by
            )
            for record in lab_wide:
                record.save()
            for entries in self.plan.by_grid(self.plan.scans + self.plan.controls):
                nm = entries[0].read.wavelengths_nm
                self.axis_of |= dict.fromkeys(entries, Axis.stored(nm) or Axis.of(nm))
            self.upload.batch = self.batch
            self.upload.side_effects = {"added": [[record._meta.label, record.pk] for record in lab_wide]}
            self.upload.save(update_fields=["batch", "side_effects"])

    def write(self, records: Sequence[Any]) -> None:
        for record in records:
            record.project_id, record.import_batch_id = self.upload.project_id, self.batch.pk
        for chunk in in_chunks(records, ROWS_AT_ONCE):
            with self.job.writing():
                type(chunk[0]).objects.bulk_create(chunk)

    def spectra(self, entries: list[Entry], sources: dict[str, SourceFile]) -> Iterator[Spectrum]:
        for entry in entries:
            assert entry.state is not None
            metadata, reason = entry.metadata.as_json(), ""
            if entry.read.source_sheets:
                metadata["worksheet"] = entry.read.source_sheets[entry.row]
            if entry.read.source_rows:
                metadata["row"] = entry.read.source_rows[entry.row]
            if entry.fault and self.plan.excludes(entry):
                reason = _("Scan check: %(fault)s") % {"fault": entry.fault.label}
            yield Spectrum(
                name=entry.read.names[entry.row][:255],
                state_id=entry.state.pk,
                scan_point_id=entry.point.pk if entry.point else None,
                instrument_id=self.instrument.pk,
                axis_id=self.axis_of[entry].pk,
                signal=entry.read.signal.value,
                digest=entry.digest,
                source_id=sources[entry.file.path].pk,
                measured_at=entry.measured_at,
                metadata=metadata,
                marked_as_test=entry.is_test,
                fault=entry.fault or "",
                resembles=entry.resembles,
                exclusion_reason=reason,
                content=entry.values.tobytes(),
            )

    @property
    def is_table(self) -> bool:
        return self.plan.choices.kind == Kind.TABLE

    def write_hidden(self) -> None:
        scans = self.plan.scans
        with progress.stage(0, 0.3, _("Storing the specimens")):
            for model, records in progress.track(list(self.plan.ledger.new.items())):
                if issubclass(model, Importable):
                    self.write(records)
        files = {entry.file.path: entry.file for entry in (self.plan.entries[:1] if self.is_table else scans)}
        sources = {path: SourceFile(name=path, content_id=file.digest) for path, file in files.items()}
        self.write(list(sources.values()))
        with progress.stage(0.3, 1, _("Storing the spectra")):
            for entries in progress.track(list(in_chunks(scans, ROWS_AT_ONCE))):
                self.write(list(self.spectra(entries, sources)))

    def fill_links(self) -> None:
        targets: dict[tuple[type[Any], str, int], list[int]] = {}
        for record, name in self.plan.ledger.filled:
            targets.setdefault((type(record), name, getattr(record, name).pk), []).append(record.pk)
        for (model, name, linked), keys in targets.items():
            for chunk in in_chunks(keys):
                if model.objects.filter(pk__in=chunk, **{name: None}).update(**{name: linked}) < len(chunk):
                    raise _overtaken()
        filled = [[model._meta.label, name, linked, keys] for (model, name, linked), keys in targets.items()]
        self.upload.side_effects["filled"] = filled

    def publish(self) -> None:
        plan, upload = self.plan, self.upload
        with self.job.finishing():
            since = Spectrum.objects.filter(Spectrum.published, project=upload.project, pk__gt=plan.last_seen)
            if {entry.digest for entry in plan.scans} & set(since.values_list("digest", flat=True)):
                raise _overtaken()
            self.fill_links()
            ControlScan.objects.bulk_create(
                planned_controls(plan, self.instrument).records(self.instrument, self.batch)
            )
            if not self.is_table and plan.scans and not plan.choices.deal_from:
                Instrument.objects.filter(pk=self.instrument.pk).update(name_pattern=plan.choices.pattern)
            self.batch.is_published = True
            self.batch.save()
            results = plan.ledger.new[Result]
            follow_moisture(self.job.created_by, {r.state_id for r in results if r.property.key == MOISTURE_CONTENT})
            dropped = [f"{entry.key}: {entry.message}" for entry in plan.entries if entry.is_problem]
            upload.summary = self.job.result = plan.summary
            upload.notes = plan.warnings + plan.notes + dropped[:200]
            upload.choices |= {"instrument": self.instrument.pk, "new_instrument": ""}
            upload.save()
            release(self.job.created_by, upload.files.all())


def _overtaken() -> ConflictError:
    return ConflictError(_("Someone stored or changed the same records meanwhile. Look at the preview again."))


def store(job: Job, upload_id: int) -> None:
    upload = Upload.objects.filter(pk=upload_id, job=job, summary__isnull=True).first()
    if upload is None:
        raise ConflictError(_("This upload has been discarded, or stored by another job."))
    job.created_by.require_role(Role.EDITOR, upload.project_id)
    with job.writing():
        remove_batch(upload)
    with progress.stage(0, 0.35):
        plan = _plan_at_hand.get() or preview(upload)
    refuse_if_faulty(plan)
    writer = _Writer(job, upload, plan)
    try:
        with progress.stage(0.35, 0.98):
            writer.begin()
            writer.write_hidden()
        writer.publish()
    except IntegrityError as error:
        raise _overtaken() from error
    finally:
        memory.clear()


def clean_up(job: Job, upload_id: int) -> None:
    """The upload goes back to its preview."""
    with acting(job.created_by, _("The import did not finish.")):
        if upload := Upload.objects.filter(pk=upload_id, job=job, summary__isnull=True).first():
            remove_batch(upload)
