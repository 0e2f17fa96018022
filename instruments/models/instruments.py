from django.db import models
from django.utils.translation import gettext_lazy as _

from lims.core.models import Record


class Instrument(Record):
    search_fields = ("name", "serial_number")

    name = models.CharField(_("name"), max_length=100, unique=True)
    serial_number = models.CharField(_("serial number"), max_length=100, blank=True)
    simulated = models.BooleanField(_("simulated"), default=False, editable=False)

    class Meta:
        ordering = ["name"]
        verbose_name = _("instrument")
        verbose_name_plural = _("instruments")

    @property
    def is_simulated(self) -> bool:
        return self.simulated
