"""The mirror's queue, its decisions and its webhook."""

import json
from datetime import UTC, datetime

from loopback import Answer
from mirror_host import BEARER, hostile_wheel, sha256

from bench.mirror_services import wait_for


def url_dependent(pack, name="linked", version="1.0.0", url="https://files.example/helper.tgz"):
    """It gets `review`."""
    return pack.npm(name=name, version=version, dependencies={"helper": url})


def test_the_queue_is_whole_and_in_order_of_risk(store, start_mirror, mirror_upstream, pack):
    mirror = start_mirror("--store", store, *mirror_upstream.flags)
    for archive in (url_dependent(pack), pack.blocked(), pack.npm()):
        mirror.scan(archive)
    unreadable = pack.write("broken-1.0.tar.gz", b"no archive")
    assert mirror.ask(mirror_upstream.publish(unreadable)).status == 403
    after, verdicts = "", []
    while after is not None:
        page = mirror.ask(f"/v1/queue?limit=1&after={after}").json
        assert page["total"] == 3
        verdicts += [package["verdict"] for package in page["packages"]]
        after = page["next"]
    assert verdicts == ["error", "block", "review"] and mirror.metric("pkgward_held") == 3
    assert mirror.ask("/v1/queue?after=npm/demo").status == 400
    assert mirror.decide(sha256(unreadable), "approve").status == 404
    mirror.decide(sha256(unreadable), "deny")

    # What a new policy lets pass must not use up the page.
    (mirror.folder / "pkgward.toml").write_text(
        f'[[waiver]]\nsha256 = "{sha256(pack.blocked())}"\nreason = "a drill"\n'
    )
    mirror.reload()
    page = mirror.ask("/v1/queue?limit=1").json
    assert ([package["name"] for package in page["packages"]], page["total"], page["next"]) == (["linked"], 1, None)
    store.run("DELETE FROM verdicts")
    assert "no longer in the store" in mirror.ask("/v1/queue").json["packages"][0]["error"]


def test_an_entry_is_listed_once_with_who_asked(start_mirror, mirror_upstream, pack):
    mirror = start_mirror(*mirror_upstream.flags)
    archive = pack.blocked()
    path = mirror_upstream.publish(archive)
    for headers in ({}, {}, BEARER):
        assert mirror.ask(path, headers=headers).phrase.endswith(f"See {mirror.url}/queue#{sha256(archive)}")
    mirror.scan(archive)
    (entry,) = mirror.ask("/v1/queue").json["packages"]
    assert entry == mirror.ask(f"/v1/queue/{sha256(archive)}").json
    assert entry["admission"]["places"] == ["npm/always-blocks/1.0.0", f"sha256/{sha256(archive)}"]
    requests = entry["admission"]["requests"]
    assert [(one["client"], one["count"]) for one in requests["by"]] == [("127.0.0.1", 3), ("analyst", 1)]
    assert (requests["count"], requests["clients"]) == (4, 2)


def test_an_approval_expires(store, start_mirror, mirror_upstream, pack):
    mirror = start_mirror("--store", store, *mirror_upstream.flags)
    archive = pack.blocked()
    path = mirror_upstream.publish(archive)
    assert mirror.ask(path).status == 403
    for fields in [
        {"expiry": "2999-01-01"},
        *({"expires": day} for day in ("2001-01-01", "2999-02-30", "soon", "", 7)),
    ]:
        assert mirror.decide(sha256(archive), "approve", **fields).status == 400, fields
    assert mirror.ask(path).status == 403
    year = datetime.now(UTC).year + 1
    assert mirror.decide(sha256(archive), "approve", expires=f"{year}-01-31").json["expires"] == f"{year}-01-31"
    assert (mirror.ask(path).status, mirror.queue()) == (200, [])

    store.run("UPDATE decisions SET expires = '2001-01-01'")
    assert mirror.queue() == ["always-blocks"]
    assert "its approval expired on 2001-01-01" in mirror.ask(path).phrase
    assert mirror.ask(f"/v1/decisions/{sha256(archive)}").json["expired"] is True


def test_decisions_are_listed_found_and_withdrawn(store, start_mirror, pack):
    mirror = start_mirror("--store", store)
    archives = [pack.blocked("first"), pack.blocked("first", "2.0.0"), hostile_wheel(pack, "Py_Thing")]
    mirror.decide(sha256(archives[2]), "deny")  # before its bytes are seen
    for archive in archives:
        mirror.scan(archive)
    for archive in archives[:2]:
        assert mirror.decide(sha256(archive), "approve").json["admitted"] is True

    def found(query):
        return sorted(one["sha256"] for one in mirror.ask(f"/v1/decisions?{query}").json["decisions"])

    digests = [sha256(archive) for archive in archives]
    assert found("name=first") == sorted(digests[:2]) and found("name=npm:first@2.0.0") == [digests[1]]
    assert found("name=py.thing") == [digests[2]] and found("name=pypi:first") == []
    assert sorted(found("limit=2") + found(f"after={mirror.ask('/v1/decisions?limit=2').json['next']}")) == sorted(
        digests
    )

    assert mirror.withdraw(digests[0], headers={}).status == 401
    assert [mirror.withdraw(digests[0]).status for _ in range(2)] == [200, 404]
    assert mirror.queue() == ["first"] and mirror.verdict(archives[0]).json["admission"]["admitted"] is False
    (event,) = mirror.events("withdrawn")
    assert (event["package"], event["by"], bool(event["rules"])) == ("npm:first@1.0.0", "analyst", True)


def test_an_approval_carries_over_if_the_policy_says_so(store, start_mirror, mirror_upstream, pack):
    mirror = start_mirror("--store", store, *mirror_upstream.flags)
    approved = url_dependent(pack)
    others = [url_dependent(pack, version="1.0.1"), url_dependent(pack, "stranger")]
    others.append(url_dependent(pack, version="1.0.2", url="https://other.example/helper.tgz"))
    paths = [mirror_upstream.publish(archive) for archive in (approved, *others)]

    def statuses():
        return [mirror.ask(path).status for path in paths]

    assert statuses() == [403] * 4
    mirror.decide(sha256(approved), "approve")
    assert statuses() == [200, 403, 403, 403]
    (mirror.folder / "pkgward.toml").write_text("carry-approvals = true\n")
    mirror.reload()
    assert (mirror.ask("/v1/queue").json["total"], statuses()) == (2, [200, 200, 403, 403])
    assert mirror.verdict(others[0]).json["admission"]["decision"]["sha256"] == sha256(approved)
    mirror.decide(sha256(others[0]), "deny")
    assert statuses() == [200, 403, 403, 403]
    for archive in (others[0], approved):
        mirror.withdraw(sha256(archive))
    assert (len(mirror.queue()), statuses()) == (4, [403] * 4)


def test_a_webhook_hears_of_each_hold_once(store, start_mirror, mirror_upstream, other_server, pack):
    other_server.files["/hook/secret"] = b"ok"
    other_server.faults["/hook/secret"] = iter([Answer(500)])
    flags = ["--store", store, *mirror_upstream.flags, "--webhook", f"{other_server.url}/hook/secret"]
    flags += ["--public-url", "https://mirror.example"]
    replicas = [start_mirror(*flags, name=name) for name in ("one", "other")]
    archive = pack.blocked()
    paths = [mirror_upstream.publish(archive), mirror_upstream.publish(pack.npm())]
    for replica in replicas:
        assert [replica.ask(path).status for path in paths] == [403, 200]
        replica.scan(archive)
    (failure,) = wait_for("the failure", lambda: sum((replica.events("webhook-failed") for replica in replicas), []))
    assert "HTTP 500" in failure["reason"] and "secret" not in failure["reason"]
    store.run("UPDATE announcements SET due = 1")  # as if the pause were over
    wait_for("the second attempt", lambda: len(other_server.requests) == 2)
    message = json.loads(other_server.requests[1].body)
    assert (message["package"], message["verdict"]) == ("npm:always-blocks@1.0.0", "block")
    assert message["url"] == f"https://mirror.example/queue#{sha256(archive)}" and message["url"] in message["text"]
    assert "always-blocks.invalid" not in message["text"]

    replicas[0].ask(paths[0])
    replicas[1].scan(pack.blocked("second"))
    wait_for("the next hold", lambda: len(other_server.requests) == 3)
    assert json.loads(other_server.requests[2].body)["package"] == "npm:second@1.0.0"


def test_no_local_path_reaches_a_client(start_mirror, pack, tmp_path):
    denied, lapsed = pack.npm(), pack.blocked()
    (tmp_path / "base.toml").write_text('deny = ["demo"]\n')
    waiver = f'[[waiver]]\nsha256 = "{sha256(lapsed)}"\nreason = "a drill"\nexpires = "2001-01-01"\n'
    (tmp_path / "house.toml").write_text(f'extends = ["base.toml"]\n{waiver}')
    mirror = start_mirror("--policy", tmp_path / "house.toml")
    answers = [mirror.scan(denied), mirror.scan(lapsed), mirror.ask("/v1/scan", "POST", lapsed.read_bytes()[:60])]
    shown = b"".join(answer.body for answer in [*answers, mirror.ask("/v1/queue?format=html")]).decode()
    assert "denied by base.toml" in shown and "house.toml" in shown and str(tmp_path) not in shown
