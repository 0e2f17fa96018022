from lims.core.downloads import download

from .generic import (
    Button,
    Panel,
    RecordAction,
    RecordCreate,
    RecordDelete,
    RecordDetail,
    RecordEdit,
    RecordList,
    ScopedFormView,
    SignedIn,
    record_urls,
)

__all__ = [
    "Button",
    "Panel",
    "RecordAction",
    "RecordCreate",
    "RecordDelete",
    "RecordDetail",
    "RecordEdit",
    "RecordList",
    "ScopedFormView",
    "SignedIn",
    "download",
    "record_urls",
]
