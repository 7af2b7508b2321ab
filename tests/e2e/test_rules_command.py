import json
from pathlib import Path

import jsonschema

ROOT = Path(__file__).parent.parent.parent


def test_the_reference_page_is_current(pkgward):
    page = pkgward("rules", "--format", "markdown", status=0).stdout
    assert page == (ROOT / "docs/rules.md").read_text(), "run: build/pkgward rules --format markdown > docs/rules.md"


def test_lists_every_rule_file(pkgward):
    paths = [path for path in ROOT.glob("rules/*/*.toml") if path.parent.name not in ("models", "table")]
    files = {f"{path.parent.name}.{path.stem}" for path in paths}
    assert {rule["id"] for rule in json.loads(pkgward("rules", "--format", "json", status=0).stdout)} == files
    listed = pkgward("rules", "manifest", status=0).stdout
    assert "manifest.install-script" in listed
    assert "coverage." not in listed


def test_explains_one_rule_and_suggests_for_a_near_miss(pkgward):
    assert "verdict sandbox" in pkgward("rules", "Manifest.Install-Script", status=0).stdout
    assert "did you mean manifest.install-script?" in pkgward("rules", "install-script", status=2).stderr


HOUSE_RULE = """\
summary = "Runs a command"
why = "Our builds need none."

[[match]]
fact = ["process.run"]
severity = "high"
verdict = "review"
"""
HOUSE_CASES = """\
=== hit a command
ecosystem: npm
expect: stop
-- package.json --
{"name": "demo", "version": "1.0.0"}
-- index.js --
require('child_process').execSync('ls');
=== miss no command
ecosystem: npm
-- package.json --
{"name": "demo", "version": "1.0.0"}
"""


def test_a_user_tests_a_rule_in_a_category_of_their_own(pkgward, pack, tmp_path):
    folder = tmp_path / "rules/house-style"
    folder.mkdir(parents=True)
    (folder / "commands.toml").write_text(HOUSE_RULE)
    test = ["rules", "--rules", "rules", "--test"]
    assert "no case" in pkgward(*test, status=2).stderr
    (folder / "commands.cases").write_text("\ufeff" + HOUSE_CASES.replace("\n", "\r\n"))
    assert pkgward(*test, status=0).stdout == "2 of 2 cases passed\n"
    (folder / "commands.cases").write_text(HOUSE_CASES.replace("=== hit", "=== miss") + "=== miss unreadable\n")
    failures = pkgward(*test, status=1).stdout
    assert "commands.cases:1: house-style.commands reports it" in failures and "commands.cases:12: the eco" in failures

    report = pkgward.report("--rules", "rules", pack.npm({"index.js": "require('child_process').execSync('ls');"}))
    assert (report["verdict"], report["findings"][0]["category"]) == ("review", "house-style")
    jsonschema.validate(
        json.loads(pkgward("scan", "--rules", "rules", "--format", "json", pack.folder).stdout),
        json.loads((ROOT / "schemas/report.schema.json").read_text()),
    )
    folder.rename(folder.with_name("House Style"))
    assert "a name of your own" in pkgward("rules", "--rules", "rules", status=2).stderr


def test_lists_the_facts_and_their_roles(pkgward, tmp_path):
    assert "network.send: destination, payload" in pkgward("rules", "--facts", status=0).stdout
    (tmp_path / "rules/models").mkdir(parents=True)
    (tmp_path / "rules/models/ours.toml").write_text("[patterns]\nour-host = 'acme'\n")
    terms = json.loads(pkgward("rules", "--facts", "--rules", "rules", "--format", "json", status=0).stdout)
    assert terms["facts"]["manifest.url-dependency"]["roles"] == ["subject", "detail"]
    assert terms["patterns"]["our-host"] == "acme" and "probe.host" in terms["labels"]
