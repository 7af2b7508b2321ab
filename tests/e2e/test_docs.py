"""The commands and links that the docs show."""

import json
import re
import shlex
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", ROOT / "corpus/README.md", *sorted((ROOT / "docs").glob("*.md"))]
# These need a registry, a git history, a listening port or a sandbox, and have tests of their own.
NEEDS_MORE = re.compile(r"^(serve|preview|search|install|guard|run|doctor|detonate|grant|approve)\b|npm:|pypi:|--base")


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


@pytest.mark.parametrize("command", [one for one in COMMANDS if not NEEDS_MORE.search(one)])
def test_a_shown_command_runs(pkgward, pack, tmp_path, command):
    folder = tmp_path / "reader"
    for name in ("samples", "mirror"):
        (folder / name).mkdir(parents=True)
    shutil.copytree(ROOT / "corpus/always-blocks", folder / "corpus/always-blocks")
    shutil.copy(pack.blocked(), folder / "samples")
    for name in ("demo-1.0.0.tgz", "old.tgz", "new.tgz", "mirror/demo.tgz"):
        shutil.copy(pack.npm(), folder / name)
    (folder / "package.json").write_text("{}")
    (folder / "package-lock.json").write_text(json.dumps({"lockfileVersion": 3, "packages": {"": {}}}))
    refuses = command.startswith("scan") and "always-blocks" in command
    assert pkgward(*shlex.split(command), cwd=folder, status=1 if refuses else 0).stdout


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
