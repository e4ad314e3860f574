import pytest
from django.db import connection
from django.test.utils import CaptureQueriesContext

from workbench.apps.accounts.errors import Forbidden, Invalid, NotFound
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.runs.models import ActionRun, Chunk
from workbench.apps.runs.services.run_action import run_action
from workbench.apps.runs.services.start_run import start_run
from workbench.apps.suggestions.queries import find_project, list_suggestions, runs_of
from workbench.apps.suggestions.services.ask_for_tests import ask_for_tests
from workbench.apps.suggestions.services.run_suggestion import run_suggestion
from workbench.apps.suggestions.services.suggest_test import suggest_test
from workbench.apps.suggestions.services.triage import dismiss_asking, dismiss_suggestion, mark_seen
from workbench.apps.suggestions.strip import strip_entries

NOTE = {"note": "hi"}


@pytest.fixture
def suggestion(marked, ai):
    return suggest_test(ai, marked, "tool", "post", NOTE)


def test_suggesting_queues_nothing_and_names_its_real_source(suggestion, marked, owner):
    assert (suggestion.author, suggestion.status, suggestion.inputs) == ("ai", "suggested", NOTE)
    assert not ActionRun.objects.exists() and not Chunk.objects.exists()
    assert suggest_test(owner, marked, "ruleset", "caller", {}).author == "olga"


def test_an_unknown_item_is_told_the_nearest_names(marked, ai):
    with pytest.raises(NotFound, match="nearest names are: touch") as refusal:
        suggest_test(ai, marked, "action-type", "tuoch", {})
    assert refusal.value.details()["nearest"][0] == "touch"
    with pytest.raises(NotFound, match='type "ruleset"'):
        suggest_test(ai, marked, "tool", "caller", {})


def test_the_project_may_be_left_out_only_if_it_is_plain(
    marked, marker, make_project, ai, outsider
):
    assert find_project(ai, "tool", "post") == marked
    with pytest.raises(NotFound, match="none of that type"):
        find_project(outsider, "tool", "post")
    make_project("twin", marker.files())
    with pytest.raises(Invalid, match="marked, twin"):
        find_project(ai, "tool", "post")


def test_its_author_reads_what_happened_when_a_person_ran_it(suggestion, marker, owner, ai, work):
    with pytest.raises(Forbidden):
        run_suggestion(ai, suggestion, NOTE)
    run_suggestion(owner, suggestion, {"note": "changed"})
    work()
    (run,) = runs_of(ai, suggestion)
    assert run.succeeded and run.inputs == marker.remote.seen[0].json == {"note": "changed"}


def test_a_rule_set_is_run_in_the_sandbox_and_recorded(marked, marker, owner, ai):
    suggestion = suggest_test(ai, marked, "ruleset", "caller", NOTE)
    with pytest.raises(Forbidden):
        run_suggestion(ai, suggestion, NOTE)
    run_suggestion(owner, suggestion, NOTE)
    assert [call.how for call in runs_of(ai, suggestion).get().observed.calls] == ["stubbed"] * 2
    assert not marker.appeared()


def test_it_outlives_its_item(suggestion, marked, owner):
    edit_files(owner, marked, lambda draft: {p: None for p in draft.files if "/post/" in p})
    assert list(list_suggestions(owner, marked)) == [suggestion]
    with pytest.raises(NotFound, match="has been deleted"):
        run_suggestion(owner, suggestion, NOTE)


def test_each_sees_it_for_themselves_and_it_is_dismissed_for_all(suggestion, marked, owner, viewer):
    mark_seen(viewer, marked)
    assert [strip_entries(who, marked)[0].unseen for who in (owner, viewer)] == [True, False]
    with pytest.raises(Forbidden):
        dismiss_suggestion(viewer, suggestion)
    dismiss_suggestion(owner, suggestion)
    assert not strip_entries(viewer, marked)


def test_the_strip_is_newest_first_in_as_many_queries_for_many_as_for_few(marked, owner, ai):
    def add_and_list(times):
        for _ in range(times):
            start_run(owner, marked)
            suggest_test(ai, marked, "tool", "post", NOTE)
            run_action(owner, marked.automations.get(name="post"), NOTE)
        with CaptureQueriesContext(connection) as queries:
            kinds = [entry.kind for entry in strip_entries(owner, marked, 12)]
        return kinds, len(queries)

    kinds, queries = add_and_list(1)
    assert kinds == ["action", "suggestion", "suite"]
    assert add_and_list(5) == (kinds * 6, queries)


def test_a_suggestion_stays_whatever_has_run_since(marked, owner, ai):
    suggestion = suggest_test(ai, marked, "tool", "post", NOTE)
    for _ in range(4):
        start_run(owner, marked)
    *runs, last = strip_entries(owner, marked, 3)
    assert (len(runs), last.item) == (3, suggestion)


def test_the_projects_model_suggests_tests_and_none_is_run(marked, marker, owner, work):
    touch = marked.automations.get(name="touch")
    assert ask_for_tests(owner, touch) == ask_for_tests(owner, touch)
    work()
    (entry,) = strip_entries(owner, marked)
    found = entry.item
    assert (found.author, found.inputs, found.reason) == ("ai", {"note": ""}, "An empty note.")
    assert not marker.appeared()


def test_a_models_failure_shows_until_it_is_dismissed(marked, marker, owner, work):
    marker.remote.answer = lambda seen: (401, {"error": {"message": "Wrong key"}})
    asking = ask_for_tests(owner, marked.automations.get(name="touch"))
    work()
    (entry,) = strip_entries(owner, marked)
    assert entry.item.status == "error" and "401" in entry.item.message
    dismiss_asking(owner, marked, asking.pk)
    assert not strip_entries(owner, marked)


def test_with_no_model_it_says_how_to_add_one(automation, owner):
    with pytest.raises(Invalid, match="type: openai"):
        ask_for_tests(owner, automation)
