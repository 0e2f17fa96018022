"""The real settings, with routes that queue the jobs of tasks.py."""

from lims.settings import *  # noqa: F403

ROOT_URLCONF = "tests.jobs.urls"
JOB_WARM_UP = "tests.jobs.tasks.obey_gates"
WEB_WARM_UP = []
