"""Fixtures that every end-to-end test may use."""

import fcntl
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest
from clients import authority, clients  # noqa: F401 (fixtures)
from loopback import file_server, index, other_server, registry  # noqa: F401 (fixtures)
from mirror_host import mirror_upstream, postgres, start_mirror, store  # noqa: F401 (fixtures)
from report_page import chromium  # noqa: F401 (a fixture)
from sandbox_host import any_host, bare_host, gvisor_host, host, project  # noqa: F401 (fixtures)

from bench import txtar

ROOT = Path(__file__).parent.parent.parent


class Pkgward:
    """Runs the program. By default it starts in `cwd` and keeps its store in `cache`, both private to the test."""

    def __init__(self, binary, cwd, cache):
        self.binary = binary
        self.cwd = cwd
        self.cache = cache

    def environment(self, extra=None):
        return {**os.environ, "XDG_CACHE_HOME": str(self.cache), **(extra or {})}

    def __call__(self, *args, status=None, env=None, cwd=None, input="", timeout=120):
        """`env` is added to the environment. With `status`, any other exit status fails the test."""
        done = subprocess.run(
            [self.binary, *map(str, args)],
            cwd=cwd or self.cwd,
            env=self.environment(env),
            input=input,
            capture_output=True,
            encoding="utf-8",
            timeout=timeout,
        )
        assert done.returncode >= 0, f"killed by signal {-done.returncode}\n{done.stderr}"
        assert status in (None, done.returncode), f"exit status {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def reports(self, *args, **options):
        """The package objects that `pkgward scan ARGS` prints."""
        done = self("scan", "--format", "jsonl", *args, **options)
        assert done.stdout, done.stderr
        return [json.loads(line) for line in done.stdout.rstrip("\n").split("\n")]

    def report(self, *args, **options):
        (only,) = self.reports(*args, **options)
        return only


class Packer:
    """Writes archives into `folder` and gives their paths. `files` maps paths to text or bytes."""

    def __init__(self, folder):
        self.folder = folder

    def write(self, name, content):
        self.folder.mkdir(parents=True, exist_ok=True)
        path = self.folder / name
        path.write_bytes(content)
        return path

    def npm(self, files=None, name="demo", version="1.0.0", **fields):
        """Further arguments, such as `scripts`, go into package.json."""
        manifest = json.dumps({"name": name, "version": version, **fields}, indent=2) + "\n"
        entries = {"package.json": manifest, **(files or {})}
        stem = name.lstrip("@").replace("/", "-")
        return self.write(f"{stem}-{version}.tgz", txtar.tarball("package", list(entries.items())))

    def wheel(self, files=None, name="demo", version="1.0.0", requires=()):
        stem, metadata = self.python_identity(name, version, requires)
        entries = {f"{stem}.dist-info/METADATA": metadata, **(files or {})}
        return self.write(f"{stem}-py3-none-any.whl", txtar.wheel(f"{stem}.dist-info", list(entries.items())))

    def sdist(self, files=None, name="demo", version="1.0.0", requires=()):
        stem, metadata = self.python_identity(name, version, requires)
        entries = {"PKG-INFO": metadata, **(files or {})}
        return self.write(f"{stem}.tar.gz", txtar.tarball(stem, list(entries.items())))

    def blocked(self, name="always-blocks", version="1.0.0"):
        """The harmless npm package that always gets `block`."""
        sample = txtar.CORPUS / "always-blocks"
        scripts = json.loads((sample / "package.json").read_text())["scripts"]
        return self.npm({"setup.js": (sample / "setup.js").read_text()}, name, version, scripts=scripts)

    @staticmethod
    def python_identity(name, version, requires):
        headers = ["Metadata-Version: 2.1", f"Name: {name}", f"Version: {version}"]
        headers += [f"Requires-Dist: {requirement}" for requirement in requires]
        return f"{re.sub(r'[-_.]+', '_', name)}-{version}", "\n".join(headers) + "\n"


@pytest.fixture(scope="session")
def binary():
    path = Path(os.environ.get("PKGWARD", ROOT / "build/pkgward")).resolve()
    if not path.is_file():
        pytest.exit(f"{path} is missing: build it, or name the program in PKGWARD", returncode=2)
    return path


@pytest.fixture
def pkgward(binary, tmp_path, tmp_path_factory):
    return Pkgward(binary, tmp_path, tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def module_pkgward(binary, tmp_path_factory):
    return Pkgward(binary, tmp_path_factory.mktemp("cwd"), tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def sanitized(binary):
    program = binary.read_bytes()
    return b"__asan_init" in program or b"__tsan_init" in program


@pytest.fixture
def pack(tmp_path):
    return Packer(tmp_path / "archives")


@pytest.fixture
def with_pnpm(node_tools):
    """with_pnpm(HOST) puts pnpm on its PATH, as a copy that any user may read."""

    def add(user):
        tools = user.base / "tools"
        shutil.copytree(node_tools("pnpm") / "pnpm", tools / "pnpm")
        (tools / "bin").mkdir()
        (tools / "bin/pnpm").symlink_to("../pnpm/bin/pnpm.cjs")
        user.env["PATH"] = f"{tools}/bin:{user.env['PATH']}"

    return add


@pytest.fixture(scope="session")
def node_tools():
    """node_tools(NAME) installs what tests/node/NAME pins, once, and gives its node_modules folder."""

    def install(name):
        folder = ROOT / "tests/node" / name
        pins = folder / "package-lock.json"
        installed = folder / "node_modules/.package-lock.json"
        with pins.open() as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)  # tests run in several processes
            if not installed.exists() or installed.stat().st_mtime < pins.stat().st_mtime:
                subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund"], cwd=folder, check=True)
        return folder / "node_modules"

    return install
