"""Archives built to exhaust the reader are refused by a limit that the message names."""

import bz2
import re
import struct
from pathlib import Path

import odd_archives as odd
import pytest

MIB = 1 << 20
MANIFEST = odd.entry("package/package.json", b'{"name": "bomb", "version": "1.0.0"}')
PROJECT = odd.entry("top/PKG-INFO", b"Name: bomb\nVersion: 1\n") + odd.entry("top/setup.py")


def repeated(start, piece, times, compress=odd.gz):
    """Compressed streams may be concatenated, so a bomb costs nothing to write."""
    return compress(start) + compress(piece) * times + compress(odd.END)


def zip_stating(size):
    data = odd.zipped([odd.Member("a.py", b"a" * 77777)])
    return data.replace(struct.pack("<I", 77777), struct.pack("<I", size))


def overlapping_zip():
    data = odd.zipped([odd.Member("a.py", bytes(MIB))])
    start, end = data.index(b"PK\1\2"), data.index(b"PK\5\6")
    directory = data[start:end] * 50
    return data[:start] + directory + b"PK\5\6" + struct.pack("<4H2IH", 0, 0, 50, 50, len(directory), start, 0)


def doubling_links():
    links = (odd.entry(f"top/{n + 1}/{side}", kind=b"2", link=f"../{n}") for n in range(10, 50) for side in "ab")
    return odd.gz(PROJECT + odd.entry("top/10/a.py", b"a") + b"".join(links) + odd.END)


def many_hard_links():
    links = (odd.entry(f"top/{n}.py", kind=b"1", link="top/a.py") for n in range(2000))
    return odd.gz(PROJECT + odd.entry("top/a.py", b"a" * MIB) + b"".join(links) + odd.END)


BOMBS = {
    "zeros in a file": (
        lambda: repeated(MANIFEST + odd.header("package/a", 4000 * MIB), bytes(MIB), 4000),
        "expansion",
    ),
    "zeros after the end": (lambda: repeated(MANIFEST, bytes(MIB), 4000), "expansion"),
    "bzip2": (lambda: repeated(MANIFEST, bytes(MIB), 4000, bz2.compress), "expansion"),
    "stated size": (lambda: odd.gz(MANIFEST + odd.pax({"size": 1 << 50}) + odd.header("package/a")), "unpacked"),
    "endless entries": (lambda: repeated(MANIFEST, odd.entry("package/a") * 1000, 1000), "entries"),
    "endless gzip members": (lambda: repeated(MANIFEST, b"", 1000000), "entries"),
    "long names": (
        lambda: repeated(MANIFEST, odd.long_name("package/" + "a" * 999999) + odd.A, 4000),
        "held",
    ),
    "zip of zeros": (lambda: zip_stating(4000 * MIB), "expansion"),
    "doubling links": (doubling_links, "entries"),
    "copies by link": (many_hard_links, "held"),
}


@pytest.mark.parametrize("name", BOMBS)
def test_a_bomb_is_refused_by_a_limit(pkgward, pack, name):
    build, limit = BOMBS[name]
    report = pkgward.report("--max-memory=2G", pack.write("bomb", build()), status=2)
    assert re.search(f"raise it with --max-{limit}", report["error"]), report["error"]


@pytest.mark.parametrize(("build", "cause"), [(overlapping_zip, "overlap"), (lambda: zip_stating(99), "stated size")])
def test_a_zip_that_lies_about_its_size_is_refused(pkgward, pack, build, cause):
    assert cause in pkgward.report(pack.write("bomb.whl", build()), status=2)["error"]


def test_an_archive_inside_a_package_is_not_unpacked(pkgward, pack):
    inner = BOMBS["zeros in a file"][0]()
    assert pkgward.report("--max-unpacked=64M", pack.npm({"fixtures/bomb.tgz": inner}))["verdict"] == "allow"


def test_a_raised_limit_lets_the_package_through(pkgward, pack):
    package = pack.npm({f"{number}.txt": "" for number in range(20)})
    assert "--max-entries" in pkgward.report("--max-entries=20", package)["error"]
    assert pkgward.report("--max-entries=21", package)["verdict"] == "allow"


def test_the_manual_lists_every_limit_with_its_default(pkgward):
    manual = (Path(__file__).parent.parent.parent / "docs/security.md").read_text()
    limits = re.findall(r"(--max-[a-z-]+) [^(]+\(default:\s+(\w+)", pkgward("scan", "--help").stdout)
    assert limits
    assert sorted(limits) == sorted(re.findall(r"^\| `(--max-[a-z-]+)` \| (\w+) \|", manual, flags=re.MULTILINE))
