"""A real `xylolab watch`, and what it prints."""

import json
import subprocess
import threading

from tests.live import wait_for


class Watcher:
    def __init__(self, lab, folder, *options, program=None, **environment):
        self.process = subprocess.Popen(
            [*(program or lab.program), "watch", str(folder), *options],
            env={**lab.environment, **environment},
            cwd=lab.directory,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            encoding="utf-8",
        )
        self.lines, self.remarks = [], []
        pairs = ((self.lines, self.process.stdout), (self.remarks, self.process.stderr))
        self.readers = [threading.Thread(target=self._read, args=pair) for pair in pairs]
        for reader in self.readers:
            reader.start()

    @staticmethod
    def _read(lines, stream):
        with stream:
            for line in stream:
                lines.append(line)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.kill()

    @property
    def rows(self):
        return [json.loads(line) for line in self.lines]

    def wait_until(self, condition):
        wait_for(lambda: condition() or self.process.poll() is not None, "the watcher", seconds=60)
        assert condition(), self.remarks
        return self

    def says(self, words):
        return self.wait_until(lambda: any(words in remark for remark in self.remarks))

    def answers(self, file):
        return self.wait_until(lambda: any(row["file"] == file for row in self.rows))

    def ended(self):
        for reader in self.readers:
            reader.join(120)
        return self.process.wait(1)

    def kill(self):
        self.process.kill()
        self.ended()
