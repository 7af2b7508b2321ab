"""Packs cases (corpus/README.md) into real archives. Nothing in a case is ever run."""

import argparse
import base64
import gzip
import hashlib
import io
import re
import sys
import tarfile
import warnings
import zipfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path

CORPUS = Path(__file__).parent.parent / "corpus"
STOPPED = frozenset({"review", "block"})
PASSED = frozenset({"allow", "sandbox"})

Files = list[tuple[str, str]]
Entries = Sequence[tuple[str, str | bytes]]


@dataclass(frozen=True)
class Case:
    name: str
    headers: dict[str, str]
    files: Files

    @property
    def ecosystem(self) -> str:
        return self.headers["ecosystem"]

    @property
    def verdicts(self) -> frozenset[str]:
        """Those that satisfy the `expect` header."""
        expect = self.headers["expect"]
        return {"stop": STOPPED, "pass": PASSED}.get(expect, frozenset({expect}))

    @property
    def label(self) -> str:
        return "hostile" if self.verdicts <= STOPPED else "honest"

    @property
    def categories(self) -> set[str]:
        return set(self.headers.get("categories", "").split())

    def text(self) -> str:
        head = "".join(f"{key}: {value}\n" for key, value in self.headers.items())
        ended = ((path, body if not body or body.endswith("\n") else body + "\n") for path, body in self.files)
        return head + "".join(f"-- {path} --\n{body}" for path, body in ended)


def parse(name: str, text: str) -> Case:
    head, *parts = re.split(r"^-- (.+) --[ \r]*(?:\n|\Z)", text, flags=re.MULTILINE)
    headers = {key.lower(): value.strip() for key, value in re.findall(r"^(\w+):(.*)", head, flags=re.MULTILINE)}
    if headers.get("ecosystem") not in ("npm", "sdist", "wheel"):
        raise ValueError(f"{name}: the ecosystem header must be npm, sdist or wheel")
    if headers.get("expect") not in {"stop", "pass", *STOPPED, *PASSED}:
        raise ValueError(f"{name}: the expect header must be stop, pass or a verdict")
    return Case(name, headers, list(zip(parts[::2], parts[1::2], strict=True)))


def read_folder(folder: Path) -> list[Case]:
    paths = sorted(folder.rglob("*.txtar"))
    if not paths:
        raise ValueError(f"{folder}: holds no *.txtar file")
    return [parse(path.stem, path.read_bytes().decode("utf-8-sig")) for path in paths]


def python_identity(files: Files) -> tuple[str, str]:
    for path, _ in files:
        if given := re.match(r"([^/-]+)-([^/-]+)\.dist-info/", path):
            return given[1], given[2]
    declared = "".join(body for path, body in files if path in ("setup.py", "setup.cfg", "pyproject.toml"))
    names = re.findall(r"""\bname\s*=\s*["']([\w.-]+)["']""", declared)
    for path, _ in files:
        names += re.findall(r"^_*(\w+)\b.*\.(?:py|pth)$", path) if path != "setup.py" else []
    versions = re.findall(r"""\bversion\s*=\s*["'](\d[\w.]*)["']""", declared)
    return re.sub(r"[-.]+", "_", [*names, "demo"][0]), [*versions, "1.0.0"][0]


def with_defaults(files: Entries, defaults: dict[str, str]) -> Entries:
    given = dict(files)
    return [*files, *((path, body) for path, body in defaults.items() if path not in given)]


def as_bytes(body: str | bytes) -> bytes:
    return body.encode() if isinstance(body, str) else body


def tarball(root: str, files: Entries) -> bytes:
    output = io.BytesIO()
    with tarfile.open(fileobj=output, mode="w") as archive:
        for path, body in files:
            content = as_bytes(body)
            entry = tarfile.TarInfo(f"{root}/{path}")
            entry.size = len(content)
            entry.mode = 0o755 if content.startswith(b"#!") else 0o644
            archive.addfile(entry, io.BytesIO(content))
    return gzip.compress(output.getvalue(), compresslevel=1, mtime=0)


def record_line(path: str, content: bytes) -> str:
    digest = base64.urlsafe_b64encode(hashlib.sha256(content).digest()).decode().rstrip("=")
    return f"{path},sha256={digest},{len(content)}\n"


def wheel(info: str, files: Entries) -> bytes:
    files = with_defaults(files, {f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"})
    record = "".join(record_line(path, as_bytes(body)) for path, body in files) + f"{info}/RECORD,,\n"
    output = io.BytesIO()
    with warnings.catch_warnings(), zipfile.ZipFile(output, "w") as archive:
        warnings.filterwarnings("ignore", "Duplicate name")  # some cases are about just that
        for path, body in with_defaults(files, {f"{info}/RECORD": record}):
            archive.writestr(zipfile.ZipInfo(path), body, zipfile.ZIP_DEFLATED)
    return output.getvalue()


def archive_of(case: Case) -> tuple[str, bytes]:
    """The file name and the bytes, which are the same on every run."""
    if case.ecosystem == "npm":
        return "package.tgz", tarball("package", case.files)
    name, version = python_identity(case.files)
    stem = f"{name}-{version}"
    metadata = f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n"
    if case.ecosystem == "sdist":
        return f"{stem}.tar.gz", tarball(stem, with_defaults(case.files, {"PKG-INFO": metadata}))
    info = f"{stem}.dist-info"
    return f"{stem}-py3-none-any.whl", wheel(info, with_defaults(case.files, {f"{info}/METADATA": metadata}))


def pack(cases: Iterable[Case], folder: Path) -> list[Path]:
    """Writes each as FOLDER/hostile/NAME/ARCHIVE or FOLDER/honest/NAME/ARCHIVE."""
    paths = []
    for case in cases:
        name, content = archive_of(case)
        path = folder / case.label / case.name / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        paths.append(path)
    return paths


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", type=Path, help="a folder of *.txtar files")
    parser.add_argument("output", type=Path, help="the folder to write archives to")
    args = parser.parse_args()
    try:
        print(*pack(read_folder(args.cases), args.output), sep="\n")
    except (OSError, ValueError) as error:
        sys.exit(str(error))


if __name__ == "__main__":
    main()
