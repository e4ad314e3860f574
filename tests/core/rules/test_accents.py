"""Composed and decomposed accents are one text, on every way through the engine."""

from itertools import product
from unicodedata import normalize

import pytest

from tests.core.analysis.small_worlds import NOW
from tests.core.projects import loaded
from workbench.core.analysis.scenarios import Scenario, play
from workbench.core.analysis.solver import Prover, Stance

FORMS = list(product(("NFC", "NFD"), repeat=2))


def ruleset_of(text, form, table=""):
    more = {"rulesets/r/t.csv": normalize(form, table)} if table else {}
    project, _ = loaded(normalize(form, text), more=more)
    return project, project.rulesets["r"]


@pytest.mark.parametrize(("written", "sent"), FORMS)
@pytest.mark.parametrize(
    ("when", "holds"),
    [
        ("{key: city, equals: Málaga}", True),
        ("{key: city, equals: Malaga}", False),
        ("{key: city, equals: málaga}", False),
        ("{key: city, notEquals: Málaga}", False),
        ("{key: city, equals: MÁLAGA, ignoreCase: true}", True),
        ("{key: city, in: [León, Málaga]}", True),
        ("{key: city, notIn: [León, Málaga]}", False),
        ("{key: city, contains: ál}", True),
        ("{key: city, startsWith: Ma}", False),
        ("{key: city, endsWith: álaga}", True),
        ("{key: city, matches: '^Má.{4}$'}", True),
        ("""{expr: 'city <= "Málaga" and city >= "Málaga" and stringLength(city) = 6'}""", True),
        (
            """{expr: 'count(union([city], ["Málaga"])) = 1 and substring(city, -5, 1) = "á"'}""",
            True,
        ),
        (
            """{expr: 'replace(city, "l", "") = "Máaga" and split(city, "á") = ["M", "laga"]'}""",
            True,
        ),
        ("""{expr: 'getValue({"Málaga": true}, city)'}""", True),
    ],
)
def test_a_condition_holds_in_either_form(when, holds, written, sent):
    rules = f"rules: [{{name: a, when: {when}, then: [{{set: {{x: 1}}}}]}}]"
    project, ruleset = ruleset_of(rules, written)
    given = {"city": normalize(sent, "Málaga")}
    plain = play(project, ruleset, Scenario(given, NOW), trace=True)
    for observed in (plain, play(project, ruleset, Scenario(given, NOW))):
        assert (observed.rules, observed.warnings) == (["a"] * holds, [])
        assert observed.context["city"] == given["city"]


@pytest.mark.parametrize(("written", "sent"), FORMS)
def test_tables_and_declared_values_take_either_form(written, sent):
    project, ruleset = ruleset_of(
        "inputs: {city: {type: String, values: [León, Málaga]}}\n"
        "rules: [{name: a, then: [{lookup: t.csv}]}]",
        written,
        "city,set.zone\nLeón,north\nMálaga,south\n-,none\n",
    )
    given = {"city": normalize(sent, "Málaga")}
    for trace in (False, True):
        assert play(project, ruleset, Scenario(given, NOW), trace).context["zone"] == "south"


def test_the_solver_takes_both_forms_for_one_text():
    one, other = (normalize(form, "León") for form in ("NFC", "NFD"))
    project, _ = loaded(f"""
        inputs: {{city: {{type: String, values: [{one}, Cádiz]}}}}
        rules:
          - {{name: alive, when: {{key: city, equals: {other}}}}}
          - {{name: dead, when: [{{key: city, equals: {one}}}, {{key: city, notEquals: {other}}}]}}
    """)
    ruleset = project.rulesets["r"]
    prover = Prover(project, ruleset, Stance.PROOF, NOW)
    assert [prover.never_fires(ruleset.file, rule) for rule in ruleset.rules] == [False, True]
