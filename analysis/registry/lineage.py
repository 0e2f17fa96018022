"""The chain from tree to prediction, walked backwards from a model or a prediction, and forwards from any record."""

from dataclasses import dataclass, field
from typing import Any

from django.db.models import Q, QuerySet
from django.urls import reverse
from django.utils.translation import gettext as _

from analysis.datasets.models import Dataset
from analysis.studies.models import Run, Study
from instruments.models import SourceFile, Spectrum
from lims.core.models import User
from lims.records.models import Result, Specimen, Tree

from .models import ModelVersion, Prediction, PredictionBatch, Validation
from .models.versions import in_any_role


@dataclass(frozen=True)
class Link:
    """The records of one kind at one place in the chain."""

    kind: str
    title: str
    records: list[Any]
    readable: int
    # Those in projects that the user cannot read are only counted.
    hidden: int
    list_url: str = ""

    @property
    def more(self) -> int:
        return self.readable - len(self.records)


@dataclass
class Chain:
    user: User
    shown: int
    links: list[Link] = field(default_factory=list)

    def add(self, title: str, found: QuerySet, list_url: str = "") -> None:
        keys = found.order_by().values("pk").distinct()
        total = keys.count()
        if not total:
            return
        records = found.model.objects.readable_by(self.user).filter(pk__in=keys)
        readable = total if self.user.is_superuser else records.count()
        if hasattr(records, "with_outdated"):
            records = records.with_outdated()
        kind = str(found.model._meta.model_name)
        self.links.append(Link(kind, title, list(records[: self.shown]), readable, total - readable, list_url))


def _listed(url_name: str, datasets: list[int]) -> str:
    return reverse(url_name, query={"dataset": datasets[0]}) if datasets else ""


def origins(user: User, version: ModelVersion, shown: int = 5) -> list[Link]:
    """What a model came from, trees first."""
    chain, datasets = Chain(user, shown), [dataset.pk for dataset in version.datasets.values()]
    chain.add(_("Trees"), Tree.objects.filter(specimen__datasets__in=datasets), _listed("records:tree-list", datasets))
    chain.add(
        _("Specimens"), Specimen.objects.filter(datasets__in=datasets), _listed("records:specimen-list", datasets)
    )
    chain.add(_("Results"), Result.objects.filter(datasets__in=datasets), _listed("records:result-list", datasets))
    chain.add(_("Original files"), SourceFile.objects.filter(spectra__datasets__in=datasets))
    chain.add(
        _("Spectra"), Spectrum.objects.filter(datasets__in=datasets), _listed("instruments:spectrum-list", datasets)
    )
    chain.add(_("Datasets"), Dataset.objects.filter(pk__in=datasets))
    chain.add(_("Run"), Run.objects.filter(pk=version.run_id or 0))
    chain.add(_("Model"), ModelVersion.objects.filter(pk=version.pk))
    predictions = reverse("registry:predictionbatch-list", query={"version": version.pk})
    chain.add(_("Predictions"), version.batches.all(), predictions)
    return chain.links


def inputs_of(user: User, prediction: Prediction, shown: int = 12) -> list[Link]:
    """The material that one prediction is about, and the model that made it."""
    chain, batch = Chain(user, shown), prediction.batch
    spectra = batch.spectra.filter(state=prediction.state_id or 0)
    chain.add(_("Tree"), Tree.objects.filter(specimen=prediction.specimen_id or 0))
    chain.add(_("Specimen"), Specimen.objects.filter(pk=prediction.specimen_id or 0))
    chain.add(_("Original files"), SourceFile.objects.filter(spectra__in=spectra))
    chain.add(_("Spectra"), spectra)
    chain.add(_("Model"), ModelVersion.objects.filter(pk=batch.version_id))
    chain.add(_("Predictions"), PredictionBatch.objects.filter(pk=batch.pk))
    return chain.links


def dependants(user: User, records: QuerySet, shown: int = 100) -> list[Link]:
    """Everything in every project that used these spectra, results or specimens."""
    field_name = {Spectrum: "spectra", Result: "results", Specimen: "specimens"}[records.model]
    datasets = list(Dataset.objects.filter(**{f"{field_name}__in": records}).values_list("pk", flat=True).distinct())
    versions = ModelVersion.objects.resting_on(datasets)
    made_directly = {
        Spectrum: Q(pk__in=PredictionBatch.objects.filter(spectra__in=records.values("pk"))),
        Specimen: Q(pk__in=Prediction.objects.filter(specimen__in=records.values("pk")).values("batch")),
    }.get(records.model, Q())

    chain = Chain(user, shown)
    chain.add(_("Datasets"), Dataset.objects.filter(pk__in=datasets))
    chain.add(_("Runs"), Run.objects.filter(in_any_role("", "__in", datasets), study=None))
    chain.add(_("Studies"), Study.objects.filter(in_any_role("", "__in", datasets)))
    chain.add(_("Models"), versions)
    chain.add(_("Validations"), Validation.objects.filter(dataset__in=datasets))
    chain.add(_("Predictions"), PredictionBatch.objects.filter(Q(version__in=versions) | made_directly))
    return chain.links
