"""A worker that dies, or passes a limit, costs one package."""

import json
import os
import signal
import subprocess
import time
from pathlib import Path

import odd_archives as odd
import pytest

SLOW = ["--no-cache", "--jobs=1", "--max-expansion=100000"]


@pytest.fixture
def slow(pack):
    """Takes many seconds to unpack, and next to no memory."""
    chunk = 16 << 20
    start = odd.entry("package/package.json", b"{}") + odd.header("package/zeros.bin", 511 * chunk)
    return pack.write("slow.tgz", odd.gz(start) + odd.gz(bytes(chunk)) * 511 + odd.gz(odd.END))


def children(parent):
    found = []
    for status in Path("/proc").glob("[0-9]*/status"):
        try:
            if f"\nPPid:\t{parent}\n" in status.read_text():
                found.append(int(status.parent.name))
        except OSError:
            continue
    return found


def worker_reading(scan, archive):
    while scan.poll() is None:
        for worker in (worker for spawner in children(scan.pid) for worker in children(spawner)):
            if any(os.path.realpath(link) == str(archive) for link in Path(f"/proc/{worker}/fd").iterdir()):
                return worker
        time.sleep(0.01)
    raise AssertionError("the scan ended early")


def start_scan(pkgward, *targets):
    command = [pkgward.binary, "scan", "--format=jsonl", *SLOW, *targets]
    return subprocess.Popen(command, stdout=subprocess.PIPE, env=pkgward.environment(), cwd=pkgward.cwd)


def test_killing_a_worker_loses_no_other_report(pkgward, pack, slow):
    with start_scan(pkgward, pack.npm(name="before"), slow, pack.npm(name="after")) as scan:
        os.kill(worker_reading(scan, slow), signal.SIGKILL)
        reports = [json.loads(line) for line in scan.stdout]
    assert [report["verdict"] for report in reports] == ["allow", "error", "allow"]
    assert "SIGKILL" in reports[1]["error"]
    assert scan.returncode == 2


def test_workers_end_when_the_program_is_killed(pkgward, slow):
    with start_scan(pkgward, slow) as scan:
        worker = Path(f"/proc/{worker_reading(scan, slow)}")
        scan.kill()
    deadline = time.monotonic() + 10
    while worker.exists() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not worker.exists()


def test_the_time_limit_costs_one_package(pkgward, pack, slow):
    stopped, after = pkgward.reports(*SLOW, "--max-seconds=1", slow, pack.npm(), status=2)
    assert "--max-seconds" in stopped["error"]
    assert after["verdict"] == "allow"


def test_the_memory_limit_costs_one_package(pkgward, pack, sanitized):
    if sanitized:
        pytest.skip("sanitizers cannot run under a memory limit")
    large = pack.npm({f"{number}.txt": b"text" * (8 << 20) for number in range(4)}, name="large")
    stopped, after = pkgward.reports(*SLOW, "--max-memory=100M", large, pack.npm(), status=2)
    assert "--max-memory" in stopped["error"]
    assert after["verdict"] == "allow"
