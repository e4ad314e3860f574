"""A save parses only what changed, outside any transaction, and loses nothing to another save."""

import random
import uuid

import pytest
from django.db import connection
from django.urls import reverse

from tests.fixtures.shipping import release_all
from workbench.apps.accounts.services.keys import create_key
from workbench.apps.projects import indexing, parsing, snapshots
from workbench.apps.projects.blobs import StoredFiles
from workbench.apps.projects.evidence import EvidenceState
from workbench.apps.projects.parsing import TreeCache
from workbench.apps.projects.services.connect_assistant import connect_assistant
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.projects.services.rebuild_index import rebuild_index
from workbench.apps.projects.services.review_evidence import review_evidence
from workbench.apps.projects.services.save_files import save_files
from workbench.apps.projects.snapshots import newest_snapshot
from workbench.apps.releases import promoting, reviews
from workbench.apps.releases.gate import gate_of
from workbench.apps.releases.reasons import Shut
from workbench.apps.releases.services.ask_for_review import ask_for_review, ask_to_promote
from workbench.apps.releases.services.decide import decide
from workbench.apps.releases.services.promote import promote
from workbench.apps.releases.services.set_gate import set_environment_rule
from workbench.apps.runs.services.add_documents import add_documents
from workbench.apps.runs.services.start_run import start_run
from workbench.core.formats import loading, tables
from workbench.core.formats.hashing import content_hash
from workbench.core.formats.loading import load_project
from workbench.core.model import lookups, reach
from workbench.core.shapes import vocabulary

RULES, TABLE = "rulesets/r/ruleset.yaml", "rulesets/r/rates.csv"
CASES, OTHER = "rulesets/r/tests/cases.yaml", "rulesets/other/ruleset.yaml"


def rules(inputs="", more="", lookup="rates.csv"):
    own = f"rules:\n- {{name: rate, then: [{{lookup: {lookup}}}]}}\n{more}"
    return f"{own}inputs:\n  sku: {{type: String}}\n{inputs}".encode()


def case(name):
    return f"caseId: {name}\ninput: {{context: {{sku: A1}}}}\n".encode()


def start():
    # Its own rows, because the parts of another test's project may still be in memory.
    table = f"sku,set.price\nA1,1\nA2,2\n{uuid.uuid4().hex}x,3\n".encode()
    files = {RULES: rules(), TABLE: table, CASES: case("a"), OTHER: b"rules: []\n"}
    return {"project.yaml": b"format: 1\nname: rates\n", **files}


@pytest.fixture
def rates(make_project):
    return make_project("rates", start())


@pytest.fixture
def reads(db, monkeypatch):
    """The slow steps as they are taken. None may be taken in a transaction."""
    taken, outermost = [], len(connection.atomic_blocks)

    def watch(module, name):
        real = getattr(module, name)

        def watched(*args, **more):
            assert len(connection.atomic_blocks) == outermost, f"{name} ran in a transaction"
            taken.append(name)
            return real(*args, **more)

        monkeypatch.setattr(module, name, watched)

    watch(tables, "read_sheet")
    watch(loading, "_defined")
    watch(indexing, "read_cases")
    watch(promoting, "read_cases")
    watch(indexing, "cached_content_hash")
    watch(lookups, "literals_of")
    watch(reach, "outputs_of")
    watch(vocabulary, "_compared_in")
    return taken


@pytest.fixture
def restart(reads, monkeypatch):
    def forget():
        monkeypatch.setattr(snapshots, "_definitions", TreeCache(1_000_000, 12))
        parsing._parts.clear()
        reviews._shared_part.cache_clear()
        reads.clear()

    return forget


@pytest.mark.parametrize(
    ("changes", "sheets", "definitions"),
    [
        ({CASES: case("b")}, 0, 0),
        ({OTHER: b"description: edited\nrules: []\n"}, 0, 1),
        ({RULES: rules("  weight: {type: Number}\n", "- {name: n, then: [set: {x: 1}]}\n")}, 0, 1),
        ({"project.yaml": b"format: 1\nname: renamed\n"}, 0, 0),
        ({RULES: rules().replace(b"String", b"String, values: [A1]")}, 1, 1),
        ({TABLE: b"sku,set.price\nB7,70\n"}, 1, 0),
    ],
)
def test_a_save_parses_only_what_it_changed(rates, owner, reads, changes, sheets, definitions):
    save_files(owner, rates, 1, changes)
    assert newest_snapshot(rates).definitions.rulesets["r"].tables["rates.csv"].rows
    assert (reads.count("read_sheet"), reads.count("_defined")) == (sheets, definitions)
    assert sheets or not {"literals_of", "outputs_of"} & set(reads)


def test_no_service_parses_in_a_transaction(make_project, owner, reads, restart):
    project = make_project("rates", start())
    assert reads.count("read_sheet") == 1
    evidence = "assistants/helper/evidence/e.json"
    text = '{"key": "k", "title": "t", "when": "w", "expectedBehavior": "b"}'
    settings = {"type": "openai", "url": "http://127.0.0.1:9/v1", "model": "m", "key": "${KEY}"}
    row = project.automations.get(name="r")

    def review():
        digest = newest_snapshot(project).files.tree[evidence]
        review_evidence(owner, project, evidence, EvidenceState.ARCHIVED, digest)

    for service in (
        lambda: add_documents(owner, row, [{"input": {"context": {"sku": "A2"}}}], "more"),
        lambda: connect_assistant(
            owner, project, "helper", settings, {"KEY": "12345678"}, files={"evidence/e.json": text}
        ),
        review,
        lambda: rebuild_index(project),
        lambda: start_run(owner, project, row),
    ):
        restart()
        service()
        assert reads.count("read_sheet") == 1


@pytest.mark.parametrize(
    "step",
    ["roll back", "promote", "ask", "decide release", "decide draft", "rule", "patch", "publish"],
)
def test_no_step_of_shipping_parses_in_a_transaction(
    make_project, owner, reviewer, client, request, step
):
    settings = b"format: 1\nname: rates\nenvironments: {dev: {}, prod: {}}\n"
    project = make_project("rates", start() | {"project.yaml": settings})
    set_environment_rule(owner, project, "prod", require_green_before=True)
    old = release_all(owner, project)
    promote(owner, old, "dev")
    of_release = ask_to_promote(owner, old, "prod")
    save_files(owner, project, 1, {TABLE: b"sku,set.price\nB7,70\n"})
    promote(owner, release_all(owner, project), "dev")
    save_files(owner, project, 2, {TABLE: b"sku,set.price\nB8,80\n", OTHER: b"rules: []\n#\n"})
    of_draft = ask_for_review(owner, project.automations.get(name="r"))
    ready = [f"{gate_of(each).seal} {each.name}" for each in project.automations.all()]
    client.force_login(owner.user)

    def promote_unproven():
        with pytest.raises(Shut, match="no full run"):
            promote(owner, old, "prod")

    def publish_ready():
        client.post(reverse("publish-ready", args=["rates"]), {"ready": ready})
        assert project.automations.get(name="r").versions.count() == 3

    def patch():
        rule = {"environments": {"prod": {"requireApproval": True}}}
        key = {"X-API-KEY": create_key(owner).secret}
        answer = client.patch("/api/v1/projects/rates", rule, "application/json", headers=key)
        assert answer.status_code == 200

    # Only now, so that a failure is this step's own.
    reads, restart = map(request.getfixturevalue, ["reads", "restart"])
    restart()
    {
        "roll back": lambda: promote(owner, old, "dev"),
        "promote": promote_unproven,
        "ask": lambda: ask_to_promote(owner, old, "prod"),
        "decide release": lambda: decide(reviewer, of_release, False),
        "decide draft": lambda: decide(reviewer, of_draft, True),
        "rule": lambda: set_environment_rule(owner, project, "prod", require_approval=True),
        "patch": patch,
        "publish": publish_ready,
    }[step]()
    assert "read_sheet" in reads


def test_a_save_that_is_overtaken_keeps_both_and_does_not_start_over(rates, owner, reads):
    overtaking = [{OTHER: f"description: n{n}\nrules: []\n".encode()} for n in range(3)]

    def edit(draft):
        if overtaking:
            before = len(reads)
            save_files(owner, rates, draft.number, overtaking.pop())
            del reads[before:]
        return {TABLE: b"sku,set.price\nC1,5\nC2,6\n", CASES: case("mine")}

    assert edit_files(owner, rates, edit).revision == 5
    assert (reads.count("read_sheet"), reads.count("read_cases")) == (1, 1)
    draft = newest_snapshot(rates)
    assert b"n0" in draft.files[OTHER] and draft.files[CASES] == case("mine")
    for row in rates.automations.all():
        assert row.content_hash == content_hash(load_project(draft.files), draft.files, row.name)


def test_two_saves_that_race_for_one_file_both_end_up_in_it_and_in_the_index(rates, owner, reads):
    def append(name):
        return lambda draft: {CASES: draft.files[CASES] + b"---\n" + case(name)}

    def overtaken(draft):
        if draft.number == 1:
            edit_files(owner, rates, append("theirs"))
        return append("mine")(draft)

    edit_files(owner, rates, overtaken)
    row = rates.automations.get(name="r")
    assert [each.case_id for each in row.cases.order_by("position")] == ["a", "theirs", "mine"]
    assert row.case_count == 3


def test_what_is_written_with_a_save_takes_the_save_back_if_it_fails(rates, owner):
    with pytest.raises(ZeroDivisionError):
        save_files(owner, rates, 1, {CASES: case("b")}, also=lambda: 1 / 0)
    assert newest_snapshot(rates).number == 1


VARIANTS = {
    "project.yaml": [
        b"format: 1\nname: a\n",
        b"format: 1\nname: a\ntimeZone: Asia/Tokyo\n",
        b"format: 1\nname: a\nconnections: {m: {type: openai, url: 'http://127.0.0.1:9', model: m}}",
    ],
    RULES: [
        rules(),
        rules().replace(b"String", b"Number"),
        rules().replace(b"sku", b"SKU"),
        rules("  at: {type: DateTime}\n  price: {type: String}\n"),
        rules(lookup="rates.csv, into: best"),
        rules(lookup="rates.csv, hit: collect, aggregate: sum"),
        rules(more="- {name: c, when: {condition: big}, then: [{call: pay, inputs: {n: 007}}]}\n"),
    ],
    TABLE: [
        None,
        b"sku,set.price\n010,1\n11,x\n",
        b"Sku,at,set.Price\n1,2026-01-01 10:00,007\n",
        b"sku\n1\n",
        b'sku,set.price\n"open\n',
    ],
    "conditions.yaml": [None, b"big: {key: n, greaterThan: 1}\n"],
    "actions/pay/action.yaml": [
        None,
        b"tier: soft\ninputs: {n: {type: String}}\n",
        b"tier: soft\ninputs: {n: {type: Number}, m: {type: Number, required: true}}\n",
    ],
    "assistants/a/assistant.yaml": [None, b"connection: m\ntools: [pay]\n"],
    "assistants/a/knowledge/k.md": [None, b"one", b"two"],
}


def test_loading_from_shared_parts_gives_what_loading_afresh_does():
    rng, files, held = random.Random(1), {}, []
    for _ in range(400):
        path = rng.choice(list(VARIANTS))
        files[path] = rng.choice(VARIANTS[path])
        stored = StoredFiles({}).changed_by(files)
        held.append(shared := parsing.load(stored).definitions)
        fresh = load_project(stored)
        assert repr((shared.automations, shared.problems)) == repr(
            (fresh.automations, fresh.problems)
        )
        for name in fresh.automations:
            assert indexing.vocabulary_hash(shared, name) == indexing.vocabulary_hash(fresh, name)
