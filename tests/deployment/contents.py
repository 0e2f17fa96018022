"""Runs inside a live lab."""

import hashlib
import json

from django.apps import apps

from lims.core.backup import LEFT_OUT


def _plain(value):
    return bytes(value).hex() if isinstance(value, bytes | memoryview) else str(value)


def print_digests():
    """Of every table but the queue, which a restore moves on."""
    digests = {}
    for model in apps.get_models(include_auto_created=True):
        if model._meta.db_table not in (*LEFT_OUT, "jobs_job"):
            rows = sorted(json.dumps(row, default=_plain, sort_keys=True) for row in model._base_manager.values())
            digests[model._meta.label] = [len(rows), hashlib.sha256("".join(rows).encode()).hexdigest()]
    print(json.dumps(digests))
