"""A rule's new name reaches all that names it."""

import pytest

from tests.core.projects import CASES, RULESET, files_of
from tests.core.renaming.test_keys import ASSISTANT, spelt
from workbench.core.formats.validation import validate
from workbench.core.model.problems import ProblemsError
from workbench.core.renaming.rules import follow_renamed_rules, rename_rule

RULES = """
    invariants: [{name: gold, expected: {rules: {matched: «gold»}}}]
    rules:
      - name: '«gold»'  # gold
        then: [{set: {gold: gold}}]
      - name: golden
"""
CASE = """
    caseId: gold
    expected:
      rules: {matched: [«gold», golden]}
      facts: {rules: {contains: «gold»}, rules.0: «gold», trace.0.rule: «gold», context.gold: gold}
"""
MORE = ASSISTANT | {
    "rulesets/caller/ruleset.yaml": "rules: [{name: gold, then: [{run: r}]}]",
    "rulesets/caller/tests/c.yaml": "caseId: c\nexpected: {rules: {matched: [gold, r/«gold»]}}",
    "assistants/desk/tests/c.yaml": """
        caseId: c
        input: {message: hi}
        mocks: [{model: [{reply: ok}]}]
        expected: {rules: {notMatched: r/«gold»}}
    """,
}


def project(name):
    return spelt(files_of(RULES, CASE, MORE), "gold", name)


def test_a_rule_changes_in_cases_invariants_and_callers_and_nothing_else_does():
    before = project("gold")
    assert validate(before).problems == []
    assert rename_rule(before, "r", "gold", "vip").apply(before) == project("vip")


def test_a_problem_elsewhere_in_the_rule_set_does_not_keep_the_cases_behind():
    def broken(name):
        return spelt(files_of(RULES + "        then: [{do: nothing}]", CASE), "gold", name)

    assert validate(broken("gold")).problems
    assert rename_rule(broken("gold"), "r", "gold", "vip").apply(broken("gold")) == broken("vip")


@pytest.mark.parametrize(
    ("automation", "old", "new", "reason"),
    [
        ("r", "gold", "golden", 'r already has a rule "golden"'),
        ("r", "glod", "vip", 'Did you mean "gold"?'),
        ("r", "gold", " ", "one line of text"),
        ("pay", "gold", "vip", 'There is no rule set "pay"'),
    ],
)
def test_a_name_that_is_taken_or_missing_is_refused(automation, old, new, reason):
    with pytest.raises(ProblemsError, match=reason):
        rename_rule(project("gold"), automation, old, new)


def test_cases_follow_rules_that_have_traded_names_in_their_file():
    case = "caseId: c\nexpected: {rules: {matched: %s, notMatched: %s}}"
    files = files_of("rules: [{name: b}, {name: a, enabled: false}]", case % ("a", "b"))
    written = follow_renamed_rules(files, RULESET, {"b": "a", "a": "b"})
    assert written == {CASES: (case % ("b", "a")).encode()}
