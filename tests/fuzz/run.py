"""Seeds the fuzz targets from the project's own corpus, and runs them one after another."""

import argparse
import re
import resource
import subprocess
import sys
import zlib
from pathlib import Path

ROOT = Path(__file__).parent.parent.parent
sys.path[:0] = [str(ROOT), str(ROOT / "tests/e2e")]

import odd_archives as odd  # noqa: E402

from bench import txtar  # noqa: E402

LONGEST_INPUT = 8192
MANIFEST = re.compile(r"package\.json|shrinkwrap|\.gypi?$|\.toml$|\.cfg$|\.pth$|\.dist-info/|PKG-INFO|setup\.py")


def joined(files):
    return "\f".join(f"{path}\n{text}" for path, text in files).encode()


def cases():
    return txtar.read_folder(txtar.CORPUS)


def sources(*endings):
    return [joined([file]) for case in cases() for file in case.files if file[0].endswith(endings)]


def archive_seeds():
    tars = [build(name) for name in odd.TARS for build in (odd.npm_tarball, odd.sdist)]
    unpacked = [zlib.decompress(tar, wbits=31) for tar in tars if tar.startswith(b"\x1f\x8b")]
    return [*tars, *unpacked, *map(odd.wheel_file, odd.ZIPS)]


def manifest_seeds():
    wheel = [("demo-1.0.dist-info/METADATA", "Name: demo\nVersion: 1.0\n")]
    for case in cases():
        files = [(path, text if MANIFEST.search(path) else "") for path, text in case.files]
        yield joined(files + (wheel if case.ecosystem == "wheel" else []))


def shell_seeds():
    hooks = (hook for case in cases() for _, text in case.files for hook in re.findall(r'install": *"(.*)"', text))
    lines = [joined([("hook.sh", hook.replace('\\"', '"'))]) for hook in hooks]
    return [*lines, *sources(".sh", ".ps1", ".bat", ".cmd"), *given_seeds("shell")]


def given_seeds(target):
    """The corpus lacks these kinds of file."""
    case = txtar.parse(target, "ecosystem: npm\nexpect: pass\n" + (ROOT / f"tests/fuzz/seeds/{target}.txt").read_text())
    return [joined([file]) for file in case.files]


def rule_seeds():
    def named(path, text):
        return str(path.relative_to(ROOT / "rules")), text

    vocabulary = [named(path, path.read_text()) for path in sorted(ROOT.glob("rules/models/*.toml"))]
    for path in sorted(ROOT.glob("rules/**/*.toml")):
        own = named(path, path.read_text())
        words = set(re.findall(r"[a-z][a-z.-]+", own[1]))
        # Only the lines of the vocabulary that this file needs, so that a seed stays small.
        tables = {}
        for _, text in vocabulary:
            for table, body in re.findall(r"^\[(\w+)\]\n(.*?)(?=^\[|\Z)", text, re.M | re.S):
                items = re.findall(r'^("?([\w.-]+)"? = (?:\[\n.*?^\]|[^\n]*)\n)', body, re.M | re.S)
                tables.setdefault(table, []).extend(item for item, key in items if key in words)
        needed = "".join(f"[{table}]\n{''.join(items)}" for table, items in tables.items() if items)
        yield joined([own] if own in vocabulary else [("models/needed.toml", needed), own])


SEEDS = {
    "archive": archive_seeds,
    "manifest": manifest_seeds,
    "lockfile": lambda: given_seeds("lockfile"),
    "policy": lambda: [seed.partition(b"\n")[2] for seed in given_seeds("policy")],
    "rules": rule_seeds,
    "javascript": lambda: sources(".js", ".cjs", ".mjs", ".ts"),
    "python": lambda: sources(".py"),
    "shell": shell_seeds,
}


def run(target, seconds):
    folder = ROOT / "build-fuzz/inputs" / target
    folder.mkdir(parents=True, exist_ok=True)
    for number, seed in enumerate(SEEDS[target]()):
        (folder / f"seed-{number}").write_bytes(seed)
    flags = [f"-max_total_time={seconds}", f"-max_len={LONGEST_INPUT}", f"-artifact_prefix={folder}-", "-verbosity=0"]
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    status = subprocess.call([ROOT / f"build-fuzz/tests/fuzz/fuzz_{target}", *flags, "-print_final_stats=1", folder])
    used = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before
    print(f"{target}: {'FAULT' if status else 'clean'} after {used:.0f} s of processor time", flush=True)
    return status == 0


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", metavar="TARGET", help=", ".join(SEEDS) + "; all by default")
    parser.add_argument("--seconds", type=int, default=600, help="for each target")
    args = parser.parse_args()
    if unknown := set(args.targets) - set(SEEDS):
        parser.error(f"no such target: {', '.join(sorted(unknown))}")
    results = [run(target, args.seconds) for target in args.targets or SEEDS]
    sys.exit(0 if all(results) else 1)


if __name__ == "__main__":
    main()
