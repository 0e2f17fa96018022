from typing import Self

from django.db import models
from django.utils.translation import gettext_lazy as _

from lims.core.models import Importable, Record, RecordQuerySet

from .samples import State


class Property(Record):
    """What a result measures: a property of a test method, or one that the lab defines."""

    search_fields = ("key", "name")

    key = models.CharField(_("key"), max_length=100, unique=True)
    name = models.CharField(_("name"), max_length=150)
    unit = models.CharField(_("unit"), max_length=30, blank=True)

    class Meta:
        ordering = ["name"]
        verbose_name = _("property")
        verbose_name_plural = _("properties")


class ResultQuerySet(RecordQuerySet["Result"]):
    def usable(self) -> Self:
        """Valid and not corrected since: the results that statistics and datasets take."""
        return self.filter(is_superseded=False, invalid_reason="")


class Result(Importable):
    """One value of one property for one specimen state. A correction supersedes it; the value itself never changes."""

    parent_fields = ("state",)
    frozen_fields = ("project", "state", "property", "value", "value_at_12")

    state = models.ForeignKey(State, models.RESTRICT, related_name="results", verbose_name=_("state"))
    property = models.ForeignKey(Property, models.PROTECT, related_name="results", verbose_name=_("property"))
    value = models.FloatField(_("value"))
    value_at_12 = models.FloatField(_("value at 12 % moisture"), null=True, blank=True)
    invalid_reason = models.CharField(_("invalid because"), max_length=500, blank=True)
    is_superseded = models.BooleanField(_("superseded"), default=False, editable=False)

    objects = ResultQuerySet.as_manager()

    class Meta:
        ordering = ["-id"]
        verbose_name = _("result")
        verbose_name_plural = _("results")
