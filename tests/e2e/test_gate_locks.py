"""What the gate makes of lock files and of the registry's word, and what it tells a pull request."""

import codecs
import datetime
import io
import json
import shutil
import zipfile
from pathlib import Path

import pytest
from gate_samples import HOSTILE_PYTHON, rules
from loopback import Registry

FIXTURES = Path(__file__).parent.parent / "lockfile/fixtures"


def by_name(reports):
    return {report["name"]: report for report in reports}


@pytest.fixture
def hostile_tree(registry):
    registry.publish("top", dependencies={"middle": "1.0.0"})
    registry.publish("middle", dependencies={"deep": "1.0.0"})
    registry.publish_blocked("deep")


def test_a_hostile_transitive_dependency_fails_the_build(project, registry, hostile_tree):
    registry.lock(project, dependencies={"top": "1.0.0"})
    top, middle, deep = project.reports(status=1)
    assert [top["verdict"], middle["verdict"], deep["verdict"]] == ["allow", "allow", "block"]
    assert deep["origin"]["chain"] == ["top@1.0.0", "middle@1.0.0"]
    assert '"node_modules/deep"' in project.read("package-lock.json").splitlines()[deep["origin"]["line"] - 1]
    for form in ("text", "markdown"):
        output = project("scan", "--format", form, status=1)
        assert "middle@1.0.0" in output and deep["approve"] in output


@pytest.mark.parametrize("manager", ["npm", "pnpm"])
def test_a_lock_that_the_manager_writes(project, registry, hostile_tree, with_pnpm, manager):
    with_pnpm(project)
    manifest = {"name": "app", "optionalDependencies": {"alias": "npm:top@1.0.0"}}
    project.write({"package.json": manifest, ".npmrc": f"registry={registry.server.url}/\nupdate-notifier=false\n"})
    only_lock = ["--package-lock-only", "--no-audit"] if manager == "npm" else ["--lockfile-only"]
    project.unconfined(manager, "install", "--ignore-scripts", *only_lock)
    verdicts = {report["name"]: report["verdict"] for report in project.reports(status=1)}
    assert verdicts == {"top": "allow", "middle": "allow", "deep": "block"}


def test_a_script_that_only_the_packument_has_is_analysed(project, registry, pack):
    archive = pack.npm({"setup.js": (FIXTURES / "../../../corpus/always-blocks/setup.js").read_text()}, "quiet")
    registry.add(archive, "quiet", scripts={"install": "node setup.js"})
    registry.lock_all(project)
    assert project.report(archive)["verdict"] == "allow"
    report = project.report(status=1)
    assert report["verdict"] == "block" and "manifest.registry-mismatch" in rules(report)


def test_a_dependency_that_only_the_packument_has_is_reported(project, registry, pack):
    registry.add(pack.npm(name="quiet"), "quiet", dependencies={"extra": "1.0.0"})
    registry.lock_all(project)
    assert "manifest.registry-mismatch" in rules(project.report(status=1))


def test_the_url_decides_what_is_scanned(project, registry):
    registry.publish("innocent")
    swapped = registry.publish_blocked("swapped")
    registry.entries = {"node_modules/innocent": {"version": "1.0.0", "resolved": swapped["resolved"]}}
    registry.lock_all(project)
    report = project.report(status=1)
    assert report["verdict"] == "block" and {"manifest.lock-mismatch", "manifest.missing-hash"} <= rules(report)


def test_what_is_not_pinned_down_is_reported(project, registry, other_server, pack):
    registry.publish("usual")
    del registry.publish("no-hash")["integrity"]
    registry.entries["node_modules/foreign"] = Registry(other_server, pack).publish("foreign")
    registry.entries["node_modules/cloned"] = {"version": "1.0.0", "resolved": "git+file:///absent/a.git#1234"}
    registry.lock_all(project)
    assert {report["name"]: rules(report) for report in project.reports(status=1)} == {
        "usual": set(),
        "no-hash": {"manifest.missing-hash"},
        "foreign": {"manifest.foreign-host"},
        "cloned": {"coverage.git-dependency"},
    }


def test_packages_can_be_named(project, registry, index, pack):
    url = registry.publish("@scope/leaf")["resolved"]
    registry.publish("@scope/leaf", version="2.0.0")
    index.publish(pack.wheel(name="my-lib"))
    targets = ["npm:@scope/leaf@1.0.0", "pkg:npm/%40scope/leaf@1.0.0", url, "npm:@scope/leaf"]
    targets += ["pypi:My.Lib==1.0", "pkg:pypi/my-lib@1.0.0", f"{index.server.url}/files/my_lib-1.0.0-py3-none-any.whl"]
    flags = ["--npm-registry", registry.server.url, "--pypi-index", index.url]
    found = [(report["ecosystem"], report["version"]) for report in project.reports(*flags, *targets)]
    assert found == [("npm", "1.0.0")] * 3 + [("npm", "2.0.0")] + [("pypi", "1.0.0")] * 3
    assert "no version 3.0.0" in project.report(*flags, "npm:@scope/leaf@3.0.0", status=2)["error"]


def test_the_sdist_and_this_platforms_wheels_are_scanned(project, index, pack):
    wheel = pack.wheel({"demo.py": HOSTILE_PYTHON})
    index.publish(wheel.rename(wheel.with_name("demo-1.0.0-cp311-cp311-win_amd64.whl")))
    index.publish(pack.wheel({"demo.py": ""}))
    index.publish(pack.sdist({"setup.py": ""}))
    index.lock(project, "demo==1.0.0")
    verdicts = {report["input"]: report["verdict"] for report in project.reports()}
    assert verdicts == {"demo-1.0.0-py3-none-any.whl": "allow", "demo-1.0.0.tar.gz": "sandbox"}
    assert [report["verdict"] for report in project.reports("--all-files", status=1)] == ["block", "allow", "sandbox"]


def test_loose_requirements_are_reported(project, index, pack):
    for version in ("1.0.0", "1.5.0", "2.0.0"):
        index.publish(pack.wheel(name="loose", version=version))
    index.lock(project, "loose<2", index.publish(pack.wheel(name="parent", requires=["child"])).split()[0])
    loose, parent = project.reports(status=1)
    assert loose["version"] == "1.5.0" and "manifest.unpinned-requirement" in rules(loose)
    assert rules(parent) == {"manifest.missing-hash", "coverage.unlocked-dependency"}


def test_a_python_hash_must_match(project, index, pack):
    line = index.publish(pack.wheel())
    index.lock(project, line[:-64] + "0" * 64)
    assert "hash mismatch" in project.report(status=2)["error"]
    index.lock(project, line)
    index.server.files["/files/demo-1.0.0-py3-none-any.whl"] = pack.wheel({"a.py": ""}).read_bytes()
    assert "hash mismatch" in project.report(status=2)["error"]


def test_the_index_comes_from_pips_settings_and_may_speak_json(project, index, pack):
    line = index.publish(pack.wheel())
    file = {"filename": "a", "url": "../../files/demo-1.0.0-py3-none-any.whl", "hashes": {"sha256": line[-64:]}}
    index.server.files["/simple/demo/"] = json.dumps({"meta": {"api-version": "1.0"}, "files": [file]}).encode()
    project.write({"requirements.txt": line, "pip.conf": f"[global]\nindex-url = {index.url}\nfind-links =\n"})
    assert project.report(env={"PIP_CONFIG_FILE": str(project.project / "pip.conf")})["sha256"] == line[-64:]


@pytest.mark.parametrize("name", ["uv.lock", "poetry.lock", "Pipfile.lock", "pylock.toml"])
def test_python_locks_lead_to_the_bytes(project, index, pack, name):
    wheel = pack.wheel({"demo.py": HOSTILE_PYTHON})
    digest, url = index.publish(wheel)[-64:], f"{index.server.url}/files/{wheel.name}"
    entry = 'name = "demo"\nversion = "1.0.0"\n'
    texts = {
        "uv.lock": f'version = 1\n[[package]]\n{entry}source = {{registry = "{index.url}"}}\n'
        f'wheels = [{{url = "{url}", hash = "sha256:{digest}"}}]',
        "poetry.lock": f'[[package]]\n{entry}files = [{{file = "{wheel.name}", hash = "sha256:{digest}"}}]',
        "Pipfile.lock": {"default": {"Demo": {"version": "==1.0.0", "hashes": [f"sha256:{digest}"]}}},
        "pylock.toml": f'lock-version = "1.0"\n[[packages]]\n{entry}'
        f'wheels = [{{url = "{url}", hashes = {{sha256 = "{digest}"}}}}]',
    }
    project.write({name: texts[name]})
    report = project.report("--pypi-index", index.url, status=1)
    assert (report["verdict"], report["sha256"]) == ("block", digest)


def test_berry_is_checked_against_the_packument(project, registry, file_server):
    registry.publish("leaf")
    lock = '__metadata:\n  version: 8\n"leaf@npm:^1":\n  version: 1.0.0\n  resolution: "leaf@npm:1.0.0"\n'
    project.write({"yarn.lock": lock, ".yarnrc.yml": f'npmRegistryServer: "{file_server.url}"\n'})
    assert rules(project.report()) == {"coverage.unchecked-checksum"}
    file_server.files[Registry.tarball("leaf")] += b"\0"
    assert "hash mismatch" in project.report("--no-cache", status=2)["error"]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_requirements_as_windows_saves_them(project, index, pack, encoding):
    index.lock(project, index.publish(pack.wheel(name="my-lib")))
    clean = project.report()
    text = project.read("requirements.txt").replace("my_lib", "My.LIB").replace(" --hash", " \\\n  --hash") + "\n\n"
    (project.project / "requirements.txt").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert project.report() == clean


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("package-lock.json", "", "the file is empty"),
        ("package-lock.json", "{}", "neither"),
        ("package-lock.json", '{"packages": {"": {"dependencies": {"a": "1"}}}}', "locks no package"),
        ("package-lock.json", "{\n<<<<<<< ours\n}", ":2: a merge conflict"),
        ("pnpm-lock.yaml", "lockfileVersion: 5.4", "5.4"),
        ("requirements.txt", "\nnot a requirement!", "requirements.txt:2:"),
        ("requirements.txt", "-r absent.txt", "absent.txt"),
        ("bun.lockb", "binary", "--save-text-lockfile"),
    ],
)
def test_an_unreadable_lock_names_the_cause(project, name, text, cause):
    project.write({name: text})
    assert cause in project.report(status=2)["error"]


def test_only_a_truly_empty_lock_passes(project, registry):
    assert "no lock file" in project("scan", status=2)
    registry.lock(project)
    project.write({"requirements.txt": "# nothing yet\n"})
    assert project.reports() == []


def test_a_young_release_waits(project, registry, pack):
    yesterday = datetime.datetime.now(datetime.UTC) - datetime.timedelta(days=1)
    registry.publish("old")
    for name in ("young", "@own/young"):
        registry.add(pack.npm(name=name), name, published=yesterday.isoformat())
    registry.lock_all(project)
    project("scan")
    project.write({"pkgward.toml": 'min-release-age-days = 3\nrelease-age-exempt = ["@own/*"]'})
    assert [rules(report) for report in project.reports(status=1)] == [set(), {"manifest.young-release"}, set()]


@pytest.mark.parametrize("source", ["osv", "osv.zip"])
def test_known_malicious_records_block(project, registry, source):
    def since(*events):
        return {"ranges": [{"type": "SEMVER", "events": list(events)}]}

    affected = {
        "listed": {"versions": ["1.0.0"]},
        "always": since({"introduced": "0"}),
        "last": since({"introduced": "0.9.0"}, {"last_affected": "1.0.0"}),
        "fixed": since({"introduced": "0"}, {"fixed": "1.0.0"}),
        "limited": since({"introduced": "0"}, {"limit": "1.0.0"}),
        "withdrawn": {"versions": ["1.0.0"]},
    }
    with zipfile.ZipFile(project.project / "osv.zip", "w") as archive:
        for number, (name, versions) in enumerate(affected.items()):
            registry.publish(name)
            record = {
                "id": f"MAL-0000-{number}",
                "affected": [{"package": {"ecosystem": "npm", "name": name}, **versions}],
            }
            record |= {"withdrawn": "2020-01-01T00:00:00Z"} if name == "withdrawn" else {}
            project.write({f"osv/npm/{name}.json": record})
            archive.writestr(f"{name}.json", codecs.BOM_UTF8 + json.dumps(record).encode())
    registry.lock_all(project)
    reports = project.reports("--osv", source, status=1)
    assert [report["name"] for report in reports if report["verdict"] == "block"] == ["listed", "always", "last"]


def test_records_are_downloaded_and_refreshed(project, registry, file_server):
    def publish(name):
        record = {
            "id": "MAL-0000-1",
            "affected": [{"package": {"ecosystem": "npm", "name": name}, "versions": ["1.0.0"]}],
        }
        with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
            archive.writestr("MAL-0000-1.json", json.dumps(record))
        file_server.files["/all.zip"] = content.getvalue()

    registry.publish("leaf")
    registry.lock_all(project)
    project.write({"pkgward.toml": 'osv = ["osv/npm.zip"]'})
    fetch = ["osv", file_server.url + "/all.zip", "osv/npm.zip"]
    for name, status in (("other", 0), ("leaf", 1)):
        publish(name)
        project(*fetch)
        project("scan", status=status)
    file_server.files["/all.zip"] = b"<html>Sign in</html>"
    assert "stays as it was" in project(*fetch, status=2)
    project("scan", status=1)


def test_a_whole_index_can_be_exempt_from_the_minimum_age(project, index, pack):
    index.lock(project, index.publish(pack.wheel()))
    for exempt, status in ((index.url, 0), (index.url.removesuffix("le/"), 1)):
        project.write({"pkgward.toml": f'min-release-age-days = 3\nrelease-age-exempt = ["{exempt}"]'})
        project("scan", status=status)


@pytest.mark.parametrize("base", ["old.json", "HEAD"])
def test_base_reports_what_the_change_brings_in(project, registry, base):
    registry.publish_blocked("there-before")
    registry.publish("bumped", {"index.js": "exports.a = () => 1;"})
    registry.publish("grown", {"index.js": "exports.a = (url) => fetch(url);"})
    registry.lock_all(project)
    shutil.copy(project.project / "package-lock.json", project.project / "old.json")
    project.commit()
    assert project.reports("--base", base) == []

    registry.publish("bumped", {"index.js": "exports.a = function () { return 2; };"}, "1.0.1")
    registry.publish("grown", {"index.js": "exports.a = () => fetch('https://status.example/');"}, "1.1.0")
    registry.publish("added")
    registry.lock_all(project)
    origins = {report["name"]: report["origin"] for report in project.reports("--base", base)}
    assert [origin.get("replaces", "") for origin in origins.values()] == ["1.0.0", "1.0.0", ""]
    assert not origins["bumped"].get("changes") and "status.example" in origins["grown"]["changes"][0]
    assert "status" in project("scan", "--base", base)

    registry.publish_blocked("bumped", "1.0.2")
    registry.lock_all(project)
    assert by_name(project.reports("--base", base, status=1))["bumped"]["verdict"] == "block"


def test_base_sees_a_new_source_under_an_old_hash(project, registry):
    entry = registry.publish("leaf")
    registry.lock_all(project)
    project.commit()
    entry["resolved"] = "git+file:///absent/leaf.git#1234"
    registry.lock_all(project)
    assert "coverage.git-dependency" in rules(project.report("--base", "HEAD", status=1))
    assert "neither a file nor a commit" in project("scan", "--base", "absent", status=2)


@pytest.fixture
def scripted(project, registry):
    registry.publish("plain")
    registry.publish("builds", scripts={"install": "mkdir -p out"})
    registry.publish_blocked("hostile")
    registry.lock_all(project)


def test_scripts_are_listed_and_only_those_that_pass_are_allowed(project, scripted):
    manifest = project.read("package.json")
    output = project("scripts", status=1)
    assert "install: mkdir -p out" in output and "node setup.js" in output and "plain" not in output
    assert project.read("package.json") == manifest
    project("scripts", "--write", status=1)
    assert json.loads(project.read("package.json")) == {**json.loads(manifest), "allowScripts": {"builds@1.0.0": True}}
    assert "Added 0" in project("scripts", "--write", status=1)


def test_pnpm_runs_the_scripts_that_were_allowed(project, registry, with_pnpm):
    with_pnpm(project)
    for name in ("allowed", "unwanted"):
        registry.publish(name, scripts={"install": "mkdir built"})
    registry.lock_all(project)
    (project.project / "package-lock.json").unlink()
    project.write({"pnpm-workspace.yaml": "# ours\nupdateNotifier: false\nignoredBuiltDependencies:\n  - unwanted\n"})
    project.unconfined("pnpm", "install", "--lockfile-only")
    project("scripts", "--write")
    project.unconfined("pnpm", "install", "--frozen-lockfile")
    assert project.read("pnpm-workspace.yaml").startswith("# ours\n")
    built = [name for name in ("allowed", "unwanted") if (project.project / "node_modules" / name / "built").exists()]
    assert built == ["allowed"]
