import django_tables2 as tables
from django.utils.translation import gettext_lazy as _

from lims.core.filtersets import RecordFilterSet
from lims.core.forms import RecordForm
from lims.core.tables import RecordColumn, RecordTable
from lims.core.views import Button, Panel, RecordDetail, RecordList

from .models import Specimen, Tree


class TreeFilterSet(RecordFilterSet):
    shown = ("project", "species")

    class Meta:
        model = Tree
        fields = ["project", "species", "site", "code"]


class TreeTable(RecordTable):
    code = tables.Column(linkify=True)
    species = RecordColumn()

    class Meta:
        model = Tree
        fields = ("code", "species", "project")


class TreeForm(RecordForm):
    class Meta:
        model = Tree
        fields = ["project", "code", "species", "site"]


class TreeList(RecordList):
    queryset = Tree.objects.select_related("project", "species")
    table_class = TreeTable
    filterset_class = TreeFilterSet
    empty_text = _("Add the trees that your specimens are cut from. Sawn timber needs none.")


class TreeDetail(RecordDetail):
    queryset = Tree.objects.all()
    fields = ("project", "species", "site")
    buttons = [Button(_("Add specimen"), "records:specimen-add", "plus", parameter="tree")]
    panels = [Panel(_("Specimens"), "records:specimen-list", "tree")]


class SpecimenFilterSet(RecordFilterSet):
    shown = ("project", "species")

    class Meta:
        model = Specimen
        fields = ["project", "species", "tree", "code"]


class SpecimenTable(RecordTable):
    code = tables.Column(linkify=True)
    species = RecordColumn()
    tree = RecordColumn()

    class Meta:
        model = Specimen
        fields = ("code", "species", "tree", "project")


class SpecimenForm(RecordForm):
    class Meta:
        model = Specimen
        fields = ["project", "code", "species", "tree"]


class SpecimenList(RecordList):
    queryset = Specimen.objects.select_related("project", "species", "tree")
    table_class = SpecimenTable
    filterset_class = SpecimenFilterSet
    empty_text = _("Add a specimen, or import a table of spectra, which creates the specimens that it names.")


class SpecimenDetail(RecordDetail):
    queryset = Specimen.objects.all()
    fields = ("project", "species", "tree")
