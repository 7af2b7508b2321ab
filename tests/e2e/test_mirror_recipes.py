"""The recipes of docs/mirror-operation.md for standing behind Verdaccio and devpi, with the real programs."""

import re
import shlex
import subprocess
import sys
from pathlib import Path

import yaml
from conftest import ROOT
from mirror_host import hostile_wheel, sha256
from test_mirror_clients import Project

from bench import mirror_services as services


def recipe(heading, mirror):
    text = (ROOT / "docs/mirror-operation.md").read_text()
    return re.search(rf"### {heading}\n.*?```\w+\n(.*?)```", text, re.DOTALL)[1].replace(
        "http://pkgward:8470", mirror.url
    )


def test_behind_verdaccio(start_mirror, mirror_upstream, node_tools, pack, tmp_path):
    mirror = start_mirror(*mirror_upstream.flags)
    honest = pack.npm(name="turned")
    for archive in (honest, pack.blocked("turned", "1.1.0"), pack.blocked()):
        mirror_upstream.publish(archive)
    settings = yaml.safe_load(recipe("Verdaccio", mirror))
    with services.verdaccio(node_tools("mirror"), tmp_path / "verdaccio", [], **settings) as verdaccio:
        project = Project(tmp_path, {"npm_config_registry": verdaccio.url, "npm_config_update_notifier": "false"})
        (project.folder / "package.json").write_text("{}")
        project.run("npm", "add", "--ignore-scripts", "--no-audit", "turned")
        assert '"1.0.0"' in (project.folder / "node_modules/turned/package.json").read_text()

        def download(path):
            return services.ask(verdaccio.url + path)

        held = "/always-blocks/-/always-blocks-1.0.0.tgz"
        assert download("/always-blocks").status == 200
        assert all(download(held).status >= 400 for _ in range(3))
        mirror.decide(sha256(pack.blocked()), "approve")
        assert download(held).body == pack.blocked().read_bytes()
        mirror.decide(sha256(honest), "deny")
        assert download("/turned/-/turned-1.0.0.tgz").status >= 400


def test_behind_devpi(start_mirror, mirror_upstream, pack, tmp_path):
    mirror = start_mirror(*mirror_upstream.flags)
    hostile = hostile_wheel(pack, "turned", "1.1.0")
    for archive in (pack.wheel(name="turned"), hostile):
        mirror_upstream.publish(archive)
    programs, environment = Path(sys.executable).parent, services.bare_environment(tmp_path / "devpi")
    folder, url = ["--serverdir", tmp_path / "devpi/data"], f"http://127.0.0.1:{services.free_port()}"
    subprocess.run(
        [programs / "devpi-init", *folder, "--no-root-pypi"], env=environment, check=True, capture_output=True
    )
    command = [programs / "devpi-server", *folder, "--listen", url.removeprefix("http://")]
    with services.running(command, tmp_path / "devpi/log", env=environment) as devpi:
        services.wait_for_log(devpi, tmp_path / "devpi/log", "Serving on")
        for line in recipe("devpi", mirror).replace("\\\n", "").replace("http://devpi:3141", url).splitlines():
            program, *arguments = shlex.split(line.replace("$PASSWORD", ""))
            subprocess.run([programs / program, *arguments], env=environment, check=True, capture_output=True)
        project = Project(tmp_path, {"PIP_INDEX_URL": f"{url}/root/judged/+simple/", "PIP_RETRIES": "0"})
        install = [sys.executable, "-m", "pip", "install", "--disable-pip-version-check", "--target"]
        project.run(*install, "first", "turned")
        assert (project.folder / "first/turned-1.0.0.dist-info").is_dir()
        assert " 502 " in project.run(*install, "pinned", "turned==1.1.0", succeeds=False)
        assert (mirror.queue(), mirror.events("refused")[0]["package"]) == (["turned"], "pypi:turned==1.1.0")
        mirror.decide(sha256(hostile), "approve")
        project.run(*install, "approved", "--no-compile", "turned==1.1.0")
