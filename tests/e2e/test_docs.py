"""The commands and links that the docs show."""

import re
import shlex
import shutil
from pathlib import Path

import pytest

from bench import mirror_services as services

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "corpus/README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need gVisor, and have tests of their own.
NEEDS_MORE = re.compile(r"^detonate\b|gvisor")


def commands_on(page):
    for block in re.findall(r"^```sh\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL):
        for line in block.replace("\\\n", " ").splitlines():
            if found := re.match(r"(?:build/)?pkgward ([^|>#]+)", line):
                yield found[1].strip()


COMMANDS = sorted({command for page in PAGES for command in commands_on(page)})


def test_the_docs_show_commands():
    assert "scan corpus/always-blocks" in COMMANDS


@pytest.mark.parametrize("command", COMMANDS)
def test_a_shown_command_has_only_flags_that_exist(pkgward, command):
    usage = pkgward(command.split()[0], "--help", status=0).stdout
    assert [flag for flag in re.findall(r"(?<= )--[a-z-]+", command.split(" -- ")[0]) if flag not in usage] == []


class Reader:
    """A project with all that the docs' commands name. Its registries are on loopback."""

    def __init__(self, host, pack, registry, index):
        self.host, self.pack, self.registry = host, pack, registry
        folder, url = host.project, registry.server.url
        for name in ("samples", "mirror", "dist"):
            (folder / name).mkdir()
        shutil.copytree(ROOT / "corpus/always-blocks", folder / "corpus/always-blocks")
        shutil.copytree(ROOT / "tests/released/rules", folder / "new-rules")
        shutil.copy(pack.blocked(), folder / "samples")
        for name in ("demo-1.0.0.tgz", "old.tgz", "new.tgz", "mirror/demo.tgz"):
            shutil.copy(pack.npm(), folder / name)
        registry.server.files["/demo-1.0.0.tgz"] = pack.npm().read_bytes()
        registry.publish("locked")
        registry.lock(host, dependencies={"locked": "*"}, scripts={"build": "echo built >dist/out"})
        registry.publish("ms", version="2.1.3")
        registry.publish("@types/node", version="24.0.0")
        self.requirement = index.publish(pack.wheel(name="six", version="1.16.0"))
        host.write({"tokens": "analyst 0123456789abcdef\n", "new.toml": ""})
        host.env |= {"npm_config_registry": url, "PIP_INDEX_URL": index.url}
        self.stand_ins = {r"https://[\w.]+\.example": url, r"/var/\w+/pkgward": str(host.home), ":8470": ":0"}

    def prepare(self, command):
        verb = command.split()[0]
        if verb in ("install", "guard", "run", "doctor"):
            self.host.require_namespaces()
        if "requirements.txt" in command:
            self.host.write({"requirements.txt": self.requirement})
        if "--base" in command:
            self.host.commit()
            self.host.unconfined("git", "update-ref", "refs/remotes/origin/main", "HEAD")
        if verb in ("search", "preview"):
            self.host("scan", "package-lock.json")
            self.host("scan", "--store", self.host.home / "mirror.sqlite", "package-lock.json")
        if verb == "approve":
            self.registry.publish_blocked("demo")
            self.registry.lock_all(self.host)
            self.stand_ins["0123456789abcdef"] = self.host.report("npm:demo", status=1)["findings"][0]["fingerprint"]
        for shown, stand_in in self.stand_ins.items():
            command = re.sub(shown, stand_in, command)
        return shlex.split(command)


@pytest.mark.parametrize("command", [one for one in COMMANDS if not NEEDS_MORE.search(one)])
def test_a_shown_command_runs(project, pack, registry, index, command):
    words = Reader(project, pack, registry, index).prepare(command)
    if words[0] != "serve":
        refuses = words[0] == "scan" and "always-blocks" in command
        assert project(*words, status=1 if refuses else 0)
        return
    log = project.project / "log"
    listen = [] if "--listen" in words else ["--listen", "127.0.0.1:0"]
    with services.running([project.binary, *words, *listen], log, env=project.env) as service:
        url = services.wait_for_log(service, log, r"listening on (http://\S+:\d+)")[1]
        assert services.ask(f"{url}/npm/ms").json["name"] == "ms"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    def anchors(path):
        titles = re.findall(r"^#+ (.+)", path.read_text(), re.MULTILINE)
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}

    broken = []
    for name, anchor in re.findall(r"\]\((?!https?:)([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        target = page.parent / name if name else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(f"{name}#{anchor}")
    assert broken == []
