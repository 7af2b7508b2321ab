"""The unit of the Debian package. The tests have no service manager, so they start its command line themselves."""

import json
import re
import shlex
import subprocess
from pathlib import Path

from bench import mirror_services as services

UNIT = Path(__file__).parents[2] / "tools/packaging/pkgward.service"


def unit_for(binary):
    return UNIT.read_text().replace("/usr/bin/pkgward", str(binary))


def test_systemd_accepts_the_unit_and_finds_it_hardened(binary, tmp_path):
    def analyze(*arguments):
        done = subprocess.run(["systemd-analyze", *arguments, tmp_path / UNIT.name], capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stderr

    (tmp_path / UNIT.name).write_text(unit_for(binary))
    assert UNIT.name not in analyze("verify", "--man=no")
    analyze("security", "--offline=true", "--threshold=40")


def test_the_units_command_serves_and_keeps_to_its_folders(binary, pack, tmp_path):
    folders = {"%S": tmp_path / "lib", "%C": tmp_path / "cache", "%E": tmp_path / "etc"}
    text = re.sub("%[A-Z]", lambda specifier: str(folders[specifier[0]]), unit_for(binary))
    unit = dict(re.findall(r"^(\w+)=(.*)", text, re.MULTILINE))
    writable = [folders["%S"] / unit["StateDirectory"], folders["%C"] / unit["CacheDirectory"]]
    start = Path(unit["WorkingDirectory"].removeprefix("-"))
    for folder in (*writable, start):
        folder.mkdir(parents=True)
    (start / "pkgward.toml").write_text('deny = ["npm:demo"]\n')
    environment = dict(word.split("=") for word in unit["Environment"].split())
    command = shlex.split(unit["ExecStart"].replace("$PKGWARD_FLAGS", "--listen 127.0.0.1:0"))
    log = start / "journal"

    with services.running(command, log, env=environment) as service:
        url = services.wait_for_log(service, log, r"listening on (http://\S+:\d+)")[1]
        answer = services.ask(f"{url}/v1/scan", "POST", pack.npm().read_bytes())
        assert answer.json["verdict"] == "block", json.dumps(answer.json)
        subprocess.run(shlex.split(unit["ExecReload"].replace("$MAINPID", str(service.pid))), check=True)
        services.wait_for_log(service, log, '"reloaded"')
    assert service.returncode == 0
    written = {path for folder in folders.values() for path in folder.rglob("*") if path.is_file()}
    assert {path for path in written if not set(path.parents) & set(writable)} == {log, start / "pkgward.toml"}
