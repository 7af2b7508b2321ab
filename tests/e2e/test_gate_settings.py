"""Each client's own settings for TLS and for logging in."""

import json

import pytest
from gate_samples import Authority, basic, berry_lock
from loopback import Index, Registry, serving


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path)


def fill(texts, **values):
    return {name: text.format(**values) for name, text in texts.items()}


def lock_leaf(project, server, pack, client):
    if client == "pip":
        index = Index(server)
        index.lock(project, index.publish(pack.wheel()))
        return
    registry = Registry(server, pack)
    entry = registry.publish("leaf")
    if client == "npm":
        registry.lock_all(project)
    elif client == "berry":
        project.write({"yarn.lock": berry_lock("leaf@npm:1.0.0")})
        project.env["YARN_NPM_REGISTRY_SERVER"] = server.url
    else:
        project.write({"bun.lock": {"packages": {"leaf": ["leaf@1.0.0", "", {}, entry["integrity"]]}}})


@pytest.mark.parametrize(
    ("client", "files", "env"),
    [
        ("npm", {".npmrc": "cafile={other}"}, {"NODE_EXTRA_CA_CERTS": "{ca}", "SSL_CERT_FILE": "{other}"}),
        ("npm", {".npmrc": 'ca="{inline}"'}, {}),
        ("npm", {".npmrc": 'ca[]="{inline}"\nca[]="{other_inline}"'}, {}),
        ("npm", {"prefix/etc/npmrc": "cafile={ca}"}, {"PREFIX": "prefix"}),
        ("berry", {".yarnrc.yml": "httpsCaFilePath: {ca}"}, {}),
        ("bun", {"bunfig.toml": '[install]\nregistry = "{url}"\ncafile = "{ca}"'}, {}),
        ("pip", {"../home/.config/pip/pip.conf": "[global]\r\ncert = {ca}\r\n"}, {}),
    ],
)
def test_authorities(project, pack, authority, tmp_path, client, files, env):
    ca, other = authority.certificate, Authority(tmp_path, "other").certificate
    inline, other_inline = (path.read_text().replace("\n", "\\n") for path in (ca, other))
    with serving(authority.context) as server:
        values = {"ca": ca, "other": other, "inline": inline, "other_inline": other_inline, "url": server.url}
        lock_leaf(project, server, pack, client)
        project.write(fill(files, **values))
        assert project.report(env=fill(env, **values))["verdict"] == "allow"


@pytest.mark.parametrize(
    ("client", "files"),
    [
        ("npm", {".npmrc": "//{host}/:certfile={ca}\n//{host}/:keyfile={key}"}),
        (
            "berry",
            {".yarnrc.yml": "networkSettings:\n  127.0.0.1: {{httpsCertFilePath: {ca}, httpsKeyFilePath: {key}}}"},
        ),
        ("pip", {"../home/.pip/pip.conf": "[install]\nclient-cert = {both}"}),
    ],
)
def test_client_certificates(project, pack, authority, tmp_path, client, files):
    authority.require_client_certificate()
    both = tmp_path / "both.pem"
    both.write_text(authority.certificate.read_text() + authority.key.read_text())
    flags = ["--ca-file", authority.certificate, "--retries", 0]
    with serving(authority.context) as server:
        lock_leaf(project, server, pack, client)
        project("scan", *flags, status=2)
        project.write(
            fill(files, host=f"127.0.0.1:{server.port}", ca=authority.certificate, key=authority.key, both=both)
        )
        assert project.report(*flags)["verdict"] == "allow"


def test_strict_ssl_is_not_followed(project, pack, authority):
    with serving(authority.context) as server:
        lock_leaf(project, server, pack, "npm")
        project.write({".npmrc": "strict-ssl=false"})
        error = project.report(status=2)["error"]
    assert "strict-ssl=false is not followed" in error and "--ca-file" in error


@pytest.mark.parametrize(
    ("client", "files", "env"),
    [
        ("npm", {".npmrc": "registry={url}/api/npm/\n//{host}/api/npm/:_authToken=token"}, {}),
        ("npm", {".npmrc": "//{host}/:_authToken=token${{EMPTY}}"}, {"EMPTY": ""}),
        ("berry", {}, {"YARN_NPM_AUTH_TOKEN": "token"}),
        ("berry", {".yarnrc.yml": "npmAuthToken: ${{UNSET:-token}}"}, {}),
        (
            "berry",
            {"../.yarnrc.yml": "npmRegistries:\n  //{host}:\n    npmAuthToken: ${{SET:-other}}"},
            {"SET": "token"},
        ),
        ("bun", {"bunfig.toml": '[install]\nregistry = {{url = "{url}", token = "$SET"}}'}, {"SET": "token"}),
    ],
)
def test_tokens(project, pack, file_server, client, files, env):
    lock_leaf(project, file_server, pack, client)
    file_server.authorization = "Bearer token"
    project.write(fill(files, url=file_server.url, host=f"127.0.0.1:{file_server.port}"))
    assert project.report(env=env | {"npm_config_replace_registry_host": "never"})["verdict"] == "allow"


def test_pip_leaves_an_empty_variable_as_written(project, file_server):
    project.write({"requirements.txt": f"a @ {file_server.url}/${{EMPTY}}/a.whl"})
    project("scan", status=2, env={"EMPTY": ""})
    assert file_server.asked == ["/${EMPTY}/a.whl"]


def test_a_registrys_token_goes_to_no_other_host(project, pack, file_server, other_server):
    lock_leaf(project, other_server, pack, "npm")
    project.write({".npmrc": f"registry={file_server.url}/\n//127.0.0.1:{file_server.port}/:_authToken=token"})
    project("scan")
    assert {request.headers["Authorization"] for request in other_server.requests} == {None}


@pytest.mark.parametrize(("table", "prefix"), [("uv.index", "UV_INDEX"), ("poetry.source", "POETRY_HTTP_BASIC")])
def test_the_variables_of_a_named_index(project, pack, index, table, prefix):
    lock_leaf(project, index.server, pack, "pip")
    index.server.authorization = basic("me:secret")
    project.write({"pyproject.toml": f'[[tool.{table}]]\nname = "our-index"\nurl = {json.dumps(index.url)}\n'})
    project("scan", status=2)
    project("scan", env={f"{prefix}_OUR_INDEX_USERNAME": "me", f"{prefix}_OUR_INDEX_PASSWORD": "secret"})


def test_a_keyring_has_the_password(project, pack, index):
    project.write({"requirements.txt": f"-i {index.url.replace('//', '//me@')}\n{index.publish(pack.wheel())}"})
    index.server.authorization = basic("me:secret")
    project.write({"bin/keyring": f'#!/bin/sh\n[ "$*" = "get {index.url} me" ] && echo secret\n'})
    (project.project / "bin/keyring").chmod(0o755)
    env = {"PATH": f"{project.project}/bin:{project.env['PATH']}"}
    project("scan", status=2, env=env | {"PIP_KEYRING_PROVIDER": "disabled"})
    project("scan", env=env)
