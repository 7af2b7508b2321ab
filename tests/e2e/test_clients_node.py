"""install and guard against each Node client's plain command. The packages are harmless probes on loopback."""

import json
import shutil

import pytest
from clients import NODE_PROGRAMS, differences, manifest, snapshot

# The clients' own records of when and how they installed. docs/sandbox.md lists them.
RECORDS = (
    r"node_modules/\.(package-lock\.json|modules\.yaml|pnpm-workspace-state.*|yarn-integrity|yarn-state\.yml)$"
    r"|\.yarn/install-state\.gz$|/\.pnpm-shared-files$"
    r"|/\.pnpm/[^/]+/node_modules/[^/]+/node_modules/\.bin/"
)
FROZEN = {"npm": ["ci"], "berry": ["install", "--immutable"]}
BUILT = "require('fs').writeFileSync('built', require('base'))"


def start_over(host, files):
    shutil.rmtree(host.project)
    host.project.mkdir()
    host.write(files)


def project_files(host, name, age):
    """A project with a workspace, in which the plain client may run the probe's script."""
    allowed = {"npm": {"allowScripts": {"probe": True}}, "bun": {"trustedDependencies": ["probe"]}}.get(name, {})
    files = {
        "package.json": manifest(private=True, workspaces=["lib"], **allowed),
        "lib/package.json": manifest(name="lib", dependencies={"base": "2.0.0"}),
    }
    if name == "pnpm":
        files["package.json"] = manifest(private=True)
        files["pnpm-workspace.yaml"] = "packages:\n  - lib\nallowBuilds:\n  probe: true\n"
    if name == "berry":
        linker = "pnp" if age == "newest" else "node-modules"
        files[".yarnrc.yml"] = host.read(".yarnrc.yml") + f"nodeLinker: {linker}\n"
    return files


@pytest.mark.parametrize("age", ["newest", "oldest"])
@pytest.mark.parametrize("name", NODE_PROGRAMS)
def test_like_the_plain_client(host, clients, name, age):
    client = clients.use_node(name, age)
    for version in ("1.0.0", "2.0.0"):
        clients.registry.publish("base", {"index.js": f"module.exports = '{version}'"}, version)
    clients.registry.publish(
        "probe",
        {"build.js": BUILT, "cli.js": "#!/usr/bin/env node\n"},
        dependencies={"base": "1.0.0"},
        bin={"probe": "cli.js"},
        scripts={"postinstall": "node build.js"},
    )
    clients.registry.publish("@scope/later")
    clients.registry.publish_blocked("hostile")
    clients.registry.publish("carrier", dependencies={"hostile": "1.0.0"})
    add = [client, "add", *{"pnpm": ["-w"], "yarn": ["-W"]}.get(name, [])]
    files = project_files(host, name, age)

    start_over(host, files)
    host.unconfined(*add, "probe")
    plain = snapshot(host.project, RECORDS)
    assert [content[0] for path, content in plain.items() if path.endswith("probe/built")] == [b"1.0.0"]
    start_over(host, files)
    shutil.rmtree(host.home / ".yarn", ignore_errors=True)
    assert "Building npm:probe@1.0.0" in host("guard", "--", *add, "probe")
    assert differences(snapshot(host.project, RECORDS), plain) == {}

    before = snapshot(host.project)
    assert "BLOCK" in host("guard", "--", *add, "carrier", status=1)
    assert differences(snapshot(host.project), before) == {}

    locked = {path: plain[path][0].decode() for path in plain if path in files or "lock" in path and "/" not in path}
    start_over(host, locked)
    host.unconfined(client, *FROZEN.get(name, ["install", "--frozen-lockfile"]))
    plain = snapshot(host.project, RECORDS)
    start_over(host, locked)
    host("install")
    assert differences(snapshot(host.project, RECORDS), plain) == {}

    # The plain client goes on in that tree, and so does the guard.
    host.unconfined(*add, "@scope/later")
    host("guard", "--", *add, "base@2.0.0")
    assert [path.read_text() for path in host.project.rglob("probe/built")][:1] == ["1.0.0"]
    assert set(json.loads(host.read("package.json"))["dependencies"]) == {"probe", "@scope/later", "base"}

    host.write({"pkgward.toml": 'version = 1\n[[deny]]\npackage = "npm:probe"\nreason = "a test"\n'})
    before = snapshot(host.project)
    assert "a test" in host("install", status=1)
    assert differences(snapshot(host.project), before) == {}
