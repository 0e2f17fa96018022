"""The Celery application. A message only wakes a worker; the Job row says what there is to do."""

from typing import Any

from celery import Celery
from django.conf import settings
from kombu.transport import sqlalchemy

from lims.home import HOME

EMBEDDED_BROKER = HOME / "broker.sqlite3"
WAKE = "xylolab.wake"


class QuickPolling(sqlalchemy.Transport):
    # As a transport option it would be passed on to SQLAlchemy, which refuses it.
    polling_interval = 0.1


def _broker() -> dict[str, Any]:
    if settings.BROKER_URL:
        return {"broker_url": settings.BROKER_URL}
    return {"broker_url": f"{__name__}:QuickPolling+sqlite:///{EMBEDDED_BROKER.as_posix()}"}


app = Celery("xylolab", fixups=[])
app.conf.update(
    **_broker(),
    broker_connection_max_retries=None,
    task_ignore_result=True,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_prefetch_multiplier=1,
)
