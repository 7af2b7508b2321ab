"""The boundary with its own kernel, under `doctor`, `run`, `install` and `guard`."""

import os
import shutil

import pytest

GVISOR = ("--boundary", "gvisor")
WHICH_KERNEL = "uname -r > kernel"


def had_own_kernel(host, folder):
    return host.read(f"{folder}/kernel").strip() not in ("", os.uname().release)


def test_doctor_proves_it(any_host):
    any_host.require_gvisor()
    output = any_host("doctor", *GVISOR)
    assert "The sandbox holds." in output and output.count("refused") == 10


def test_run_has_the_same_view_proxy_and_log(gvisor_host, file_server):
    host = gvisor_host
    host.write({".env": "SECRET=1", "notes": "plain", "dist/old": ""})
    file_server.files["/file"] = b"granted"
    fetch = f"import urllib.request as web; print(web.urlopen('{file_server.url}/file').read().decode())"
    script = f"""cat .env notes; echo; ls; touch new; cd dist; {WHICH_KERNEL}; touch own; chmod u+s own
    /usr/bin/python3 -c "{fetch}"; getent hosts other.example; exit 7"""
    flags = ["--write", "dist", "--local-host", f"127.0.0.1:{file_server.port}"]
    output = host("run", *GVISOR, *flags, "--", "sh", "-c", script, status=7)
    assert "SECRET" not in output and "plain" in output and "dist\nnotes\n" in output and "granted\n" in output
    assert "Read-only file system" in output and "refused other.example" in output
    assert had_own_kernel(host, "dist") and not (host.project / "dist/own").stat().st_mode & 0o4000
    assert [record["boundary"] for record in host.audit("start")] == ["gvisor"]
    assert [record["host"] for record in host.audit("connection")] == [f"127.0.0.1:{file_server.port}"]


@pytest.mark.parametrize(
    ("flag", "script", "sign"),
    [
        ("--sandbox-seconds=1", "sleep 30", "the limit of 1 s"),
        ("--sandbox-memory=150", "perl -e '$_ = \"x\" x shift; sleep 30' 200000000", "the limit of 150 MiB"),
        ("--sandbox-processes=8", "for n in $(seq 20); do sleep 30 & done", "Cannot fork"),
    ],
    ids=["time", "memory", "processes"],
)
def test_the_limits_hold(gvisor_host, flag, script, sign):
    assert sign in gvisor_host("run", *GVISOR, flag, "--", "sh", "-c", script, status=None)


def test_guard_builds_under_it(gvisor_host, registry):
    registry.publish("builder", scripts={"install": WHICH_KERNEL})
    gvisor_host.write({"package.json": {}, ".npmrc": f"registry={registry.server.url}/\n"})
    gvisor_host("guard", *GVISOR, "--", "npm", "install", "builder")
    assert had_own_kernel(gvisor_host, "node_modules/builder")
    assert {record["boundary"] for record in gvisor_host.audit("start")} == {"gvisor"}


def test_a_policy_demands_it_for_a_waived_package(gvisor_host, registry):
    host = gvisor_host
    for name in ("waived", "usual"):
        registry.publish(name, scripts={"install": WHICH_KERNEL})
    registry.lock_all(host)
    (digest,) = (report["sha256"] for report in host.reports("package-lock.json") if report["name"] == "waived")
    rules = '[rules]\n"manifest.install-script" = "review"\n'
    waivers = f'[[waiver]]\nsha256 = "{digest}"\nreason = "read"\n'
    host.write({"pkgward.toml": f'gvisor = "waived"\nfail-on = "block"\n{rules}{waivers}'})
    host("install", "--boundary", "bubblewrap")
    assert [had_own_kernel(host, f"node_modules/{name}") for name in ("waived", "usual")] == [True, False]


@pytest.mark.parametrize("demand", ["flag", "policy"])
@pytest.mark.parametrize("command", ["doctor", "run", "install", "guard"])
def test_nothing_runs_if_it_is_missing(bare_host, registry, command, demand):
    tools = bare_host.base / "bin"
    tools.mkdir()
    (tools / "bwrap").symlink_to(shutil.which("bwrap"))
    registry.lock_all(bare_host)
    if demand == "policy":
        bare_host.write({"pkgward.toml": 'gvisor = "all"'})
    words = {"run": ["--", "true"], "guard": ["--", "npm", "install"]}.get(command, [])
    flags = GVISOR if demand == "flag" else ()
    assert "apt install runsc" in bare_host(command, *flags, *words, status=2, env={"PATH": str(tools)})
    assert not (bare_host.project / "node_modules").exists()


def test_nothing_runs_if_it_cannot_start(host):
    tools = host.base / "bin"
    tools.mkdir()
    (tools / "runsc").write_text("no program")
    (tools / "runsc").chmod(0o755)
    path = {"PATH": f"{tools}:{os.environ['PATH']}"}
    output = host("run", *GVISOR, "--write", ".", "--", "touch", "ran", status=2, env=path)
    assert "nothing was run" in output and not (host.project / "ran").exists()


def test_an_unknown_demand_is_a_fault(bare_host):
    bare_host.write({"pkgward.toml": 'gvisor = "some"'})
    assert "pkgward.toml:1" in bare_host("run", "--", "true", status=2)
