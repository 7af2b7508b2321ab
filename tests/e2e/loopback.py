"""A web server on loopback that can be made to fail, and an npm registry and a Python index on it."""

import base64
import contextlib
import hashlib
import http.server
import json
import threading
import time
from collections import namedtuple

import pytest

Request = namedtuple("Request", "path headers time body", defaults=[b""])
Answer = namedtuple("Answer", "status headers", defaults=[{}])
CUT = "send half of the body, then close"
STALL = "send half of the body, then nothing"


class FileServer(http.server.ThreadingHTTPServer):
    """Serves `files`, which maps a path to bytes, and records `requests`.

    `faults` maps a path to an iterator of what to do first, one item a request: an Answer, CUT or STALL.
    With `authorization`, a request that lacks that header gets 401.
    """

    request_queue_size = 64

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            server = self.server
            posted = self.rfile.read(int(self.headers.get("Content-Length", 0)))
            server.requests.append(Request(self.path, self.headers, time.monotonic(), posted))
            body = server.files.get(self.path)
            fault = next(server.faults.get(self.path, iter([])), Answer(404) if body is None else None)
            if server.authorization not in (None, self.headers["Authorization"]):
                fault = Answer(401)
            if isinstance(fault, Answer):
                self.begin(fault.status, {"Content-Length": 0, **fault.headers})
                return
            kind = "text/html" if self.path.endswith("/") else "application/json"
            if body.startswith(b'{"meta"'):
                kind = "application/vnd.pypi.simple.v1+json"
            self.begin(200, {"Content-Type": kind, "Content-Length": len(body)})
            self.wfile.write(body[: len(body) // 2] if fault else body)
            if fault == STALL:
                self.rfile.read()  # until the client hangs up

        def do_POST(self):
            self.do_GET()

        def begin(self, status, headers):
            self.send_response(status)
            for name, value in headers.items():
                self.send_header(name, str(value))
            self.end_headers()

        def log_message(self, *args):
            pass

    def __init__(self, tls=None):
        super().__init__(("127.0.0.1", 0), self.Handler)
        if tls:
            self.socket = tls.wrap_socket(self.socket, server_side=True)
        self.files, self.faults, self.requests, self.authorization = {}, {}, [], None
        self.port = self.server_address[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"

    @property
    def asked(self):
        return [request.path for request in self.requests]


@contextlib.contextmanager
def serving(tls=None):
    with FileServer(tls) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,)).start()
        try:
            yield server
        finally:
            server.shutdown()


def integrity_of(content):
    return "sha512-" + base64.b64encode(hashlib.sha512(content).digest()).decode()


class Registry:
    """Publishes npm packages, and locks a project on them."""

    def __init__(self, server, pack):
        self.server, self.pack = server, pack
        self.entries, self.packuments = {}, {}

    def publish(self, name, files=None, version="1.0.0", place=None, **fields):
        """Gives the lock file's entry, which a test may change."""
        return self.add(self.pack.npm(files, name, version, **fields), name, version, place, **fields)

    def add(self, archive, name, version="1.0.0", place=None, published="2020-01-01T00:00:00.000Z", **fields):
        """`fields` are what the registry says of the archive."""
        content, path = archive.read_bytes(), self.tarball(name, version)
        dist = {"tarball": self.server.url + path, "integrity": integrity_of(content)}
        packument = self.packuments.setdefault(name, {"name": name, "versions": {}, "time": {}})
        packument["versions"][version] = {"name": name, "version": version, "dist": dist, **fields}
        packument["time"][version] = published
        packument["dist-tags"] = {"latest": version}
        self.server.files[path] = content
        for spelling in (name, name.replace("/", "%2f"), name.replace("/", "%2F")):
            self.server.files[f"/{spelling}"] = json.dumps(packument).encode()
        entry = {key: fields[key] for key in ("dependencies", "bin") if key in fields}
        entry |= {"version": version, "resolved": dist["tarball"], "integrity": dist["integrity"]}
        self.entries[place or f"node_modules/{name}"] = entry
        return entry

    def publish_blocked(self, name, version="1.0.0"):
        return self.add(self.pack.blocked(name, version), name, version, scripts={"postinstall": "node setup.js"})

    @staticmethod
    def tarball(name, version="1.0.0"):
        return f"/{name}/-/{name.split('/')[-1]}-{version}.tgz"

    def lock(self, project, **fields):
        root = {"name": "app", "version": "1.0.0", **fields}
        lock = {"name": "app", "lockfileVersion": 3, "packages": {"": root, **self.entries}}
        project.write({"package.json": root, "package-lock.json": lock, ".npmrc": f"registry={self.server.url}/\n"})

    def lock_all(self, project):
        self.lock(project, dependencies={path.removeprefix("node_modules/"): "*" for path in self.entries})


class Index:
    """Publishes wheels and sdists, and locks a project on them."""

    def __init__(self, server):
        self.server = server
        self.url = f"{server.url}/simple/"

    def publish(self, archive, published=None):
        """Gives the line that locks it."""
        name, version = archive.name.removesuffix(".tar.gz").split("-")[:2]
        digest = hashlib.sha256(archive.read_bytes()).hexdigest()
        page = f"/simple/{name.replace('_', '-')}/"
        self.server.files[f"/files/{archive.name}"] = archive.read_bytes()
        dated = f' data-upload-time="{published}"' if published else ""
        link = f'<a href="/files/{archive.name}#sha256={digest}"{dated}>{archive.name}</a>'.encode()
        self.server.files[page] = self.server.files.get(page, b"") + link
        return f"{name}=={version} --hash=sha256:{digest}"

    def lock(self, project, *lines):
        project.write({"requirements.txt": "\n".join([f"--index-url {self.url}", *lines, ""])})


@pytest.fixture
def file_server():
    with serving() as server:
        yield server


@pytest.fixture
def other_server():
    with serving() as server:
        yield server


@pytest.fixture
def registry(file_server, pack):
    return Registry(file_server, pack)


@pytest.fixture
def index(file_server):
    return Index(file_server)
