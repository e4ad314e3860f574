"""What a bare name means in a filter: in the engine, in the solver and in imported DMN."""

from decimal import Decimal

import pytest

from tests.core.analysis.small_worlds import NOW
from tests.core.importing.test_dmn import decision, model, run, text
from tests.core.projects import loaded
from workbench.core.analysis.scenarios import Scenario, play
from workbench.core.analysis.solver import Prover, Stance

LINES = "[{sku: a, qty: 1}, {sku: a, qty: 2}, {sku: b, qty: 3}]"
COUNTS = [
    ("lines[item.sku = sku]", "b", 1),
    ("lines[sku = item.sku]", "c", 0),
    ("lines[item.sku = sku]", "null", 0),
    ("lines[upperCase(item.sku) = upperCase(sku)]", "null", 0),
    ("lines[item.sku = sku and qty > 1]", "a", 1),
    ('lines[item.qty > 1 and sku = "a"]', "null", 1),
    ('lines[item.qty > 1 and sku = "a"]', "a", 2),
    ('lines[sku = "a"]', "b", 2),
    ('(for sku in ["a"] return lines[item.sku = sku])[1]', "b", 2),
    ("lines[count(lines[item.sku = sku]) > 1]", "b", 2),
    ('[{item: "x", sku: "a"}][item = "x" and sku = "a"]', "b", 1),
]


@pytest.mark.parametrize(("formula", "sku", "count"), COUNTS)
def test_a_filter_that_names_item_reads_a_bare_name_from_the_context(formula, sku, count):
    project, _ = loaded(f"""
        rules:
          - name: count
            then:
              - set: {{sku: {sku}, qty: null, lines: {LINES}}}
              - set: {{n: {{expr: 'count({formula})'}}}}
          - {{name: right, when: {{key: n, equals: {count}}}}}
          - {{name: wrong, when: {{key: n, notEquals: {count}}}}}
    """)
    ruleset = project.rulesets["r"]
    assert play(project, ruleset, Scenario({}, NOW)).context["n"] == Decimal(count)
    prover = Prover(project, ruleset, Stance.PROOF, NOW)
    assert not prover.never_fires(ruleset.file, ruleset.rules[1])
    if formula.startswith("lines[item."):
        assert prover.never_fires(ruleset.file, ruleset.rules[2])


TYPES = (
    '<itemDefinition name="tLines" isCollection="true">'
    '<itemComponent name="sku"><typeRef>string</typeRef></itemComponent>'
    '<itemComponent name="qty"><typeRef>number</typeRef></itemComponent></itemDefinition>'
)


@pytest.mark.parametrize("kind", ["tLines", "Any"])
@pytest.mark.parametrize(
    ("formula", "count"),
    [
        ("lines[item.sku = sku]", 3),
        ('lines[item.qty > 1 and sku = "a"]', 1),
        ("lines[item.sku = wanted]", 2),
    ],
)
def test_imported_dmn_keeps_the_meaning_that_feel_gives_it(kind, formula, count):
    inputs = (
        f'<inputData name="{name}"><variable name="{name}" typeRef="{of}"/></inputData>'
        for name, of in (("lines", kind), ("sku", "string"), ("wanted", "string"))
    )
    source = model(TYPES, *inputs, decision("R", text(f"count({formula})")))
    lines = [{"sku": "a", "qty": 1}, {"sku": "a", "qty": 2}, {"sku": "b", "qty": 3}]
    assert run(source, ({"lines": lines, "sku": "b", "wanted": "a"}, count))[0] == ["passed"]
