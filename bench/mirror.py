"""Measures `pkgward serve` on npm-app: verdict look-ups, `npm ci` through the front, and what a deployment needs."""

import argparse
import hashlib
import json
import os
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

from bench import applications, txtar
from bench import mirror_services as services
from bench.speed import children_cpu, resident_kilobytes
from bench.table import print_head, print_row

ROOT = Path(__file__).parent.parent
CONNECTIONS = 64
LEAST_LOOK_UPS = 5000
MOST_SLOWDOWN = 1.2
MOST_BYTES_AN_UPLOAD = 512
UPLOADED_CODE = "exports.get = (path) => fetch('https://api.example/' + path);\n"
# wrk draws each request from the file that follows its URL.
WRK_SCRIPT = """
local digests = {}
function init(args)
  for line in io.lines(args[1]) do digests[#digests + 1] = line end
  math.randomseed(1)
end
function request() return wrk.format(nil, "/v1/verdicts/" .. digests[math.random(#digests)]) end
function done(summary, latency)
  local e = summary.errors
  print(string.format("RESULT %f %f %d", summary.requests / summary.duration * 1e6, latency:percentile(99) / 1000,
                      e.connect + e.read + e.write + e.status + e.timeout))
end
"""


def processor_seconds(pid: int) -> float:
    user, system = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[11:13]
    return (int(user) + int(system)) / os.sysconf("SC_CLK_TCK")


def measure_look_ups(title: str, mirror: services.Service, digests: Sequence[str], seconds: int) -> bool:
    folder = mirror.log.parent
    (folder / "look-ups.lua").write_text(WRK_SCRIPT)
    (folder / "digests").write_text("\n".join(digests))
    command = ["wrk", "-t1", f"-c{CONNECTIONS}", f"-d{seconds}s", "-s", "look-ups.lua", mirror.url, "--", "digests"]
    before = processor_seconds(mirror.process.pid)
    printed = subprocess.check_output(command, cwd=folder, text=True)
    used = processor_seconds(mirror.process.pid) - before
    rate, slowest, failures = map(float, re.findall(r"RESULT (.*)", printed)[0].split())
    memory = resident_kilobytes(mirror.process.pid) / 1024
    each = f"{used / seconds / rate * 1e6:.0f} µs"
    print_row(title, f"{rate:,.0f}", f"{slowest:.0f} ms", f"{failures:.0f}", each, f"{memory:.0f} MiB")
    return rate >= LEAST_LOOK_UPS and failures == 0


def backfill(program: Path, archives: Sequence[Path], store: str, journal: Path) -> tuple[float, float]:
    """Gives the wall and processor seconds, Dask's own included."""
    command = [sys.executable, str(ROOT / "tools/backfill/backfill.py"), str(archives[0].parent), "--batch", "25"]
    command += ["--store", store, "--journal", str(journal), "--pkgward", str(program)]
    start, cpu = time.perf_counter(), children_cpu()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return time.perf_counter() - start, children_cpu() - cpu


def multiply_verdicts(postgres: services.Postgres, store: str, copies: int) -> list[str]:
    """Stores each report again under made-up digests, as if each had been asked for before. Gives all digests."""
    digest = "encode(sha256((sha256 || copy)::bytea), 'hex')"
    postgres.sql(
        store,
        f"INSERT INTO verdicts SELECT {digest}, engine, context, report "
        f"FROM verdicts, generate_series(2, {copies}) copy;"
        "INSERT INTO sightings SELECT 'sha256/' || sha256, '', '', '', '', '', '', sha256, engine, context, "
        "'admitted', 0, -1 FROM verdicts ON CONFLICT DO NOTHING",
    )
    postgres.sql(store, "VACUUM ANALYZE")
    return postgres.sql(store, "SELECT sha256 FROM verdicts")


def measure_stores(args: argparse.Namespace, archives: Sequence[Path], work: Path) -> bool:
    digests = [hashlib.sha256(archive.read_bytes()).hexdigest() for archive in archives]
    with services.postgres() as postgres:
        stores = {"SQLite": str(work / "store.sqlite"), "PostgreSQL": postgres.new_database()}
        megabytes = sum(archive.stat().st_size for archive in archives) / 1e6
        print_head([f"backfill of {len(archives)} archives, {megabytes:.0f} MB", "wall", "processor"])
        for name, store in stores.items():
            wall, cpu = backfill(args.program, archives, store, work / f"{name}.jsonl")
            print_row(name, f"{wall:.1f} s", f"{cpu:.1f} s")

        print_head(["look-ups", "a second", "99th percentile", "failures", "processor for each", "memory"])
        passed = True
        for name, store in stores.items():
            with services.serve(args.program, work / name, "--store", store) as mirror:
                passed &= measure_look_ups(f"{name}, {len(digests)} digests", mirror, digests, args.seconds)
        store = stores["PostgreSQL"]
        many = multiply_verdicts(postgres, store, args.copies)
        with services.serve(args.program, work / "large", "--store", store) as mirror:
            measure_look_ups(f"PostgreSQL, {len(many):,} digests", mirror, many, args.seconds)
        size = "SELECT pg_total_relation_size('verdicts') + pg_total_relation_size('sightings')"
        print(f"\nPostgreSQL holds {int(postgres.sql(store, size)[0]) / len(many):,.0f} bytes for each artifact.")
        return passed


def measure_uploads(args: argparse.Namespace, _archives: Sequence[Path], work: Path) -> bool:
    """The service's memory while it is sent small archives that it has never seen."""
    print_head(["distinct uploads", "memory"])
    sizes = []
    with services.serve(args.program, work / "uploads") as mirror, ThreadPoolExecutor(4) as pool:

        def upload(number: int) -> int:
            manifest = json.dumps({"name": f"upload-{number}", "version": "1.0.0"})
            archive = txtar.tarball("package", [("package.json", manifest), ("index.js", UPLOADED_CODE)])
            return services.ask(f"{mirror.url}/v1/scan", "POST", archive).status

        step = args.uploads // 4
        for start in range(0, 4 * step, step):
            if set(pool.map(upload, range(start, start + step))) != {200}:
                return False
            sizes.append(resident_kilobytes(mirror.process.pid) / 1024)
            print_row(f"{start + step:,}", f"{sizes[-1]:.1f} MiB")
    return bool((sizes[-1] - sizes[0]) * 2**20 / (3 * step) <= MOST_BYTES_AN_UPLOAD)


def write_project(folder: Path, archives: Sequence[Path], registry: str) -> None:
    """A lock file with each archive once, under an alias. Its URLs spare npm the packuments, as in a real one."""
    packages = {}
    dependencies = {}
    for number, archive in enumerate(archives):
        name = services.npm_manifest(archive)["name"]
        manifest = services.add_to_packument({}, archive, f"{registry}{name}/-", "")
        dependencies[f"p{number}"] = f"npm:{name}@{manifest['version']}"
        packages[f"node_modules/p{number}"] = {
            "name": name,
            "version": manifest["version"],
            "resolved": manifest["dist"]["tarball"],
            "integrity": manifest["dist"]["integrity"],
        }
    folder.mkdir()
    root = {"name": "app", "dependencies": dependencies}
    (folder / "package.json").write_text(json.dumps(root))
    (folder / "package-lock.json").write_text(json.dumps({"lockfileVersion": 3, "packages": {"": root} | packages}))
    (folder / ".npmrc").write_text(f"registry={registry}\n")


def time_npm_ci(project: Path) -> float:
    """With an empty npm cache, since a full one asks for nothing."""
    for made in ("node_modules", "home"):
        shutil.rmtree(project / made, ignore_errors=True)
    command = ["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier", "--loglevel=error"]
    environment = services.bare_environment(project / "home")
    start = time.perf_counter()
    subprocess.run(command, cwd=project, env=environment, check=True, stdout=subprocess.DEVNULL)
    seconds = time.perf_counter() - start
    print(f"{project.name}: {seconds:.1f} s", file=sys.stderr)
    return seconds


def measure_installs(args: argparse.Namespace, archives: Sequence[Path], work: Path) -> bool:
    with ExitStack() as stack:
        upstream = args.upstream
        if not upstream:
            tools = ROOT / "tests/node/mirror"
            subprocess.run(["npm", "ci", "--ignore-scripts", "--no-audit", "--no-fund", "-s"], cwd=tools, check=True)
            upstream = stack.enter_context(services.verdaccio(tools / "node_modules", work / "verdaccio", archives)).url
        # Every package is judged and none is refused, so that a verdict cannot end the measurement.
        flags = ["--npm-upstream", upstream, "--fail-on", "never"]
        mirror = stack.enter_context(services.serve(args.program, work / "front", *flags))
        direct, through = work / "direct", work / "through"
        write_project(direct, archives, upstream.rstrip("/") + "/")
        write_project(through, archives, f"{mirror.url}/npm/")
        time_npm_ci(direct)
        cold = time_npm_ci(through)
        pairs = [(time_npm_ci(direct), time_npm_ci(through)) for _ in range(args.runs)]
    plain, warm = (statistics.median(times) for times in zip(*pairs, strict=True))
    print_head(["npm ci", "wall", "of direct"])
    for title, seconds in [("from the upstream", plain), ("through a warm front", warm), ("through a cold one", cold)]:
        print_row(title, f"{seconds:.1f} s", f"{seconds / plain:.2f}")
    return bool(warm <= MOST_SLOWDOWN * plain)


def main() -> None:
    parts = {"stores": measure_stores, "installs": measure_installs, "uploads": measure_uploads}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--program", type=lambda text: Path(text).resolve(), default=ROOT / "build/pkgward")
    parser.add_argument("--folder", type=Path, default=applications.DEFAULT_FOLDER, help="where archives are kept")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts))
    parser.add_argument("--seconds", type=int, default=20, help="of each round of look-ups")
    parser.add_argument("--copies", type=int, default=400, help="of each report, for a store that outgrows memory")
    parser.add_argument("--uploads", type=int, default=20_000, help="of distinct archives, to watch the memory")
    parser.add_argument("--runs", type=int, default=5, help="of each install")
    parser.add_argument("--upstream", metavar="URL", help="an npm registry, in place of Verdaccio on loopback")
    args = parser.parse_args()
    archives = applications.fetch("npm-app", args.folder)
    print(f"The load average is {os.getloadavg()[0]:.1f}.")
    with tempfile.TemporaryDirectory() as work:
        missed = [part for part in args.parts if not parts[part](args, archives, Path(work))]
    if missed:
        sys.exit(f"Below the target: {', '.join(missed)}")


if __name__ == "__main__":
    main()
