import json
import shutil
import subprocess

import pytest


def folder_of(path, *archives):
    path.mkdir()
    for archive in archives:
        shutil.move(archive, path)
    return path


def evaluate(pkgward, *args, status):
    return json.loads(pkgward("eval", "--format", "json", *args, status=status).stdout)


def lock(zip_path, folder, password="infected", cipher="zipcrypt"):
    options = ["--format", "zip", "--options", f"zip:encryption={cipher}", "--passphrase", password]
    subprocess.run(
        ["bsdtar", "-cf", zip_path, *options, *sorted(p.name for p in folder.iterdir())], cwd=folder, check=True
    )
    return zip_path


def unpack(archive, folder):
    folder.mkdir(parents=True)
    subprocess.run(["bsdtar", "-xf", archive, "-C", folder], check=True)


@pytest.fixture
def mislabelled(pack, tmp_path):
    """Two of three hostile packages are stopped, and one of four honest ones."""
    hostile = folder_of(tmp_path / "hostile", pack.blocked("a"), pack.blocked("b"), pack.npm(name="quiet"))
    honest = folder_of(
        tmp_path / "honest", pack.blocked("loud"), pack.npm(), pack.wheel(), pack.sdist({"setup.py": ""})
    )
    return ["--hostile", hostile, "--honest", honest]


def test_figures_and_rule_noise(pkgward, mislabelled):
    result = evaluate(pkgward, *mislabelled, status=1)
    assert result["precision"] == result["recall"] == pytest.approx(2 / 3)
    assert result["false_alarm_rate"] == 1 / 4
    assert result["verdicts"]["honest"] == {"allow": 2, "sandbox": 1, "review": 0, "block": 1, "error": 0}
    assert {"hostile": 2, "honest": 1, "honest_stopped": 1} in result["rules"].values()


def test_text_lists_every_miss_and_no_other_package(pkgward, mislabelled):
    text = pkgward("eval", *mislabelled, status=1).stdout
    missed, refused = text.split("Hostile, and missed")[1].split("Honest, and refused")
    assert "quiet-1.0.0.tgz" in missed
    assert "loud-1.0.0.tgz" in refused and "setup.js" in refused
    assert text.count(".tgz") == 2


def test_one_label_gives_no_precision(pkgward, pack):
    result = evaluate(pkgward, "--honest", pack.npm(), status=0)
    assert (result["precision"], result["recall"], result["false_alarm_rate"]) == (None, None, 0)


def test_fail_on_block_counts_review_as_a_miss(pkgward, pack):
    sample = pack.npm(dependencies={"other": "http://192.0.2.1/other.tgz"})
    assert evaluate(pkgward, "--hostile", sample, status=0)["verdicts"]["hostile"]["review"] == 1
    assert evaluate(pkgward, "--hostile", sample, "--fail-on", "block", status=1)["recall"] == 0


@pytest.mark.parametrize("cipher", ["zipcrypt", "aes256"])
def test_locked_archives_are_scanned_one_by_one(pkgward, pack, tmp_path, cipher):
    plain = folder_of(tmp_path / "plain", pack.blocked("a"), pack.wheel())
    (plain / "notes.txt").write_text("where the samples came from")
    result = evaluate(pkgward, "--hostile", lock(tmp_path / "set.zip", plain, cipher=cipher), status=1)
    verdicts = {one["input"].split("!")[1]: one["verdict"] for one in result["packages"]}
    assert verdicts == {"a-1.0.0.tgz": "block", "demo-1.0.0-py3-none-any.whl": "allow"}


def test_locked_folders_are_found_at_any_depth(pkgward, pack, tmp_path):
    plain = tmp_path / "plain"
    unpack(pack.blocked(), plain / "a/tmp/sample")
    unpack(pack.sdist({"setup.py": "", "data.tgz": "not a sample", "sub/setup.py": ""}), plain / "b")
    unpack(pack.wheel({"demo.pth": "import os\n"}), plain / "c")
    result = evaluate(pkgward, "--hostile", lock(tmp_path / "set.zip", plain), status=1)
    assert [one["verdict"] for one in result["packages"]] == ["block", "sandbox", "sandbox"]


def test_a_wrong_password_is_an_error_and_no_detection(pkgward, pack, tmp_path):
    locked = lock(tmp_path / "set.zip", folder_of(tmp_path / "plain", pack.blocked()), "other", "aes256")
    result = evaluate(pkgward, "--hostile", locked, status=2)
    assert result["recall"] == 0
    assert "passphrase" in result["packages"][0]["reason"]
    assert evaluate(pkgward, "--hostile", locked, "--password", "no", "--password", "other", status=0)["recall"] == 1


def test_a_locked_zip_is_bounded(pkgward, tmp_path):
    plain = folder_of(tmp_path / "plain")
    (plain / "large.tgz").write_bytes(bytes(3 << 20))
    result = evaluate(pkgward, "--hostile", lock(tmp_path / "set.zip", plain), "--max-held", "1M", status=2)
    assert "--max-held" in result["packages"][0]["reason"]


def test_bad_input_names_its_cause(pkgward, tmp_path):
    assert "--hostile" in pkgward("eval", status=2).stderr
    assert "no package in" in pkgward("eval", "--honest", folder_of(tmp_path / "empty"), status=2).stdout
    text = pkgward("eval", "--honest", "missing\x1b[2J", status=2).stdout
    assert "missing" in text and "\x1b" not in text
