"""Several processes on one store: replicas of the service, and a backfill on Dask."""

import http.client
import itertools
import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import pytest
from conftest import ROOT
from mirror_host import sha256

from bench import mirror_services as services


def test_replicas_share_verdicts_and_decisions(postgres, start_mirror, mirror_upstream, pack):
    flags = ["--store", postgres.new_database(), *mirror_upstream.flags]
    with ThreadPoolExecutor() as pool:  # both find the database empty
        one, other = pool.map(lambda name: start_mirror(*flags, name=name), ["one", "other"])
    honest, hostile = pack.npm(), pack.blocked()
    honest_path, hostile_path = map(mirror_upstream.publish, (honest, hostile))
    for replica in (one, other):
        assert replica.ask(honest_path).body == honest.read_bytes()
        assert replica.ask(hostile_path).status == 403
        assert replica.queue() == ["always-blocks"]
    assert one.verdict(hostile).json == other.verdict(hostile).json
    assert [replica.metric("pkgward_scans_total") for replica in (one, other)] == [2, 0]

    one.decide(sha256(hostile), "approve")
    assert other.ask(hostile_path).body == hostile.read_bytes()
    other.decide(sha256(honest), "deny")
    assert one.ask(honest_path).status == 403


def test_nothing_passes_while_the_database_is_down(postgres, start_mirror, mirror_upstream, pack):
    mirror = start_mirror("--store", postgres.new_database(), *mirror_upstream.flags)
    path = mirror_upstream.publish(pack.npm())
    assert mirror.ask(path).status == 200
    postgres.control("restart")
    assert mirror.ask(path).status == 200
    postgres.control("stop")
    try:
        answers = [mirror.ask(path), mirror.ask("/healthz"), mirror.decide("0" * 64, "deny")]
    finally:
        postgres.control("start")
    assert [answer.status for answer in answers] == [503] * 3
    assert mirror.ask(path).status == 200


def test_acknowledged_decisions_survive_kill(store, start_mirror):
    mirror = start_mirror("--store", store)
    numbers = itertools.count()
    acknowledged = []

    def decide_until_it_dies():
        with suppress(OSError, http.client.HTTPException):
            for number in numbers:
                assert mirror.decide(f"{number:064x}", "deny", f"reason {number}").status == 200
                acknowledged.append(number)

    with ThreadPoolExecutor(8) as pool:
        writers = [pool.submit(decide_until_it_dies) for _ in range(8)]
        try:
            services.wait_for("decisions", lambda: len(acknowledged) >= 300)
        finally:
            mirror.process.kill()
    assert [writer.exception() for writer in writers] == [None] * 8
    survivor = start_mirror("--store", store, name="survivor")
    found = [survivor.ask(f"/v1/decisions/{number:064x}").json.get("reason") for number in acknowledged]
    assert found == [f"reason {number}" for number in acknowledged]


@pytest.fixture
def cluster(tmp_path):
    """A scheduler's address, and its two workers. Each worker's process group holds its scans too."""
    with ExitStack() as stack:

        def start(name, *arguments):
            command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
            command += ["--dashboard-address", "127.0.0.1:0"]
            return stack.enter_context(services.running(command, tmp_path / f"{name}.log", start_new_session=True))

        address = f"tcp://127.0.0.1:{services.free_port()}"
        start("scheduler", "scheduler", "--port", address.rpartition(":")[2])
        workers = {name: start(name, "worker", address, "--no-nanny", "--nthreads", 1) for name in ("one", "other")}
        for name, worker in workers.items():
            services.wait_for_log(worker, tmp_path / f"{name}.log", "Registered to")
        yield address, list(workers.values())


def test_a_backfill_outlives_a_worker_and_an_interruption(binary, cluster, postgres, start_mirror, pack, tmp_path):
    address, workers = cluster
    store = postgres.new_database()
    archives = [pack.npm(name=f"honest-{i}") for i in range(20)] + [pack.blocked(f"hostile-{i}") for i in range(4)]
    # After it has written to the store, a scan waits while a file named "hold" exists.
    held_scan = tmp_path / "held-scan"
    held_scan.write_text(
        f'#!/bin/sh\n"{binary}" "$@"\nstatus=$?\n'
        f'while [ -e "{tmp_path}/hold" ]; do touch "{tmp_path}/held-$PPID"; sleep 0.02; done\nexit $status\n'
    )
    held_scan.chmod(0o755)
    journal = tmp_path / "journal.jsonl"
    command = [sys.executable, ROOT / "tools/backfill/backfill.py", pack.folder, "--scheduler", address]
    command += ["--store", store, "--journal", journal, "--batch", "3", "--pkgward", held_scan]

    def journal_digests():
        return sorted(json.loads(line)["sha256"] for line in journal.read_text().splitlines())

    (tmp_path / "hold").touch()
    with services.running(command, tmp_path / "backfill.log") as driver:
        services.wait_for("a batch on the worker", (tmp_path / f"held-{workers[0].pid}").exists)
        os.killpg(workers[0].pid, signal.SIGKILL)
        (tmp_path / "hold").unlink()
        assert driver.wait(120) == 0, (tmp_path / "backfill.log").read_text()
    digests = sorted(map(sha256, archives))
    assert journal_digests() == digests
    assert sorted(postgres.sql(store, "SELECT sha256 FROM verdicts")) == digests

    # What a driver that is killed while it writes leaves behind.
    lines = journal.read_text().splitlines(keepends=True)
    journal.write_text("".join(lines[:20]) + lines[20][:30])
    pack.write("broken-1.0.0.tgz", b"no archive")
    resumed = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert resumed.returncode == 2 and "25 artifacts, 5 to scan" in resumed.stderr and "broken-1.0.0" in resumed.stderr
    assert resumed.stdout == "20 allow, 0 sandbox, 0 review, 4 block, 1 error\n"
    assert journal_digests() == digests
    assert sorted(postgres.sql(store, "SELECT sha256 FROM verdicts")) == digests

    mirror = start_mirror("--store", store)
    assert [mirror.verdict(archive).json["verdict"] for archive in archives] == ["allow"] * 20 + ["block"] * 4
    assert mirror.metric("pkgward_scans_total") == 0


def test_the_front_reuses_a_scan_by_name(start_mirror, mirror_upstream, pack, pkgward, tmp_path):
    store = ["--store", tmp_path / "store.sqlite"]
    paths = [mirror_upstream.publish(archive) for archive in (pack.npm(), pack.wheel())]
    sources = ["--npm-registry", f"{mirror_upstream.url}/npm", "--pypi-index", f"{mirror_upstream.url}/simple"]
    pkgward("scan", *store, *sources, "npm:demo@1.0.0", "pypi:demo==1.0.0", status=0)
    mirror = start_mirror(*store, *mirror_upstream.flags)
    assert [mirror.ask(path).status for path in paths] == [200, 200]
    assert mirror.metric("pkgward_scans_total") == 0
