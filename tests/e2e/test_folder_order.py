"""The order of folders that docs/architecture.md gives is the one that the build enforces."""

import re
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


def cmake(*arguments):
    done = subprocess.run(["cmake", *map(str, arguments)], capture_output=True, text=True)
    return done.returncode, " ".join(done.stderr.split())


def test_the_docs_list_the_folders_in_the_order_of_the_build():
    section = re.search(r"^## Folders\n(.*?)^## ", (ROOT / "docs/architecture.md").read_text(), re.M | re.S)[1]
    built = "".join((ROOT / tree / "CMakeLists.txt").read_text() for tree in ("analyzer", "tools"))
    assert re.findall(r"^\| `(\w+)`", section, re.M) == re.findall(r"^add_subdirectory\((\w+)\)", built, re.M)


@pytest.mark.parametrize(
    ("source", "header", "allowed"),
    [
        ("analyzer/second/a.cpp", "analyzer/first/b.h", True),
        ("tools/first/deep/a.h", "analyzer/second/deep/b.h", True),
        ("analyzer/first/deep/a.h", "analyzer/second/b.h", False),
        ("analyzer/second/a.cpp", "tools/first/b.h", False),
        ("tools/first/a.cpp", "../second/b.h", False),
    ],
)
def test_a_source_includes_only_earlier_folders(tmp_path, source, header, allowed):
    for tree in ("analyzer", "tools"):
        (tmp_path / tree).mkdir()
        (tmp_path / tree / "CMakeLists.txt").write_text("add_subdirectory(first)\nadd_subdirectory(second)\n")
    (tmp_path / source).parent.mkdir(parents=True)
    (tmp_path / source).write_text(f'#include <vector>\n#include "{header}"\n')
    status, errors = cmake(f"-DROOT={tmp_path}", "-P", ROOT / "cmake/folder_order.cmake")
    assert (status == 0, f"{source} includes" not in errors) == (allowed, allowed)


def test_a_folder_links_only_earlier_folders(tmp_path):
    lines = ["cmake_minimum_required(VERSION 3.25)", "project(demo NONE)", f"include({ROOT}/cmake/targets.cmake)"]
    (tmp_path / "CMakeLists.txt").write_text("\n".join([*lines, "pkgward_library(first PRIVATE pkgward_second)"]))
    status, errors = cmake("-S", tmp_path, "-B", tmp_path / "build", "-G", "Ninja")
    assert status != 0 and "first links pkgward_second" in errors
