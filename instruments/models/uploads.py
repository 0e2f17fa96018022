from typing import Self

from django.db import models
from django.urls import reverse
from django.utils.translation import gettext_lazy as _

from lims.core.models import ImportBatch, Project, Role, StoredFile, User
from lims.jobs.models import Job


class UploadQuerySet(models.QuerySet["Upload"]):
    def readable_by(self, user: User, role: Role = Role.VIEWER) -> Self:
        return self.filter(project__in=Project.objects.readable_by(user, role))


class Upload(models.Model):
    """Files on their way in, and the user's choices about them. The history begins with the batch that it writes."""

    class Status(models.TextChoices):
        PREVIEW = "preview", _("Awaiting confirmation")
        STORING = "storing", _("Being stored")
        STORED = "stored", _("Stored")
        UNDONE = "undone", _("Undone")

    search_fields = ("name",)

    project = models.ForeignKey(Project, models.CASCADE, verbose_name=_("project"))
    name = models.CharField(_("name"), max_length=255)
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+", verbose_name=_("uploaded by"))
    created_at = models.DateTimeField(_("uploaded"), auto_now_add=True)
    choices = models.JSONField(default=dict)
    job = models.ForeignKey(Job, models.SET_NULL, null=True, related_name="+")
    batch = models.OneToOneField(ImportBatch, models.SET_NULL, null=True, related_name="upload")
    # The counts of what was stored; null until then.
    summary = models.JSONField(null=True)
    notes = models.JSONField(default=list)
    # What the import did outside its batch, for undoing it: lab-wide records that it added, and links that it filled.
    side_effects = models.JSONField(default=dict)

    objects = UploadQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        verbose_name = _("scan import")
        verbose_name_plural = _("scan imports")

    def __str__(self) -> str:
        return self.name

    def get_absolute_url(self) -> str:
        return reverse("instruments:upload-detail", args=[self.pk])

    @property
    def owner_id(self) -> int:
        return self.project_id

    @property
    def parent(self) -> Project:
        return self.project

    @property
    def status(self) -> Status:
        if self.summary is not None:
            return self.Status.STORED if self.batch_id else self.Status.UNDONE
        return self.Status.STORING if self.job and not self.job.is_finished else self.Status.PREVIEW


class UploadedFile(models.Model):
    """Kept only until its upload is stored or discarded."""

    upload = models.ForeignKey(Upload, models.CASCADE, related_name="files")
    path = models.CharField(max_length=255)
    content = models.ForeignKey(StoredFile, models.PROTECT, related_name="+")

    class Meta:
        ordering = ["id"]

    def __str__(self) -> str:
        return self.path
