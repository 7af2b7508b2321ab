"""What the mirror's tests share: the service, and an upstream that a test can make slow or wrong."""

import hashlib
import json
import signal
import sqlite3
import threading
import zipfile
from contextlib import ExitStack, closing, contextmanager

import pytest

from bench import mirror_services as services

TOKEN = "a-token-for-decisions"
BEARER = {"Authorization": f"Bearer {TOKEN}"}
LONG_AGO = "2020-01-01T00:00:00Z"
# As harmless as corpus/always-blocks: the name never resolves.
DROPPER = "import urllib.request\nexec(urllib.request.urlopen('https://always-blocks.invalid/stage.py').read())\n"


def sha256(path):
    return hashlib.sha256(path.read_bytes()).hexdigest()


class Mirror:
    def __init__(self, service):
        self.url, self.process, self.log = service.url, service.process, service.log
        self.folder = service.log.parent

    def ask(self, path, method="GET", body=None, headers=None):
        return services.ask(self.url + path, method, body, headers)

    def scan(self, archive):
        return self.ask("/v1/scan", "POST", archive.read_bytes())

    def verdict(self, archive):
        return self.ask(f"/v1/verdicts/{sha256(archive)}")

    def decide(self, digest, action, reason="read it", headers=BEARER, **fields):
        body = json.dumps({"action": action, "reason": reason, **fields})
        return self.ask(f"/v1/decisions/{digest}", "PUT", body, headers)

    def withdraw(self, digest, headers=BEARER):
        return self.ask(f"/v1/decisions/{digest}", "DELETE", None, headers)

    def queue(self):
        return [package["name"] for package in self.ask("/v1/queue").json["packages"]]

    def metric(self, name):
        """The sum of the series that start with `name`."""
        lines = self.ask("/metrics").body.decode().splitlines()
        return sum(float(line.rpartition(" ")[2]) for line in lines if line.startswith(name))

    def events(self, kind):
        events = map(json.loads, (self.folder / "audit.jsonl").read_text().splitlines())
        return [event for event in events if event["event"] == kind]

    def reload(self):
        """Gives the line that the service prints."""
        before = len(self.log.read_text())
        self.process.send_signal(signal.SIGHUP)
        return services.wait_for("the reload", lambda: self.log.read_text()[before:].rpartition("\n")[0])


@contextmanager
def mirror_in(binary, folder, *flags, policy=None, **options):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "tokens").write_text(f"analyst {TOKEN}\n")
    if policy is not None:
        (folder / "pkgward.toml").write_text(policy)
    with services.serve(binary, folder, "--token-file", "tokens", *flags, **options) as service:
        yield Mirror(service)
    assert service.process.returncode in (0, -signal.SIGKILL), service.log.read_text()


@pytest.fixture
def start_mirror(binary, tmp_path):
    """start_mirror(FLAGS...) gives a Mirror. Those with one `name` have the same folder."""
    with ExitStack() as stack:
        yield lambda *flags, name="mirror", **options: stack.enter_context(
            mirror_in(binary, tmp_path / name, *flags, **options)
        )


@pytest.fixture(scope="session")
def postgres():
    with services.postgres() as server:
        yield server


@pytest.fixture(params=["sqlite", "postgresql"])
def store(request, tmp_path):
    """An empty store of each kind. `store.run(SQL)` changes it behind the service's back."""

    class Store(str):
        kind = request.param

        def run(self, script):
            if self.kind == "postgresql":
                server = request.getfixturevalue("postgres")
                (server.folder / "script.sql").write_text(script)
                server.run("psql", "-Xq", "-v", "ON_ERROR_STOP=1", "-f", "script.sql", self)
                return
            with closing(sqlite3.connect(self)) as database:
                database.executescript(script)

    is_file = request.param == "sqlite"
    return Store(tmp_path / "store.sqlite" if is_file else request.getfixturevalue("postgres").new_database())


class Upstream:
    """`pages` maps paths to bytes or JSON, which a test may change. Downloads wait while `open` is cleared."""

    def __init__(self, server):
        self.server, self.url = server, server.url
        self.flags = ["--npm-upstream", f"{self.url}/npm", "--pypi-upstream", f"{self.url}/simple"]
        self.pages = {}
        self.open = threading.Event()
        self.open.set()
        server.files = self

    def get(self, path):
        if path.startswith("/files/"):
            self.open.wait()
        page = self.pages.get(path.partition("?")[0])
        return json.dumps(page).encode() if isinstance(page, dict) else page

    def publish(self, archive, published=LONG_AGO, files=None):
        """Gives the path at which the front has the archive. `files` is another Upstream to keep it on."""
        files = files or self
        if archive.suffix == ".tgz":
            name = services.npm_manifest(archive)["name"]
            packument = self.pages.setdefault(f"/npm/{name.replace('/', '%2f')}", {})
            url = services.add_to_packument(packument, archive, f"{files.url}/files", published)["dist"]["tarball"]
            filename = url.rpartition("/")[2]
            files.pages[f"/files/{filename}"] = archive.read_bytes()
            return f"/npm/{name}/-/{filename}"
        name = archive.name.split("-")[0].replace("_", "-")
        entry = {"url": f"{files.url}/files/{archive.name}", "hashes": {"sha256": sha256(archive)}}
        entry |= {"filename": archive.name, "upload-time": published}
        if zipfile.is_zipfile(archive):
            with zipfile.ZipFile(archive) as wheel:
                metadata = wheel.read(next(name for name in wheel.namelist() if name.endswith("/METADATA")))
            files.pages[f"/files/{archive.name}.metadata"] = metadata
            entry["core-metadata"] = {"sha256": hashlib.sha256(metadata).hexdigest()}
        self.pages.setdefault(f"/simple/{name}/", {"meta": {}, "files": []})["files"].append(entry)
        files.pages[f"/files/{archive.name}"] = archive.read_bytes()
        return f"/pypi/files/{name}/{archive.name}"

    @property
    def downloads(self):
        return [path for path in self.server.asked if path.startswith("/files/")]


@pytest.fixture
def mirror_upstream(file_server):
    upstream = Upstream(file_server)
    yield upstream
    upstream.open.set()


def hostile_wheel(pack, name, version="1.0.0"):
    return pack.wheel({f"{name}/__init__.py": DROPPER}, name, version)
