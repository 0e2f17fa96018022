"""What a real watcher process sends, to a stand-in that only records it."""

import json
import os
import sys
import threading
import time
from email import message_from_bytes
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.live import LiveLab
from tests.watcher.running import Watcher

HALF, REST = b"1000,0.5001\n1010,0.5102\n1020,0.5203\n", b"1030,0.5304\n1040,0.5405\n"
WHOLE = HALF + REST


def scan(number):
    return WHOLE.replace(b"5001", b"%04d" % number)


class StandIn(BaseHTTPRequestHandler):
    def do_POST(self):
        body, server = self.rfile.read(int(self.headers["Content-Length"])), self.server
        status, answer = server.status, {"id": 1, "name": "bench", "panel": "bench"}
        if status == 200 and self.path.endswith("/files/"):
            form = message_from_bytes(f"Content-Type: {self.headers['Content-Type']}\n\n".encode() + body)
            sent = {p.get_param("name", header="Content-Disposition"): p.get_payload(decode=True) for p in form.walk()}
            name = sent["name"].decode()
            server.sent.append((name, sent["file"]))
            server.ages[name] = float(sent["age_s"])
            server.may_answer.wait()
            status = 500 if name == "poison.csv" else 200
            answer = {"status": "stored", "message": "", "notes": [], "rows": [{"id": name}]}
            if sent["file"] == HALF:
                verdict = "unfinished" if sent["may_grow"] == b"true" else "refused"
                answer |= {"status": verdict, "message": "Too short.", "rows": []}
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with ThreadingHTTPServer(("127.0.0.1", 0), StandIn) as server:
        server.status, server.sent, server.ages, server.may_answer = 200, [], {}, threading.Event()
        server.may_answer.set()
        threading.Thread(target=server.serve_forever, args=[0.05]).start()
        yield server
        server.may_answer.set()
        server.shutdown()


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "光谱 scans").mkdir()
    return tmp_path / "光谱 scans"


@pytest.fixture
def watch(tmp_path, folder, server):
    lab = LiveLab(tmp_path, DATABASE_URL="", BROKER_URL="", XYLOLAB_TOKEN="secret")
    options = ("--panel", "bench", "--json", "--server", f"http://127.0.0.1:{server.server_port}")

    def start(before="", where=folder):
        code = f"import sys; sys.modules['django'] = None\n{before}\nfrom lims.cli import main; main()"
        return Watcher(lab, where, *options, program=(sys.executable, "-c", code))

    return start


# As on a network share.
NO_EVENTS = "from analysis.watcher.noticing import Lookout; Lookout.on_any_event = lambda *_: None"


@pytest.mark.parametrize("before", ["", NO_EVENTS], ids=["events", "no events"])
def test_each_way_of_saving_sends_the_whole_file_once(watch, folder, server, before):
    (folder / "old.csv").write_bytes(scan(1))
    os.utime(folder / "old.csv", (time.time() - 3600,) * 2)
    with (folder / "open at start.csv").open("wb", buffering=0) as early, watch(before) as watcher:
        early.write(scan(2)[:36])
        watcher.answers("old.csv")
        with (folder / "paused.csv").open("wb", buffering=0) as paused:
            paused.write(scan(3)[:36])
            (folder / "cut.csv").write_bytes(scan(4)[:-3])
            (folder / "empty.csv").touch()
            (folder / "moved.tmp").write_bytes(scan(5))
            (folder / "~$book.xlsx").write_bytes(b"litter")
            (folder / "day 1").mkdir()
            (folder / "day 1" / "杨木.csv").write_bytes(scan(6))
            watcher.answers("day 1/杨木.csv")
            time.sleep(1)
            paused.write(scan(3)[36:])
        early.write(scan(2)[36:])
        early.close()
        with (folder / "cut.csv").open("ab") as cut:
            cut.write(scan(4)[-3:])
        (folder / "moved.tmp").rename(folder / "moved.csv")
        (folder / "old.csv").write_bytes(scan(7))
        watcher.wait_until(lambda: len(watcher.rows) == 7)
        (folder / "moved.csv").rename(folder / "renamed.csv")
        watcher.says("renamed.csv is the same as moved.csv")
    names = ["old.csv", "open at start.csv", "paused.csv", "cut.csv", "moved.csv", "day 1/杨木.csv", "old.csv"]
    assert sorted(server.sent) == sorted((name, scan(number)) for number, name in enumerate(names, 1))


def test_scans_that_overwrite_each_other_outlast_an_absent_server_and_a_kill(watch, folder, server):
    server.status = 503
    with watch() as first:
        first.says("New scans are kept")
        for number in range(3):
            (folder / "scan.csv").write_bytes(scan(number))
            # The copy is only remarked on once the scan itself is in the journal.
            (folder / f"copy {number}.csv").write_bytes(scan(number))
            first.says(f"copy {number}.csv")
    before = {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}
    with watch() as second:
        second.says("New scans are kept")
        server.status = 200
        second.wait_until(lambda: len(second.rows) == 3)
    assert [content for _name, content in server.sent] == [scan(0), scan(1), scan(2)]
    assert min(server.ages.values()) > 0.5
    assert before == {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in folder.iterdir()}


def test_a_kill_before_the_answer_prints_it_once_after_the_restart(watch, folder, server):
    (folder / "a.csv").write_bytes(scan(1))
    with watch() as first:
        first.answers("a.csv")
        server.may_answer.clear()
        (folder / "b.csv").write_bytes(scan(2))
        first.wait_until(lambda: len(server.sent) == 2)
    server.may_answer.set()
    (folder / "c.csv").write_bytes(scan(3))
    with watch() as second:
        second.answers("c.csv")
    assert [row["file"] for row in first.rows + second.rows] == ["a.csv", "b.csv", "c.csv"]


def test_files_go_in_the_order_of_saving_also_after_a_restart(watch, folder, server):
    names = [f"{number * 37 % 300}.csv" for number in range(300)]
    for number, name in enumerate(names):
        (folder / name).write_bytes(scan(number))
        os.utime(folder / name, (time.time() - 1000 + number,) * 2)
    with watch() as watcher:
        watcher.says("Watching")
        (folder / "new.csv").write_bytes(scan(300))
        watcher.wait_until(lambda: len(watcher.lines) > 300)
    assert [name for name, _content in server.sent] == [*names, "new.csv"]


def test_a_file_that_the_lab_finds_unfinished_gets_time_to_grow(watch, folder, server):
    quick = "from analysis.watcher import delivering; delivering.TIME_TO_GROW_S = 2"
    (folder / "grows.csv").write_bytes(HALF)
    with watch(quick) as watcher:
        watcher.wait_until(lambda: server.sent)
        (folder / "grows.csv").write_bytes(WHOLE)
        watcher.answers("grows.csv")
        time.sleep(2.5)
        (folder / "stays.csv").write_bytes(HALF)
        watcher.says("stays.csv: Too short.")
    assert [content for name, content in server.sent if name == "grows.csv"] == [HALF, WHOLE]
    with watch(quick) as again:
        again.says("stays.csv: Too short.")
    assert not again.rows


def test_a_file_that_makes_the_server_fail_holds_up_no_other(watch, folder):
    (folder / "poison.csv").write_bytes(scan(1))
    (folder / "sound.csv").write_bytes(scan(2))
    with watch() as watcher:
        watcher.says("poison.csv is kept").answers("sound.csv")


@pytest.mark.skipif(sys.platform == "win32", reason="There a deleted folder may stay for as long as it is watched.")
def test_a_folder_that_goes_away_is_watched_again_when_it_returns(watch, folder):
    with watch() as watcher:
        watcher.says("Watching")
        folder.rmdir()
        watcher.says("cannot be read")
        folder.mkdir()
        (folder / "back.csv").write_bytes(WHOLE)
        watcher.answers("back.csv")


def test_what_cannot_work_is_refused_at_the_start(watch, folder, server, tmp_path):
    def refusal(**how):
        with watch(**how) as watcher:
            assert watcher.ended() == 1
        return "".join(watcher.remarks)

    assert "There is no folder" in refusal(where=folder / "typo")
    assert "must not hold Xylolab's own" in refusal(where=tmp_path)
    with watch() as first:
        first.says("Watching")
        assert "Another watcher" in refusal()
    server.status = 401
    assert "refused: 401" in refusal()


@pytest.mark.skipif(sys.platform != "win32", reason="Only Windows keeps a reader from a locked file.")
def test_a_locked_file_is_taken_when_it_is_free(watch, folder, server):
    import msvcrt

    with (folder / "locked.csv").open("wb", buffering=0) as locked, watch() as watcher:
        locked.write(WHOLE)
        locked.seek(0)
        msvcrt.locking(locked.fileno(), msvcrt.LK_NBLCK, len(WHOLE))
        (folder / "free.csv").write_bytes(scan(1))
        watcher.answers("free.csv")
        locked.close()
        watcher.answers("locked.csv")
    assert server.sent == [("free.csv", scan(1)), ("locked.csv", WHOLE)]
