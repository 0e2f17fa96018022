from django.urls import path

from lims.core.views import RecordDetail

from .models import Run

app_name = "studies"
urlpatterns = [path("runs/<int:pk>/", RecordDetail.as_view(queryset=Run.objects.all()), name="run-detail")]
