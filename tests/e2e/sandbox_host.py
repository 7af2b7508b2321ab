"""What the tests of the gate and the sandbox share: a user to act as, and a project."""

import json
import os
import pwd
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

ORDINARY_USER = "nobody"


class Host:
    """A home and a project that belong to one user. Calling it runs pkgward there as that user."""

    def __init__(self, binary, base, user):
        self.base, self.binary, self.user = base, binary, user
        self.home, self.project = base / "home", base / "project"
        self.home.mkdir()
        self.project.mkdir()
        self.env = {"HOME": str(self.home), "PATH": "/usr/local/bin:/usr/bin:/bin" if user else os.environ["PATH"]}

    def write(self, files):
        for name, content in files.items():
            path = self.project / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_text(content if isinstance(content, str) else json.dumps(content, indent=2))

    def read(self, name):
        return (self.project / name).read_bytes().decode()

    def start(self, *command, env=None, stderr=subprocess.STDOUT):
        identity = {}
        if self.user:
            account = pwd.getpwnam(self.user)
            identity = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
            for path in (self.base, *self.base.rglob("*")):
                os.chown(path, account.pw_uid, account.pw_gid, follow_symlinks=False)
        return subprocess.Popen(
            list(map(str, command)),
            cwd=self.project,
            env={**self.env, **(env or {})},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=stderr,
            text=True,
            **identity,
        )

    def unconfined(self, *command, status=0, env=None):
        """Gives both streams as one text."""
        with self.start(*command, env=env) as process:
            try:
                output = process.communicate(timeout=300)[0]
            finally:
                process.kill()
        assert status in (None, process.returncode), f"exit status {process.returncode}\n{output}"
        return output

    def __call__(self, *args, **options):
        return self.unconfined(self.binary, *args, **options)

    def reports(self, *args, status=0, env=None):
        """The package objects that `pkgward scan ARGS` prints."""
        with self.start(self.binary, "scan", "--format", "jsonl", *args, env=env, stderr=subprocess.PIPE) as process:
            output, errors = process.communicate(timeout=120)
        assert process.returncode == status, f"exit status {process.returncode}\n{output}\n{errors}"
        return [json.loads(line) for line in output.splitlines()]

    def report(self, *args, **options):
        (only,) = self.reports(*args, **options)
        return only

    def commit(self, folder="."):
        git = ["git", "-C", folder, "-c", "user.name=test", "-c", "user.email=test@example.com"]
        for command in (["init"], ["add", "--all"], ["commit", "--message", "Lock"]):
            self.unconfined(*git, *command)

    def audit(self, event):
        lines = (self.home / ".local/state/pkgward/audit.jsonl").read_text().splitlines()
        return [record for record in map(json.loads, lines) if record["event"] == event]

    def require_namespaces(self):
        libraries = [word for path in ("/usr", "/lib", "/lib64") for word in ("--ro-bind-try", path, path)]
        probe = ["bwrap", "--unshare-all", "--unshare-user", *libraries, "--proc", "/proc", "/usr/bin/true"]
        if refusal := self.unconfined(*probe, status=None):
            pytest.skip(f"this host forbids user namespaces: {refusal.strip()}")

    def require_gvisor(self):
        """Asks runsc itself, so that a fault of pkgward's is no reason to skip."""
        self.require_namespaces()
        if not shutil.which("runsc", path=self.env["PATH"]):
            pytest.skip("runsc is not installed")
        probe = ["runsc", f"--root={self.base}/runsc", "--rootless", "--network=none", "do", "echo", "started"]
        if "started" not in (refusal := self.unconfined(*probe, status=None)).split():
            pytest.skip(f"gVisor cannot start on this host: {refusal.strip()}")


def make_host(binary, user):
    # Not under pytest's own folder, which only its owner may enter.
    with tempfile.TemporaryDirectory(prefix="pkgward-") as name:
        base = Path(name).resolve()
        yield Host(shutil.copy(binary, base) if user else binary, base, user)


@pytest.fixture
def bare_host(binary):
    """Does not skip where there can be no sandbox."""
    yield from make_host(binary, None)


@pytest.fixture
def project(bare_host):
    """For the gate alone. Nothing of the user's own npm and pip settings reaches it."""
    return bare_host


@pytest.fixture
def host(bare_host):
    bare_host.require_namespaces()
    return bare_host


@pytest.fixture
def gvisor_host(bare_host):
    bare_host.require_gvisor()
    return bare_host


@pytest.fixture(params=["own-user", "ordinary-user"])
def any_host(binary, request):
    if request.param == "ordinary-user" and os.geteuid() != 0:
        pytest.skip("the tests already run as an ordinary user")
    for host in make_host(binary, ORDINARY_USER if request.param == "ordinary-user" else None):
        host.require_namespaces()
        yield host
