"""Detonates honest pinned packages, and counts how many effects of their own code the scan predicted.

It takes every archive that runs code at install, every wheel, and a sample of the other npm packages. Each is run once,
plainly, in gVisor. Dependencies come from a registry on loopback that has only pinned archives.
It fails if the share is below its target.
"""

import argparse
import collections
import hashlib
import http.server
import json
import os
import re
import subprocess
import sys
import tarfile
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from bench import applications, txtar
from bench.mirror_services import add_to_packument, npm_manifest
from bench.table import print_head, print_row

LEAST_SHARE = 0.95
HOOKS = ("preinstall", "install", "postinstall")
# A plain search of the text, so that the analyzer has no say in the sample.
REACHES_OUT = re.compile(rb"""(require\(|from )["'](node:)?(fs|child_process|https?|net|dns)\b""")
Result = dict[str, Any]


@contextmanager
def registry(archives: list[Path]) -> Iterator[str]:
    """Serves npm archives below /npm/, and wheels below /simple/."""
    files: dict[str, Path | bytes] = {}

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self) -> None:
            found = files.get(unquote(self.path), b"")
            body = found.read_bytes() if isinstance(found, Path) else found
            self.send_response(200 if body else 404)
            self.send_header("Content-Type", "text/html" if self.path.endswith("/") else "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

        def log_message(self, *_: Any) -> None:
            pass

    class Server(http.server.ThreadingHTTPServer):
        request_queue_size = 128

    with Server(("127.0.0.1", 0), Handler) as server:
        url = f"http://127.0.0.1:{server.server_address[1]}"
        packuments: dict[str, dict[str, Any]] = collections.defaultdict(dict)
        pages: dict[str, str] = collections.defaultdict(str)
        for archive in archives:
            if archive.suffix == ".tgz":
                name = npm_manifest(archive)["name"]
                manifest = add_to_packument(packuments[name], archive, f"{url}/npm/{name}/-", "2020-01-01T00:00:00Z")
                files[manifest["dist"]["tarball"].removeprefix(url)] = archive
            elif archive.suffix == ".whl":
                files[f"/files/{archive.name}"] = archive
                link = f"/files/{archive.name}#sha256={hashlib.sha256(archive.read_bytes()).hexdigest()}"
                pages[re.sub(r"[_.]+", "-", archive.name.split("-")[0]).lower()] += (
                    f'<a href="{link}">{archive.name}</a>'
                )
        files |= {f"/npm/{name}": json.dumps(packument).encode() for name, packument in packuments.items()}
        files |= {f"/simple/{name}/": page.encode() for name, page in pages.items()}
        threading.Thread(target=server.serve_forever).start()
        try:
            yield url
        finally:
            server.shutdown()


def group_of(archive: Path) -> str | None:
    if archive.suffix != ".tgz":
        return "wheels, imported" if archive.suffix == ".whl" else "sdists, built and imported"
    scripts = npm_manifest(archive).get("scripts") or {}
    with tarfile.open(archive) as tar:
        members = [member for member in tar if member.isfile()]
        if any(hook in scripts for hook in HOOKS) or any(one.name == "package/binding.gyp" for one in members):
            return "npm, installed and imported"
        sources = (tar.extractfile(one) for one in members if one.name.endswith((".js", ".cjs", ".mjs")))
        return "npm, imported" if any(text and REACHES_OUT.search(text.read()) for text in sources) else None


def chosen(archives: list[Path], sample: int) -> dict[Path, str]:
    """Each archive's group. The sample is the first by the digests of their names."""
    groups: dict[Path, str] = {}
    for archive in sorted(archives, key=lambda path: hashlib.sha256(path.name.encode()).digest()):
        group = group_of(archive)
        if group and (group != "npm, imported" or list(groups.values()).count(group) < sample):
            groups[archive] = group
    return groups


def detonate(archive: Path, url: str, args: argparse.Namespace) -> Result:
    kept = args.results / f"{archive.name}.json"
    if not kept.exists():
        command = [args.pkgward.resolve(), "detonate", archive.resolve(), "--format=json", "--max-runs=1"]
        command += [f"--sandbox-seconds={args.seconds}", "--fail-on=block", f"--audit-log={os.devnull}"]
        command += [f"--npm-registry={url}/npm/", f"--pypi-index={url}/simple/"]
        done = subprocess.run(command, capture_output=True, text=True, check=False, cwd=args.results)
        ran = done.returncode in (0, 1)
        kept.write_text(json.dumps(json.loads(done.stdout)["runs"][0] if ran else {"error": done.stderr[-1000:]}))
    return dict(json.loads(kept.read_text()))


def own_effects(result: Result) -> list[dict[str, Any]]:
    return [effect for effect in result.get("effects", []) if effect["by"] == "package"]


def print_group(title: str, results: list[Result]) -> float:
    effects = [effect for result in results for effect in own_effects(result)]
    predicted = sum(effect["predicted"] for effect in effects)
    share = predicted / len(effects) if effects else 1
    ran = [result for result in results if "error" not in result]
    counts = (len(results), len(ran), sum(result["status"] == 0 for result in ran))
    active = sum(bool(own_effects(result)) for result in ran)
    print_row(title, *counts, active, len(effects), predicted, sum(one["vague"] for one in effects), f"{share:.1%}")
    return share


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    applications.add_arguments(parser, ["npm-app", "python-app"])
    parser.add_argument("--pkgward", type=Path, default=txtar.CORPUS.parent / "build/pkgward")
    parser.add_argument("--results", type=Path, required=True, help="a folder; what it holds is not run again")
    parser.add_argument("--sample", type=int, default=130, help="how many npm packages are only imported")
    parser.add_argument("--seconds", type=int, default=20, help="for each script, build and import")
    parser.add_argument("--jobs", type=int, default=1)
    args = parser.parse_args()
    args.results.mkdir(parents=True, exist_ok=True)
    archives = [path for name in args.applications for path in applications.fetch(name, args.folder)]
    builders = applications.fetch("python-builders", args.folder, Path(__file__).parent / "pins")
    groups = chosen(archives, args.sample)
    with registry([*archives, *builders]) as url, ThreadPoolExecutor(args.jobs) as pool:
        results = dict(zip(groups, pool.map(lambda archive: detonate(archive, url, args), groups), strict=True))

    for archive, result in sorted(results.items()):
        if "error" in result:
            print(f"not run: {archive.name}: {result['error'].strip().splitlines()[-1]}")
        for effect in own_effects(result):
            if not effect["predicted"]:
                print(f"missed: {archive.name}: {effect['kind']} {effect['subject']!r}")
    print_head(
        ["", "archives", "run", "with no failed step", "with effects", "effects", "predicted", "vaguely", "share"]
    )
    for group in sorted(set(groups.values())):
        print_group(group, [results[archive] for archive in groups if groups[archive] == group])
    if print_group("all", list(results.values())) < LEAST_SHARE:
        sys.exit(f"less than {LEAST_SHARE:.0%} were predicted")


if __name__ == "__main__":
    main()
