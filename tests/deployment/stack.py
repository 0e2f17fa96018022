"""The services of docker-compose.yml as local processes: its own commands, with local paths, hosts and ports."""

import os
import re
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import yaml

from tests.jobs.labs import JobLab
from tests.live import ROOT, wait_for
from tests.servers import Postgres, Redis, free_port

SERVICES = yaml.safe_load((ROOT / "docker-compose.yml").read_text(encoding="utf-8"))["services"]


class Stack(JobLab):
    def __init__(self, folder):
        super().__init__(folder, DATABASE_URL="", BROKER_URL="")
        self.servers, self.running = ExitStack(), {}
        (secrets := folder / "secrets").mkdir()
        self.environment["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
        self.local = {"$$": "$", "/secrets": str(secrets), "0.0.0.0": "127.0.0.1", "8000": str(free_port())}
        self.url = f"http://127.0.0.1:{self.local['8000']}"

    def localised(self, text, container=""):
        places = {**self.local, "/tmp/alive": str(self.home.parent / f"{container}.alive")}
        text = re.sub(r"\$\{\w+:-([^}]*)\}", r"\1", text)
        return re.sub("|".join(map(re.escape, places)), lambda found: places[found[0]], text)

    def command_of(self, container):
        return [self.localised(word, container) for word in SERVICES[container.partition("-")[0]]["command"]]

    def run(self, container):
        subprocess.run(self.command_of(container), env=self.environment, cwd=ROOT, check=True)

    def is_well(self, container):
        kind, *check = SERVICES[container.partition("-")[0]]["healthcheck"]["test"]
        words = [self.localised(word, container) for word in check]
        command = ["sh", "-c", *words] if kind == "CMD-SHELL" else words
        return subprocess.run(command, env=self.environment, capture_output=True).returncode == 0

    def start_container(self, container):
        program, *arguments = self.command_of(container)
        assert program == "xylolab"
        self.running[container] = self.launch(*arguments)

    def start(self):
        self.run("secrets")
        password = Path(self.localised(SERVICES["postgres"]["environment"]["POSTGRES_PASSWORD_FILE"]))
        self.postgres = self.servers.enter_context(Postgres(password.read_text(encoding="utf-8")))
        self.redis = Redis()
        self.redis.command = lambda: self.command_of("redis")
        self.local |= {"5432": str(self.postgres.port), "6379": str(self.redis.port)}
        # The image of PostgreSQL would create a database of the user's name.
        self.local = {"postgres:5432/xylolab": f"127.0.0.1:{self.postgres.port}/postgres", **self.local}
        self.local["//redis:"] = "//127.0.0.1:"
        self.servers.enter_context(self.redis)
        self.environment |= {name: self.localised(value) for name, value in SERVICES["web"]["environment"].items()}
        self.environment["XYLOLAB_JOB_STALE_SECONDS"] = "10"
        self.run("migrate")
        for container in ("web", "worker-1", "worker-2", "sweeper"):
            self.start_container(container)
        for container in ("postgres", "redis", "worker-1", "worker-2", "sweeper", "web"):
            wait_for(lambda container=container: self.is_well(container), container)
        return self

    def close(self):
        with self.servers:
            super().close()
