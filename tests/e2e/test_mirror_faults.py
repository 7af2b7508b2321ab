"""A fault of the machine is a 503 and an unhealthy state. It admits nothing, refuses nothing, and passes by itself."""

import fcntl
import itertools
import json
import os
import signal
import socket
import threading
from contextlib import ExitStack, suppress
from pathlib import Path

import pytest
from mirror_host import sha256

from bench.mirror_services import wait_for


@pytest.fixture
def new_pair(mirror_upstream, pack):
    """new_pair() publishes an honest and a hostile package that no mirror has seen, and gives their paths."""
    numbers = itertools.count()

    def publish():
        number = next(numbers)
        honest = pack.npm({"data.bin": os.urandom(20_000)}, f"honest-{number}")
        return [mirror_upstream.publish(archive) for archive in (honest, pack.blocked(f"hostile-{number}"))]

    return publish


def statuses(mirror, paths):
    answers = [mirror.ask(path) for path in paths]
    assert not any(str(mirror.folder).encode() in answer.body for answer in answers)
    return [answer.status for answer in answers]


def assert_recovers(mirror, *pairs):
    wait_for("its health", lambda: mirror.ask("/healthz").status == 200)
    assert [statuses(mirror, pair) for pair in pairs] == [[200, 403]] * len(pairs)
    assert all(name.startswith("hostile") for name in mirror.queue())


def descendants(pid):
    """Their ids and names, parents first."""
    found = []
    for task in Path(f"/proc/{pid}/task").iterdir():
        for child in map(int, (task / "children").read_text().split()):
            found += [(child, Path(f"/proc/{child}/comm").read_text().strip()), *descendants(child)]
    return found


def kill_children(mirror, name=""):
    with suppress(OSError):  # one has ended by itself
        victims = [pid for pid, its_name in descendants(mirror.process.pid) if name in its_name]
        for pid in reversed(victims):
            os.kill(pid, signal.SIGKILL)
        return victims


def test_killed_workers_are_replaced(start_mirror, mirror_upstream, new_pair):
    mirror = start_mirror(*mirror_upstream.flags, "--wait", 100)
    assert_recovers(mirror, new_pair())
    for name in ("worker", "spawner", "host", ""):
        assert kill_children(mirror, name)
        assert statuses(mirror, new_pair()) == [200, 403]

    enough = threading.Event()

    def keep_killing():
        while not enough.is_set():
            kill_children(mirror)

    killer = threading.Thread(target=keep_killing)
    killer.start()
    pairs = []

    def is_unhealthy():
        pairs.append(new_pair())
        honest, hostile = statuses(mirror, pairs[-1])
        assert honest in (200, 503) and hostile in (403, 503)
        return 503 in (honest, hostile) and "workers" in mirror.ask("/healthz").phrase

    try:
        wait_for("a lost scan", is_unhealthy)
    finally:
        enough.set()
        killer.join()
    assert_recovers(mirror, *pairs)


@pytest.mark.parametrize("flag", ["--cache", "--store", "--audit-log"])
def test_a_full_disk_passes(start_mirror, mirror_upstream, new_pair, tmp_path, flag):
    disk = tmp_path / "disk"
    disk.mkdir()
    mount = ["unshare", "-Urm", "sh", "-c", 'mount -t tmpfs -o size=4m none "$0" && exec "$@"', disk]
    mirror = start_mirror(*mirror_upstream.flags, flag, disk / "place", wrapper=mount)
    assert_recovers(mirror, new_pair())
    seen_disk = Path(f"/proc/{mirror.process.pid}/root{disk}")
    with pytest.raises(OSError, match="No space"):
        (seen_disk / "filler").write_bytes(bytes(5 << 20))
    pairs = []

    def is_unhealthy():  # the log has the rest of a page to use up
        pairs.append(new_pair())
        honest, hostile = statuses(mirror, pairs[-1])
        assert honest in (200, 503) and hostile in (403, 503)
        return 503 in (honest, hostile) and mirror.ask("/healthz").status == 503

    wait_for("the fault", is_unhealthy)
    (seen_disk / "filler").unlink()
    assert_recovers(mirror, *pairs, new_pair())
    log = seen_disk / "place" if flag == "--audit-log" else mirror.folder / "audit.jsonl"
    assert all(json.loads(line)["event"] for line in log.read_text().splitlines())


def test_a_stalled_log_passes(start_mirror, mirror_upstream, new_pair, pack, tmp_path):
    os.mkfifo(tmp_path / "log")
    with open(os.open(tmp_path / "log", os.O_RDWR | os.O_NONBLOCK), "r+b", buffering=0) as pipe:
        fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 16384)
        mirror = start_mirror(*mirror_upstream.flags, "--audit-log", tmp_path / "log")
        pair = new_pair()
        served = sum(1 for _ in itertools.takewhile(lambda path: mirror.ask(path).status == 200, [pair[0]] * 1000))
        assert statuses(mirror, pair) == [503, 503] and "log" in mirror.ask("/healthz").phrase
        digest = sha256(pack.folder / "hostile-0-1.0.0.tgz")
        assert mirror.decide(digest, "approve").status == 503
        assert [json.loads(line)["event"] for line in pipe.read(1 << 20).splitlines()] == ["served"] * served
        assert_recovers(mirror, pair, new_pair())


def test_dripping_uploads_delay_nothing(start_mirror, mirror_upstream, new_pair, pack):
    mirror = start_mirror(*mirror_upstream.flags)
    address = ("127.0.0.1", int(mirror.url.rpartition(":")[2]))
    head = b"POST /v1/scan HTTP/1.1\r\nHost: localhost\r\nContent-Length: 900000000\r\n\r\n"
    with ExitStack() as stack:

        def open_uploads(count):
            uploads = [stack.enter_context(socket.create_connection(address, timeout=60)) for _ in range(count)]
            for upload in uploads:
                upload.sendall(head)
            wait_for("the uploads", lambda: len(list(mirror.folder.rglob("incoming-*"))) >= count)
            return uploads

        def drip(uploads, size=1):
            for upload in uploads:
                with suppress(OSError):
                    upload.send(bytes(size))

        uploads = open_uploads(300)
        drip(uploads)
        assert mirror.scan(pack.npm()).status == 200
        assert_recovers(mirror, new_pair())
        assert mirror.metric('pkgward_requests_total{route="/v1/scan",status="408"}') < 300
        wait_for("their end", lambda: drip(uploads[1:]) or not list(mirror.folder.rglob("incoming-*")))
        assert uploads[0].recv(12) == b"HTTP/1.1 408"

        uploads = open_uploads(300)
        mirror.process.terminate()
        # The first is fast enough to go on, were the service not stopping.
        wait_for("the exit", lambda: drip(uploads[:1], 1000) or mirror.process.poll() is not None)
