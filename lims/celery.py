"""The Celery application. A message only wakes a worker; the Job row says what there is to do."""

from celery import Celery
from django.conf import settings
from kombu.transport import TRANSPORT_ALIASES, sqlalchemy

from lims.home import HOME

EMBEDDED_BROKER = HOME / "broker.sqlite3"
WAKE = "xylolab.wake"


class QuickPolling(sqlalchemy.Transport):
    # As a transport option it would be passed on to SQLAlchemy, which refuses it.
    polling_interval = 0.1


TRANSPORT_ALIASES["embedded"] = f"{__name__}:QuickPolling"

app = Celery("xylolab", fixups=[])
app.conf.update(
    broker_url=settings.BROKER_URL or f"embedded+sqlite:///{EMBEDDED_BROKER.as_posix()}",
    broker_connection_max_retries=None,
    task_ignore_result=True,
    worker_enable_remote_control=False,
    worker_hijack_root_logger=False,
    worker_prefetch_multiplier=1,
)
