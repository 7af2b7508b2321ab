"""Times the same work under each boundary: starting a sandbox, starting Node, and building native code.

Packages come from the registries that npm and pip are set up to use. It fails if a build does not work.
"""

import argparse
import ctypes
import os
import shutil
import statistics
import tempfile
from pathlib import Path

from bench import applications, txtar
from bench.install import PR_SET_CHILD_SUBREAPER, Cost, cost_of
from bench.table import print_head, print_row

BOUNDARIES = ("bubblewrap", "gvisor")
SQLITE = Path(__file__).parent / "native-build"
QUERY = "require('better-sqlite3')(':memory:').prepare('select sqlite_version()').get()"
COMPILED = "node_modules/better-sqlite3/build/Release/obj.target/sqlite3/gen/sqlite3/sqlite3.o"


def write_extension_project(project: Path) -> None:
    """Locks python-app's sdist of MarkupSafe, and no wheel."""
    pins = (line.split() for line in (applications.PINS / "python-app.sha256").read_text().splitlines())
    digest, file = next(pin for pin in pins if pin[1].startswith("markupsafe-") and pin[1].endswith(".tar.gz"))
    version = file.removeprefix("markupsafe-").removesuffix(".tar.gz")
    (project / "requirements.txt").write_text(f"--no-binary markupsafe\nmarkupsafe=={version} --hash=sha256:{digest}\n")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pkgward", type=Path, default=txtar.CORPUS.parent / "build/pkgward")
    parser.add_argument("--runs", type=int, default=5, help="a figure is the median of this many; SQLite is built once")
    parser.add_argument("--no-sqlite", action="store_true", help="leave out the build that takes minutes")
    args = parser.parse_args()
    print(f"{len(os.sched_getaffinity(0))} processors, load {os.getloadavg()[0]:.1f} at the start")
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    print_head(["", *(f"{boundary}, {unit}" for unit in ("s", "CPU s") for boundary in BOUNDARIES)])

    def cost(boundary: str, project: Path, command: str, *words: str) -> Cost:
        flags = [f"--boundary={boundary}", f"--audit-log={os.devnull}", "--sandbox-seconds=5400"]
        return cost_of([str(args.pkgward.resolve()), command, *flags, *words], project)

    def row(title: str, project: Path, runs: int, words: list[str], check: list[str] | None = None) -> None:
        """The boundaries take turns, so that load falls on both."""
        costs: dict[str, list[Cost]] = {boundary: [] for boundary in BOUNDARIES}
        for boundary in BOUNDARIES * runs:
            for made in ("node_modules", ".venv"):
                shutil.rmtree(project / made, ignore_errors=True)
            costs[boundary].append(cost(boundary, project, *words))
            if check:
                cost(boundary, project, "run", "--", *check)
        medians = [Cost(*map(statistics.median, zip(*taken, strict=True))) for taken in costs.values()]
        print_row(title, *(f"{one.wall:.2f}" for one in medians), *(f"{one.processor:.2f}" for one in medians))

    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch)
        row("`run -- true`", project, args.runs, ["run", "--", "true"])
        row("`run -- node -e 0`", project, args.runs, ["run", "--", "node", "-e", "0"])
        write_extension_project(project)
        check = ["python", "-c", "import markupsafe._speedups"]
        row("`install`, MarkupSafe's C extension", project, args.runs, ["install"], check)
        if not args.no_sqlite:
            (project / "requirements.txt").unlink()
            for name in ("package.json", "package-lock.json"):
                shutil.copy(SQLITE / name, project)
            check = ["sh", "-c", f'test -f {COMPILED} && node -p "{QUERY}"']
            row("`install`, better-sqlite3 from source", project, 1, ["install"], check)


if __name__ == "__main__":
    main()
