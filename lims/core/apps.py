from django.apps import AppConfig
from django.utils import translation

from lims import i18n


class CoreConfig(AppConfig):
    name = "lims.core"

    def ready(self) -> None:
        i18n.install(translation)
