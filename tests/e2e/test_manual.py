"""The manual page and the completions say what --help says, and their readers accept them."""

import re
import subprocess

import pytest


def run(*command, input=None):
    return subprocess.run(command, input=input, capture_output=True, encoding="utf-8", check=True)


@pytest.fixture
def commands(pkgward):
    listing = pkgward("--help", status=0).stdout
    names = re.findall(r"^  ([a-z]+)\b", listing, re.MULTILINE)
    assert "scan" in names
    return names


def test_the_manual_has_every_command_and_flag(pkgward, commands):
    page = run("groff", "-man", "-Tascii", "-P-cbou", "-rLL=200n", "-ww", input=pkgward("manual", status=0).stdout)
    assert page.stderr == ""
    for command in commands:
        section = re.search(rf"^   pkgward {command}\n(.*?)^ {{0,3}}\S", page.stdout, re.MULTILINE | re.DOTALL)[1]
        for flag in re.findall(r"^  (?:-\w,)?(--[\w-]+)", pkgward(command, "--help").stdout, re.MULTILINE):
            assert flag in section


def test_help_lists_flags_in_short_groups_with_the_common_ones_first(pkgward, commands):
    for command in commands:
        groups = dict(re.findall(r"^(\w+):\n((?: .*\n)+)", pkgward(command, "--help").stdout, re.MULTILINE))
        flags = {title: re.findall(r"^  (-\S+)", body, re.MULTILINE) for title, body in groups.items()}
        flags.pop("Arguments", None)
        assert next(iter(flags)) == "Options", command
        assert max(map(len, flags.values())) <= 12, command
        assert "Limits" not in list(flags)[:-1], command


def test_bash_completes_commands_flags_and_choices(pkgward, commands):
    script = pkgward("completions", "bash", status=0).stdout
    script += 'COMP_WORDS=(pkgward "$@"); COMP_CWORD=$#; _pkgward; echo "${COMPREPLY[@]}"'

    def complete(*words):
        return run("bash", "-c", script, "bash", *words).stdout.split()

    assert complete("") == commands
    assert complete("scan", "--form") == ["--format"]
    assert complete("scan", "--format", "js") == ["json", "jsonl"]
    assert complete("scan", "--output", "") == []


def test_fish_completes_choices(pkgward):
    script = pkgward("completions", "fish", status=0).stdout + "complete -C 'pkgward scan --format js'"
    offered = run("fish", "--no-config", "-c", script).stdout
    assert [line.split("\t")[0] for line in offered.splitlines()] == ["json", "jsonl"]


def test_zsh_gets_the_flags_of_the_command(pkgward):
    script = "_arguments() { print -rl -- $@ }; words=(pkgward scan --f); CURRENT=3\n"
    specs = run("zsh", "-fc", script + pkgward("completions", "zsh", status=0).stdout).stdout
    assert re.search(r"^--format\[.*\]:CHOICE:\(text .*json", specs, re.MULTILINE)


def test_an_unknown_shell_is_refused(pkgward):
    assert "bash" in pkgward("completions", "csh", status=2).stderr


def test_wrong_usage_says_where_to_look(pkgward):
    assert "Gate a project:" in pkgward(status=2).stderr
    assert "there is no command 'scna'" in pkgward("scna", status=2).stderr
    assert "pkgward diff --help" in pkgward("diff", status=2).stderr
