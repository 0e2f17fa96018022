from django.urls import path, re_path

from analysis.studies.views.downloads import FILE_NAME
from lims.core.views import record_urls

from . import views
from .limits import SortingRuleForm
from .question import Topic

app_name = "results"
urlpatterns = [
    path("project-results/", views.ProjectChoice.as_view(), name="projects"),
    *(path(f"project-results/<int:pk>/{each}/", views.Results.as_view(topic=each), name=each.value) for each in Topic),
    *(
        re_path(
            rf"^project-results/(?P<pk>\d{{1,18}})/{each}/{FILE_NAME}$",
            views.ResultsFile.as_view(topic=each),
            name=f"{each}-file",
        )
        for each in Topic
    ),
    *record_urls("sorting-rules", views.SortingRuleList, views.SortingRuleDetail, SortingRuleForm),
]
