"""pkgward install with the real npm and pnpm. The packages are harmless, and come from a registry on loopback."""

import json
import os
import re
import shutil
import signal
import time
from pathlib import Path

import pytest

from bench.applications import npm_registry

NODE_PINS = Path(__file__).parent.parent / "node"


def with_earlier_tree(host):
    host.write({"node_modules/earlier.txt": "kept"})
    return sorted(host.project.rglob("*"))


def approve(host, *names):
    for name in names:
        host("approve", name, "--reason", "a harmless probe")


def test_scripts_run_confined_and_in_order(any_host, registry):
    probes = {
        "dotenv": "cat ../../.env",
        "npmrc": "cat ../../.npmrc",
        "home": f"cat {any_host.home}/note",
        "variable": 'test -n "$CANARY"',
        "sibling": "touch ../base/planted",
    }
    script = "cat ../base/built > order; tool > shadow; touch ../../planted\n"
    script += "".join(f"{{ {command}; }} > /dev/null 2>&1 && echo {name}\n" for name, command in probes.items())
    registry.publish(
        "app-probe",
        {"probe.sh": script + "exit 0\n"},
        dependencies={"base": "*"},
        scripts={"postinstall": "sh probe.sh > worked"},
    )
    registry.publish(
        "base",
        {"tool": "#!/bin/sh\necho tool $0\n"},
        bin={"tool": "tool", "cat": "tool"},
        scripts={"preinstall": "echo pre > built", "install": "echo $npm_package_name >> built"},
    )
    registry.lock_all(any_host)
    any_host.write({".env": "canary", "node_modules/earlier.txt": "gone"})
    (any_host.home / "note").write_text("canary")
    approve(any_host, "app-probe", "base")

    any_host("install", env={"CANARY": "set"})
    folder = any_host.project / "node_modules/app-probe"
    assert (folder / "worked").read_text() == ""
    assert (folder / "order").read_text() == "pre\nbase\n"
    assert (folder / "shadow").read_text().startswith("tool")
    assert not (any_host.project / "node_modules/earlier.txt").exists()
    assert not list(any_host.project.glob(".pkgward-*")) and not (any_host.project / "planted").exists()
    unconfined = any_host.unconfined("sh", "-c", "cd node_modules/app-probe; sh probe.sh 2>&-", env={"CANARY": "set"})
    assert unconfined.split() == list(probes) and (any_host.project / "planted").exists()


def test_an_addon_compiles(any_host, registry):
    source = """
    #include <node_api.h>
    NAPI_MODULE_INIT() { napi_value answer; napi_create_int32(env, 42, &answer); return answer; }
    """
    gyp = json.dumps({"targets": [{"target_name": "addon", "sources": ["addon.c"]}]})
    index = "module.exports = require('./build/Release/addon.node');\n"
    registry.publish("addon", {"addon.c": source, "binding.gyp": gyp, "index.js": index})
    registry.lock_all(any_host)
    any_host("install")
    assert any_host.unconfined("node", "-p", "require('addon')") == "42\n"


def test_esbuild_works(any_host):
    for name in ("package.json", "package-lock.json"):
        shutil.copy(NODE_PINS / "esbuild" / name, any_host.project)
    # From the registry of whoever runs the tests.
    settings = {name: value for name, value in os.environ.items() if re.search("CERT|_CA_|_proxy", name, re.I)}
    settings["npm_config_registry"] = npm_registry()
    assert "Building npm:esbuild@" in any_host("install", env=settings)
    transform = "require('esbuild').transformSync('let a: number = 1', {loader: 'ts'}).code"
    assert "let a = 1;" in any_host.unconfined("node", "-p", transform)
    # Its script swaps the JavaScript wrapper for the native program, as after a plain install.
    assert (any_host.project / "node_modules/.bin/esbuild").read_bytes().startswith(b"\x7fELF")
    assert not (any_host.project / "node_modules/esbuild/node_modules").exists()


def test_a_downloader_needs_a_grant(any_host, registry, file_server):
    file_server.files["/tool.bin"] = b"the tool"
    download = f"""
    require('http').get('http://files.localhost:{file_server.port}/tool.bin', (response) => {{
      response.pipe(require('fs').createWriteStream(require('path').join(__dirname, 'tool.bin')));
    }});
    """
    registry.publish("fetcher", {"get.js": download}, scripts={"install": "node get.js"})
    registry.lock_all(any_host)
    before = with_earlier_tree(any_host)

    output = any_host("install", status=1)
    assert "pkgward grant npm:fetcher@1.0.0 --local-host files.localhost" in output
    assert [record["host"] for record in any_host.audit("refusal")] == ["files.localhost"]
    assert "/tool.bin" not in file_server.asked and sorted(any_host.project.rglob("*")) == before

    any_host("grant", "fetcher", "--local-host", f"files.localhost:{file_server.port}")
    any_host("install")
    assert (any_host.project / "node_modules/fetcher/tool.bin").read_text() == "the tool"

    registry.publish("fetcher", {"get.js": download + "// other bytes\n"}, scripts={"install": "node get.js"})
    registry.lock_all(any_host)
    assert "Refused a connection" in any_host("install", status=1)


def test_the_draft_is_least_privilege(bare_host, registry):
    script = """
    const folder = require('path').join(require('os').homedir(), '.cache', 'fetcher');
    const file = require('fs').createWriteStream(folder + '/tool.bin');
    console.log(process.env.FETCHER_FLAVOUR, process.env.FETCHER_UNSET, Boolean(process.env.FETCHER_TOKEN));
    require('https').get('https://files.example.com/tool.bin', (response) => response.pipe(file));
    """
    registry.publish("fetcher", {"get.js": script}, scripts={"install": "node get.js"})
    registry.lock_all(bare_host)
    bare_host("grant", "fetcher", env={"FETCHER_FLAVOUR": "a", "FETCHER_TOKEN": "canary"})
    policy = (bare_host.project / "pkgward.toml").read_text()
    for line in ('network = ["files.example.com"]', 'env = ["FETCHER_FLAVOUR"]', 'caches = ["~/.cache/fetcher"]'):
        assert line in policy


def test_a_grant_passes_a_variable_and_a_cache(host, registry):
    registry.publish(
        "cached", scripts={"install": "mkdir -p ~/.cache/cached; echo $FLAVOUR $OTHER >~/.cache/cached/note"}
    )
    registry.lock_all(host)
    assert "pkgward grant npm:cached@1.0.0 --cache '~/.cache/cached'" in host("install")
    assert not (host.home / ".cache/cached").exists()
    host("grant", "cached", "--env", "FLAVOUR", "--cache", "~/.cache/cached")
    assert "pkgward grant" not in host("install", env={"FLAVOUR": "plain", "OTHER": "canary"})
    assert (host.home / ".cache/cached/note").read_text() == "plain\n"


@pytest.mark.parametrize(
    "line", ['caches = ["~/.ssh"]', 'caches = ["~/.cache/a/../.."]', 'network = ["http://a.example"]']
)
def test_a_faulty_grant_is_named(bare_host, line):
    bare_host.write({"pkgward.toml": f'version = 1\n[[grant]]\npackage = "a"\n{line}\n'})
    assert "pkgward.toml:2:" in bare_host("install", status=2)


def test_a_faulty_grant_is_named_in_the_file_that_has_it(bare_host):
    bare_host.write({"pkgward.toml": 'version = 1\nextends = ["shared.toml"]\n'})
    bare_host.write({"shared.toml": 'version = 1\n[[grant]]\npackage = "a"\ncaches = ["~/.ssh"]\n'})
    assert "shared.toml:2:" in bare_host("install", status=2)


@pytest.mark.parametrize("local", [False, True], ids=["registry", "file"])
def test_a_blocked_package_never_starts(any_host, registry, pack, local):
    registry.publish("bystander", scripts={"install": "true"})
    archive = pack.blocked()
    entry = registry.add(archive, "always-blocks")
    if local:
        shutil.copy(archive, any_host.project / "local.tgz")
        entry["resolved"] = "file:local.tgz"
    registry.lock(any_host, dependencies={"bystander": "*", "always-blocks": entry["resolved"] if local else "*"})
    before = with_earlier_tree(any_host)
    assert "BLOCK" in any_host("install", "--fail-on", "never", status=1)
    assert any_host.audit("start") == [] and len(any_host.audit("refusal")) == 1
    assert sorted(any_host.project.rglob("*")) == before


def test_a_project_as_windows_saves_it(host, registry):
    registry.publish("builds", scripts={"install": "touch built"})
    registry.lock_all(host)
    for name in ("package.json", "package-lock.json", ".npmrc"):
        host.write({name: "\ufeff" + host.read(name).replace("\n", "\r\n") + "\r\n"})
    host("install")
    assert (host.project / "node_modules/builds/built").exists()


def test_workspaces_local_tarballs_and_optional_packages(host, registry, pack):
    archive = pack.npm(name="local", scripts={"install": "touch built"})
    shutil.copy(archive, host.base / "local.tgz")
    registry.add(archive, "local", place="lib/node_modules/local")["resolved"] = "file:../local.tgz"
    registry.publish("fragile", scripts={"install": "exit 1"})["optional"] = True
    del registry.publish("no-url")["resolved"]
    library = {"name": "lib", "version": "1.0.0", "dependencies": {"local": "file:../../local.tgz"}}
    registry.entries |= {"lib": library, "node_modules/lib": {"link": True, "resolved": "lib"}}
    host.write({"lib/package.json": {**library, "scripts": {"prepare": "exit 1"}}})
    registry.lock(host, workspaces=["lib"], dependencies={"no-url": "*"}, optionalDependencies={"fragile": "*"})

    output = host("install")
    assert "Left out npm:fragile" in output and "prepare script of lib/package.json was not run" in output
    assert (host.project / "node_modules/lib/node_modules/local/built").exists()
    assert sorted(path.name for path in (host.project / "node_modules").glob("[a-z]*")) == ["lib", "no-url"]


@pytest.mark.parametrize(
    "script, reason", [("ln -s ../../.env data", "outside the installed"), ("mkfifo data", "pipe")]
)
def test_a_build_leaves_only_plain_files(host, registry, script, reason):
    registry.publish("untidy", scripts={"install": script})
    registry.lock_all(host)
    approve(host, "untidy")
    before = with_earlier_tree(host)
    assert reason in host("install", status=1)
    assert sorted(host.project.rglob("*")) == before


def test_what_a_build_adds_is_scanned(host, registry, file_server):
    # The sample is only stored. Nothing loads it.
    file_server.files["/index.js"] = (NODE_PINS / "../../corpus/always-blocks/setup.js").read_bytes()
    name = f"127.0.0.1:{file_server.port}"
    download = (
        f"require('http').get('http://{name}/index.js', (r) => r.pipe(require('fs').createWriteStream('index.js')))"
    )
    registry.publish("swaps", {"index.js": "", "get.js": download}, scripts={"install": "node get.js"})
    registry.lock_all(host)
    approve(host, "swaps")
    host("grant", "swaps", "--local-host", name)
    assert "left behind fails the gate" in host("install", status=1)
    assert not (host.project / "node_modules").exists()


def test_an_interruption_leaves_the_earlier_tree(host, registry):
    registry.publish("slow", scripts={"install": "touch started; tail -f started"})
    registry.lock_all(host)
    before = with_earlier_tree(host)
    with host.start(host.binary, "install", "--sandbox-seconds", "120") as process:
        while "Building" not in (line := process.stdout.readline()):
            assert line
        while not list(host.project.glob(".pkgward-*/**/started")) and process.poll() is None:
            time.sleep(0.05)
        process.send_signal(signal.SIGINT)
        assert "interrupted" in process.communicate()[0]
    assert process.returncode == 2 and sorted(host.project.rglob("*")) == before


def test_pnpm(any_host, registry, pack, with_pnpm):
    with_pnpm(any_host)
    registry.publish("@scope/base", {"index.js": ""}, scripts={"install": "echo base > built"})
    registry.publish("top", dependencies={"@scope/base": "*"}, scripts={"install": "cp ../@scope/base/built built"})
    shutil.copy(pack.npm(name="local", scripts={"install": "echo local > built"}), any_host.project / "local.tgz")
    any_host.write(
        {
            "package.json": {"name": "app", "dependencies": {"alias": "npm:top@1.0.0", "lib": "workspace:*"}},
            "lib/package.json": {"name": "lib", "version": "1.0.0", "dependencies": {"local": "file:../local.tgz"}},
            "pnpm-workspace.yaml": "packages:\n  - lib\n",
            ".npmrc": f"registry={registry.server.url}/\nupdate-notifier=false\n",
        }
    )
    any_host.unconfined("pnpm", "install", "--lockfile-only", "--ignore-scripts")
    any_host("install")
    assert (any_host.project / "node_modules/alias/built").read_text() == "base\n"
    assert (any_host.project / "node_modules/lib/node_modules/local/built").read_text() == "local\n"


def lock_with_pnpm(host, registry, settings):
    registry.publish("leaf")
    host.write(
        {
            "package.json": {"name": "app", "dependencies": {"leaf": "1.0.0"}},
            "pnpm-workspace.yaml": settings,
            ".npmrc": f"registry={registry.server.url}/\nupdate-notifier=false\n",
        }
    )
    host.unconfined("pnpm", "install", "--lockfile-only", "--ignore-scripts")


def test_pnpms_settings_may_hold_aliases(host, registry, with_pnpm):
    with_pnpm(host)
    lock_with_pnpm(host, registry, "catalog:\n  one: &shared 1.0.0\n  other: *shared\n")
    host("install")
    assert (host.project / "node_modules/leaf/package.json").exists()


@pytest.mark.parametrize("line", ["storeDir: ../store # shared", '"storeDir": ../store'])
def test_pnpms_store_is_read_as_yaml(host, registry, with_pnpm, line):
    with_pnpm(host)
    lock_with_pnpm(host, registry, f"{line}\n")
    host("install")
    assert f"{host.base}/store/v" in host.read("node_modules/.modules.yaml")


@pytest.mark.parametrize(
    "files, message",
    [({}, "has no package-lock.json"), ({"pnpm-lock.yaml": "", "requirements.txt": ""}, "choose one with --lockfile")],
)
def test_the_lock_file_must_be_clear(bare_host, files, message):
    bare_host.write(files)
    assert message in bare_host("install", status=2)
