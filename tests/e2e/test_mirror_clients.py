"""The real package managers, through the front, with Verdaccio and pypiserver behind it."""

import json
import shutil
import subprocess
import sys
from contextlib import ExitStack
from pathlib import Path

import pytest
from conftest import Packer
from mirror_host import LONG_AGO, hostile_wheel, mirror_in, sha256

from bench import mirror_services as services

NODE_CLIENTS = ["npm", "pnpm", "yarn", "berry"]
PYTHON_CLIENTS = ["pip", "uv"]
UV = Path(sys.executable).with_name("uv")


@pytest.fixture(scope="module")
def pack(tmp_path_factory):
    return Packer(tmp_path_factory.mktemp("archives"))


@pytest.fixture(scope="module")
def mirror(binary, node_tools, pack, tmp_path_factory):
    """Each client has packages of its own, so that it is the first to ask for them."""
    folder = tmp_path_factory.mktemp("services")
    pack.npm({"index.js": "module.exports = 21;"}, "@team/half")
    for client in NODE_CLIENTS:
        code = "module.exports = 2 * require('@team/half');"
        pack.npm({"index.js": code}, f"honest-{client}", dependencies={"@team/half": "^1"})
        pack.blocked(f"hostile-{client}")
    pack.npm(name="turned", version="1.0.0")
    pack.blocked("turned", "1.1.0")
    pack.wheel({"half.py": "VALUE = 21\n"}, "half")
    for client in PYTHON_CLIENTS:
        pack.wheel({"honest.py": "import half\nVALUE = 2 * half.VALUE\n"}, f"honest_{client}", requires=["half"])
        pack.wheel(name=f"hostile_{client}", version="0.9.0")
        hostile_wheel(pack, f"hostile_{client}")
    with ExitStack() as stack:
        port = services.free_port()
        command = [sys.executable, "-u", "-m", "pypiserver", "run", "-v", "-i", "127.0.0.1", "-p", port]
        command += ["--disable-fallback", "-a", ".", "-P", ".", pack.folder]
        pypi = stack.enter_context(services.running(command, folder / "pypiserver.log"))
        archives = sorted(pack.folder.glob("*.tgz"))
        npm = stack.enter_context(services.verdaccio(node_tools("mirror"), folder / "verdaccio", archives))
        services.wait_for_log(pypi, folder / "pypiserver.log", "Listening on")
        flags = ["--npm-upstream", npm.url, "--pypi-upstream", f"http://127.0.0.1:{port}/simple"]
        yield stack.enter_context(mirror_in(binary, folder / "mirror", *flags))


class Project:
    def __init__(self, folder, settings):
        self.folder = folder / "project"
        self.folder.mkdir()
        self.home = folder / "home"
        self.settings = settings

    def run(self, *command, succeeds=True):
        """Each run starts with an empty cache. Gives the output with its white space collapsed."""
        shutil.rmtree(self.home, ignore_errors=True)
        environment = services.bare_environment(self.home) | self.settings
        done = subprocess.run(command, cwd=self.folder, env=environment, capture_output=True, text=True, timeout=120)
        output = " ".join((done.stdout + done.stderr).split())
        assert (done.returncode == 0) is succeeds, output
        return output


@pytest.fixture
def node_project(mirror, tmp_path):
    settings = {"npm_config_registry": f"{mirror.url}/npm/", "YARN_NPM_REGISTRY_SERVER": f"{mirror.url}/npm"}
    project = Project(tmp_path, settings)
    (project.folder / "package.json").write_text('{"private": true}')
    (project.folder / ".npmrc").write_text("update-notifier=false\nignore-scripts=true\n")
    (project.folder / ".yarnrc").write_text(
        f'registry "{mirror.url}/npm/"\ndisable-self-update-check true\nignore-scripts true\n'
    )
    (project.folder / ".yarnrc.yml").write_text(
        "nodeLinker: node-modules\nenableTelemetry: false\nenableScripts: false\nunsafeHttpWhitelist: [127.0.0.1]\n"
    )
    return project


def reason_for(mirror, archive):
    """What a client must print: our words, and the finding's."""
    report = mirror.verdict(archive).json
    assert report["findings"][0]["message"] in report["admission"]["reason"]
    return "pkgward: " + report["admission"]["reason"]


@pytest.mark.parametrize("client", NODE_CLIENTS)
def test_node_clients(client, mirror, node_project, node_tools, pack):
    project = node_project
    program, locked = {
        "npm": (["npm"], ["ci"]),
        "pnpm": ([node_tools("pnpm") / ".bin/pnpm"], ["install", "--frozen-lockfile"]),
        "yarn": (["node", node_tools("mirror") / "yarn/bin/yarn.js"], ["install", "--frozen-lockfile"]),
        "berry": (["node", node_tools("mirror") / "berry/bin/yarn.js"], ["install", "--immutable"]),
    }[client]
    for arguments in (["add", f"honest-{client}"], locked):
        shutil.rmtree(project.folder / "node_modules", ignore_errors=True)
        project.run(*program, *arguments)
        assert project.run("node", "-p", f"require('honest-{client}')") == "42"

    manifest = (project.folder / "package.json").read_text()
    output = project.run(*program, "add", f"hostile-{client}", succeeds=False)
    assert reason_for(mirror, pack.folder / f"hostile-{client}-1.0.0.tgz") in output
    assert not (project.folder / f"node_modules/hostile-{client}/setup.js").exists()

    # A locked install asks for nothing but the archives.
    (project.folder / "package.json").write_text(manifest)
    mirror.decide(sha256(pack.folder / f"honest-{client}-1.0.0.tgz"), "deny", "withdrawn by its author")
    shutil.rmtree(project.folder / "node_modules")
    assert "it was denied: withdrawn by its author" in project.run(*program, *locked, succeeds=False)


def test_npm_resolves_around_a_refused_version(mirror, node_project, pack):
    node_project.run("npm", "add", "turned@latest")
    assert json.loads((node_project.folder / "node_modules/turned/package.json").read_text())["version"] == "1.0.0"
    output = node_project.run("npm", "add", "turned@1.1.0", succeeds=False)
    assert reason_for(mirror, pack.folder / "turned-1.1.0.tgz") in output


def test_npm_audits_and_searches(start_mirror, mirror_upstream, tmp_path):
    front = start_mirror(*mirror_upstream.flags)
    mirror_upstream.publish(Packer(tmp_path).npm(name="leaky"))
    advisory = {"id": 1, "title": "Leaks a little", "url": "https://advisories.example/1", "severity": "high"}
    found = {"name": "leaky", "version": "1.0.0", "description": "A sieve", "date": LONG_AGO, "maintainers": []}
    mirror_upstream.pages |= {
        "/npm/-/npm/v1/security/advisories/bulk": {"leaky": [advisory | {"vulnerable_versions": "<2.0.0"}]},
        "/npm/-/v1/search": {"objects": [{"package": found}], "total": 1},
    }
    project = Project(tmp_path, {"npm_config_registry": f"{front.url}/npm/", "npm_config_update_notifier": "false"})
    (project.folder / "package.json").write_text("{}")
    assert "1 high severity vulnerability" in project.run("npm", "add", "--ignore-scripts", "leaky")
    assert "Leaks a little" in project.run("npm", "audit", succeeds=False)
    assert "A sieve" in project.run("npm", "search", "leaky", "sieve")
    assert any(path.startswith("/npm/-/v1/search?text=leaky%20sieve") for path in mirror_upstream.server.asked)
    assert project.run("npm", "dist-tag", "ls", "leaky") == "latest: 1.0.0"


def python_project(client, mirror, folder):
    """Gives the project, and the command that installs into it."""
    index = f"{mirror.url}/pypi/simple/"
    settings = {"PIP_INDEX_URL": index, "PIP_DISABLE_PIP_VERSION_CHECK": "1", "UV_DEFAULT_INDEX": index}
    settings |= {"UV_PYTHON": sys.executable, "UV_PYTHON_DOWNLOADS": "never", "UV_NO_WRAP": "1"}
    install = [sys.executable, "-m", "pip", "install"] if client == "pip" else [UV, "pip", "install"]
    return Project(folder, settings), install


@pytest.mark.parametrize("client", PYTHON_CLIENTS)
def test_python_clients_retry_while_a_scan_runs(client, start_mirror, mirror_upstream, tmp_path):
    impatient = start_mirror(*mirror_upstream.flags, "--wait", 0)
    mirror_upstream.publish(Packer(tmp_path).wheel({"slow.py": ""}, "slow"))
    project, install = python_project(client, impatient, tmp_path)
    project.run(*install, "--target", "site", "slow")
    assert (project.folder / "site/slow.py").exists()
    assert impatient.metric('pkgward_requests_total{route="/pypi/files/",status="503"}') >= 1


@pytest.mark.parametrize("client", PYTHON_CLIENTS)
def test_python_clients(client, mirror, pack, tmp_path):
    project, install = python_project(client, mirror, tmp_path)
    check = "import sys; sys.path.append(sys.argv[1]); import honest; print(honest.VALUE)"
    project.run(*install, "--target", "named", f"honest-{client}")
    assert project.run(sys.executable, "-c", check, "named") == "42"

    if client == "pip":
        pins = {name: sha256(pack.folder / f"{name}-1.0.0-py3-none-any.whl") for name in ("honest_pip", "half")}
        lines = [f"{name}==1.0.0 --hash=sha256:{digest}\n" for name, digest in pins.items()]
        (project.folder / "requirements.txt").write_text("".join(lines))
        locked, site = [*install, "--target", "locked", "--require-hashes", "-r", "requirements.txt"], "locked"
    else:
        manifest = '[project]\nname = "app"\nversion = "1"\ndependencies = ["honest-uv"]\n'
        (project.folder / "pyproject.toml").write_text(manifest)
        project.run(UV, "lock")
        locked, site = [UV, "sync", "--frozen"], f".venv/lib/python3.{sys.version_info.minor}/site-packages"
    project.run(*locked)
    assert project.run(sys.executable, "-c", check, site) == "42"

    hostile = pack.folder / f"hostile_{client}-1.0.0-py3-none-any.whl"
    project.run(*install, "--target", "older", f"hostile-{client}")
    assert (project.folder / f"older/hostile_{client}-0.9.0.dist-info").is_dir()
    output = project.run(*install, "--target", "refused", f"hostile-{client}==1.0.0", succeeds=False)
    assert reason_for(mirror, hostile) in output

    mirror.decide(sha256(pack.folder / f"honest_{client}-1.0.0-py3-none-any.whl"), "deny", "withdrawn by its author")
    shutil.rmtree(project.folder / site)
    assert "it was denied: withdrawn by its author" in project.run(*locked, succeeds=False)
