"""Counts the real releases of corpus/release-pairs.txt that are stopped for what is new in them."""

import argparse
import json
import subprocess
import sys
from pathlib import Path
from typing import Any

from bench import txtar

PAIRS = txtar.CORPUS / "release-pairs.txt"
PAST_RULES = ("manifest.new-behaviour", "manifest.no-past")
Report = dict[str, Any]


def output_of(binary: Path, *arguments: str) -> str:
    done = subprocess.run([binary, *arguments], capture_output=True, text=True, check=False)
    if done.returncode not in (0, 1):
        print(done.stderr, file=sys.stderr)
    return done.stdout


def spec_of(report: Report) -> str:
    return f"{report['ecosystem']}:{report['name']}{'@' if report['ecosystem'] == 'npm' else '=='}{report['version']}"


def news_in(reports: list[Report]) -> dict[str, str]:
    """The first such finding of each release."""
    findings = ((report, finding) for report in reports for finding in report["findings"])
    return {spec_of(report): finding["message"] for report, finding in findings if finding["rule"] in PAST_RULES}


def print_news(title: str, news: dict[str, str], total: int) -> None:
    print(f"{title}: {len(news)} of {total} are stopped ({len(news) / total:.2%})")
    for spec, message in news.items():
        print(f"    {spec}: {json.dumps(message)}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pkgward", type=Path, default=txtar.CORPUS.parent / "build/pkgward")
    args = parser.parse_args()
    lines = [line.split() for line in PAIRS.read_text().splitlines() if line.strip() and not line.startswith("#")]
    previous = {new: old for old, new in lines}
    reports = list(map(json.loads, output_of(args.pkgward, "scan", "--format=jsonl", *previous).splitlines()))
    errors = {spec_of(report) for report in reports if report["verdict"] == "error"}
    total = len(previous) - len(errors)
    # No past can stop the others.
    notable = sorted({spec_of(report) for report in reports if "past" in report} - errors)
    print(f"{len(previous)} releases, {len(notable)} with a notable behaviour; not scanned: {sorted(errors)}")
    print_news("beside the release that the gate chooses", news_in(reports), total)

    diffs = [json.loads(output_of(args.pkgward, "diff", "--format=json", previous[new], new)) for new in notable]
    print_news("beside the adjacent release", news_in([one["new"] for diff in diffs for one in diff["compared"]]), total)


if __name__ == "__main__":
    main()
