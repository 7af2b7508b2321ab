"""Counts what pkgward and its peers stop in the corpus and the applications, and lists the verdicts that moved."""

import argparse
import json
import subprocess
import sys
import tempfile
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

from bench import applications, peers, txtar
from bench.table import print_head, print_row


def evaluate(program: Path, label: str, archives: Sequence[Path]) -> list[dict[str, str]]:
    command = [str(program), "eval", "--format", "json", *(f"--{label}={archive}" for archive in archives)]
    done = subprocess.run(command, stdout=subprocess.PIPE)
    if not done.stdout:
        sys.exit(f"{program} eval failed with status {done.returncode}")
    return list(json.loads(done.stdout)["packages"])


def tally(verdicts: Sequence[str]) -> str:
    counts = Counter(verdicts)
    stopped = counts["stop"] + counts["review"] + counts["block"]
    details = ", ".join(f"{counts[kind]} {kind}" for kind in ("block", "review", "error") if counts[kind])
    return f"{stopped} of {len(verdicts)}" + (f" ({details})" if details else "")


def print_list(title: str, lines: Sequence[str]) -> None:
    print(f"\n{title}: {len(lines)}")
    for line in lines:
        print(f"- {line.encode('unicode_escape').decode()}")  # a reason quotes the package


def print_moves(record: Path, verdicts: dict[str, str]) -> None:
    before = json.loads(record.read_text()) if record.exists() else {}
    moved = [f"{name}: {before[name]} -> {now}" for name, now in verdicts.items() if before.get(name, now) != now]
    if before:
        print_list("Moved since the last run", moved)
    record.parent.mkdir(parents=True, exist_ok=True)
    record.write_text(json.dumps(before | verdicts, indent=1))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    applications.add_arguments(parser, applications.NAMES)
    peers.add_arguments(parser)
    parser.add_argument("--cases", type=Path, default=txtar.CORPUS, help="a folder of *.txtar files")
    parser.add_argument(
        "--record", type=Path, default=peers.ROOT / "build/verdicts.json", help="the last run's verdicts"
    )
    parser.add_argument(
        "--cordon-every", type=int, default=1, metavar="N", help="give Cordon, which is slow, every Nth real archive"
    )
    return parser.parse_args()


def main() -> None:
    args = parse_arguments()
    others = peers.chosen(args)
    verdicts: dict[str, str] = {}
    misses = []
    with tempfile.TemporaryDirectory() as scratch:
        packed = txtar.pack(txtar.read_folder(args.cases), Path(scratch))
        sets = {label: [path for path in packed if path.parts[-3] == label] for label in ("hostile", "honest")}
        sets |= {name: applications.fetch(name, args.folder) for name in args.applications}
        print_head(["stopped, of", "pkgward", *args.peers])
        for name, archives in sets.items():
            real = name in args.applications
            outcomes = evaluate(args.pkgward, "hostile" if name == "hostile" else "honest", archives)
            for archive, outcome in zip(archives, outcomes, strict=True):
                title = f"{name}/{archive.name if real else archive.parent.name}"
                verdicts[title] = outcome["verdict"]
                if not outcome["correct"]:
                    misses.append(f"{title}: {outcome['verdict']}, {outcome['reason']}")
            every = {"cordon": args.cordon_every} if real else {}
            theirs = [tally(peer.verdicts(archives[:: every.get(peer.name, 1)])) for peer in others]
            print_row(name, tally([outcome["verdict"] for outcome in outcomes]), *theirs)
    print_list("Misses", misses)
    print_moves(args.record, verdicts)


if __name__ == "__main__":
    main()
