"""The gate against npm, pnpm, Yarn and Bun themselves."""

import json
import re

import pytest
from clients import newest_node
from gate_differential import clear_caches, compare, generated_graph

NPM_FLAGS = "--no-audit --no-fund --no-update-notifier"
# The program below node_modules, the lock file, and the arguments that install without scripts.
NODE_CLIENTS = {
    "npm-newest": ("npm-newest/bin/npm-cli.js", "package-lock.json", f"install --ignore-scripts {NPM_FLAGS}"),
    "npm-oldest": ("npm-oldest/bin/npm-cli.js", "package-lock.json", f"install --ignore-scripts {NPM_FLAGS}"),
    "pnpm-newest": ("@pnpm/exe.linux-x64/pnpm", "pnpm-lock.yaml", "install --ignore-scripts --no-frozen-lockfile"),
    "pnpm-oldest": ("pnpm-oldest/bin/pnpm.cjs", "pnpm-lock.yaml", "install --ignore-scripts --no-frozen-lockfile"),
    "yarn": ("yarn/bin/yarn.js", "yarn.lock", "install --ignore-scripts --non-interactive --cache-folder ../home/yarn"),
    "berry-newest": ("berry-newest/bin/yarn.js", "yarn.lock", "install --mode=skip-build"),
    "berry-oldest": ("berry-oldest/bin/yarn.js", "yarn.lock", "install --mode=skip-build"),
    "bun-newest": ("bun-newest/bin/bun", "bun.lock", "install --ignore-scripts"),
    "bun-oldest": ("bun-oldest/bin/bun", "bun.lock", "install --ignore-scripts"),
}


@pytest.fixture
def node_client(project, registry, node_tools, client):
    """Runs the client, by default to install."""
    program, _, arguments = NODE_CLIENTS[client]
    path = node_tools("gate-clients") / program
    if not path.exists():
        pytest.skip("this client is pinned for x86-64 alone")
    url = registry.server.url
    project.write({".npmrc": f"registry={url}/\nupdate-notifier=false\n", ".yarnrc": f'registry "{url}"\n'})
    berry = {"npmRegistryServer": url, "unsafeHttpWhitelist": ["127.0.0.1"], "nodeLinker": "node-modules"}
    project.write({".yarnrc.yml": berry | {"enableTelemetry": False, "enableScripts": False}})
    project.env |= {"npm_config_registry": url, "pnpm_config_update_notifier": "false"}
    node = newest_node(node_tools) if client.endswith("-newest") else "node"
    command = [node, path] if program.endswith("js") else [path]
    return lambda words=arguments, **options: project.unconfined(*command, *words.split(), **options)


def without_entry(lock, name):
    """Takes out each entry whose first line names the package, in any of the formats."""
    if lock.startswith("{") and "node_modules/" in lock:
        parsed = json.loads(lock)
        del parsed["packages"][f"node_modules/{name}"]
        return json.dumps(parsed)
    return re.sub(rf'(?m)^( *)"?/?{name}(@|": \[).*\n(\1 .*\n)*', "", lock)


@pytest.mark.parametrize("client", NODE_CLIENTS)
def test_node_clients_fetch_only_what_was_scanned(project, registry, node_client, client):
    graph = generated_graph(client)

    def publish(version):
        for name, needs in graph.items():
            registry.publish(name, version=version, dependencies=dict.fromkeys(needs, "^1.0.0"))

    publish("1.0.0")
    registry.publish("@scope/aliased")
    registry.publish("added", dependencies={"below-added": "1"})
    registry.publish("below-added")
    wanted = {"p0": "^1.0.0", "alias": "npm:@scope/aliased@1"}
    project.write({"package.json": {"name": "app", "dependencies": wanted}})
    node_client()
    publish("1.1.0")
    name = NODE_CLIENTS[client][1]
    lock = project.read(name)
    cases = {
        "as locked": (wanted, lock),
        "a dependency is added": (wanted | {"added": "1"}, lock),
        "a range is raised": (wanted | {"p0": "^1.1.0"}, lock),
        "an entry is removed": (wanted, without_entry(lock, "p3")),
    }
    assert cases["an entry is removed"][1] != lock
    if name == "package-lock.json":
        parsed = json.loads(lock)
        parsed["packages"]["node_modules/p0"]["dependencies"]["below-added"] = "1"
        parsed["packages"]["node_modules/p0/node_modules/below-added"] = {"version": "1.0.0", "inBundle": True}
        cases["a bundle is claimed"] = (wanted, json.dumps(parsed))
    for case, (dependencies, text) in cases.items():
        project.write({"package.json": {"name": "app", "dependencies": dependencies}, name: text})
        if case == "an entry is removed" and name in ("pnpm-lock.yaml", "bun.lock"):
            assert "p3 has no entry" in project.report(name, status=2)["error"]
            continue
        compare(project, registry.server, case, name, lambda: node_client(status=None))


@pytest.mark.parametrize("client", ["npm-newest", "pnpm-newest", "berry-newest", "bun-newest"])
def test_the_newest_clients_run_the_scripts_that_were_allowed(project, registry, node_client, client):
    for name in ("allowed", "denied"):
        registry.publish(name, scripts={"install": "mkdir built"})
    older = {"pnpm": {"onlyBuiltDependencies": ["other"]}} if client == "pnpm-newest" else {}
    manifest = {"name": "app", "dependencies": {"allowed": "1", "denied": "1"}, **older}
    project.write({"package.json": manifest, "pkgward.toml": 'deny = ["denied"]'})
    node_client()
    assert "Added 1 package" in project("scripts", "--write", status=1)
    clear_caches(project)
    node_client("install", status=None)
    assert [path.parent.name for path in project.project.glob("node_modules/*/built")] == ["allowed"]
