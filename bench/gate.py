"""Times the gate, cold and with a warm store, on the applications' lock files and on a generated one.

The applications come from the registries that npm and pip are set up to use, and the rest from one on loopback.
"""

import argparse
import base64
import hashlib
import json
import os
import tempfile
import threading
from collections import defaultdict
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

from bench import applications, txtar
from bench.speed import cost_of, median_cost, module_text
from bench.table import print_head, print_row


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, format: str, *args: object) -> None:
        pass


class Registry(ThreadingHTTPServer):
    request_queue_size = 64


def python_lock(project: Path) -> Path:
    hashes = defaultdict(list)
    for digest, file in map(str.split, (applications.PINS / "python-app.sha256").read_text().splitlines()):
        name, version = file.split("-")[:2] if file.endswith(".whl") else file.removesuffix(".tar.gz").rsplit("-", 1)
        hashes[f"{name.replace('.', '-').replace('_', '-')}=={version}"].append(f"--hash=sha256:{digest}")
    path = project / "requirements.txt"
    path.write_text("".join(f"{pin} {' '.join(flags)}\n" for pin, flags in hashes.items()))
    return path


def generated_lock(project: Path, served: Path, url: str, count: int) -> Path:
    """A binary tree of packages of 100 functions each. Like npm's, the lock has each one's URL and SHA-512."""
    names = [hashlib.sha256(str(number).encode()).hexdigest()[:12] for number in range(count)]
    entries: dict[str, object] = {"": {"dependencies": {names[0]: "1.0.0"}}}
    for number, name in enumerate(names):
        dependencies = dict.fromkeys(names[2 * number + 1 : 2 * number + 3], "1.0.0")
        manifest = {"name": name, "version": "1.0.0", "dependencies": dependencies}
        files = [("package.json", json.dumps(manifest)), ("index.js", module_text(number, 100))]
        content, path = txtar.tarball("package", files), f"{name}/-/{name}-1.0.0.tgz"
        integrity = "sha512-" + base64.b64encode(hashlib.sha512(content).digest()).decode()
        release = {**manifest, "dist": {"tarball": f"{url}/{path}", "integrity": integrity}}
        (served / path).parent.mkdir(parents=True)
        (served / path).write_bytes(content)
        (served / name / "index.html").write_text(json.dumps({"versions": {"1.0.0": release}}))
        entries[f"node_modules/{name}"] = {**manifest, "resolved": f"{url}/{path}", "integrity": integrity}
    lock = project / "package-lock.json"
    lock.write_text(json.dumps({"lockfileVersion": 3, "packages": entries}, indent=2))
    return lock


def measure(title: str, lock: Path, args: argparse.Namespace) -> None:
    """Stops if a package fails the gate."""
    with tempfile.TemporaryDirectory() as cache:
        report = Path(cache) / "report.jsonl"
        scan = ["env", f"XDG_CACHE_HOME={cache}", f"npm_config_cache={cache}", str(args.pkgward), "scan", str(lock)]
        scan += [f"--fail-on={args.fail_on}"]
        cold = cost_of([*scan, "--format=jsonl", f"--output={report}"], statuses=[0])
        warm = median_cost(args.runs, lambda: cost_of(scan, statuses=[0]))
        archives = len(report.read_bytes().splitlines())
    print_row(title, archives, *(f"{seconds:.2f}" for seconds in (cold.wall, cold.cpu, warm.wall, warm.cpu)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pkgward", type=Path, default=txtar.CORPUS.parent / "build/pkgward")
    parser.add_argument("--runs", type=int, default=5, help="a warm figure is the median of this many")
    parser.add_argument("--entries", type=int, default=4000, help="of the generated lock file")
    parser.add_argument("--fail-on", default="block", help="the verdict at which the benchmark stops")
    args = parser.parse_args()
    print(f"{len(os.sched_getaffinity(0))} processors, load {os.getloadavg()[0]:.1f} at the start")
    print_head(["lock file", "archives", "cold, wall s", "cold, CPU s", "warm, wall s", "warm, CPU s"])
    with tempfile.TemporaryDirectory() as scratch:
        project, served = Path(scratch), Path(scratch) / "registry"
        measure("`npm-app`", applications.PINS / "npm-app.package-lock.json", args)
        measure("`python-app`", python_lock(project), args)
        with Registry(("127.0.0.1", 0), partial(QuietHandler, directory=str(served))) as server:
            threading.Thread(target=server.serve_forever, daemon=True).start()
            lock = generated_lock(project, served, f"http://127.0.0.1:{server.server_address[1]}", args.entries)
            measure("generated", lock, args)


if __name__ == "__main__":
    main()
