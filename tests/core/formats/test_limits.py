import random

import pytest

from tests.core.projects import CASES, problems_of
from workbench.core.formats import cases
from workbench.core.formats.examples import example_files
from workbench.core.formats.folder import read_folder
from workbench.core.formats.hashing import content_hash
from workbench.core.formats.validation import validate
from workbench.core.limits import MAX_FILE_BYTES
from workbench.core.testing.runner import RunOptions, run_suite

BOMB = "caseId: c\nmetadata:\n  a0: &a0 [x, x]\n" + "".join(
    f"  a{n + 1}: &a{n + 1} [*a{n}, *a{n}, *a{n}, *a{n}]\n" for n in range(40)
)


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        (b"#" * (MAX_FILE_BYTES + 1), "20 MB"),
        ("metadata: " + "[" * 100_000, "limit is 64"),
        (BOMB, "million"),
        ("caseId: c\nmetadata: &a [*a]", "cannot loop"),
        (b"PK\x03\x04\x00\x00", "binary"),
    ],
    ids=range(5),
)
def test_an_oversized_or_looping_file_is_refused_with_its_limit(content, limit):
    (problem,) = problems_of(cases=content)
    assert (problem.file, limit in problem.message) == (CASES, True)


def test_too_many_cases(monkeypatch):
    monkeypatch.setattr(cases, "MAX_CASES", 3)
    (problem,) = problems_of(more={"rulesets/r/tests/a.csv": "x\n1\n2\n3\n4\n"})
    assert (problem.line, problem.message) == (5, "There are more cases than the limit of 3.")


@pytest.mark.parametrize(
    ("file", "content", "words"),
    [
        ("conditions.yaml", "a: {condition: b}\nb: {not: {condition: a}}", "circle: a → b → a"),
        ("action-sets.yaml", "a: [{do: a}]", "circle"),
        (
            "action-sets.yaml",
            "a30: []\n"
            + "".join(f"a{n}: [{{do: a{n + 1}}}, {{do: a{n + 1}}}]\n" for n in range(30)),
            "1,000,000",
        ),
        (
            "conditions.yaml",
            "".join(f"a{n}: {{condition: a{n + 1}}}\n" for n in range(2000)) + "a2000: {expr: x}",
            "limit is 64",
        ),
    ],
    ids=range(4),
)
def test_names_cannot_loop_or_multiply(file, content, words):
    problem, *_ = problems_of(more={file: content})
    assert (problem.file, words in problem.message) == (file, True)


def test_a_huge_file_is_not_read_whole_and_a_link_loop_ends(tmp_path):
    with (tmp_path / "huge.yaml").open("wb") as file:
        file.truncate(50 * MAX_FILE_BYTES)
    (tmp_path / "loop").symlink_to(tmp_path)
    assert {path: len(data) for path, data in read_folder(tmp_path).items()} == {
        "huge.yaml": MAX_FILE_BYTES + 1
    }


def test_damaged_files_give_problems_or_verdicts_and_never_a_crash():
    sound = example_files("support-desk")
    scraps = [
        b"",
        b"[",
        b"{}",
        b"[]",
        b"null",
        b": ",
        b"- ",
        b'"',
        b"\n",
        b"1e9999",
        b"*a",
        b"\xff",
        b".",
        b"0",
        b",",
        b"\t",
    ]
    outcomes = set()
    for seed in range(400):
        rng = random.Random(seed)
        path = rng.choice(sorted(sound))
        words = sound[path].replace(b",", b" ,").split(b" ")
        words[rng.randrange(len(words))] = rng.choice(scraps + rng.sample(words, 3))
        files = sound | {path: b" ".join(words)}
        project, found, problems = validate(files)
        assert all(problem.line > 0 and problem.file in files for problem in problems), seed
        assert content_hash(project, files, "refund-policy").startswith("v1:")
        results = [] if problems else list(run_suite(project, found, RunOptions()))
        assert not any("itself failed" in result.message for result in results), seed
        outcomes |= {result.verdict for result in results} or {"problems"}
    assert outcomes >= {"problems", "passed", "failed"}
