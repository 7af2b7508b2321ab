"""pkgward run and pkgward doctor. Every probe aims at a file or a listener that the test made."""

import socket

import pytest

# Connects by itself, as clients that know nothing of proxies do.
DIRECT = """
import socket, sys
with socket.create_connection((sys.argv[1], int(sys.argv[2]))) as peer:
    peer.sendall(b"GET /tool HTTP/1.0\\r\\n\\r\\n")
    print(peer.makefile().read())
"""
PROXIED = "import sys, urllib.request; print(urllib.request.urlopen(f'http://{sys.argv[1]}:{sys.argv[2]}/tool').read())"
TUNNELLED = """
import http.client, os, sys
peer = http.client.HTTPConnection(os.environ["https_proxy"].removeprefix("http://"))
peer.set_tunnel(sys.argv[1], int(sys.argv[2]))
peer.request("GET", "/tool")
print(peer.getresponse().read())
"""


def test_doctor_proves_each_probe(any_host):
    rows = [line for line in any_host("doctor").splitlines() if line.split()[-2:] == ["works", "refused"]]
    for subject in ("secret file", "environment", "loopback", "unix socket", "write outside", "signal", "daemon"):
        assert any(subject in row for row in rows), subject


@pytest.mark.parametrize("command", [["doctor"], ["run", "--write", ".", "--", "touch", "ran"]])
def test_nothing_runs_where_user_namespaces_are_forbidden(bare_host, command):
    bare_host.write({"tools/bwrap": "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2\nexit 1\n"})
    (bare_host.project / "tools/bwrap").chmod(0o755)
    output = bare_host(*command, status=2, env={"PATH": f"{bare_host.project}/tools:/usr/bin"})
    assert "forbids user namespaces" in output and ("AppArmor" in output or "--security-opt" in output)
    assert not (bare_host.project / "ran").exists()


def test_doctor_names_a_limit_on_user_namespaces(host):
    # Each user namespace has this limit of its own, so the host's stays as it is.
    limited = 'echo 0 > /proc/sys/user/max_user_namespaces && exec "$0" doctor'
    output = host.unconfined("unshare", "--user", "--map-root-user", "sh", "-c", limited, host.binary, status=2)
    assert "user.max_user_namespaces is 0" in output and "sysctl -w user.max_user_namespaces=" in output


def test_doctor_names_a_containers_defaults(host):
    # As Docker does, this marks the root and covers parts of /proc, so that no new one may be mounted.
    container = ["bwrap", "--unshare-user", "--unshare-pid", "--uid", "1000", "--proc", "/proc", "--dev", "/dev"]
    for path in ("/usr", "/bin", "/lib", "/lib64", "/etc", "/proc/sys"):
        container += ["--ro-bind-try", path, path]
    container += ["--tmpfs", "/tmp", "--bind", host.base, host.base, "--ro-bind", host.binary, "/pkgward"]
    output = host.unconfined(*container, "--dir", "/.dockerenv", "/pkgward", "doctor", status=2)
    assert "container's defaults" in output and "--security-opt systempaths=unconfined" in output


def test_the_sandbox_forbids_user_namespaces_itself(host):
    assert "not permitted" in host("run", "--", "unshare", "--user", "true", status=1)


def test_a_missing_bubblewrap_is_named(bare_host):
    assert "apt install bubblewrap" in bare_host("run", "--", "true", status=2, env={"PATH": str(bare_host.home)})


def test_the_project_is_visible_less_its_secrets(any_host):
    any_host.write({"app.txt": "code\n", ".env": "canary", "web/.npmrc": "canary", ".git/config": "canary"})
    (any_host.home / "secret").write_text("canary")
    script = f"cat app.txt .env web/.npmrc .git/config {any_host.home}/secret; echo $TOKEN $WANTED; exit 3"
    env = {"TOKEN": "canary", "WANTED": "passed"}
    assert any_host.unconfined("sh", "-c", script, status=3, env=env).count("canary") == 5
    output = any_host("run", "--env", "WANTED", "--", "sh", "-c", script, status=3, env=env)
    assert "code" in output and "passed" in output and "canary" not in output
    assert [record["status"] for record in any_host.audit("end")] == [3]
    assert "passed" not in str(any_host.audit("start"))


def test_a_socket_in_the_project_is_hidden(host):
    connect = ["python3", "-c", "import socket; socket.socket(socket.AF_UNIX).connect('app.sock')"]
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(host.project / "app.sock"))
        listener.listen()
        host.unconfined(*connect)
        assert "ConnectionRefused" in host("run", "--", *connect, status=1)


def test_writing_needs_leave(host):
    host.write({"pkgward.toml": ""})
    assert "--write" in host("run", "--", "touch", "a", status=1)
    host("run", "--write", "dist", "--", "touch", "dist/a")
    host("run", "--write", ".", "--", "sh", "-c", "touch b && ! touch pkgward.toml")
    assert (host.project / "dist/a").exists() and (host.project / "b").exists()


def test_lock_files_and_settings_stay_read_only(host):
    names = ["package-lock.json", "npm-shrinkwrap.json", "Pipfile.lock", "pylock.toml", "pylock.dev.toml"]
    names += ["requirements.txt", "requirements-dev.txt", "pnpm-workspace.yaml", ".pnpmfile.cjs", "bunfig.toml"]
    host.write(dict.fromkeys([*names, "notes.txt"], ""))
    host("run", "--write", ".", "--", "sh", "-c", 'for name; do echo changed > "$name"; done', "-", *names, "notes.txt")
    assert [name for name in [*names, "notes.txt"] if host.read(name)] == ["notes.txt"]


def test_the_home_folder_is_no_project(bare_host):
    assert "home folder" in bare_host("run", "--", "true", status=2, env={"HOME": str(bare_host.project)})


def test_a_limit_is_named(host):
    assert "--sandbox-seconds" in host("run", "--sandbox-seconds", "1", "--", "sleep", "60", status=137)


@pytest.mark.parametrize("client", [DIRECT, PROXIED, TUNNELLED], ids=["direct", "proxied", "tunnelled"])
def test_only_a_granted_host_is_reached(any_host, file_server, client):
    file_server.files["/tool"] = b"the tool"
    fetch = ["--", "/usr/bin/python3", "-c", client, "files.localhost", file_server.port]
    name = f"files.localhost:{file_server.port}"

    assert "refused files.localhost" in any_host("run", "--local-host", f"other.{name}", *fetch, status=1)
    assert "local or link-local" in any_host("run", "--host", name, *fetch, status=None)
    assert file_server.asked == []
    assert len(any_host.audit("refusal")) == 2

    assert "the tool" in any_host("run", "--local-host", name, *fetch)
    assert [record["host"] for record in any_host.audit("connection")] == [name]
