import atexit
import os
import shutil
import tempfile

# Before the settings are read, so that no test can reach a real lab.
os.environ["XYLOLAB_HOME"] = scratch = tempfile.mkdtemp(prefix="xylolab-tests-")
os.environ["XYLOLAB_TIME_ZONE"] = "Asia/Shanghai"
atexit.register(shutil.rmtree, scratch, ignore_errors=True)

from lims.settings import *  # noqa: E402, F403

PASSWORD_HASHERS = ["django.contrib.auth.hashers.MD5PasswordHasher"]
AUTHENTICATION_BACKENDS = ["django.contrib.auth.backends.ModelBackend"]
AXES_ENABLED = False
WHITENOISE_AUTOREFRESH = True
