"""Measures a plain read, pkgward and its peers on the same archives, then pkgward's start-up, memory and scaling."""

import argparse
import os
import resource
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from bench import applications, peers, txtar
from bench.table import print_head, print_row

MANIFEST = ("package.json", '{"name": "sample", "version": "1.0.0"}')
START_UP_RUNS = 50
MEMORY_POLL_SECONDS = 0.02


@dataclass(frozen=True)
class Cost:
    cpu: float  # user and system seconds, child processes included
    wall: float


def children_cpu() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def cost_of(command: Sequence[str], given: str = "", statuses: Sequence[int] = (0, 1)) -> Cost:
    cpu, wall = children_cpu(), time.perf_counter()
    done = subprocess.run(command, input=given, text=True, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE)
    if done.returncode not in statuses:
        sys.exit(f"{command[0]} failed with status {done.returncode}\n{done.stderr}")
    return Cost(children_cpu() - cpu, time.perf_counter() - wall)


def median_cost(runs: int, measure: Callable[[], Cost]) -> Cost:
    costs = [measure() for _ in range(runs)]
    return Cost(statistics.median(cost.cpu for cost in costs), statistics.median(cost.wall for cost in costs))


def plain_read(archives: Sequence[Path]) -> Cost:
    """Tarballs go through one bsdtar. Zips cannot be joined, so each takes its own."""
    script = 'set -eo pipefail; xargs -rd "\\n" cat | bsdtar -xOf - --ignore-zeros; for z; do bsdtar -xOf "$z"; done'
    zips = [str(path) for path in archives if path.suffix in (".whl", ".zip")]
    tarballs = "".join(f"{path}\n" for path in archives if str(path) not in zips)
    return cost_of(["bash", "-c", script, "read", *zips], tarballs, statuses=[0])


def resident_kilobytes(pid: int) -> int:
    """Of a process and its descendants. Pages that they share count once."""
    try:
        rollup = Path(f"/proc/{pid}/smaps_rollup").read_text().splitlines()
        children = " ".join(path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/children")).split()
    except (FileNotFoundError, ProcessLookupError):
        return 0
    except PermissionError:  # a confined worker shows only its resident size
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * resource.getpagesize() // 1024
    own = sum(int(line.split()[1]) for line in rollup if line.startswith("Pss:"))
    return own + sum(resident_kilobytes(int(child)) for child in children)


@dataclass(frozen=True)
class Scan:
    program: Path
    archives: Sequence[Path]
    jobs: int = 1

    def command(self) -> list[str]:
        flags = ["--no-cache", "--format", "jsonl", "--jobs", str(self.jobs)]
        return [str(self.program), "scan", *flags, *map(str, self.archives)]

    def cost(self, runs: int) -> Cost:
        return median_cost(runs, lambda: cost_of(self.command()))

    def peak_megabytes(self) -> int:
        """From a run of its own, because polling takes time."""
        peak = 0
        with subprocess.Popen(self.command(), stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
            while run.poll() is None:
                peak = max(peak, resident_kilobytes(run.pid))
                time.sleep(MEMORY_POLL_SECONDS)
        return peak // 1000


def print_workload(name: str, args: argparse.Namespace, others: Sequence[peers.Peer]) -> None:
    archives = applications.fetch(name, args.folder)[:: args.every]
    read = median_cost(args.runs, lambda: plain_read(archives))
    one, two = (Scan(args.pkgward, archives, jobs).cost(args.runs) for jobs in (1, 2))
    print_head([f"{name}, {len(archives)} archives", "CPU s", "wall s", "CPU / plain read", "CPU / pkgward"])

    def show(title: str, cost: Cost) -> None:
        print_row(title, *(f"{value:.2f}" for value in (cost.cpu, cost.wall, cost.cpu / read.cpu, cost.cpu / one.cpu)))

    show("plain read", read)
    show("pkgward, 1 job", one)
    show("pkgward, 2 jobs", two)
    for peer in others:
        show(peer.name, cost_of(peer.command(), "".join(f"{path}\n" for path in archives), statuses=[0]))
    peak = Scan(args.pkgward, archives, 2).peak_megabytes()
    print(f"\nTwo jobs are {one.wall / two.wall:.2f} times as fast as one, and their memory peaks at {peak} MB.")


def module_text(number: int, functions: int) -> str:
    """No two are alike, and every tenth function starts a process, so that no shortcut skips it all."""
    bodies = ["return require('child_process').execFileSync(a, [b]);", *["return [a, b].map((x) => x + 1);"] * 9]
    return "".join(f"exports.f{number}_{i} = function (a, b) {{ {bodies[i % 10]} }};\n" for i in range(functions))


def generated(folder: Path, packages: int, files: int, functions: int) -> list[Path]:
    paths = [folder / f"{packages}-{files}-{functions}-{number}.tgz" for number in range(packages)]
    for number, path in enumerate(paths):
        modules = [(f"m{i}.js", module_text(number * files + i, functions)) for i in range(files)]
        index = "".join(f"exports.m{i} = require('./m{i}.js');\n" for i in range(files))
        path.write_bytes(txtar.tarball("package", [MANIFEST, ("index.js", index), *modules]))
    return paths


def print_scaling(program: Path, folder: Path, runs: int) -> None:
    shapes = {
        "packages, 200 to 2,000": ((200, 5, 20), (2000, 5, 20)),
        "files in a package, 500 to 5,000": ((1, 500, 20), (1, 5000, 20)),
        "functions in a file, 10,000 to 100,000": ((1, 1, 10_000), (1, 1, 100_000)),
    }
    print_head(["ten times the", "CPU s before", "CPU s after", "ratio", "MB before", "MB after"])
    for title, sizes in shapes.items():
        scans = [Scan(program, generated(folder, *size)) for size in sizes]
        small, large = (scan.cost(runs).cpu for scan in scans)
        print_row(title, f"{small:.2f}", f"{large:.2f}", f"{large / small:.1f}", *(s.peak_megabytes() for s in scans))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    applications.add_arguments(parser, ["npm-app", "python-app"])
    peers.add_arguments(parser)
    parser.add_argument("--runs", type=int, default=3, help="a figure is the median of this many; peers run once")
    parser.add_argument("--every", type=int, default=1, metavar="N", help="take every Nth archive, for all tools alike")
    args = parser.parse_args()
    others = peers.chosen(args)
    print(f"{len(os.sched_getaffinity(0))} processors, load {os.getloadavg()[0]:.1f} at the start")
    for name in args.applications:
        print_workload(name, args, others)
    with tempfile.TemporaryDirectory() as scratch:
        start = Scan(args.pkgward, generated(Path(scratch), 1, 1, 20)).cost(START_UP_RUNS)
        print(f"\nA small package takes {start.wall * 1000:.1f} ms from start to exit ({start.cpu * 1000:.1f} ms CPU).")
        print_scaling(args.pkgward, Path(scratch), args.runs)


if __name__ == "__main__":
    main()
