from typing import ClassVar

from django.db import models
from django.utils.translation import gettext_lazy as _

from .accounts import User
from .projects import ProjectRecord


class ImportBatch(ProjectRecord):
    """What one import wrote. A large import writes in short transactions, and one last update publishes it all."""

    name = models.CharField(_("name"), max_length=255)
    created_by = models.ForeignKey(User, models.PROTECT, related_name="+", verbose_name=_("imported by"))
    created_at = models.DateTimeField(_("created"), auto_now_add=True)
    is_published = models.BooleanField(_("published"), default=False)

    class Meta:
        ordering = ["-id"]
        verbose_name = _("import")
        verbose_name_plural = _("imports")


class Importable(ProjectRecord):
    published: ClassVar[models.Q] = models.Q(import_batch=None) | models.Q(import_batch__is_published=True)

    import_batch = models.ForeignKey(
        ImportBatch,
        models.CASCADE,
        null=True,
        blank=True,
        editable=False,
        related_name="%(class)s_set",
        verbose_name=_("import"),
    )

    class Meta:
        abstract = True
