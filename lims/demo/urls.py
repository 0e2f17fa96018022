from django.urls import path

from analysis.station.views import StationAction


class SimulatedScan(StationAction):
    def perform(self) -> str:
        from .station import simulate

        simulate(self.user, self.record, self.request.POST.get("code", ""))
        return ""


app_name = "demo"
urlpatterns = [path("stations/<int:pk>/simulate/", SimulatedScan.as_view(), name="station-scan")]
