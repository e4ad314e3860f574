import json
import random
import shutil
import subprocess
import sys
import zipfile

import pytest

from tests.fixtures.shop import SHOP
from workbench.adapters.ignoring import Ignored

FOLDERS = ("", "a/", "b/", "a/a/", "a/b/", "b/a/b/")
FILES = [folder + name for folder in FOLDERS for name in ("x.env", "y.txt", "c", "a b")]
PIECES = ("a", "b", "c", "*", "**", "*.env", "x.env", "[ab]", "?.txt", "a b")


def write(folder, files):
    for path, data in files.items():
        (folder / path).parent.mkdir(parents=True, exist_ok=True)
        (folder / path).write_bytes(data)


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_it_leaves_out_just_what_git_does(tmp_path):
    subprocess.run(["git", "init", "-q", tmp_path], check=True)
    write(tmp_path, dict.fromkeys(FILES, b""))
    chance = random.Random(1)

    def rule():
        middle = "/".join(chance.choices(PIECES, k=chance.choice((1, 1, 2, 3))))
        return chance.choice(("", "", "!", "/", "!/")) + middle + chance.choice(("", "", "/", " "))

    for _ in range(150):
        rules = {
            path: "\r\n".join(rule() for _ in range(chance.randrange(5))).encode()
            for path in (".git/info/exclude", ".gitignore", "a/.gitignore", "a/b/.gitignore")
        }
        rules[".git/info/exclude"] = chance.choice((b"", b"y.txt\n[z-a]\n!\n"))
        write(tmp_path, rules)
        command = ["git", "-c", "core.excludesFile=", "ls-files", "-oiz", "--exclude-standard"]
        by_git = subprocess.check_output(command, cwd=tmp_path, text=True).split("\0")
        assert set(filter(Ignored(tmp_path), FILES)) == set(by_git) & set(FILES), rules


@pytest.mark.parametrize("place", ["*", "work/", "work/**"])
def test_a_folder_in_an_ignored_place_keeps_its_files_but_not_its_secrets(tmp_path, place):
    write(tmp_path, {".gitignore": f"{place}\n*.env\n".encode("utf-16")})
    found = filter(Ignored(tmp_path / "work/shop"), ["project.yaml", "a/b.yaml", "a/b.env"])
    assert list(found) == ["a/b.env"]


def test_rules_above_the_repository_do_not_count(tmp_path):
    write(tmp_path, {".gitignore": b"*.csv", "repository/.git/HEAD": b""})
    assert not Ignored(tmp_path / "repository/shop")("fees.csv")


def test_an_ignored_case_still_runs_and_no_bundle_holds_an_ignored_file(tmp_path):
    ignored = ["rulesets/shipping/secrets.env", "rulesets/shipping/tests/fees.csv"]
    write(tmp_path, SHOP | {ignored[0]: b"TOKEN=1", ".gitignore": b"*.env\n**/tests/fees.csv\n"})
    command = [sys.executable, "-m", "workbench.cli", "test", tmp_path, "--bundle", "run.zip"]
    subprocess.run(command, cwd=tmp_path, capture_output=True)
    with zipfile.ZipFile(tmp_path / "run.zip") as bundle:
        assert json.loads(bundle.read("environment.json"))["leftOut"] == ignored
        assert ignored[1].encode() in bundle.read("run.json")
        assert not set(ignored) & set(bundle.namelist())
