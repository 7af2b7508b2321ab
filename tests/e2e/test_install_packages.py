"""scripts/install-packages with the real apt, on a private state folder that has no source of packages."""

import fcntl
import os
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]


@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("apt-get"), reason="sudo would drop the private settings")
@pytest.mark.parametrize("lock", ["var/lib/apt/lists/lock", "var/lib/dpkg/lock-frontend"])
def test_it_waits_for_another_apt(tmp_path, lock):
    for folder in ("etc/apt/apt.conf.d", "var/lib/apt/lists", "var/lib/dpkg", "var/cache/apt"):
        (tmp_path / folder).mkdir(parents=True)
    for name in ("etc/apt/sources.list", "var/lib/dpkg/status"):
        (tmp_path / name).touch()
    (tmp_path / "apt.conf").write_text(f'Dir "{tmp_path}";\nDir::State::status "{tmp_path}/var/lib/dpkg/status";\n')
    (tmp_path / "wanted.txt").write_text("absent-package\n")
    command = [ROOT / "scripts/install-packages", tmp_path / "wanted.txt"]
    env = {**os.environ, "APT_CONFIG": str(tmp_path / "apt.conf")}
    with (tmp_path / lock).open("w") as held:
        fcntl.lockf(held, fcntl.LOCK_EX)
        script = subprocess.Popen(command, env=env, stderr=subprocess.PIPE, text=True)
        assert any("Waiting" in line for line in script.stderr)
    assert "Unable to locate package absent-package" in script.communicate(timeout=60)[1]
    assert script.returncode == 2
