"""How the action and the hook get a released binary, from a server on loopback, and the container recipe."""

import platform
import shutil
import subprocess
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parents[2]
TARBALL = f"pkgward-1.0.0-linux-{platform.machine()}.tar.gz"
COMMANDS = "bash curl cut dirname find grep gzip install mkdir mktemp mv rm sha256sum sort tar uname xargs"


class Release:
    """A checkout with pins, whose binary and compiler are stand-ins that say which of them ran."""

    def __init__(self, host, server):
        self.host, self.server, self.root = host, server, host.base / "checkout"
        for folder in ("tools/action", "tools/packaging"):
            shutil.copytree(ROOT / folder, self.root / folder)
        for name in ("CMakeLists.txt", "cmake/a", "analyzer/a", "rules/a", "schemas/a", "third_party/a"):
            self.script(name, "")
        self.script("scripts/install-packages", "")
        self.script("compiled", 'echo "compiled $*"')
        self.script("scripts/build", f"install -D {self.root}/compiled {self.root}/build/pkgward")
        host.env["PATH"] = str(self.commands_without_pkgward())
        self.publish('echo "released $*"')

    def commands_without_pkgward(self):
        folder = self.host.base / "commands"
        folder.mkdir()
        for name in COMMANDS.split():
            (folder / name).symlink_to(shutil.which(name))
        return folder

    def script(self, name, text):
        path = self.root / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(f"#!/bin/sh\n{text}\n")
        path.chmod(0o755)

    def publish(self, program):
        self.script("dist/top/bin/pkgward", program)
        dist = self.root / "dist"
        self.host.unconfined("tar", "-czf", dist / TARBALL, "-C", dist, "top")
        (dist / "pkgward-1.0.0-linux-a_processor.tar.gz").write_text("for another machine")
        self.server.files[f"/{TARBALL}"] = (dist / TARBALL).read_bytes()
        pins = self.host.unconfined(self.root / "tools/packaging/pins", dist, self.server.url)
        (self.root / "release.pins").write_text(pins)

    def hook(self, status=0):
        return self.host.unconfined(self.root / "tools/action/pre-commit", "uv.lock", status=status)

    def action(self, status=0):
        """Runs the shell steps before the scan, and then the program that they left."""
        home = self.host.home
        env = {"GITHUB_ACTION_PATH": str(self.root), "RUNNER_TEMP": str(home), "GITHUB_OUTPUT": str(home / "outputs")}
        steps = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"]
        download, build, _ = (step["run"] for step in steps if "run" in step)
        log = self.host.unconfined("bash", "-ec", download, env=env, status=status)
        if (home / "outputs").exists():
            assert (home / "outputs").read_text().startswith(f"key=pkgward-{platform.machine()}-")
            log += self.host.unconfined("bash", "-ec", build, env=env)
        return log if status else log + self.host.unconfined(home / "pkgward-program/bin/pkgward", "scan", "uv.lock")


@pytest.fixture
def release(project, file_server):
    return Release(project, file_server)


@pytest.fixture(params=["action", "hook"])
def run(request, release):
    return getattr(release, request.param)


def test_the_pinned_binary_is_used(run, release):
    assert run().endswith("released scan uv.lock\n")
    assert release.server.asked == [f"/{TARBALL}"]


def test_other_bytes_are_neither_run_nor_replaced_by_a_build(run, release):
    pins = (release.root / "release.pins").read_text()
    release.publish("echo swapped")
    (release.root / "release.pins").write_text(pins)
    log = run(status=2)
    assert "release.pins says" in log and "swapped" not in log and "compiled" not in log


@pytest.mark.parametrize(
    ("change", "reason"),
    [
        (lambda release: (release.root / "release.pins").unlink(), "not a release"),
        (lambda release: release.script("rules/a", "changed"), "no binary was released for these sources"),
        (lambda release: release.server.files.clear(), "could not be fetched"),
        (lambda release: release.publish("exit 127"), "does not run on this system"),
    ],
)
def test_without_a_binary_it_compiles(run, release, change, reason):
    change(release)
    log = run()
    assert reason in log and log.endswith("compiled scan uv.lock\n")


def test_the_hook_downloads_once(release):
    release.hook()
    assert release.hook() == "released scan uv.lock\n" and len(release.server.asked) == 1


def test_a_failed_build_is_not_taken_for_a_refusal(release):
    (release.root / "release.pins").unlink()
    release.script("scripts/build", "exit 1")
    assert "scan uv.lock" not in release.hook(status=2)


def test_the_container_recipe_lints_clean(node_tools):
    linter = node_tools("containerfile") / ".bin/dockerfile-utils"
    done = subprocess.run([linter, "lint", ROOT / "tools/packaging/Containerfile"], capture_output=True, text=True)
    assert (done.returncode, done.stdout.strip()) == (0, "")
