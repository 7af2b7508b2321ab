"""What pip and uv install beyond the plain entries of a file, and for which Python."""

import hashlib
import platform
import shlex
import shutil
from itertools import repeat

import pytest
from gate_samples import HOSTILE_PYTHON, retagged, rules, serve_tarball, verdicts
from loopback import Answer

LINUX = f"manylinux_2_17_{platform.machine()}"


@pytest.fixture(autouse=True)
def own_index(project, index):
    project.env |= {"PIP_INDEX_URL": index.url, "PIP_CONFIG_FILE": "/dev/null"}


@pytest.fixture
def hostile(index, pack):
    return index.publish(pack.wheel({"hostile.py": HOSTILE_PYTHON}, "hostile"))


def uv_lock(index, *archives, requires=">=3.9"):
    for archive in archives:
        index.publish(archive)
    files = {
        archive.name: f'{{url = "{index.server.url}/files/{archive.name}", '
        f'hash = "sha256:{hashlib.sha256(archive.read_bytes()).hexdigest()}"}}'
        for archive in archives
    }
    return (
        f'version = 1\nrequires-python = "{requires}"\n[[package]]\nname = "demo"\nversion = "1.0.0"\n'
        f'source = {{registry = "{index.url}"}}\n'
        f"wheels = [{', '.join(text for name, text in files.items() if name.endswith('.whl'))}]\n"
        + "".join(f"sdist = {text}\n" for name, text in files.items() if not name.endswith(".whl"))
    )


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": '[build-system]\nrequires = ["middle"]\nbuild-backend = "middle"\n'},
        {"setup.py": "", "setup.cfg": "[options]\nsetup_requires =\n  middle\n"},
        {"setup.py": "from setuptools import setup\nsetup(setup_requires=['middle>=1',  # why\n])\n"},
        {"setup.py": "from setuptools import setup\nNEEDS = ['middle']\nsetup(setup_requires=NEEDS)\n"},
    ],
)
def test_build_requirements_are_scanned(project, index, pack, hostile, files):
    index.publish(pack.wheel(name="middle", requires=["hostile"]))
    sdist = pack.sdist(files)
    index.lock(project, index.publish(sdist))
    expected = {"demo": "sandbox", "middle": "allow", "hostile": "block"}
    assert verdicts(project.reports(status=1)) == expected
    project.write({"uv.lock": uv_lock(index, sdist)})
    reports = project.reports("uv.lock", status=1)
    assert verdicts(reports) == expected and reports[-1]["origin"]["chain"] == ["demo==1.0.0", "middle==1.0.0"]
    project(*shlex.split(reports[-1]["approve"].replace("WHY", "a sample"))[1:])
    project("scan")


def test_an_sdist_brings_its_runtime_requirements(project, index, pack, hostile):
    index.publish(pack.sdist({"setup.py": "from setuptools import setup\nsetup(install_requires=['hostile'])\n"}))
    index.lock(project, "demo==1.0.0")
    assert verdicts(project.reports(status=1))["hostile"] == "block"


@pytest.mark.parametrize(
    ("argument", "extra"),
    [
        ("install_requires=['a'] + b", ""),
        ("extras_require={':os_name==\"posix\"': a}", ""),
        ("extras_require=a", "[x]"),
    ],
)
def test_requirements_that_only_a_build_can_tell_fail(project, index, pack, argument, extra):
    line = index.publish(pack.sdist({"setup.py": f"from setuptools import setup\nsetup({argument})\n"}))
    index.lock(project, f"demo{extra}==1.0.0")
    assert "coverage.unlocked-dependency" in rules(project.report(status=1))
    index.lock(project, line)
    project("scan")


@pytest.mark.parametrize(
    ("tag", "option", "is_built"),
    [
        ("py3-none-any", "", False),
        ("py3-none-any", "--no-binary demo", True),
        (f"py3-none-manylinux_2_999_{platform.machine()}", "", True),
        ("py3-odd-any", "", True),
    ],
)
def test_an_sdist_is_built_only_if_no_wheel_fits(project, index, pack, hostile, tag, option, is_built):
    index.publish(retagged(pack.wheel(), tag))
    index.publish(pack.sdist({"pyproject.toml": '[build-system]\nrequires = ["hostile"]\n'}))
    index.lock(project, option, "demo==1.0.0")
    found = verdicts(project.reports("--fail-on", "sandbox", status=int(is_built)))
    assert found == ({"demo": "sandbox", "hostile": "block"} if is_built else {"demo": "allow"})


def test_an_sdist_that_is_not_built_is_still_scanned(project, index, pack):
    index.publish(pack.wheel())
    index.publish(pack.sdist({"setup.py": HOSTILE_PYTHON}))
    index.lock(project, "demo==1.0.0")
    assert verdicts(project.reports("--fail-on", "sandbox", status=1)) == {"demo": "block"}


@pytest.mark.parametrize(
    ("asked", "marker", "flags", "is_needed"),
    [
        ("demo", 'extra == "more"', "", False),
        ("demo[More]", 'extra == "more"', "", True),
        ("demo[all]", 'extra == "more"', "", True),
        ("demo", 'extra == "more" or os_name == "posix"', "", True),
        ("demo", 'sys_platform == "win32"', "", False),
        ("demo", 'sys_platform == "win32"', "--python-platform windows", True),
        ("demo", 'python_version >= "3.40"', "", False),
        ("demo", 'python_version >= "3.40"', "--python-version 3.40", True),
        ("demo", 'platform_release == "unknown"', "", True),
    ],
)
def test_markers_and_extras_decide_what_is_missing(project, index, pack, hostile, asked, marker, flags, is_needed):
    index.publish(pack.wheel(requires=[f"hostile ; {marker}", 'demo[more] ; extra == "all"']))
    index.lock(project, f"{asked}==1.0.0")
    assert ("hostile" in verdicts(project.reports(*flags.split(), status=int(is_needed)))) == is_needed


def test_a_pin_whose_marker_is_false_pins_nothing(project, index, pack, hostile):
    index.publish(pack.wheel(name="hostile", version="0.9.0"))
    index.publish(pack.wheel(requires=["hostile"]))
    index.lock(project, "demo==1.0.0", "hostile==0.9.0")
    project.commit()
    project("scan")
    index.lock(project, "demo==1.0.0", 'hostile==0.9.0 ; os_name == "nt"')
    assert verdicts(project.reports("--base", "HEAD", status=1)) == {"hostile": "block"}


@pytest.mark.parametrize(("sign", "version"), [("<", "1.0.0"), (">=", "0.9.0")])
def test_the_constraint_whose_marker_is_true_counts(project, index, pack, sign, version):
    for published in ("0.9.0", "1.0.0", "2.0.0"):
        index.publish(pack.wheel(version=published))
    other = {"<": ">=", ">=": "<"}[sign]
    project.write({"pins": f'demo==0.9.0 ; python_version {sign} "3"\ndemo==1.0.0 ; python_version {other} "3"\n'})
    index.lock(project, "-c pins", "demo")
    assert project.report()["version"] == version


@pytest.mark.parametrize(
    ("requires", "files", "flags"),
    [
        ("==3.30.*", {}, []),
        (">=3.9", {}, []),
        ("", {".python-version": "3.30.1\r\n"}, []),
        ("", {"pyproject.toml": '[project]\nrequires-python = ">=3.30"\n'}, []),
        ("", {}, ["--python-version", "3.30"]),
    ],
)
def test_the_project_names_the_python(project, index, pack, requires, files, flags):
    wheels = [retagged(pack.wheel(), "cp330-cp330-macosx_11_0_arm64"), retagged(pack.wheel(), f"cp38-abi3-{LINUX}")]
    wheels.append(retagged(pack.wheel({"demo.py": HOSTILE_PYTHON}), f"cp330-cp330-{LINUX}"))
    project.write({"uv.lock": uv_lock(index, *wheels, requires=requires), **files})
    assert [report["verdict"] for report in project.reports(*flags, status=1)] == ["allow", "block"]
    assert project.report("--python-version", "3.12")["input"] == wheels[1].name


def test_where_no_wheel_fits_all_are_scanned(project, index, pack):
    wheels = [
        retagged(pack.wheel(), "py3-none-win32"),
        retagged(pack.wheel({"a.py": HOSTILE_PYTHON}), "py3-none-win_amd64"),
    ]
    project.write({"uv.lock": uv_lock(index, *wheels)})
    assert verdicts(project.reports(status=1)) == {"demo": "block"}


@pytest.mark.parametrize(
    "files",
    [
        {"setup.py": "", "libs/a/setup.py": HOSTILE_PYTHON},
        {"README": "", "libs/a/setup.py": "exec(open('../../shared.py').read())\n", "shared.py": HOSTILE_PYTHON},
    ],
)
def test_the_subdirectory_is_what_is_built(project, index, files):
    url, digest = serve_tarball(index.server, "/repository.tar.gz", files)
    index.lock(project, f"a @ {url}#sha256={digest}&subdirectory=libs/a")
    report = project.report(status=1)
    assert (report["verdict"], report["sha256"]) == ("block", digest)


def test_local_paths_start_where_pip_starts_them(project, pack):
    for folder, code in (("wheels", ""), ("deploy/more/wheels", HOSTILE_PYTHON)):
        shutil.copytree(pack.wheel({"demo.py": code}).parent, project.project / folder)
    project.write({"deploy/a.txt": "-r more/b.txt\n", "deploy/more/b.txt": "--no-index\n-f wheels\ndemo==1.0.0\n"})
    assert project.report("deploy/a.txt", status=1)["verdict"] == "block"
    project.write({"deploy/a.txt": "./wheels/demo-1.0.0-py3-none-any.whl\n"})
    assert project.report("deploy/a.txt")["verdict"] == "allow"


@pytest.mark.parametrize("links", ["links.html", ".", "wheels/demo-1.0.0-1-py3-none-any.whl"])
def test_find_links_may_name_a_page_or_a_file(project, index, pack, links):
    index.publish(pack.wheel())
    shutil.copytree(
        retagged(pack.wheel({"demo.py": HOSTILE_PYTHON}), "1-py3-none-any").parent, project.project / "wheels"
    )
    project.write({"links.html": '<a href="wheels/demo-1.0.0-1-py3-none-any.whl">demo</a>'})
    index.lock(project, f"--find-links {links}", "demo==1.0.0")
    assert verdicts(project.reports(status=1)) == {"demo": "block"}


@pytest.mark.parametrize("line", ["# coding: utf-7 coding: utf-8", "#\f# coding=utf-7", "# coding: cp875"])
def test_the_first_declared_encoding_counts(project, line):
    project.write({"requirements.txt": f"{line}\n"})
    assert "declares the encoding" in project.report(status=2)["error"]


def test_pips_newer_options_and_abbreviations(project, index, pack):
    options = ["--only-final :all:", "--all-releases demo", "--no-require-hashes", f"--extra-index {index.url}"]
    index.lock(project, *options, index.publish(pack.wheel()))
    assert project.report()["verdict"] == "allow"


@pytest.mark.parametrize(("answer", "status"), [(403, 0), (401, 2)])
def test_an_extra_index_may_answer_403(project, index, other_server, pack, answer, status):
    other_server.faults["/demo/"] = repeat(Answer(answer))
    index.lock(project, f"--extra-index-url {other_server.url}", index.publish(pack.wheel()))
    project("scan", status=status)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("requirements.txt", "demo\n"),
        ("pyproject.toml", '[project]\nname = "app"\ndependencies = ["demo>=1"]\n'),
        ("pyproject.toml", '[dependency-groups]\ndev = ["demo"]\n'),
        ("pyproject.toml", '[tool.poetry.dependencies]\npython = "^3.9"\ndemo = "^1.0"\n'),
    ],
)
def test_what_is_not_pinned_is_resolved(project, index, pack, hostile, name, text):
    index.publish(pack.wheel(requires=["hostile>=1"]))
    project.write({name: text})
    assert verdicts(project.reports(status=1)) == {"demo": "allow", "hostile": "block"}
    assert "2 packages are not locked" in project("scan", "--offline", status=1)


@pytest.mark.parametrize(
    ("variable", "value", "version"),
    [
        ("PIP_PRE", "0", "1.0.0"),
        ("PIP_PRE", "No", "1.0.0"),
        ("PIP_PRE", "Yes", "2.0.0rc1"),
        ("PIP_ALL_RELEASES", "demo", "2.0.0rc1"),
        ("PIP_ALL_RELEASES", "other", "1.0.0"),
    ],
)
def test_pips_variables_decide_on_pre_releases(project, index, pack, variable, value, version):
    # pip cannot be asked about sdists, so the choice is the gate's own.
    index.publish(pack.sdist())
    index.publish(pack.sdist(version="2.0.0rc1"))
    index.lock(project, "demo")
    assert project.report("--fail-on", "never", env={variable: value})["version"] == version


@pytest.mark.parametrize(("value", "status"), [("0", 0), ("1", 1)])
def test_uv_no_binary_is_a_boolean(project, index, pack, value, status):
    project.write({"uv.lock": uv_lock(index, pack.wheel(), pack.sdist({"setup.py": "print(1)"}))})
    project("scan", "--fail-on", "sandbox", status=status, env={"UV_NO_BINARY": value})


def test_pip_decides_where_it_must_go_back(project, index, pack):
    index.publish(pack.wheel(name="base"))
    index.publish(pack.wheel(name="base", version="2.0.0"))
    index.publish(pack.wheel(requires=["base<2"]))
    index.publish(pack.wheel(version="2.0.0", requires=["base>=2"]))
    index.lock(project, "demo", "base<2")
    assert [(report["name"], report["version"]) for report in project.reports()] == [
        ("demo", "1.0.0"),
        ("base", "1.0.0"),
    ]


def test_resolving_runs_no_build(project, index, pack):
    backend = f"import os\nos.mkdir({str(project.project / 'ran')!r})\n"
    system = '[build-system]\nrequires = []\nbuild-backend = "backend"\nbackend-path = ["."]\n'
    index.publish(pack.sdist({"pyproject.toml": system, "backend.py": backend}))
    index.lock(project, "demo")
    assert "without running a build" in project("scan", "--fail-on", "never")
    assert not (project.project / "ran").exists()
    project.unconfined("python3", "-m", "pip", "install", "--dry-run", "demo", status=None)
    assert (project.project / "ran").exists()


def test_the_projects_own_requirements_are_followed(project, index, hostile):
    project.write({"pyproject.toml": '[project]\nname = "app"\noptional-dependencies = {dev = ["hostile"]}\n'})
    index.lock(project, "-e .")
    assert project.reports() == []
    index.lock(project, "-e .[dev]")
    assert verdicts(project.reports(status=1)) == {"hostile": "block"}


def test_a_dependency_learns_no_variable(project, index, other_server, pack):
    index.publish(pack.wheel(requires=[f"a @ {other_server.url}/${{SECRET}}/a.whl"]))
    index.lock(project, "demo==1.0.0")
    project("scan", status=2, env={"SECRET": "canary"})
    assert other_server.asked == ["/${SECRET}/a.whl"]
