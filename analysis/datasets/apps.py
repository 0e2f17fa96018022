from django.apps import AppConfig


class DatasetsConfig(AppConfig):
    name = "analysis.datasets"
