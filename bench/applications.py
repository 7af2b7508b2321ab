"""Downloads the real packages that corpus/applications pins, from the registries that npm and pip are set up to use.

It checks every hash, keeps what is there already, and runs no package code.
"""

import argparse
import hashlib
import html
import os
import re
import ssl
import subprocess
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path
from urllib.parse import unquote, urljoin, urlsplit
from urllib.request import urlopen

from bench.txtar import CORPUS

PINS = CORPUS / "applications"
NAMES = sorted(path.stem for path in PINS.glob("*.sha256"))
DEFAULT_FOLDER = CORPUS.parent / "build/applications"
TIMEOUT_SECONDS = 180
# Shared, since loading the authorities costs more than a download.
TLS = ssl.create_default_context()


@cache
def npm_registry() -> str:
    return subprocess.check_output(["npm", "config", "get", "registry"], text=True).strip().rstrip("/")


@cache
def python_index() -> str:
    """pip's help is the one place that shows the index after its files, the environment and its default."""
    command = [sys.executable, "-m", "pip", "download", "--help"]
    shown = subprocess.check_output(command, env={**os.environ, "COLUMNS": "999"}, text=True)
    return str(re.findall(r"--index-url <url>.*\(default (\S+?)/?\)", shown)[0])


def npm_url(file: str) -> str:
    name, version = re.findall(r"(.+?)-(\d+\.\d+\.\d+.*)\.tgz", file.replace("+", "/", file.startswith("@")))[0]
    return f"{npm_registry()}/{name}/-/{name.split('/')[-1]}-{version}.tgz"


def python_url(file: str) -> str:
    project = file.split("-")[0] if file.endswith(".whl") else file.rpartition("-")[0]
    listing = f"{python_index()}/{re.sub(r'[-_.]+', '-', project).lower()}/"
    with urlopen(listing, timeout=TIMEOUT_SECONDS, context=TLS) as page:
        for link in re.findall(r'href="(.*?)"', page.read().decode()):
            url: str = urljoin(page.url, html.unescape(link))
            if unquote(urlsplit(url).path).endswith(f"/{file}"):
                return url
    raise ValueError("the index does not list it")


def download(path: Path, digest: str, url_of: Callable[[str], str]) -> str | None:
    """Gives the cause of a failure."""
    if path.exists() and hashlib.sha256(path.read_bytes()).hexdigest() == digest:
        return None
    try:
        with urlopen(url_of(path.name), timeout=TIMEOUT_SECONDS, context=TLS) as response:
            content = response.read()
    except (OSError, ValueError) as error:
        return f"{path.name}: {error}"
    if hashlib.sha256(content).hexdigest() != digest:
        return f"{path.name}: the download does not have the pinned hash"
    path.write_bytes(content)
    return None


def fetch(name: str, folder: Path, lists: Path = PINS) -> list[Path]:
    """The application's archives, in FOLDER/NAME."""
    pins = [line.split() for line in (lists / f"{name}.sha256").read_text("utf-8-sig").splitlines() if line.strip()]
    digests = {folder / name / file: digest for digest, file in pins}
    (folder / name).mkdir(parents=True, exist_ok=True)
    url_of = npm_url if name.startswith("npm") else python_url
    with ThreadPoolExecutor(8) as pool:
        failures = list(filter(None, pool.map(lambda path: download(path, digests[path], url_of), digests)))
    if failures:
        sys.exit("\n".join(failures))
    return list(digests)


def add_arguments(parser: argparse.ArgumentParser, default: list[str]) -> None:
    parser.add_argument(
        "--applications", nargs="*", choices=NAMES, default=default, metavar="NAME", help=f"of {', '.join(NAMES)}"
    )
    parser.add_argument("--folder", type=Path, default=DEFAULT_FOLDER, help="where the applications' archives are kept")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    add_arguments(parser, NAMES)
    args = parser.parse_args()
    for name in args.applications:
        print(f"{args.folder / name}: {len(fetch(name, args.folder))} archives")


if __name__ == "__main__":
    main()
