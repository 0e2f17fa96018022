from rest_framework.routers import SimpleRouter

from lims.core.api.generic import RecordSerializer, RecordViewSet

from .models import Tree
from .views import TreeFilterSet


class TreeSerializer(RecordSerializer):
    class Meta:
        model = Tree
        fields = ["project", "code", "species", "site"]


class TreeViewSet(RecordViewSet):
    queryset = Tree.objects.all()
    serializer_class = TreeSerializer
    filterset_class = TreeFilterSet


router = SimpleRouter()
router.register("trees", TreeViewSet)
