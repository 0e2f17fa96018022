from django.urls import path

from lims.core.views import RecordDelete, RecordEdit, record_urls

from . import views
from .forms import DatasetForm
from .models import Dataset

app_name = "datasets"
datasets = Dataset.objects.all()
urlpatterns = [
    *record_urls("datasets", views.DatasetList, views.DatasetDetail),
    path("datasets/add/", views.DatasetFreeze.as_view(), name="dataset-add"),
    path("datasets/count/", views.DatasetCount.as_view(), name="dataset-count"),
    path("datasets/<int:pk>/edit/", RecordEdit.as_view(queryset=datasets, form_class=DatasetForm), name="dataset-edit"),
    path("datasets/<int:pk>/delete/", RecordDelete.as_view(queryset=datasets), name="dataset-delete"),
    path("datasets/<int:pk>/figures/", views.DatasetFigures.as_view(), name="dataset-figures"),
    path("datasets/<int:pk>/export/", views.DatasetExport.as_view(), name="dataset-export"),
    path("datasets/<int:pk>/rebuild/", views.DatasetRebuild.as_view(), name="dataset-rebuild"),
]
