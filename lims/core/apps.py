import gc

from django.apps import AppConfig
from django.utils import translation

from lims import i18n


class CoreConfig(AppConfig):
    name = "lims.core"

    def ready(self) -> None:
        i18n.install(translation)
        # At the default of 700, work on many records keeps rescanning the objects of every loaded library.
        gc.set_threshold(20_000)
