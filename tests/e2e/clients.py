"""The real package managers, each at its newest release and at the oldest that is supported."""

import fcntl
import json
import os
import platform
import re
import ssl
import subprocess
import sys
from pathlib import Path

import pytest
from loopback import FileServer, Index, Registry, serving

ROOT = Path(__file__).parent.parent.parent
MACHINE = {"x86_64": "x64", "aarch64": "arm64"}.get(platform.machine())
PINS = {"newest": "clients", "oldest": "oldest-clients"}
# Where scripts/test-newest-clients has put today's releases, to stand in for the pinned newest ones.
LATEST = os.environ.get("PKGWARD_LATEST_CLIENTS")
NODE_PROGRAMS = {
    "npm": ["npm/bin/npm-cli.js"],
    "pnpm": [f"@pnpm/exe.linux-{MACHINE}/pnpm", "pnpm/bin/pnpm.cjs"],
    "yarn": ["yarn/bin/yarn.js"],
    "berry": ["@yarnpkg/cli-dist/bin/yarn.js"],
    "bun": [f"@oven/bun-linux-{platform.machine().replace('x86_64', 'x64')}/bin/bun"],
}


def node_clients(node_tools, age):
    return Path(LATEST) / "node_modules" if LATEST and age == "newest" else node_tools(PINS[age])


def newest_node(node_tools):
    """Debian's own Node is too old for the newest clients and for some of the language."""
    return node_clients(node_tools, "newest") / f"node-linux-{MACHINE}/bin/node"


def python_clients(age):
    if LATEST and age == "newest":
        return Path(LATEST) / "python"
    pins, folder = ROOT / f"tests/python/{PINS[age]}.txt", ROOT / "build" / PINS[age]
    with pins.open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)  # tests run in several processes
        done = folder / "pins.txt"
        if not done.exists() or done.read_text() != pins.read_text():
            subprocess.run([sys.executable, "-m", "venv", "--clear", "--without-pip", folder], check=True)
            pip = [sys.executable, "-m", "pip", "--python", folder / "bin/python"]
            subprocess.run([*pip, "install", "--quiet", "--requirement", pins], check=True)
            done.write_text(pins.read_text())
    return folder


@pytest.fixture(scope="session")
def authority(tmp_path_factory):
    """A folder with an authority's certificate, and a server's certificate and key for 127.0.0.1."""
    folder = tmp_path_factory.mktemp("authority")
    new = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-days", "2"]
    own = "-subj /CN=authority -keyout ca.key -out ca.pem -addext keyUsage=keyCertSign"
    server = "-subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key"
    server += " -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"
    for options in (own, server):
        subprocess.run([*new, *options.split()], cwd=folder, check=True, capture_output=True)
    return folder


class HeadHandler(FileServer.Handler):
    """uv asks for a wheel's size before it fetches that."""

    def do_HEAD(self):
        self.begin(200, {"Content-Length": len(self.server.files[self.path])})


class Clients:
    """Gives a host a client, and a registry and an index over TLS as that client's own."""

    def __init__(self, host, server, pack, node_tools):
        self.host, self.server, self.node_tools = host, server, node_tools
        self.registry, self.index = Registry(server, pack), Index(server)
        self.commands = host.base / "commands"
        self.commands.mkdir()
        host.env["PATH"] = f"{self.commands}:{sys.base_prefix}/bin:{host.env['PATH']}"

    def use_node(self, name, age="newest"):
        """Gives the command's name."""
        modules = node_clients(self.node_tools, age)
        command = "yarn" if name == "berry" else name
        (self.commands / command).symlink_to(next(p for path in NODE_PROGRAMS[name] if (p := modules / path).exists()))
        if age == "newest":
            (self.commands / "node").symlink_to(newest_node(self.node_tools))
        authority = self.host.env["SSL_CERT_FILE"]
        settings = f"registry={self.server.url}/\ncafile={authority}\n"
        (self.host.home / ".npmrc").write_text(settings + "update-notifier=false\naudit=false\nfetch-retries=0\n")
        if name == "yarn":
            self.host.env |= {"YARN_REGISTRY": self.server.url, "YARN_CAFILE": authority}
        if name == "berry":
            self.host.env |= {"YARN_HTTPS_CA_FILE_PATH": authority, "YARN_ENABLE_TELEMETRY": "0"}
            self.host.write({".yarnrc.yml": f"npmRegistryServer: {self.server.url}\nenableScripts: true\n"})
        return command

    def use_python(self, name, age="newest"):
        """Gives the environment that the client is installed in."""
        folder = python_clients(age)
        if name != "pip":
            (self.commands / name).symlink_to(folder / "bin" / name)
        self.host.env |= {"PIP_INDEX_URL": self.index.url, "PIP_DISABLE_PIP_VERSION_CHECK": "1"}
        self.host.env |= {"UV_DEFAULT_INDEX": self.index.url, "POETRY_VIRTUALENVS_IN_PROJECT": "true"}
        return folder

    def repository(self, server, files):
        """Serves a new git repository with these files. Gives its URL and its commit."""
        self.host.write({f"../cloned/{name}": content for name, content in files.items()})
        self.host.commit("../cloned")
        self.host.unconfined("git", "-C", "../cloned", "update-server-info")
        folder = self.host.base / "cloned/.git"
        for path in filter(Path.is_file, folder.rglob("*")):
            server.files[f"/owner/cloned.git/{path.relative_to(folder)}"] = path.read_bytes()
        server.files["/owner/cloned.git/info/refs?service=git-upload-pack"] = (folder / "info/refs").read_bytes()
        commit = self.host.unconfined("git", "-C", "../cloned", "rev-parse", "HEAD").strip()
        return f"git+{server.url}/owner/cloned.git", commit


@pytest.fixture
def clients(host, authority, pack, node_tools):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(authority / "server.pem", authority / "server.key")
    for name in ("NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "PIP_CERT"):
        host.env[name] = str(authority / "ca.pem")
    with serving(tls) as server:
        server.RequestHandlerClass = HeadHandler
        yield Clients(host, server, pack, node_tools)


def snapshot(folder, leave_out="$^"):
    """Each file's content and whether it may be run, and each link's target, by path."""
    found = {}
    for path in folder.rglob("*"):
        name = str(path.relative_to(folder))
        if re.search(leave_out, name):
            continue
        if path.is_symlink():
            found[name] = os.readlink(path) if path.resolve().is_relative_to(folder) else path.resolve()
        elif path.is_file():
            found[name] = (path.read_bytes(), os.access(path, os.X_OK))
    return found


def differences(ours, plain):
    return {name: (ours.get(name), plain.get(name)) for name in {*ours, *plain} if ours.get(name) != plain.get(name)}


def manifest(**fields):
    return json.dumps({"name": "app", "version": "1.0.0", "license": "MIT", **fields}, indent=2) + "\n"
