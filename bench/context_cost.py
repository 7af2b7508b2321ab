"""Gates a lock file from cold with and without context, and lists what each run stops."""

import argparse
import json
import tempfile
from pathlib import Path

from bench import applications, txtar
from bench.speed import cost_of

WITHOUT = "compare-releases = false\nfollow-dependencies = false\n"


def gate(binary: Path, lock: Path, title: str, policy: str) -> float:
    """Gives the CPU seconds."""
    with tempfile.TemporaryDirectory() as cache:
        cold, warm, settings = (Path(cache) / name for name in ("cold.jsonl", "warm.jsonl", "pkgward.toml"))
        settings.write_text(policy)
        scan = ["env", f"XDG_CACHE_HOME={cache}", f"npm_config_cache={cache}", str(binary), "scan", str(lock)]
        scan += ["--format=jsonl", f"--policy={settings}"]
        cpu = cost_of([*scan, f"--output={cold}"]).cpu
        # Offline, any request that it needed would change a report.
        warm_cpu = cost_of([*scan, f"--output={warm}", "--offline"]).cpu
        reports = list(map(json.loads, cold.read_text().splitlines()))
        same = "the same" if cold.read_bytes() == warm.read_bytes() else "OTHER"
    compared, followed = (sum(field in report for report in reports) for field in ("past", "followed"))
    stopped = [report for report in reports if report["verdict"] in txtar.STOPPED]
    print(f"{title}: cold {cpu:.1f} CPU s; warm and offline {warm_cpu:.2f} CPU s, with {same} reports")
    print(f"    {len(reports)} archives, {compared} needed a past, {followed} were followed, {len(stopped)} are stopped")
    for report in stopped:
        finding = report["findings"][0]
        print(f"    {report['verdict']} {report['input']}: {finding['rule']}: {json.dumps(finding['message'])}")
    return cpu


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pkgward", type=Path, default=txtar.CORPUS.parent / "build/pkgward")
    parser.add_argument("--lock", type=Path, default=applications.PINS / "npm-app.package-lock.json")
    args = parser.parse_args()
    without = gate(args.pkgward, args.lock, "without context", WITHOUT)
    print(f"{gate(args.pkgward, args.lock, 'with context', '') / without:.2f} times the CPU")


if __name__ == "__main__":
    main()
