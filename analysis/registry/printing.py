from lims.core.models import User

from .models import ModelVersion


def card_pdf(user: User, version: ModelVersion) -> tuple[bytes, str]:
    raise NotImplementedError
