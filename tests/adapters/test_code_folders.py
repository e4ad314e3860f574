"""What counts as an agent's code on disk, and what reading it costs."""

import os

import pytest

from tests.fixtures.code_agent import write
from workbench.adapters import code_folders
from workbench.adapters.code_folders import read_code
from workbench.core.model.effects import CannotRun


def test_what_is_no_code_is_passed_over(tmp_path):
    kept = ["a.py", "evals/assistants/x/assistant.yaml", "evals/project.yaml", "tests/t.py"]
    others = [".env", "__pycache__/a.pyc", "env/pyvenv.cfg", "env/lib/m.py", "node_modules/m.js"]
    others += ["out.log", "evals/assistants/x/tests/c.yaml", "evals/assistants/x/recordings/c.json"]
    write(tmp_path, dict.fromkeys(kept + others, "x") | {".gitignore": "*.log"})
    os.mkfifo(tmp_path / "pipe")
    assert list(read_code(tmp_path)) == kept
    write(tmp_path, {".gitignore": "tests/"})
    assert list(read_code(tmp_path)) == [*kept[:3], "out.log"]


def test_links_are_followed_but_never_in_circles_or_into_the_data_folder(tmp_path):
    write(tmp_path, {"src/data/key": "k", "lib/b.py": "b", "src/a.py": "a"})
    src, data = tmp_path / "src", tmp_path / "src/data"
    links = {"lib": "../lib", "../lib/back": "../src", "up": "..", "key": "data/key"}
    for name, target in (links | {"broken": "nowhere", "loop": "loop"}).items():
        (src / name).symlink_to(target)
    assert list(read_code(src, [data])) == ["a.py", "lib/b.py"]
    with pytest.raises(CannotRun, match="data folder"):
        read_code(data, [data])


def test_a_settled_file_is_read_again_only_when_it_was_written(tmp_path, monkeypatch):
    monkeypatch.setattr(code_folders, "_SETTLED_NS", -(10**9))
    write(tmp_path, {"a.py": "1", "b.py": "1"})
    before, read = read_code(tmp_path), []
    monkeypatch.setattr(code_folders, "_digest", lambda path: read.append(path) or "new")
    write(tmp_path, {"b.py": "22"})
    after = read_code(tmp_path)
    assert (read, after["a.py"]) == ([str(tmp_path / "b.py")], before["a.py"])


@pytest.mark.parametrize(("limit", "said"), [("MOST_ENTRIES", "over 1 files"), ("MOST_MB", "1 MB")])
def test_too_much_is_refused_with_the_remedy(tmp_path, monkeypatch, limit, said):
    monkeypatch.setattr(code_folders, limit, 1)
    write(tmp_path, {"a": "x" * 2**20, "b": "x"})
    with pytest.raises(CannotRun, match=rf"{said}.*\.gitignore"):
        read_code(tmp_path)
