"""Long-lived processes outlive a database that is away for a while."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager

from django.db import DatabaseError, InterfaceError, close_old_connections

logger = logging.getLogger(__name__)


@contextmanager
def surviving_outage() -> Iterator[None]:
    """Reconnect if need be, and give the block up if the database fails. Callers come round again."""
    close_old_connections()
    try:
        yield
    except (DatabaseError, InterfaceError) as error:
        logger.warning("The database is not available: %s", error)
