"""The material, from the site down to the scan point. Everything above the specimen is optional."""

from django.db import models
from django.utils.translation import gettext_lazy as _

from lims.core.models import Importable, Record


def unique_code(name: str, within: str = "project") -> models.UniqueConstraint:
    message = _("This code is already in use. Choose another.")
    return models.UniqueConstraint(fields=[within, "code"], name=name, violation_error_message=message)


class Species(Record):
    search_fields = ("name", "chinese_name")

    name = models.CharField(_("Latin name"), max_length=150, unique=True)
    chinese_name = models.CharField(_("Chinese name"), max_length=100, blank=True)

    class Meta:
        ordering = ["name"]
        verbose_name = _("species")
        verbose_name_plural = _("species")


class Site(Importable):
    search_fields = ("code",)

    code = models.CharField(_("code"), max_length=100)

    class Meta:
        ordering = ["code", "id"]
        constraints = [unique_code("one_site_code")]
        verbose_name = _("site")
        verbose_name_plural = _("sites")


class Tree(Importable):
    parent_fields = ("site",)
    search_fields = ("code",)

    code = models.CharField(_("code"), max_length=100)
    species = models.ForeignKey(Species, models.PROTECT, null=True, blank=True, verbose_name=_("species"))
    site = models.ForeignKey(Site, models.RESTRICT, null=True, blank=True, verbose_name=_("site"))

    class Meta:
        ordering = ["code", "id"]
        constraints = [unique_code("one_tree_code")]
        verbose_name = _("tree")
        verbose_name_plural = _("trees")


class Log(Importable):
    parent_fields = ("tree",)
    search_fields = ("code",)

    code = models.CharField(_("code"), max_length=100)
    tree = models.ForeignKey(Tree, models.RESTRICT, null=True, blank=True, verbose_name=_("tree"))

    class Meta:
        ordering = ["code", "id"]
        constraints = [unique_code("one_log_code")]
        verbose_name = _("log")
        verbose_name_plural = _("logs")


class Strip(Importable):
    parent_fields = ("log",)
    search_fields = ("code",)

    code = models.CharField(_("code"), max_length=100)
    log = models.ForeignKey(Log, models.RESTRICT, null=True, blank=True, verbose_name=_("log"))

    class Meta:
        ordering = ["code", "id"]
        constraints = [unique_code("one_strip_code")]
        verbose_name = _("strip")
        verbose_name_plural = _("strips")


class Specimen(Importable):
    """Carries its own species, tree and log, so that no query has to climb the chain for them."""

    parent_fields = ("strip", "log", "tree")
    search_fields = ("code",)

    code = models.CharField(_("code"), max_length=100)
    species = models.ForeignKey(Species, models.PROTECT, null=True, blank=True, verbose_name=_("species"))
    tree = models.ForeignKey(Tree, models.RESTRICT, null=True, blank=True, verbose_name=_("tree"))
    log = models.ForeignKey(Log, models.RESTRICT, null=True, blank=True, verbose_name=_("log"))
    strip = models.ForeignKey(Strip, models.RESTRICT, null=True, blank=True, verbose_name=_("strip"))

    class Meta:
        ordering = ["code", "id"]
        constraints = [unique_code("one_specimen_code")]
        indexes = [models.Index(fields=["code", "id"])]
        verbose_name = _("specimen")
        verbose_name_plural = _("specimens")


class State(Importable):
    """A specimen at one time and moisture. Spectra and results are paired and averaged only within a state."""

    parent_fields = ("specimen",)

    specimen = models.ForeignKey(Specimen, models.CASCADE, related_name="states", verbose_name=_("specimen"))
    code = models.CharField(_("state"), max_length=100, default="1")
    at = models.DateTimeField(_("time"), null=True, blank=True)
    moisture_pct = models.FloatField(_("moisture (%)"), null=True, blank=True)
    temperature_c = models.FloatField(_("temperature (°C)"), null=True, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [unique_code("one_state_code", within="specimen")]
        verbose_name = _("state")
        verbose_name_plural = _("states")


class Face(models.TextChoices):
    RADIAL = "radial", _("Radial")
    TANGENTIAL = "tangential", _("Tangential")
    CROSS = "cross", _("Cross-section")


class ScanPoint(Importable):
    parent_fields = ("specimen",)

    specimen = models.ForeignKey(Specimen, models.CASCADE, related_name="scan_points", verbose_name=_("specimen"))
    code = models.CharField(_("point"), max_length=100)
    face = models.CharField(_("face"), max_length=12, choices=Face, blank=True)

    class Meta:
        ordering = ["id"]
        constraints = [unique_code("one_point_code", within="specimen")]
        verbose_name = _("scan point")
        verbose_name_plural = _("scan points")
