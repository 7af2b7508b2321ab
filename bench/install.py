"""Times a warm `install` against `npm ci` on npm-app, and a warm `guard -- npm install ms` against the plain command.

Packages come from the registry that npm is set up to use. Both sides run with --ignore-scripts, since npm-app's scripts
compile SQLite and download browsers, and would do so unconfined. It fails if a figure is past its target.
"""

import argparse
import contextlib
import ctypes
import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from bench import applications, txtar
from bench.table import print_head, print_row

MOST_INSTALL_RATIO = 1.3
MOST_GUARD_SECONDS = 0.5
FLAGS = ["--ignore-scripts", "--no-audit", "--no-fund"]
LENIENT = ["--fail-on", "block"]  # so that a false alarm does not end the measurement
PR_SET_CHILD_SUBREAPER = 36


class Cost(NamedTuple):
    wall: float
    processor: float


def processor_seconds() -> float:
    """Of all that has ended. bubblewrap does not wait for its sandbox, so that is adopted and waited for here."""
    with contextlib.suppress(ChildProcessError):
        while True:
            os.wait()
    return os.times().children_user + os.times().children_system


def cost_of(command: list[str], project: Path) -> Cost:
    spent, start = processor_seconds(), time.monotonic()
    # Linux shares the processors out by session, and the sandbox has one of its own.
    done = subprocess.run(command, cwd=project, capture_output=True, text=True, check=False, start_new_session=True)
    if done.returncode != 0:
        sys.exit(f"{' '.join(command)} ended with status {done.returncode}\n{done.stdout}{done.stderr}")
    return Cost(time.monotonic() - start, processor_seconds() - spent)


def compare(plain: list[str], ours: list[str], project: Path, runs: int, reset: Callable[[], object]) -> list[Cost]:
    """The medians of each. The commands take turns, so that load falls on both, and a first round warms the caches."""
    costs: list[list[Cost]] = [[], []]
    for _ in range(runs + 1):
        for taken, command in zip(costs, (plain, ours), strict=True):
            reset()
            taken.append(cost_of(command, project))
    return [Cost(*map(statistics.median, zip(*taken[1:], strict=True))) for taken in costs]


def write_application(project: Path) -> None:
    lock = applications.PINS / "npm-app.package-lock.json"
    shutil.copy(lock, project / "package-lock.json")
    (project / ".npmrc").write_text("legacy-peer-deps=true\n")  # as it was locked
    (project / "package.json").write_text(json.dumps(json.loads(lock.read_text())["packages"][""]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pkgward", type=Path, default=txtar.CORPUS.parent / "build/pkgward")
    parser.add_argument("--runs", type=int, default=5, help="a figure is the median of this many")
    args = parser.parse_args()
    pkgward = str(args.pkgward.resolve())
    add = ["npm", "install", "ms", *FLAGS]
    guarded = [pkgward, "guard", *LENIENT, "--", *add]
    print(f"{len(os.sched_getaffinity(0))} processors, load {os.getloadavg()[0]:.1f} at the start")
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    print_head(["command", "plain, s", "pkgward, s", "ratio", "added, s", "plain, CPU s", "pkgward, CPU s"])

    def row(title: str, plain: Cost, ours: Cost) -> tuple[float, float]:
        ratio, added = ours.wall / plain.wall, ours.wall - plain.wall
        figures = (plain.wall, ours.wall, ratio, added, plain.processor, ours.processor)
        print_row(title, *(f"{figure:.2f}" for figure in figures))
        return ratio, added

    with tempfile.TemporaryDirectory() as scratch:
        project = Path(scratch)

        def empty_project() -> None:
            shutil.rmtree(project / "node_modules", ignore_errors=True)
            (project / "package-lock.json").unlink(missing_ok=True)
            (project / "package.json").write_text("{}")

        _, added = row("`npm install ms`, new project", *compare(add, guarded, project, args.runs, empty_project))
        ci = ["npm", "ci", *FLAGS]
        install = [pkgward, "install", "--ignore-scripts", *LENIENT]
        times = compare(ci, install, project, args.runs, lambda: write_application(project))
        ratio, _ = row("`npm ci`, `npm-app`", *times)
        times = compare(add, guarded, project, args.runs, lambda: write_application(project))
        row("`npm install ms`, `npm-app`", *times)
    if ratio > MOST_INSTALL_RATIO or added > MOST_GUARD_SECONDS:
        sys.exit(f"past a target: {MOST_INSTALL_RATIO} times npm ci, or {MOST_GUARD_SECONDS} s added in a new project")


if __name__ == "__main__":
    main()
