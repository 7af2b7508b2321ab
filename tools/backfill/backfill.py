"""Scans a whole mirror into a pkgward store, in batches on Dask distributed.

Each artifact ends as one line of the journal. Run the same command again to resume.
Exit status: 0 if every artifact has a verdict, 2 if one could not be read or the run failed, 130 if interrupted.
"""

import argparse
import fcntl
import json
import os
import shlex
import subprocess
import sys
from collections import Counter
from collections.abc import Iterator
from concurrent.futures import CancelledError
from itertools import islice
from pathlib import Path
from typing import Any, BinaryIO

import distributed

ARCHIVE_ENDINGS = (".tgz", ".tar.gz", ".whl", ".zip", ".tar", ".tar.bz2", ".tar.xz")
KEPT_FIELDS = ("ecosystem", "name", "version", "sha256", "verdict", "score", "error")
GRAVITY = ("allow", "sandbox", "review", "block", "error")
# Enough to keep a large cluster busy, and few enough that the scheduler never holds a whole mirror.
MOST_OPEN_BATCHES = 2000
ATTEMPTS = 3

Record = dict[str, Any]


class BackfillError(Exception):
    pass


def scan_batch(command: list[str], targets: list[str]) -> list[Record]:
    """Runs on a worker. It may run twice, which leaves the store as one run does."""
    done = subprocess.run(command, input="\n".join(targets).encode(errors="surrogateescape"), capture_output=True)
    reports = [json.loads(line) for line in done.stdout.splitlines()]
    if done.returncode not in (0, 1, 2) or len(reports) < len(targets):
        raise BackfillError(done.stderr.decode(errors="replace").strip() or f"pkgward ended with {done.returncode}")
    if len(reports) > len(targets):
        # One stands for several files, as a Python release does, and only a scan of its own tells which.
        if len(targets) > 1:
            return [record for target in targets for record in scan_batch(command, [target])]
        reports = [max(reports, key=lambda report: GRAVITY.index(report["verdict"]))]
    return [
        {"target": target} | {field: report[field] for field in KEPT_FIELDS if field in report}
        for target, report in zip(targets, reports, strict=True)
    ]


def targets_in(source: Path) -> Iterator[str]:
    def refuse(error: OSError) -> None:
        raise error

    if source.is_dir():
        for folder, _, names in os.walk(source.absolute(), onerror=refuse):
            yield from (os.path.join(folder, name) for name in sorted(names) if name.lower().endswith(ARCHIVE_ENDINGS))
        return
    for line in source.read_text("utf-8-sig", "surrogateescape").split("\n"):
        if target := line.strip():
            # Workers have their own current folder.
            yield os.path.abspath(target) if os.path.exists(target) else target


class Journal:
    """One JSON line for each target that has a verdict. Those with an error are tried again by the next run."""

    def __init__(self, path: Path) -> None:
        self.file: BinaryIO = path.open("a+b")
        try:
            fcntl.flock(self.file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise BackfillError(f"another backfill is writing {path}") from None
        self.verdicts: dict[str, str] = {}
        self.file.seek(0)
        whole = 0
        for number, line in enumerate(self.file, 1):
            if not line.endswith(b"\n") and b'{"target"'.startswith(line[:9]):
                break  # an interruption cut it short
            whole += len(line)
            try:
                if line.strip():
                    record = json.loads(line)
                    self.verdicts[record["target"]] = record["verdict"]
            except (ValueError, KeyError, TypeError):
                raise BackfillError(f"{path}:{number}: not a line of a backfill's journal") from None
        self.file.truncate(whole)

    def add(self, records: list[Record]) -> None:
        self.file.write("".join(json.dumps(record) + "\n" for record in records).encode())
        self.file.flush()
        self.verdicts.update((record["target"], record["verdict"]) for record in records)


def scan_all(client: Any, command: list[str], targets: list[str], size: int) -> Iterator[list[Record]]:
    """Gives each batch's records as it ends. Dask hands the batches of a lost worker to another."""
    rest = iter(targets)
    batches = iter(lambda: list(islice(rest, size)), [])
    futures = (client.submit(scan_batch, command, batch, pure=False, retries=ATTEMPTS - 1) for batch in batches)
    running = distributed.as_completed(islice(futures, MOST_OPEN_BATCHES))  # type: ignore[no-untyped-call]
    for future in running:
        yield future.result()
        for following in islice(futures, 1):
            running.add(following)  # type: ignore[no-untyped-call]


def backfill(args: argparse.Namespace) -> int:
    targets = list(dict.fromkeys(target for source in args.sources for target in targets_in(source)))
    if not targets:
        raise BackfillError("the sources name no archive")
    if broken := [target for target in targets if "\n" in target or "\r" in target]:
        raise BackfillError(f"{broken[0]!r} has a line break in its name")
    journal = Journal(args.journal)
    missing = [target for target in targets if target not in journal.verdicts]
    print(f"{len(targets)} artifacts, {len(missing)} to scan", file=sys.stderr)

    store = args.store if "://" in args.store else os.path.abspath(args.store)
    program = os.path.abspath(args.pkgward) if os.sep in args.pkgward else args.pkgward
    command = [program, "scan", "--format", "jsonl", "--store", store, "--jobs", "1", "--files-from", "-"]
    errors = 0
    with distributed.Client(args.scheduler) as client:  # type: ignore[no-untyped-call]
        for records in scan_all(client, command + shlex.split(args.scan_flags), missing, args.batch):
            journal.add([record for record in records if record["verdict"] != "error"])
            for record in records:
                if record["verdict"] == "error":
                    errors += 1
                    print(f"{record['target']!r}: {record['error']!r}", file=sys.stderr)
    counts = Counter(journal.verdicts.get(target, "error") for target in targets)
    print(", ".join(f"{counts[verdict]} {verdict}" for verdict in GRAVITY))
    return 2 if errors else 0


def positive(text: str) -> int:
    if int(text) < 1:
        raise argparse.ArgumentTypeError("it must be at least 1")
    return int(text)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument(
        "sources", nargs="+", type=Path, metavar="SOURCE", help="a folder of archives, or a file of targets, one a line"
    )
    parser.add_argument("--store", required=True, metavar="PATH|URL", help="the store of `pkgward serve`")
    parser.add_argument("--journal", required=True, type=Path, metavar="FILE", help="where progress is kept")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="a Dask scheduler; by default one is started here")
    parser.add_argument("--batch", type=positive, default=100, metavar="N", help="artifacts for one `pkgward scan`")
    parser.add_argument("--pkgward", default="pkgward", metavar="PROGRAM", help="the program, as workers find it")
    parser.add_argument("--scan-flags", default="", metavar="FLAGS", help="such as --scan-flags='--rules /srv/rules'")
    try:
        return backfill(parser.parse_args())
    except (BackfillError, OSError, CancelledError, distributed.KilledWorker) as error:
        print(f"backfill: {error}", file=sys.stderr)
        return 2
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main())
