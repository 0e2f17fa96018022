from django.apps import AppConfig


class StationConfig(AppConfig):
    name = "analysis.station"
