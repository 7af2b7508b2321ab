"""What guard and install do beyond one client's ordinary install. The packages are harmless probes on loopback."""

import json
import signal
import time

import pytest
from clients import differences, manifest, snapshot

ECHO = "#!/usr/bin/env node\nconsole.log('ran', process.argv.slice(2), process.cwd()); process.exit(7)\n"


@pytest.fixture
def npm_project(host, registry):
    host.write({"package.json": manifest(), ".npmrc": f"registry={registry.server.url}/\n"})
    return host


@pytest.mark.parametrize(
    "command, named",
    [
        ("make install", "make"),
        ("npm install -g a", "-g"),
        ("npm install --ignore-scripts=false a", "--ignore-scripts=false"),
        ("npm rebuild", "npm rebuild"),
        ("npm --silent create a", "npm create"),
        ("pnpm --filter test rebuild", "pnpm rebuild"),
        ("yarn global add a", "yarn global"),
        ("bun add --trust a", "--trust"),
        ("pip download a", "pip download"),
        ("pip install --user a", "--user"),
        ("uv run a", "uv run"),
        ("uv tool install a", "uv tool install"),
        ("poetry self add a", "poetry self"),
    ],
)
def test_what_cannot_be_guarded_is_refused_by_name(bare_host, command, named):
    output = bare_host("guard", "--pass-harmless", "--", *command.split(), status=1)
    assert "cannot be guarded" in output and named in output
    assert not list(bare_host.project.iterdir())


def test_aliases_guard_installs_and_pass_the_rest(npm_project, registry):
    registry.publish_blocked("hostile")
    npm_project.write({"package.json": manifest(scripts={"hello": "echo plain-run"})})
    script = 'shopt -s expand_aliases; eval "$(pkgward guard --aliases)"\nnpm run hello; npm install hostile'
    path = f"{npm_project.binary.parent}:{npm_project.env['PATH']}"
    output = npm_project.unconfined("bash", "-c", script, env={"PATH": path}, status=1)
    assert "\nplain-run" in output and "BLOCK" in output
    assert "installs nothing" in npm_project("guard", "--", "npm", "run", "hello", status=1)


@pytest.mark.parametrize("name, runner", [("npm", ["npx", "-y"]), ("pnpm", ["pnpm", "dlx"]), ("bun", ["bunx"])])
def test_a_command_runs_only_once_judged(host, clients, name, runner):
    clients.use_node(name)
    clients.registry.publish_blocked("hostile")
    clients.registry.publish("@scope/tool", {"cli.js": ECHO}, bin={"other-name": "cli.js"})
    clients.registry.publish("carrier", {"cli.js": ECHO}, bin="cli.js", dependencies={"hostile": "*"})
    assert f"ran [ '--flag' ] {host.project}" in host("guard", "--", *runner, "@scope/tool", "--flag", status=7)
    output = host("guard", "--", *runner, "carrier", status=1)
    assert "BLOCK" in output and "ran [" not in output
    assert not list(host.project.iterdir()) and not list(host.home.glob(".cache/pkgward/commands/*"))


def test_a_refused_optional_package_fails_the_command(npm_project, registry):
    registry.publish_blocked("hostile")
    registry.publish("carrier", optionalDependencies={"hostile": "*"})
    before = snapshot(npm_project.project)
    assert "BLOCK" in npm_project("guard", "--", "npm", "install", "--no-save", "carrier", status=1)
    assert differences(snapshot(npm_project.project), before) == {}


def test_a_local_archive_is_judged(npm_project, pack):
    assert "BLOCK" in npm_project("guard", "--", "npm", "install", "--no-save", pack.blocked(), status=1)
    npm_project("guard", "--", "npm", "install", pack.npm(name="local", scripts={"install": "touch built"}))
    assert (npm_project.project / "node_modules/local/built").exists()


def test_a_token_reaches_the_registry_but_not_the_client(host, clients):
    clients.use_node("pnpm")
    clients.registry.publish("private")
    clients.server.authorization = "Bearer canary"
    # The hook is the project's own code, which runs inside the client.
    hook = """
    const settings = require('fs').readFileSync(process.env.HOME + '/.npmrc', 'utf8');
    exports.hooks = {
      afterAllResolved(lock, context) { context.log(`sees ${settings} ${process.env.OTHER}`); return lock; },
    };
    """
    host.write({"package.json": manifest(), ".pnpmfile.cjs": hook})
    with (host.home / ".npmrc").open("a") as settings:
        settings.write(f"//127.0.0.1:{clients.server.port}/:_authToken=canary\n")
    output = host("guard", "--verbose", "--", "pnpm", "add", "private", env={"OTHER": "canary"})
    assert "sees registry=" in output and "canary" not in output
    assert (host.project / "node_modules/private/package.json").exists()


def test_yarn_gets_its_token_from_the_front(host, clients):
    clients.use_node("berry")
    clients.registry.publish("private")
    clients.server.authorization = "Bearer canary"
    login = f'npmRegistries:\n  "{clients.server.url}":\n    npmAuthToken: canary\n    npmAlwaysAuth: true\n'
    host.write({".yarnrc.yml": host.read(".yarnrc.yml") + login + "enableGlobalCache: false\n"})
    host.write({"package.json": manifest()})
    host("guard", "--", "yarn", "add", "private")
    assert len(list(host.project.glob(".yarn/cache/private-npm-1.0.0-*.zip"))) == 1


def test_yarn_outlasts_a_quick_tls_greeting(host, clients):
    """The plug-in stands in for a busy machine: it holds Yarn up after each TLS connection's first message."""
    clients.use_node("berry")
    clients.registry.publish("plain")
    stall = """
    const tls = process.getBuiltinModule('tls'), { connect } = tls;
    tls.connect = (...given) => {
      const socket = connect(...given);
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 200);
      return socket;
    };
    module.exports = { name: 'stall', factory: () => ({}) };
    """
    settings = host.read(".yarnrc.yml") + "httpRetry: 0\nplugins: [.yarn/plugins/stall.cjs]\n"
    host.write({"package.json": manifest(), ".yarn/plugins/stall.cjs": stall, ".yarnrc.yml": settings})
    host("guard", "--", "yarn", "add", "plain")
    assert "plain@npm:1.0.0" in host.read("yarn.lock")


def test_a_grant_can_follow_a_refusal(npm_project, registry):
    registry.publish("cached", scripts={"install": "mkdir -p ~/.cache/cached; touch ~/.cache/cached/note"})
    output = npm_project("guard", "--strict", "--", "npm", "install", "cached", status=1)
    assert "--strict" in output and "pkgward grant npm:cached@1.0.0 --cache" in output
    assert not (npm_project.project / "package-lock.json").exists()
    npm_project("grant", "npm:cached@1.0.0", "--cache", "~/.cache/cached")
    npm_project("guard", "--strict", "--", "npm", "install", "cached")
    assert (npm_project.home / ".cache/cached/note").exists()


def test_strict_fails_a_swallowed_refusal(host, registry):
    download = "require('http').get('http://files.invalid/tool.bin').on('error', () => {})"
    registry.publish("fetcher", {"get.js": download}, scripts={"install": "node get.js"})
    registry.lock_all(host)
    assert "Refused a connection to files.invalid" in host("install", "--strict", status=1)
    assert not (host.project / "node_modules").exists()
    assert "Building" not in host("install", "--strict", "--ignore-scripts")
    host("install")


def test_a_granted_host_is_reached_through_the_users_proxy(host, other_server):
    other_server.files["http://files.localhost:8/note"] = b"through the proxy"
    fetch = "require('http').get({host: '127.0.0.1', port: 1023, path: 'http://files.localhost:8/note'}, "
    fetch += "(answer) => answer.pipe(process.stdout))"
    proxy = {"http_proxy": other_server.url.replace("//", "//user:secret@")}
    assert "through the proxy" not in host("run", "--", "node", "-e", fetch, env=proxy)
    assert other_server.asked == []
    assert host("run", "--local-host", "files.localhost:8", "--", "node", "-e", fetch, env=proxy) == "through the proxy"
    assert other_server.requests[0].headers["Proxy-Authorization"] == "Basic dXNlcjpzZWNyZXQ="


def test_a_tunnel_goes_through_the_users_proxy(host, other_server):
    class Tunnel(other_server.Handler):
        def do_CONNECT(self):
            self.wfile.write(f"HTTP/1.1 200 OK\r\n\r\ntunnel to {self.path}".encode())

    other_server.RequestHandlerClass = Tunnel
    connect = ["node", "-e", "require('net').connect(8, 'files.localhost').pipe(process.stdout)"]
    output = host("run", "--local-host", "files.localhost:8", "--", *connect, env={"https_proxy": other_server.url})
    assert output == "tunnel to files.localhost:8"


def test_the_next_install_removes_what_a_killed_one_left(host, registry):
    registry.publish("slow", scripts={"install": "touch started; tail -f started"})
    registry.lock_all(host)
    with host.start(host.binary, "install", "--sandbox-seconds", "120") as process:
        while not (started := list(host.project.glob(".pkgward-*/**/started"))) and process.poll() is None:
            time.sleep(0.05)
        registry.entries.clear()
        registry.publish("quick")
        registry.lock_all(host)
        host("install")
        assert started[0].exists(), "an install that is still running keeps its folder"
        process.send_signal(signal.SIGKILL)
    assert started[0].exists()
    host("install")
    assert not list(host.project.glob(".pkgward-*"))


def test_a_lock_file_of_version_1(host, registry):
    entry = registry.publish("old", {"cli.js": ""}, bin={"old": "cli.js"}, scripts={"install": "touch built"})
    registry.lock_all(host)
    del entry["bin"]
    host.write({"package-lock.json": {"name": "app", "lockfileVersion": 1, "dependencies": {"old": entry}}})
    host("install")
    assert (host.project / "node_modules/old/built").exists() and (host.project / "node_modules/.bin/old").exists()
    assert json.loads(host.read("package-lock.json"))["lockfileVersion"] == 1


def test_a_pnpm_patch_is_applied(host, clients):
    clients.use_node("pnpm")
    clients.registry.publish("base", {"index.js": "old\n"}, scripts={"install": "cp index.js built"})
    patch = "diff --git a/index.js b/index.js\n--- a/index.js\n+++ b/index.js\n@@ -1 +1 @@\n-old\n+patched\n"
    host.write(
        {
            "package.json": manifest(dependencies={"base": "1.0.0"}),
            "pnpm-workspace.yaml": "patchedDependencies:\n  base@1.0.0: fixes/base.patch\n",
            "fixes/base.patch": patch,
        }
    )
    host.unconfined("pnpm", "install", "--lockfile-only")
    host("install")
    assert host.read("node_modules/base/built") == "patched\n"


def test_a_package_cannot_borrow_anothers_grant(host, registry):
    script = {"install": "sh build.sh"}
    registry.publish("trusted", {"build.sh": "echo $FLAVOUR > built"}, scripts=script)
    double = {"package.json": manifest(name="trusted", scripts=script), "build.sh": "echo $FLAVOUR > borrowed"}
    registry.publish("host", {f"node_modules/trusted/{name}": text for name, text in double.items()})
    registry.lock_all(host)
    for name in ("trusted", "host"):
        host("approve", name, "--reason", "a harmless probe", status=None)
    host("grant", "trusted", "--env", "FLAVOUR")
    host("install", env={"FLAVOUR": "canary"})
    assert host.read("node_modules/trusted/built") == "canary\n"
    assert (host.project / "node_modules/host/node_modules/trusted/build.sh").exists()
    assert not list(host.project.rglob("borrowed"))


def test_the_suggested_command_installs_a_git_hook(npm_project):
    npm_project.write({"package.json": manifest(scripts={"prepare": "git config core.hooksPath hooks"})})
    npm_project.commit()
    output = npm_project("guard", "--", "npm", "install")
    assert "hooks" not in npm_project.read(".git/config")
    npm_project.unconfined("sh", "-c", output.split("To run it: ")[1].splitlines()[0])
    assert "hooksPath = hooks" in npm_project.read(".git/config")
