import pytest

from tests.fixtures.greeter import GREETER
from tests.fixtures.loopback import completion, loopback
from tests.fixtures.shipping import codes, rewrite
from tests.fixtures.shop import CASES, RULES, SHIPPING_RULES
from workbench.apps.accounts.errors import Forbidden, NotFound
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.projects.services.members import add_member, remove_member
from workbench.apps.releases.changes import changes_since_version
from workbench.apps.releases.gate import gate, gates
from workbench.apps.releases.reasons import Shut
from workbench.apps.releases.reviews import awaiting, review_standing
from workbench.apps.releases.services.ask_for_review import ask_for_review
from workbench.apps.releases.services.decide import decide
from workbench.apps.releases.services.publish import publish
from workbench.apps.releases.services.set_gate import set_gate
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.cancel_run import cancel_run
from workbench.apps.runs.services.start_run import start_run

USES = {
    "project.yaml": "name: uses\nconnections:\n  other: {type: openai, model: small}\n",
    "conditions.yaml": "big: {key: n, greaterThan: 10}\nunused: {key: n, equals: 1}\n",
    "rulesets/top/ruleset.yaml": (
        "rules:\n  - {name: a, when: {condition: big}, then: [{run: inner}, {call: note}]}\n"
    ),
    "rulesets/top/tests/t.yaml": (
        "{caseId: c, input: {context: {n: 20}}, expected: {assertions: [{key: x, isNull: false}]}}"
    ),
    "rulesets/inner/ruleset.yaml": "rules: [{name: b, then: [{set: {x: 1}}]}]",
    "actions/note/action.yaml": "tier: soft\nscript: {command: [python3, note.py]}",
    "actions/note/note.py": "print(1)",
}


@pytest.fixture
def run(owner, work):
    def to_the_end(automation, **request):
        started = start_run(owner, automation.project, automation, RunRequest(**request))
        work()
        return started

    return to_the_end


@pytest.fixture
def shipping(project, owner):
    set_gate(owner, project, require_tests=True)
    return project.automations.get(name="shipping")


@pytest.fixture
def top(make_project, owner, run):
    project = make_project("uses", {path: text.encode() for path, text in USES.items()})
    set_gate(owner, project, require_tests=True)
    automation = project.automations.get(name="top")
    run(automation)
    assert codes(owner, automation) == []
    return automation


def test_with_nothing_required_only_problems_shut_it(owner, project, automation):
    version = publish(owner, automation)
    assert (version.number, version.certifying_run) == (1, None)
    rewrite(owner, project, RULES, b"equals", b"equalz")
    assert codes(owner, automation) == ["problems"]


def test_it_opens_for_a_green_full_run_and_names_it(owner, shipping, run):
    assert codes(owner, shipping) == ["not-run"]
    run(shipping, cases=("light",))
    with pytest.raises(Shut) as refused:
        publish(owner, shipping)
    assert [reason["code"] for reason in refused.value.details()["reasons"]] == ["not-run"]
    green = run(shipping)
    version = publish(owner, shipping)
    assert (version.certifying_run, version.content_hash) == (green, shipping.content_hash)
    assert publish(owner, shipping) == version


def test_a_green_filtered_run_does_not_take_back_a_red_one(owner, shipping, automation, run):
    run(automation)
    run(automation, cases=("gold",))
    assert codes(owner, automation) == ["not-green"]


def test_no_cases_is_no_proof(owner, project, shipping, automation, run):
    edit_files(owner, project, lambda draft: {CASES: None})
    run(automation)
    assert codes(owner, automation) == ["no-tests"]


def test_an_action_needs_cases_unless_it_is_only_declared(owner, top):
    edit_files(owner, top.project, lambda draft: {"actions/page/action.yaml": b"tier: hard"})
    actions = top.project.automations.filter(kind="action")
    assert {each.name: codes(owner, each) for each in actions} == {"page": [], "note": ["no-tests"]}


def test_a_cancelled_run_is_not_green(owner, project, shipping, run, work):
    run(shipping)
    cancel_run(owner, start_run(owner, project, shipping))
    work()
    assert codes(owner, shipping) == ["not-green"]


@pytest.mark.parametrize(
    ("path", "old", "new", "expected"),
    [
        ("conditions.yaml", b"10", b"11", ["stale"]),
        ("rulesets/inner/ruleset.yaml", b"x: 1", b"x: 2", ["stale"]),
        ("actions/note/note.py", b"1", b"2", ["stale"]),
        ("rulesets/top/tests/t.yaml", b"20", b"21", ["stale"]),
        ("rulesets/top/ruleset.yaml", b"rules:\n  -", b"# Why.\nrules:\n      -", []),
        ("conditions.yaml", b"equals: 1", b"equals: 2", []),
        ("project.yaml", b"small", b"large", []),
    ],
)
def test_an_edit_after_the_run_shuts_it_if_it_changes_anything(
    owner, top, path, old, new, expected
):
    rewrite(owner, top.project, path, old, new)
    assert codes(owner, top) == expected


def test_an_edit_during_the_run_is_not_covered_by_it(owner, project, shipping, work):
    start_run(owner, project, shipping)
    rewrite(owner, project, SHIPPING_RULES, b"weight * 2", b"weight * 3")
    work()
    with pytest.raises(Shut, match="changed after its latest full run"):
        publish(owner, shipping)


def test_only_what_was_looked_at_is_published(owner, teammate, project, automation):
    seen = gate(owner, automation).seal
    rewrite(teammate, project, RULES, b"0.1", b"0.9")
    with pytest.raises(Shut, match="changed after you looked"):
        publish(owner, automation, seal=seen)


def test_an_assistant_has_to_reach_its_real_model(make_project, owner, run):
    files = {path: data for path, data in GREETER.items() if "evidence/" not in path}
    own = "assistants/greeter/tests/own.yaml"
    files[own] = files[own].replace(b"evidence: {requiredKeys: [polite]}", b"contains: Good")
    project = make_project("greeter", files)
    set_gate(owner, project, require_tests=True)
    greeter = project.automations.get()
    run(greeter)
    assert codes(owner, greeter) == ["scripted-only"]


def test_the_model_is_part_of_the_proof_in_every_environment(make_project, owner, run):
    with loopback(lambda seen: completion("Hello" if b"good" in seen.body else "Go away")) as model:
        connection = f"{{m: {{type: openai, url: '{model.url}', model: %s}}}}"
        files = {
            "project.yaml": (
                f"name: p\nconnections: {connection % 'good'}\n"
                f"environments: {{dev: {{}}, pro: {{connections: {connection % 'rude'}}}}}"
            ),
            "assistants/a/assistant.yaml": "connection: m",
            "assistants/a/tests/t.yaml": "{caseId: c, input: {message: Hi}, expected: {contains: hello}}",
        }
        project = make_project("p", {path: text.encode() for path, text in files.items()})
        set_gate(owner, project, require_tests=True)
        assistant = project.automations.get()
        run(assistant)
        assert codes(owner, assistant) == []
        run(assistant, environment="pro")
        run(assistant)
        (reason,) = gate(owner, assistant).reasons
        assert reason.code == "not-green" and "in pro" in reason.message
        rewrite(owner, project, "project.yaml", b"rude", b"good")
        assert codes(owner, assistant) == ["stale"]
        run(assistant)
        assert codes(owner, assistant) == []


def test_what_would_act_on_an_unread_change_is_not_published(owner, ai, top, run):
    rewrite(ai, top.project, "actions/note/note.py", b"1", b"2")
    run(top)
    assert codes(owner, top) == ["unaccepted"]


def test_who_may_publish(shipping, run, ai, reviewer, outsider, teammate):
    run(shipping)
    for actor, refusal in (ai, Forbidden), (reviewer, Forbidden), (outsider, NotFound):
        with pytest.raises(refusal):
            publish(actor, shipping)
    assert publish(teammate, shipping).published_by == teammate.user


def test_all_gates_take_as_many_queries_as_one(owner, top, django_assert_max_num_queries):
    gates(owner, top.project)
    with django_assert_max_num_queries(13) as for_three:
        assert len(gates(owner, top.project)) == 3
    few = len(for_three)
    more = {f"rulesets/r{n}/ruleset.yaml": b"rules: []" for n in range(30)}
    edit_files(owner, top.project, lambda draft: more)
    gates(owner, top.project)
    with django_assert_max_num_queries(few):
        assert len(gates(owner, top.project)) == 33


def test_the_diff_is_of_what_it_uses_since_its_last_version(owner, top):
    publish(owner, top)
    rewrite(owner, top.project, "rulesets/inner/ruleset.yaml", b"x: 1", b"x: 2")
    edit_files(owner, top.project, lambda draft: {"rulesets/other/ruleset.yaml": b"rules: []"})
    (change,) = changes_since_version(owner, top).files
    assert change.path == "rulesets/inner/ruleset.yaml"
    assert b"x: 1" in change.before and b"x: 2" in change.after


class TestApproval:
    @pytest.fixture
    def changed(self, owner, teammate, top, run):
        publish(owner, top)
        set_gate(owner, top.project, require_approval=True)
        rewrite(teammate, top.project, "conditions.yaml", b"10", b"11")
        run(top)
        return top

    def test_it_is_of_this_very_content(self, changed, teammate, reviewer, run):
        assert codes(teammate, changed) == ["needs-approval"]
        review = ask_for_review(teammate, changed)
        assert awaiting(reviewer) == [review] and awaiting(teammate) == []
        decide(reviewer, review, True)
        assert codes(teammate, changed) == [] and awaiting(reviewer) == []
        rewrite(teammate, changed.project, "conditions.yaml", b"big:", b"# Why.\nbig:")
        assert codes(teammate, changed) == []
        rewrite(teammate, changed.project, "conditions.yaml", b"11", b"12")
        run(changed)
        assert codes(teammate, changed) == ["needs-approval"]
        assert review_standing(reviewer, review).state == "outdated"
        with pytest.raises(Shut, match="has changed since"):
            decide(reviewer, review, True)

    def test_the_rest_of_the_gate_holds_for_it(self, changed, teammate, reviewer):
        rewrite(teammate, changed.project, "conditions.yaml", b"11", b"12")
        review = ask_for_review(teammate, changed)
        with pytest.raises(Shut, match="Run all cases again"):
            decide(reviewer, review, True)
        assert not decide(reviewer, review, False, "Why twelve?").approved

    @pytest.mark.parametrize(
        ("path", "old", "new", "is_author"),
        [
            ("rulesets/inner/ruleset.yaml", b"x: 1", b"x: 2", True),
            ("conditions.yaml", b"greaterThan", b"greaterOrEqual", True),
            ("conditions.yaml", b"equals: 1", b"equals: 2", False),
            ("project.yaml", b"small", b"large", False),
        ],
    )
    def test_it_is_not_by_an_author(self, changed, owner, teammate, run, path, old, new, is_author):
        rewrite(owner, changed.project, path, old, new)
        rewrite(teammate, changed.project, "rulesets/top/tests/t.yaml", b"20", b"21")
        run(changed)
        review = ask_for_review(teammate, changed)
        assert awaiting(owner) == ([] if is_author else [review])
        if is_author:
            with pytest.raises(Forbidden, match="hand in this change"):
                decide(owner, review, True)
        else:
            decide(owner, review, True)
        assert gate(owner, changed).open is not is_author

    def test_one_no_outweighs_a_yes_while_that_person_reviews(
        self, changed, owner, teammate, reviewer, outsider
    ):
        add_member(owner, changed.project, outsider.name, "reviewer")
        review = ask_for_review(teammate, changed)
        decide(outsider, review, False)
        decide(reviewer, review, True)
        assert codes(owner, changed) == ["needs-approval"]
        remove_member(owner, changed.project, outsider.name)
        publish(teammate, changed)
        assert review_standing(owner, review).state == "done"

    def test_an_ai_and_an_editor_never_decide(self, changed, ai, teammate):
        review = ask_for_review(teammate, changed)
        for actor in ai, teammate:
            with pytest.raises(Forbidden):
                decide(actor, review, True)
