from django.apps import AppConfig
from django.db.models.signals import post_migrate


class DatasetsConfig(AppConfig):
    name = "analysis.datasets"

    def ready(self) -> None:
        from .watching import after_migrating

        post_migrate.connect(after_migrating, sender=self)
