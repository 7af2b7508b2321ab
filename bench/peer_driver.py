"""Runs inside a peer's own environment. Reads archives' paths, one a line, and prints one JSON object for each.

All archives go through one process, so that a peer pays for its start-up once, as pkgward does.
"""

import contextlib
import importlib
import io
import json
import sys
import tempfile
import time
from functools import cache
from typing import Any

GUARDDOG_STOPS_AT = 5
CORDON_FINISHED = (0, 1)
# These judge a package's behaviour. Its other findings are about known flaws, leaked secrets, licences and the like.
CORDON_THREAT_CATEGORIES = {"malicious", "suspicious"}


@cache
def guarddog_scanner(ecosystem: str) -> Any:
    ecosystems = importlib.import_module("guarddog.ecosystems").ECOSYSTEM
    return importlib.import_module("guarddog.scanners").get_package_scanner(ecosystems[ecosystem])


def guarddog(archive: str) -> str:
    with tempfile.TemporaryDirectory() as folder:
        importlib.import_module("guarddog.utils.archives").safe_extract(archive, folder)
        result = guarddog_scanner("NPM" if archive.endswith(".tgz") else "PYPI").scan_local(folder)
    return "stop" if result["risk_score"]["score"] >= GUARDDOG_STOPS_AT else "pass"


def cordon(archive: str) -> str:
    command_line = importlib.import_module("cordon_scanner.cli.main").CommandLine
    report = io.BytesIO()
    with contextlib.redirect_stdout(io.TextIOWrapper(report, write_through=True)) as _kept_open:
        status = command_line.main(["scan", archive, "--offline", "--no-cache", "--jobs", "1", "--format", "json"])
    if status not in CORDON_FINISHED:
        return "error"
    grave = [one for one in json.loads(report.getvalue())["findings"] if one["severity"] in ("high", "critical")]
    return "stop" if status == 1 and any(one["category"] in CORDON_THREAT_CATEGORIES for one in grave) else "pass"


def main() -> None:
    judge = {"guarddog": guarddog, "cordon": cordon}[sys.argv[1]]
    for archive in sys.stdin.read().splitlines():
        started = time.process_time()
        try:
            verdict = judge(archive)
        except Exception as failure:
            print(f"{archive}: {failure!r}", file=sys.stderr)
            verdict = "error"
        print(json.dumps({"input": archive, "verdict": verdict, "cpu": time.process_time() - started}), flush=True)


if __name__ == "__main__":
    main()
