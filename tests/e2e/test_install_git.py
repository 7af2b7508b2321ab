"""Git dependencies of Node projects. The packages are harmless probes on loopback."""

import shutil

import pytest
from clients import differences, manifest, snapshot

COMPILE = """#!/usr/bin/env node
const fs = require('fs');
fs.mkdirSync('dist', { recursive: true });
fs.writeFileSync('dist/cli.js', fs.readFileSync('src/cli.txt') + fs.readFileSync(__dirname + '/built'));
"""
COMPILED = {
    "package.json": manifest(
        name="cloned",
        files=["dist"],
        bin={"cloned": "dist/cli.js"},
        scripts={"prepare": "compile", "postinstall": "touch built"},
        devDependencies={"compiler": "1.0.0"},
    ),
    "src/cli.txt": "#!/usr/bin/env node\n",
}
# What each client must be told before it runs a git dependency's scripts plainly.
PLAIN_FLAGS = {
    "npm": ["--allow-git=all", "--dangerously-allow-all-scripts"],
    "pnpm": ["--dangerously-allow-all-builds"],
}


def publish_compiler(registry):
    build = {"postinstall": "echo 'console.log(42)' > built"}
    registry.publish("compiler", {"cli.js": COMPILE}, bin={"compile": "cli.js"}, scripts=build)


def lock_on(host, clients, registry, files):
    url, commit = clients.repository(registry.server, files)
    registry.entries = {"node_modules/cloned": {"version": "1.0.0", "resolved": f"{url}#{commit}"}}
    registry.lock(host, dependencies={"cloned": url})


@pytest.mark.parametrize(
    "name, age", [("npm", "newest"), ("npm", "oldest"), ("pnpm", "newest"), ("pnpm", "oldest"), ("yarn", "newest")]
)
def test_it_is_prepared_as_by_the_plain_client(host, clients, file_server, name, age):
    clients.use_node(name, age)
    clients.registry.publish("later")
    publish_compiler(clients.registry)
    url, _ = clients.repository(file_server, COMPILED)
    host.write({"package.json": manifest(dependencies={"cloned": url})})
    host.unconfined(name, "install", *(PLAIN_FLAGS.get(name, []) if age == "newest" else []))
    installed = host.project / "node_modules/cloned"
    plain = snapshot(installed.resolve(), "^node_modules/")
    assert set(plain) == {"package.json", "dist/cli.js", "built"}
    shutil.rmtree(host.project / "node_modules")

    assert "Building npm:cloned@1.0.0: compile" in host("install")
    assert differences(snapshot(installed.resolve(), "^node_modules/"), plain) == {}
    assert not list(host.project.rglob("compiler*"))
    host("guard", "--", name, "add", "later")
    assert host.unconfined(host.project / "node_modules/.bin/cloned") == "42\n"


def test_bun_prepares_it_where_it_lies(host, clients, file_server):
    clients.use_node("bun")
    clients.registry.publish("later")
    scripts = {"postinstall": "echo 1 > built", "prepare": "echo 2 >> built"}
    url, _ = clients.repository(file_server, {"package.json": manifest(name="cloned", scripts=scripts)})
    host.write({"package.json": manifest(dependencies={"cloned": url}, trustedDependencies=["cloned"])})
    host.unconfined("bun", "install")
    plain = snapshot(host.project)
    host("install")
    assert differences(snapshot(host.project), plain) == {}
    host("guard", "--", "bun", "add", "later")
    assert host.read("node_modules/cloned/built") == "1\n2\n"


def test_with_bun_it_gets_its_tools_too(host, clients, file_server):
    clients.use_node("bun")
    publish_compiler(clients.registry)
    url, _ = clients.repository(file_server, COMPILED)
    host.write({"package.json": manifest(dependencies={"cloned": url})})
    host.unconfined("bun", "install")
    host("install")
    assert host.unconfined(host.project / "node_modules/.bin/cloned") == "42\n"


@pytest.mark.parametrize("name", ["npm", "yarn"])
def test_the_client_itself_runs_no_script(host, clients, file_server, name):
    """These two run `prepare` in spite of --ignore-scripts, and the checkout's settings ask for it too."""
    clients.use_node(name, "oldest")
    files = {
        "package.json": manifest(name="cloned", scripts={"prepare": "touch prepared"}),
        ".npmrc": "ignore-scripts=false\nscript-shell=/bin/sh\n",
        ".yarnrc": 'ignore-scripts false\nscript-shell "/bin/sh"\n',
    }
    url, _ = clients.repository(file_server, files)
    host.write({"package.json": manifest(dependencies={"cloned": url})})
    host.unconfined(name, "install", "--ignore-scripts")
    assert (host.project / "node_modules/cloned/prepared").exists()
    host("install", "--ignore-scripts")
    assert not (host.project / "node_modules/cloned/prepared").exists()


def test_its_fetch_follows_the_gates_flags(host, clients, authority):
    lock_on(host, clients, clients.registry, {"package.json": manifest(name="cloned")})
    flags = ["--ca-file", authority / "ca.pem"]
    host("install", *flags)
    assert (host.project / "node_modules/cloned/package.json").exists()
    clients.server.requests.clear()
    assert "--offline forbids fetching" in host("install", "--offline", *flags, status=2)
    assert clients.server.asked == []


def test_what_it_is_built_with_is_judged_first(host, clients, registry):
    registry.publish_blocked("hostile")
    fields = {"scripts": {"prepare": "touch prepared"}, "devDependencies": {"hostile": "1.0.0"}}
    lock_on(host, clients, registry, {"package.json": manifest(name="cloned", **fields)})
    before = snapshot(host.project)
    output = host("install", status=1)
    assert "BLOCK" in output and "hostile" in output and "Building" not in output
    assert differences(snapshot(host.project), before) == {}


def test_its_settings_and_its_tools_grants_do_not_count(host, clients, registry, other_server):
    registry.publish("compiler", scripts={"install": "echo flavour=$FLAVOUR > seen"})
    fields = {"scripts": {"prepare": "cp node_modules/compiler/seen ."}, "devDependencies": {"compiler": "1.0.0"}}
    files = {"package.json": manifest(name="cloned", **fields), ".npmrc": f"registry={other_server.url}/\n"}
    lock_on(host, clients, registry, files)
    host.write({"pkgward.toml": 'version = 1\n[[grant]]\npackage = "npm:compiler"\nenv = ["FLAVOUR"]\n'})
    host("install", env={"FLAVOUR": "canary"})
    assert host.read("node_modules/cloned/seen") == "flavour=\n" and other_server.asked == []
    host("grant", "cloned", "--env", "FLAVOUR")
    host("install", env={"FLAVOUR": "canary"})
    assert host.read("node_modules/cloned/seen") == "flavour=canary\n"


def test_what_preparing_makes_is_scanned(host, clients, registry, pack):
    blocked = pack.blocked("cloned")
    registry.publish("parts", {"blocked.bin": blocked.read_bytes()})
    unpack = {"prepare": "tar -xzf node_modules/parts/blocked.bin --strip-components=1"}
    lock_on(
        host,
        clients,
        registry,
        {"package.json": manifest(name="cloned", scripts=unpack, devDependencies={"parts": "*"})},
    )
    host("approve", "npm:parts@1.0.0", "--reason", "a harmless probe", status=None)
    assert "What the build of npm:cloned@1.0.0 left behind fails the gate" in host("install", status=1)
    assert not (host.project / "node_modules").exists()


def test_a_link_out_of_the_checkout_is_refused(host, clients, registry):
    clients.use_node("npm")  # Debian's npm 9.2 copies a folder where the others link to it
    fields = {"scripts": {"prepare": "touch prepared"}, "devDependencies": {"beside": "file:../beside"}}
    lock_on(host, clients, registry, {"package.json": manifest(name="cloned", **fields)})
    host("approve", "cloned", "--reason", "a harmless probe", status=None)
    assert "node_modules/beside is a link" in host("install", status=1)
