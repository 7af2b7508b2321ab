"""Packages whose verdict rests on how their files find each other.

They stand outside the corpus, since a bundler or a compiler would change what they do.
"""

import json
import subprocess
from pathlib import Path

import pytest

from bench import txtar

FOLDER = Path(__file__).parent.parent / "modules"


@pytest.mark.parametrize(("kind", "verdicts"), [("hostile", txtar.STOPPED), ("honest", txtar.PASSED)])
def test_every_package_gets_its_verdict(kind, verdicts, binary, tmp_path):
    cases = txtar.read_folder(FOLDER / kind)
    command = [binary, "scan", "--format", "jsonl", "--no-cache", *txtar.pack(cases, tmp_path)]
    lines = subprocess.run(command, cwd=tmp_path, stdout=subprocess.PIPE).stdout.splitlines()
    found = {case.name: json.loads(line)["verdict"] for case, line in zip(cases, lines, strict=True)}
    assert found
    assert {name: verdict for name, verdict in found.items() if verdict not in verdicts} == {}
