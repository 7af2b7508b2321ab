"""Runs `pkgward diff` on real pairs of adjacent releases, then again with a corpus snippet planted in the newer one."""

import argparse
import io
import json
import posixpath
import re
import subprocess
import sys
import tarfile
import tempfile
import zipfile
from pathlib import Path
from typing import Any

from bench import applications, txtar

PINS = txtar.CORPUS / "adjacent-releases.sha256"
# The case to take the snippet from, and its file.
JAVASCRIPT_SNIPPET = ("npm-reverse-dns-guard", "net.js")
PYTHON_SNIPPET = ("wheel-timezone-guard-with-timer", "cronparse/__init__.py")


def fetch_pairs(folder: Path) -> list[tuple[Path, Path]]:
    folder.mkdir(parents=True, exist_ok=True)
    paths = []
    for digest, file in (line.split() for line in PINS.read_text().splitlines() if line.strip()):
        url_of = applications.npm_url if file.endswith(".tgz") else applications.python_url
        if failure := applications.download(folder / file, digest, url_of):
            sys.exit(failure)
        paths.append(folder / file)
    return list(zip(paths[::2], paths[1::2], strict=True))


def snippet_of(case: str, file: str) -> bytes:
    return dict(txtar.parse(case, (txtar.CORPUS / "hostile" / f"{case}.txtar").read_text()).files)[file].encode()


def planted_tarball(path: Path, snippet: bytes) -> bytes:
    with tarfile.open(path) as archive:
        streams = {entry.name.partition("/")[2]: archive.extractfile(entry) for entry in archive if entry.isfile()}
        files = {name: stream.read() for name, stream in streams.items() if stream}
    main = posixpath.normpath(json.loads(files["package.json"]).get("main", "index.js"))
    files[main] += b"\n;{\n" + snippet + b"}\n"
    return txtar.tarball("package", list(files.items()))


def planted_wheel(path: Path, snippet: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(path.read_bytes())) as archive:
        files = {name: archive.read(name) for name in archive.namelist() if not name.endswith(("/", "/RECORD"))}
    name, version = path.name.split("-")[:2]
    files[f"{name}/__init__.py"] += b"\n" + snippet
    return txtar.wheel(f"{name}-{version}.dist-info", list(files.items()))


def diff(binary: Path, old: Path, new: Path) -> tuple[int, list[dict[str, Any]]]:
    done = subprocess.run([binary, "diff", "--format", "json", old, new], capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        sys.exit(done.stderr)
    return done.returncode, json.loads(done.stdout)["changes"]


def names_planted_host(binary: Path, old: Path, new: Path) -> bool:
    """The diff must fail, start with a failing finding, and name the snippet's host."""
    is_npm = new.suffix == ".tgz"
    snippet = snippet_of(*(JAVASCRIPT_SNIPPET if is_npm else PYTHON_SNIPPET))
    host = re.findall(r"https?://([\w.-]+)", snippet.decode())[0]
    with tempfile.TemporaryDirectory() as folder:
        planted = Path(folder) / new.name
        planted.write_bytes(planted_tarball(new, snippet) if is_npm else planted_wheel(new, snippet))
        status, changes = diff(binary, old, planted)
    return status == 1 and changes[0]["verdict"] in txtar.STOPPED and any(host in one["text"] for one in changes)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pkgward", type=Path, default=txtar.CORPUS.parent / "build/pkgward")
    parser.add_argument("--folder", type=Path, default=applications.DEFAULT_FOLDER / "adjacent-releases")
    args = parser.parse_args()
    pairs = fetch_pairs(args.folder)
    passed = silent = named = 0
    for old, new in pairs:
        status, changes = diff(args.pkgward, old, new)
        found = names_planted_host(args.pkgward, old, new)
        passed, silent, named = passed + (status == 0), silent + (not changes), named + found
        planted = "named" if found else "MISSED"
        print(f"{old.name} -> {new.name}: exit {status}, {len(changes)} changes; planted: {planted}")
        for change in changes:
            print(f"    {change['kind']}: {json.dumps(change['text'])}")
    print(f"{len(pairs)} pairs: {passed} pass, {silent} show no change, and the planted snippet is named in {named}")
    sys.exit(passed < len(pairs) or named < len(pairs))


if __name__ == "__main__":
    main()
