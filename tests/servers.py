"""Throwaway PostgreSQL and Redis servers on loopback. `python -m tests.servers COMMAND...` runs a command on them."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.live import REDIS_DATABASES, wait_for


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    user = None

    def __init__(self, password=""):
        self.password, self.port, self.process = password, free_port(), None
        self.folder = Path(tempfile.mkdtemp(prefix="xylolab-server-"))
        if self.user:
            shutil.chown(self.folder, self.user)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def start(self):
        log = self.folder / "log"
        with log.open("wb") as output:
            self.process = subprocess.Popen(
                self.command(), user=self.user, cwd=self.folder, stdout=output, stderr=subprocess.STDOUT
            )
        wait_for(lambda: b"eady to accept connections" in log.read_bytes() or self.process.poll() is not None)
        assert self.process.poll() is None, log.read_text(encoding="utf-8")

    def stop(self):
        """Without warning, as in a crash."""
        self.process.send_signal(self.crash_signal)
        self.process.wait()


class Postgres(Server):
    # It refuses to run as root.
    user = "postgres" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
    crash_signal = getattr(signal, "SIGQUIT", signal.SIGTERM)

    def __init__(self, password="", durable=False):
        super().__init__(password)
        self.url = f"postgres://xylolab@127.0.0.1:{self.port}/postgres"
        self.options = [] if durable else ["--fsync=off", "--full_page_writes=off"]
        (self.folder / "password").write_text(password or "unused", encoding="utf-8")
        access = ["--username=xylolab", "--pwfile=password", f"--auth={'scram-sha-256' if password else 'trust'}"]
        initdb = [self.program("initdb"), "--no-sync", "--encoding=UTF8", "--locale=C.UTF-8", *access, "data"]
        subprocess.run(initdb, user=self.user, cwd=self.folder, stdout=subprocess.DEVNULL, check=True)

    @staticmethod
    def program(name):
        """Debian keeps the server's programs off the PATH."""
        return shutil.which(name) or max(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))

    def command(self):
        place = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", ""]
        return [self.program("postgres"), *place, "--max_connections=200", *self.options]


class Redis(Server):
    crash_signal = getattr(signal, "SIGKILL", signal.SIGTERM)

    @property
    def url(self):
        return f"redis://127.0.0.1:{self.port}/0"

    def command(self):
        place = ["--bind", "127.0.0.1", "--port", str(self.port)]
        return ["redis-server", *place, "--save", "", "--databases", str(REDIS_DATABASES)]


if __name__ == "__main__":
    with Postgres() as postgres, Redis() as redis:
        status = subprocess.call(
            sys.argv[1:], env={**os.environ, "DATABASE_URL": postgres.url, "BROKER_URL": redis.url}
        )
    sys.exit(status)
