"""Taking an import back."""

from contextlib import suppress
from typing import Any

from django.apps import apps
from django.db import models, transaction
from django.db.models import ProtectedError, RestrictedError
from django.utils.translation import gettext as _

from instruments.models import ControlScan, SourceFile, Spectrum, Upload
from lims.core.editing import ConflictError, still_in_use
from lims.core.history import acting
from lims.core.models import ImportBatch, Role, User
from lims.records.lookup import in_chunks
from lims.records.models import ScanPoint, Site, Specimen, State, Tree

from .staging import forget_unused


def _keep_what_others_use(batch: ImportBatch) -> None:
    """A specimen that has since been tested or scanned again stays, without the import's spectra and results."""
    model: Any
    for model in (ScanPoint, State, Specimen, Tree, Site):
        used: set[int] = set()
        for link in model._meta.get_fields(include_hidden=True):
            if isinstance(link, models.ManyToOneRel):
                users = link.field.model._base_manager.filter(**{f"{link.field.name}__import_batch": batch})
                if hasattr(link.field.model, "import_batch"):
                    users = users.exclude(import_batch=batch)
                used.update(users.values_list(link.field.attname, flat=True))
        for chunk in in_chunks(used):
            model.objects.filter(pk__in=chunk).update(import_batch=None)


def remove_batch(upload: Upload) -> None:
    """Remove what the upload wrote, published or not. Call it inside `acting`."""
    if upload.batch is None:
        return
    for label, name, linked, keys in upload.side_effects.get("filled", []):
        for chunk in in_chunks(keys):
            apps.get_model(label).objects.filter(pk__in=chunk, **{name: linked}).update(**{name: None})
    files = set(SourceFile.objects.filter(import_batch=upload.batch).values_list("content_id", flat=True))
    files.update(ControlScan.objects.filter(import_batch=upload.batch).values_list("file_id", flat=True))
    _keep_what_others_use(upload.batch)
    # Deleting loads the rows for the history, so the large ones go a few at a time.
    for chunk in in_chunks(Spectrum.objects.filter(import_batch=upload.batch).values_list("pk", flat=True), 2000):
        Spectrum.objects.filter(pk__in=chunk).delete()
    upload.batch.delete()
    forget_unused(files)
    for label, key in upload.side_effects.get("added", []):
        # An instrument, species or property that has found another use stays.
        with suppress(ProtectedError, RestrictedError), transaction.atomic():
            added = apps.get_model(label).objects.filter(pk=key)
            (added.filter(log=None) if label == "instruments.Instrument" else added).delete()
    upload.batch, upload.side_effects = None, {}
    upload.save(update_fields=["batch", "side_effects"])


def undo(user: User, upload: Upload, reason: str = "") -> None:
    """Refused while a dataset or any other record rests on the import's spectra or results."""
    user.require_role(Role.EDITOR, upload.project_id)
    try:
        with acting(user, reason or _("The import was undone.")):
            upload.refresh_from_db()
            if upload.status != Upload.Status.STORED:
                raise ConflictError(_("Only a stored import can be undone."))
            remove_batch(upload)
    except (ProtectedError, RestrictedError) as error:
        raise still_in_use(upload.name, error) from error
