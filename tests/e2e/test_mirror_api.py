"""The admission API of `pkgward serve`, and its operation."""

import base64
import http.client
import json
import os
import signal
import socket
from concurrent.futures import ThreadPoolExecutor

import jsonschema
import openapi_spec_validator
import pytest
from mirror_host import BEARER, TOKEN, hostile_wheel, sha256

from bench.mirror_services import ask, wait_for

NO_COMMANDS = """
summary = "Runs a command"
why = "Our builds need none."
lookalikes = "None."
message = "runs a command, against the house rules"

[[match]]
fact = ["process.run"]
severity = "high"
verdict = "block"
"""


def write_rules(folder):
    (folder / "tampering").mkdir(parents=True, exist_ok=True)
    (folder / "tampering/house.toml").write_text(NO_COMMANDS)
    return folder


def command_runner(pack):
    return pack.npm({"index.js": "exports.list = () => require('child_process').execSync('ls');"}, "lister")


def test_a_scan_gives_the_report_of_the_command(start_mirror, pack, pkgward):
    mirror = start_mirror()
    for archive, admitted in [(pack.npm(), True), (pack.blocked(), False), (hostile_wheel(pack, "bad"), False)]:
        assert mirror.verdict(archive).status == 404
        served = mirror.scan(archive).json
        assert mirror.verdict(archive).json == served == mirror.scan(archive).json
        assert mirror.ask(f"/v1/verdicts/{sha256(archive).upper()}").json == served
        assert served.pop("admission")["admitted"] is admitted
        assert served | {"input": "", "approve": ""} == pkgward.report(archive) | {"input": "", "approve": ""}
    assert mirror.metric("pkgward_scans_total") == 3
    assert mirror.metric('pkgward_requests_total{route="/v1/scan",status="200"}') == 6


def test_answers_fit_the_openapi_document(start_mirror, pack):
    mirror = start_mirror()
    document = mirror.ask("/v1/openapi.json").json
    openapi_spec_validator.validate(document)
    bad = pack.blocked()
    for path, method, answer in [
        ("/v1/scan", "post", mirror.scan(bad)),
        ("/v1/scan", "post", mirror.ask("/v1/scan", "POST", b"no archive")),
        ("/v1/queue", "get", mirror.ask("/v1/queue")),
        ("/v1/decisions/{sha256}", "put", mirror.decide(sha256(bad), "deny")),
        ("/v1/decisions/{sha256}", "put", mirror.decide("0" * 64, "approve")),
        ("/v1/decisions/{sha256}", "get", mirror.ask(f"/v1/decisions/{sha256(bad)}")),
        ("/v1/verdicts/{sha256}", "get", mirror.verdict(bad)),
        ("/v1/decisions", "get", mirror.ask("/v1/decisions")),
        ("/v1/queue/{sha256}", "get", mirror.ask(f"/v1/queue/{sha256(bad)}")),
        ("/v1/decisions/{sha256}", "delete", mirror.withdraw(sha256(bad))),
        ("/v1/search", "get", mirror.ask("/v1/search?rule=fetch-exec")),
        ("/v1/session", "get", mirror.ask("/v1/session", headers=BEARER)),
        ("/healthz", "get", mirror.ask("/healthz")),
    ]:
        content = document["paths"][path][method]["responses"][str(answer.status)]["content"]
        schema = content[answer.headers["Content-Type"]]["schema"]
        jsonschema.validate(answer.json, schema | {"components": document["components"]})


def test_bad_requests_are_named(start_mirror, pack):
    mirror = start_mirror("--max-body", "64K")
    for body in [b"", b"#!/bin/sh\n", pack.npm().read_bytes()[:60]]:
        answer = mirror.ask("/v1/scan", "POST", body)
        assert (answer.status, answer.json["verdict"], answer.json["admission"]["admitted"]) == (422, "error", False)
        assert str(mirror.folder) not in answer.json["error"]
        assert mirror.decide(answer.json["sha256"], "approve").status == 404
    assert mirror.ask("/v1/scan", "POST", bytes(2_000_000)).status == 413
    assert mirror.ask("/v1/scan", "POST", iter([bytes(50_000)] * 2)).status == 413  # chunked
    assert mirror.ask("/v1/scan", "POST", iter([pack.npm().read_bytes()])).status == 200
    assert not list(mirror.folder.rglob("incoming-*"))
    for path in ["/v1/verdicts/abc", "/v1/queue?limit=0", "/v1/queue?limit=x", "/v1/queue?format=pdf"]:
        assert mirror.ask(path).status == 400
    for body in ["", "[]", "[" * 5000, '{"action": "approve"}', '{"action": 1, "reason": "x"}']:
        assert mirror.ask(f"/v1/decisions/{'0' * 64}", "PUT", body, BEARER).status == 400
    assert mirror.ask("/v1/scan").status == 405
    for path in ["/", "/npm/demo", "/pypi/simple/demo/", "/tokens"]:
        assert mirror.ask(path).status == 404


def test_a_connection_serves_several_requests(start_mirror, pack):
    connection = http.client.HTTPConnection(start_mirror().url.removeprefix("http://"))
    ports = set()
    for method, path, body in [("POST", "/v1/scan", pack.npm().read_bytes()), ("HEAD", "/healthz", None)] * 2:
        connection.request(method, path, body)
        response = connection.getresponse()
        response.read()
        assert response.status == 200
        ports.add(connection.sock.getsockname())
    assert len(ports) == 1


@pytest.mark.parametrize(
    ("sent", "statuses"),
    [
        (b"GET /healthz HTTP/1.1\r\n\r\nGET /none HTTP/1.1\r\nConnection: close\r\n\r\n", [b"200", b"404"]),
        (b"GET /healthz HTTP/1.0\r\n\r\n", [b"200"]),
        (b"no request\r\n\r\n", [b"400"]),
        (b"GET /healthz HTTP/1.1\r\nLong: " + b"x" * 40_000, [b"400"]),
        (b"POST /v1/scan HTTP/1.1\r\nHost: localhost\r\nTransfer-Encoding: chunked\r\n\r\nzz\r\n", [b"400"]),
        (b"POST /v1/scan HTTP/1.1\r\nHost: localhost\r\nContent-Length: 1\r\nContent-Length: 2\r\n\r\nxx", [b"400"]),
    ],
    ids=["pipelined", "old", "malformed", "long", "bad-chunk", "two-lengths"],
)
def test_requests_are_framed_strictly(start_mirror, sent, statuses):
    with socket.create_connection(("127.0.0.1", int(start_mirror().url.rpartition(":")[2])), timeout=60) as connection:
        connection.sendall(sent)
        answers = connection.makefile("rb").read()
    assert [answer[:3] for answer in answers.split(b"HTTP/1.1 ")[1:]] == statuses


def test_it_listens_on_ipv6(start_mirror, pack):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("this machine has no IPv6")
    mirror = start_mirror(listen="[::]:0")
    for url in (mirror.url.replace("127.0.0.1", "[::1]"), mirror.url):
        assert ask(f"{url}/v1/scan", "POST", pack.npm().read_bytes(), BEARER).status == 200
    assert [event["client"] for event in mirror.events("scanned")] == ["::1", "127.0.0.1"]


def test_decisions_empty_the_queue_and_change_the_verdict(start_mirror, pack):
    mirror = start_mirror()
    honest, first, second = pack.npm(), pack.blocked("first"), pack.blocked("second")
    for archive in (honest, first, second):
        mirror.scan(archive)
    page = mirror.ask("/v1/queue?limit=1").json
    rest = mirror.ask(f"/v1/queue?after={page['next']}").json
    assert sorted(package["name"] for package in page["packages"] + rest["packages"]) == ["first", "second"]
    assert rest["next"] is None
    html = mirror.ask("/v1/queue", headers={"Accept": "text/html"})
    assert html.headers["Content-Type"].startswith("text/html")
    assert sha256(first).encode() in html.body and sha256(honest).encode() not in html.body

    assert mirror.decide(sha256(first), "approve", "a drill").json["by"] == "analyst"
    assert mirror.queue() == ["second"]
    approved = mirror.verdict(first).json
    assert (approved["verdict"], approved["admission"]["admitted"]) == ("sandbox", True)
    for archive in (first, second, honest):
        mirror.decide(sha256(archive), "deny", "not wanted")
        denied = mirror.verdict(archive).json
        assert denied["verdict"] == "block" and "not wanted" in denied["admission"]["reason"]
    assert mirror.queue() == []
    assert [event["action"] for event in mirror.events("decided")] == ["approve", "deny", "deny", "deny"]


def test_who_needs_a_token(start_mirror, tmp_path):
    (tmp_path / "readers").write_bytes(b"\xef\xbb\xbf# builders\r\n\r\na-token-for-reading\r\n")
    reader = {"Authorization": "bearer a-token-for-reading"}
    password = {"Authorization": "Basic " + base64.b64encode(f"me:{TOKEN}".encode()).decode()}
    flags = ["--reader-token-file", tmp_path / "readers"]
    local = start_mirror(*flags)
    assert local.ask("/v1/queue").status == 200
    for from_outside in ["Host", "Origin", "X-Forwarded-For"]:
        assert local.ask("/v1/queue", headers={from_outside: "site.example"}).status == 401
    for headers in [{}, reader, password, {"Authorization": "Bearer"}, {"Authorization": f"Bearer {TOKEN}x"}]:
        assert local.decide("0" * 64, "deny", headers=headers).status == 401
    assert local.ask(f"/v1/decisions/{'0' * 64}").status == 404

    public = start_mirror(*flags, "--private-front", listen="0.0.0.0:0", name="public")
    for path, status in [
        ("/v1/queue", 200),
        ("/metrics", 200),
        (f"/v1/verdicts/{'0' * 64}", 404),
        ("/npm/-/ping", 200),
    ]:
        assert public.ask(path).status == 401
        assert [public.ask(path, headers=headers).status for headers in (reader, BEARER, password)] == [status] * 3
    assert public.ask("/v1/scan", "POST", b"x").status == 401
    assert public.ask("/healthz").status == 200
    assert TOKEN not in (public.folder / "audit.jsonl").read_text()


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--listen", "8080"], "HOST:PORT"),
        (["--npm-upstream", "registry.example"], "https://"),
        (["--route", "@acme/*=https://me:secret@npm.example/"], "npm:PATTERN=URL"),
        (["--trusted-proxy", "10.0.0.0/33"], "ADDRESS/BITS"),
        (["--webhook", "short"], "--webhook"),
        (["--cache-size", "lots"], "--cache-size"),
        (["--token-file", "short"], "short:1: a token needs"),
        (["--store", "mysql://me:secret@127.0.0.1/db"], "neither a path nor"),
        (["--store", "postgresql://me:secret%@127.0.0.1/db"], "not a valid PostgreSQL URL"),
    ],
)
def test_bad_flags_stop_the_start(pkgward, tmp_path, flags, cause):
    (tmp_path / "short").write_text("secret\n")
    done = pkgward("serve", *flags, status=2, env={"XDG_STATE_HOME": str(tmp_path)})
    assert cause in done.stderr and "secret" not in done.stderr


def test_a_reload_takes_policy_rules_and_tokens_or_nothing(start_mirror, pack, tmp_path):
    rules = write_rules(tmp_path / "rules")
    (rules / "tampering/house.toml").write_text(NO_COMMANDS.replace('"block"', '"allow"'))
    mirror = start_mirror("--rules", rules)
    lister = command_runner(pack)
    assert mirror.scan(lister).json["verdict"] == "allow"

    (mirror.folder / "pkgward.toml").write_text('deny = ["lister"]\n')
    (mirror.folder / "audit.jsonl").rename(mirror.folder / "rotated.jsonl")
    assert mirror.reload() == "pkgward: reloaded"
    assert mirror.verdict(lister).json["verdict"] == "block"
    assert len(mirror.events("reloaded")) == 1 and mirror.events("scanned") == []

    (mirror.folder / "pkgward.toml").write_text("deny = [")
    (mirror.folder / "tokens").write_text("a-token-that-is-new\n")
    assert "not reloaded: pkgward.toml:1" in mirror.reload()
    assert mirror.verdict(lister).json["verdict"] == "block"
    assert mirror.decide("0" * 64, "deny").status == 200

    (mirror.folder / "pkgward.toml").unlink()
    write_rules(rules)
    mirror.reload()
    assert mirror.decide("0" * 64, "deny").status == 401
    assert mirror.verdict(lister).status == 404
    assert "house rules" in mirror.scan(lister).json["admission"]["reason"]


def test_a_preview_lists_what_would_be_refused(start_mirror, mirror_upstream, pack, pkgward, tmp_path):
    places = ["--store", tmp_path / "store.sqlite", "--cache", tmp_path / "cache"]
    mirror = start_mirror(*mirror_upstream.flags, *places)
    lister = command_runner(pack)
    path = mirror_upstream.publish(lister)
    assert [mirror.ask(path).status, mirror.scan(pack.npm()).status, mirror.scan(pack.blocked()).status] == [200] * 3

    def preview(*flags, status):
        done = pkgward("preview", "--format", "jsonl", *places, *flags, status=status)
        return [(report["name"], report["verdict"]) for report in map(json.loads, done.stdout.splitlines())]

    assert preview(status=0) == []
    (tmp_path / "new.toml").write_text('deny = ["demo"]\n')
    assert preview("--policy", "new.toml", status=1) == [("demo", "block")]
    rules = ["--rules", write_rules(tmp_path / "rules")]
    assert preview(*rules, status=1) == [("lister", "block")]
    (tmp_path / "cache" / sha256(lister)).unlink()
    assert preview(*rules, "--thorough", status=2) == [("lister", "error")]
    assert preview(*rules, "--thorough", *mirror_upstream.flags, status=1) == [("lister", "block")]
    assert mirror.ask(path).status == 200
    assert "does not exist" in pkgward("preview", "--store", "typo.sqlite", status=2).stderr


def test_the_cache_keeps_its_size_and_drops_the_least_used(start_mirror, mirror_upstream, pack, tmp_path):
    mirror = start_mirror(*mirror_upstream.flags, "--cache", tmp_path / "cache", "--cache-size", "250K")
    archives = [pack.npm({"data.bin": os.urandom(100_000)}, name) for name in "abc"]
    archives.append(pack.npm({"data.bin": os.urandom(300_000)}, "larger-than-the-cache"))
    paths = [mirror_upstream.publish(archive) for archive in archives]
    for i in (0, 1, 0, 2):
        assert mirror.ask(paths[i]).body == archives[i].read_bytes()
    assert set(os.listdir(tmp_path / "cache")) == {sha256(archives[0]), sha256(archives[2]), "pages"}
    for i in (1, 3):
        assert mirror.ask(paths[i]).body == archives[i].read_bytes()
    wait_for("the cache to shrink", lambda: mirror.metric("pkgward_cache_bytes") <= 250 * 1024)
    assert mirror.metric("pkgward_scans_total") == 4


def test_sigterm_lets_open_requests_finish(start_mirror, mirror_upstream, pack):
    mirror = start_mirror(*mirror_upstream.flags, "--wait", 100)
    archive = pack.npm()
    mirror_upstream.open.clear()
    with ThreadPoolExecutor() as pool:
        download = pool.submit(mirror.ask, mirror_upstream.publish(archive))
        wait_for("the download", lambda: mirror_upstream.downloads)
        mirror.process.send_signal(signal.SIGTERM)
        wait_for("the drain", lambda: mirror.ask("/healthz").status == 503)
        mirror_upstream.open.set()
        assert download.result().body == archive.read_bytes()
    assert mirror.process.wait(60) == 0
