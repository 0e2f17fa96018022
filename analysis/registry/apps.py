from django.apps import AppConfig


class RegistryConfig(AppConfig):
    name = "analysis.registry"
