from django.apps import AppConfig


class StudiesConfig(AppConfig):
    name = "analysis.studies"
