"""Starts `pkgward serve` and what it talks to, on loopback, for the benchmark and the tests."""

import base64
import hashlib
import http.client
import json
import os
import re
import socket
import subprocess
import tarfile
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar
from urllib.parse import urlsplit

T = TypeVar("T")
Argument = str | int | Path


def wait_for(what: str, check: Callable[[], T | None], seconds: float = 120) -> T:
    deadline = time.monotonic() + seconds
    while not (result := check()):
        if time.monotonic() > deadline:
            raise TimeoutError(f"waited {seconds} s for {what}")
        time.sleep(0.02)
    return result


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return int(probe.getsockname()[1])


def bare_environment(home: Path) -> dict[str, str]:
    """Without the user's registries, proxies, credentials and caches."""
    home.mkdir(parents=True, exist_ok=True)
    kept = {name: value for name, value in os.environ.items() if name == "PATH" or name.endswith("SAN_OPTIONS")}
    kept["XDG_CACHE_HOME"] = str(home / ".cache")  # for root, Yarn would not go by HOME
    return kept | {"HOME": str(home), "LANG": "C.UTF-8", "CI": "1", "NO_COLOR": "1", "PIP_CONFIG_FILE": os.devnull}


@contextmanager
def running(command: Sequence[Argument], log: Path, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    with log.open("wb") as output:
        process = subprocess.Popen(list(map(str, command)), stdout=output, stderr=output, cwd=log.parent, **options)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(60)
        finally:
            process.kill()


def wait_for_log(process: subprocess.Popen[bytes], log: Path, pattern: str) -> re.Match[str]:
    def check() -> re.Match[str] | None:
        ended = process.poll() is not None
        found = re.search(pattern, log.read_text())
        if ended and not found:
            raise RuntimeError(f"{process.args!r} has ended:\n{log.read_text()}")
        return found

    return wait_for(f"{pattern} in {log}", check)


@dataclass
class Answer:
    status: int
    phrase: str
    headers: http.client.HTTPMessage
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body)


def ask(url: str, method: str = "GET", body: Any = None, headers: dict[str, str] | None = None) -> Answer:
    parts = urlsplit(url)
    with closing(http.client.HTTPConnection(parts.netloc, timeout=600)) as connection:
        connection.request(method, url.partition(parts.netloc)[2], body, headers or {})
        response = connection.getresponse()
        return Answer(response.status, response.reason, response.headers, response.read())


@dataclass
class Service:
    url: str
    process: subprocess.Popen[bytes]
    log: Path


@contextmanager
def serve(
    program: Path, folder: Path, *flags: Argument, listen: str = "127.0.0.1:0", wrapper: Sequence[Argument] = ()
) -> Iterator[Service]:
    """By default its store, cache and policy lie in `folder`. Its audit log is audit.jsonl there."""
    environment = bare_environment(folder)
    log = [] if "--audit-log" in flags else ["--audit-log", "audit.jsonl"]
    command = [*wrapper, program, "serve", "--listen", listen, *log, *flags]
    with running(command, folder / "serve.log", env=environment) as process:
        port = wait_for_log(process, folder / "serve.log", r"listening on http://\S+:(\d+)")[1]
        yield Service(f"http://127.0.0.1:{port}", process, folder / "serve.log")


def add_to_packument(packument: dict[str, Any], archive: Path, tarball_folder: str, published: str) -> dict[str, Any]:
    """Publishes an npm archive as `latest`, and gives its manifest."""
    manifest = npm_manifest(archive)
    name, version = manifest["name"], manifest["version"]
    content = archive.read_bytes()
    manifest["dist"] = {
        "tarball": f"{tarball_folder}/{name.split('/')[-1]}-{version}.tgz",
        "integrity": "sha512-" + base64.b64encode(hashlib.sha512(content).digest()).decode(),
        "shasum": hashlib.sha1(content).hexdigest(),
    }
    packument |= {"name": name, "dist-tags": {"latest": version}}
    packument.setdefault("versions", {})[version] = manifest
    packument.setdefault("time", {})[version] = published
    return manifest


def npm_manifest(archive: Path) -> dict[str, Any]:
    with tarfile.open(archive) as tar:
        member = next(member for member in tar if re.fullmatch(r"[^/]+/package\.json", member.name))
        content = tar.extractfile(member)
        assert content
        return dict(json.load(content))


@contextmanager
def verdaccio(modules: Path, folder: Path, archives: Iterable[Path], **extra: Any) -> Iterator[Service]:
    """A registry that holds these archives. It has no uplink, unless `extra` settings give it one."""
    address = f"127.0.0.1:{free_port()}"
    environment = bare_environment(folder)
    for archive in archives:
        name = npm_manifest(archive)["name"]
        file = folder / "storage" / name / "package.json"
        file.parent.mkdir(parents=True, exist_ok=True)
        packument = json.loads(file.read_text()) if file.exists() else {}
        manifest = add_to_packument(packument, archive, f"http://{address}/{name}/-", "2020-01-01T00:00:00.000Z")
        file.write_text(json.dumps(packument))
        file.with_name(manifest["dist"]["tarball"].rpartition("/")[2]).write_bytes(archive.read_bytes())
    settings = {
        "storage": "storage",
        "packages": {"**": {"access": "$all"}},
        "web": {"enable": False},
        "log": {"type": "stdout", "level": "warn"},
    }
    (folder / "config.yaml").write_text(json.dumps(settings | extra))
    command: list[Argument] = [modules / ".bin/verdaccio", "--config", "config.yaml", "--listen", address]
    with running(command, folder / "verdaccio.log", env=environment) as process:
        wait_for_log(process, folder / "verdaccio.log", "http address")
        yield Service(f"http://{address}", process, folder / "verdaccio.log")


class Postgres:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self.port = free_port()
        self.programs = max(Path("/usr/lib/postgresql").glob("*/bin"))
        self.user = "postgres" if os.geteuid() == 0 else None  # it refuses to run as root
        self.databases = 0

    def run(self, program: str, *arguments: Argument) -> str:
        command = [str(word) for word in (self.programs / program, *arguments)]
        return subprocess.check_output(command, cwd=self.folder, user=self.user, text=True)

    def control(self, action: str) -> None:
        settings = f"-p {self.port} -k {self.folder} -c listen_addresses=127.0.0.1"
        self.run("pg_ctl", action, "-D", "data", "-l", "server.log", "-m", "immediate", "-o", settings)

    def sql(self, url: str, statement: str) -> list[str]:
        return self.run("psql", "-XAt", "-c", statement, url).splitlines()

    def new_database(self) -> str:
        self.databases += 1
        server = f"postgresql://pkgward@127.0.0.1:{self.port}"
        self.sql(f"{server}/postgres", f"CREATE DATABASE store{self.databases}")
        return f"{server}/store{self.databases}"


@contextmanager
def postgres() -> Iterator[Postgres]:
    with tempfile.TemporaryDirectory(prefix="pkgward-postgres-") as name:
        server = Postgres(Path(name))
        if server.user:
            subprocess.run(["chown", server.user, name], check=True)
        server.run("initdb", "--no-sync", "--auth", "trust", "--username", "pkgward", "--encoding", "UTF8", "data")
        server.control("start")
        try:
            yield server
        finally:
            server.control("stop")
