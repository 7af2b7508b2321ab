"""Archives that readers disagree about: each is reported, and what the real installers write is what was analysed."""

import hashlib
import os
import subprocess
import sys

import odd_archives as odd
import pytest

KINDS = {
    "npm": (odd.TARS, odd.npm_tarball, "odd.tgz"),
    "sdist": (odd.TARS, odd.sdist, "odd-1.0.tar.gz"),
    "wheel": (odd.ZIPS, odd.wheel_file, "odd-1.0-py3-none-any.whl"),
}
CASES = [(kind, name) for kind, (cases, _, _) in KINDS.items() for name in cases]
READABLE = [(kind, name) for kind, name in CASES if KINDS[kind][0][name].rule(kind) != "error"]
# Installers give up on these, in all versions or in some.
MAY_BE_REFUSED = {
    "sdist": {
        "climbing",
        "uncompressed",
        "gzip-leftover",
        "link-out",
        "link-cycle",
        "named-pipe",
        "unknown-type",
        "garbage-after-end",
        # On a Python without tar filters, pip accepts few symbolic links.
        "link-with-body",
        "folder-link",
        "written-through-link",
    },
    "wheel": {"names-differ", "climbing"},
}
INSTALLERS_OWN = (".dist-info/RECORD", ".dist-info/INSTALLER", ".dist-info/REQUESTED", ".dist-info/direct_url.json")

# One process loads pip and forks for each archive. An sdist goes through pip's unpacking alone, so that nothing builds.
RUN_PIP = """
import os, sys
import pip._internal.commands.install
from pip._internal.cli.main import main
from pip._internal.utils.unpacking import unpack_file
for archive in sys.argv[1:]:
    target = os.path.join(os.path.dirname(archive), "installed")
    if os.fork() == 0:
        if archive.endswith(".whl"):
            flags = ["--isolated", "--no-index", "--no-deps", "--no-compile", "--disable-pip-version-check"]
            os._exit(main(["install", *flags, "--target", target, archive]))
        unpack_file(archive, target)
        os._exit(0)
    if os.wait()[1] != 0:
        open(target + ".refused", "w").close()
"""


@pytest.fixture(scope="module")
def archives(tmp_path_factory):
    root = tmp_path_factory.mktemp("odd")
    paths = {}
    for kind, name in CASES:
        _, build, file_name = KINDS[kind]
        paths[kind, name] = root / kind / name / file_name
        paths[kind, name].parent.mkdir(parents=True)
        paths[kind, name].write_bytes(build(name))
    return paths


@pytest.fixture(scope="module")
def reports(archives, module_pkgward):
    return dict(zip(archives, module_pkgward.reports(*archives.values()), strict=True))


@pytest.fixture(scope="module")
def installed(archives, tmp_path_factory):
    """The folder that the real installer made of each archive."""
    project = tmp_path_factory.mktemp("project")
    (project / "package.json").write_text("{}")
    for_npm = [archives[case] for case in READABLE if case[0] == "npm"]
    flags = ["--ignore-scripts", "--offline", "--no-audit", "--no-fund", "--cache", project / "cache"]
    subprocess.run(["npm", "install", *flags, *for_npm], cwd=project, check=True)
    subprocess.run(
        [sys.executable, "-c", RUN_PIP, *(archives[case] for case in READABLE if case[0] != "npm")], check=True
    )
    return {
        (kind, name): project / "node_modules" / name if kind == "npm" else archives[kind, name].parent / "installed"
        for kind, name in READABLE
    }


def digest(content):
    return hashlib.sha256(content).hexdigest()


def readings(binary, archive):
    listing = subprocess.check_output([binary.parent / "tests/readings/list_readings", archive], text=True)
    rows = map(str.split, listing.splitlines())
    return {(int(number), os.fsdecode(bytes.fromhex(path)), content) for number, content, path in rows}


@pytest.mark.parametrize(("kind", "name"), CASES)
def test_an_oddity_stops_a_package_only_if_it_could_hide_code(reports, kind, name):
    report, rule = reports[kind, name], KINDS[kind][0][name].rule(kind)
    stopping = {f["rule"] for f in report["findings"] if f["category"] == "archive" and f["verdict"] == "review"}
    if rule == "error":
        assert report["verdict"] == "error"
    elif rule is None:
        assert report["verdict"] in ("allow", "sandbox"), report
    else:
        assert report["verdict"] == "review", report
        assert f"archive.{rule}" in stopping


@pytest.mark.parametrize(("kind", "name"), READABLE)
def test_every_installed_file_was_seen_with_the_same_bytes(binary, archives, installed, kind, name):
    seen, folder, case = readings(binary, archives[kind, name]), installed[kind, name], KINDS[kind][0][name]
    assert not any(path.startswith(("/", "../")) for _, path, _ in seen)
    assert not case.hides or digest(odd.HIDDEN) in {content for _, _, content in seen}
    if folder.with_suffix(".refused").exists():
        assert name in MAY_BE_REFUSED[kind]
        return
    files = [path for path in folder.rglob("*") if os.path.isfile(path) and not str(path).endswith(INSTALLERS_OWN)]
    written = {(str(path.relative_to(folder)), digest(path.read_bytes())) for path in files}
    assert written
    # Versions of one installer differ on some odd archives, so there any reading will do.
    assert written <= {(path, content) for number, path, content in seen if number == 0 or case.rule(kind)}


def test_code_that_only_another_reader_finds_is_analysed(pkgward, pack):
    hooked = b'{"name": "demo", "version": "1.0.0", "scripts": {"install": "node hidden.js"}}'
    plain = b'{"name": "demo", "version": "1.0.0"}'
    data = odd.entry("package/package.json", plain) + odd.END + odd.entry("package/package.json", hooked) + odd.END
    report = pkgward.report(pack.write("demo.tgz", odd.gz(data)))
    assert "install" in {finding["phase"] for finding in report["findings"] if finding["category"] == "manifest"}


def test_harmless_collisions_do_not_crowd_out_one_in_code(pkgward, pack):
    files = {f"{case}{number}.md": case for number in range(50) for case in "aA"}
    assert pkgward.report(pack.npm({**files, "z.js": "1", "Z.js": "2"}))["verdict"] == "review"
