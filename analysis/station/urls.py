from django.urls import path

from lims.core.views import RecordDelete, record_urls

from . import views
from .models import Referral

app_name = "station"
AT_A_STATION = {
    "live": views.Live,
    "enter": views.Enter,
    "drop": views.Drop,
    "export": views.ShiftExport,
    "commands": views.CommandLabels,
}
urlpatterns = [
    *record_urls("stations", views.StationList, form=views.StationForm),
    path("stations/<int:pk>/", views.StationPage.as_view(), name="station-detail"),
    *(
        path(f"stations/<int:pk>/{name}/", each.as_view(), name=f"station-{name}")
        for name, each in AT_A_STATION.items()
    ),
    path("stations/slips/<int:pk>/", views.Slip.as_view(), name="turn-slip"),
    *record_urls("sent-to-the-lab", views.ReferralList),
    path(
        "sent-to-the-lab/<int:pk>/delete/",
        RecordDelete.as_view(queryset=Referral.objects.all()),
        name="referral-delete",
    ),
]
