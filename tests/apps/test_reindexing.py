"""A save reads only the case files that it has to, and the index is still the whole truth."""

import random
from contextlib import closing

import pytest

from workbench.apps.projects import indexing
from workbench.apps.projects.models import Case, Mock
from workbench.apps.projects.services.create_project import create_project
from workbench.apps.projects.services.rebuild_index import rebuild_index
from workbench.apps.projects.services.save_files import save_files
from workbench.apps.projects.snapshots import newest_snapshot
from workbench.apps.runs.work.planning import PlacesOnDisk
from workbench.core.formats.cases import read_cases
from workbench.core.formats.hashing import content_hash

RULES = "rulesets/r/ruleset.yaml"
ACTION = "actions/send/action.yaml"


def rules(limit=5, names=("first",), key="big", kind="Number"):
    each = "- {name: %s, when: [{key: n, greaterThan: %d}], then: [{set: {%s: true}}]}\n"
    listed = "".join(each % (name, limit, key) for name in names)
    return f"rules:\n{listed}inputs:\n  n: {{type: {kind}}}\n".encode()


def cases(*ids, more=""):
    each = "caseId: %s\ninput: {context: {n: 1}}\nmocks: [{action: send, outputs: {ok: true}}]\n%s"
    return "---\n".join(each % (name, more) for name in ids).encode()


def suite(name):
    return f"rulesets/r/tests/{name}.yaml"


@pytest.fixture
def large(owner):
    project = create_project(owner, "large")
    files = {
        RULES: rules(),
        ACTION: b"tier: soft\noutputs: {ok: {type: Boolean}}\n",
        suite("a"): cases("a1", "a2"),
        suite("c"): cases("c1", more="expected: {prohibited: [context.big]}\n"),
        suite("e"): cases("e1", more="expected: {facts: {rules: {notContains: first}}}\n"),
    }
    assert save_files(owner, project, project.revision, files).problems == ()
    return project


def index():
    columns = ("position", "case_id", "suite", "file", "line", "packed_tags")
    return (
        sorted(Case.objects.values_list(*columns)),
        sorted(Mock.objects.values_list("case_id", "kind", "target")),
    )


@pytest.mark.parametrize(
    ("changes", "read"),
    [
        ({suite("a"): cases("a1", "a3", "a4")}, ["a1", "a3", "a4"]),
        ({suite("a"): None}, []),
        ({RULES: rules(limit=6)}, []),
        ({RULES: rules(names=("first", "second"))}, []),
        ({RULES: rules(key="large")}, ["a1", "a2", "c1", "e1"]),
    ],
)
def test_a_save_reads_only_the_cases_that_it_can_change(large, owner, changes, read):
    draft = newest_snapshot(large)
    found = indexing.survey(large, draft.definitions, draft.files.changed_by(changes), changes)
    assert [case.case_id for entry in found.entries for case in entry.cases] == read


@pytest.mark.parametrize(
    ("changes", "file"),
    [
        ({suite("b"): cases("e1")}, suite("e")),
        ({RULES: rules(key="large")}, suite("c")),
        ({RULES: rules(names=("renamed",))}, suite("e")),
    ],
)
def test_a_save_finds_the_problem_that_it_makes_in_another_file(large, owner, changes, file):
    assert [p.file for p in save_files(owner, large, large.revision, changes).problems] == [file]


def test_after_any_series_of_saves_the_index_equals_one_built_from_nothing(large, owner):
    rng, sound = random.Random(7), 0
    start = newest_snapshot(large).files.read_all()

    def state():
        row = large.automations.get(name="r")
        return row.content_hash, row.case_count, row.problems, index()

    def change():
        name = rng.choice("abdfZ")
        ids = [f"{name}{n}" for n in rng.sample(range(9), rng.randrange(4))]
        usual = [{suite(name): cases(*ids) or None}, {RULES: rules(rng.randrange(9))}]
        unusual = [
            {suite(name): cases(*ids, "c1")},
            {suite(name): cases(*ids, more="nonsense: 1\n") or b"["},
            {suite("_defaults"): rng.choice([b"tags: [all]\n", None])},
            {RULES: rules(kind="Boolean")},
            {RULES: rules(names=("other",))},
        ]
        return rng.choices([*usual, *unusual], [20, 4, 1, 1, 1, 1, 1])[0]

    for step in range(80):
        draft = newest_snapshot(large)
        changes = change() | change() if step % 8 else dict.fromkeys(draft.files) | start
        save_files(owner, large, large.revision, changes)
        incremental = state()
        rebuild_index(large)
        assert incremental == state(), step
        if incremental[0]:
            draft, sound = newest_snapshot(large), sound + 1
            assert incremental[0] == content_hash(draft.definitions, draft.files.read_all(), "r")
    assert 20 < sound < 80


def test_a_worker_finds_repeated_ids_on_disk_just_as_a_save_does_in_memory(large):
    draft = newest_snapshot(large)
    files = draft.files.changed_by({suite("d"): cases("d1", "c1", "d1")})
    in_memory, on_disk = [], []
    expected = list(read_cases(draft.definitions, files, "r", in_memory))
    with closing(PlacesOnDisk()) as places:
        assert list(read_cases(draft.definitions, files, "r", on_disk, places)) == expected
    assert on_disk == in_memory
    assert len(on_disk) == 2
