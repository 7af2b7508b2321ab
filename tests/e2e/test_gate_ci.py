"""The GitHub Action's scan step, the GitLab job and the pre-commit hook, each run on a repository."""

import json
import shutil
import sys
from pathlib import Path

import pytest
import yaml

ROOT = Path(__file__).parent.parent.parent


@pytest.fixture
def base(project, registry):
    """Leaves a shallow clone of a change that brings in a blocked package, and gives the commit before it."""
    (project.base / "bin").mkdir()
    (project.base / "bin/pkgward").symlink_to(project.binary)
    project.env["PATH"] = f"{project.base}/bin:{project.env['PATH']}"
    for name in ("there-before", "brought-in"):
        registry.publish_blocked(name)
        registry.lock_all(project)
        project.commit()
    commit = project.unconfined("git", "rev-parse", "HEAD^").strip()
    origin = project.project.rename(project.base / "origin")
    project.project.mkdir()
    project.unconfined("git", "clone", "--depth=1", origin.as_uri(), ".")
    return commit


def run_action(project, status, **inputs):
    step = yaml.safe_load((ROOT / "action.yml").read_text())["runs"]["steps"][-1]
    env = dict.fromkeys(step["env"], "") | {"PROGRAM": "pkgward", **inputs}
    env |= {"GITHUB_ACTION_PATH": str(ROOT), "RUNNER_TEMP": str(project.home)}
    env |= {"GITHUB_OUTPUT": "outputs", "GITHUB_STEP_SUMMARY": "summary.md"}
    return project.unconfined("bash", "-ec", step["run"], env=env, status=status)


def test_the_action_reports_a_pull_request(project, base):
    log = run_action(project, 1, BASE=base, TARGETS="package-lock.json\n")
    sarif = Path(project.read("outputs").strip().removeprefix("sarif=")).read_text()
    assert json.loads(sarif)["version"] == "2.1.0"
    for report in (log, sarif, project.read("summary.md")):
        assert "brought-in" in report and "there-before" not in report


def test_the_action_passes_its_inputs_as_text(project, base):
    assert "there-before" in run_action(project, 0, FAIL_ON="never", ARGUMENTS="--retries\n0")
    assert "$(touch ran)" in run_action(project, 2, POLICY="$(touch ran)")
    assert not (project.project / "ran").exists()


def test_the_gitlab_job(project, base):
    (script,) = yaml.safe_load((ROOT / "examples/ci/gitlab.yml").read_text())["pkgward"]["script"]
    log = project.unconfined("sh", "-ec", script, env={"CI_MERGE_REQUEST_DIFF_BASE_SHA": base}, status=1)
    assert "brought-in" in log and "there-before" not in log and "brought-in" in project.read("pkgward.html")


def test_the_pre_commit_hook(project, base):
    hooks = project.base / "hooks"
    shutil.copytree(project.base / "origin/.git", hooks / ".git")
    shutil.copy(ROOT / ".pre-commit-hooks.yaml", hooks)
    shutil.copytree(ROOT / "tools/action", hooks / "tools/action")
    project.commit(hooks)
    run = [sys.executable, "-m", "pre_commit", "try-repo", hooks, "pkgward", "--files"]
    assert "no files to check" in project.unconfined(*run, "package.json")
    assert "brought-in" in project.unconfined(*run, "package-lock.json", status=1)
