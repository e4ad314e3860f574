import pytest

from tests.core.projects import observe
from workbench.core.language.operators import Operator


@pytest.mark.parametrize("operator", Operator, ids=str)
def test_the_example_is_true_of_one_value_and_false_of_the_other(operator):
    operand, meets, fails = operator.spec.example
    ruleset = f"""
        rules:
          - name: it
            when: {{key: v, {operator}: {operand}}}
            then: {{set: {{held: true}}}}
            else: {{set: {{held: false}}}}
    """
    for value, held in ((meets, True), (fails, False)):
        model = f"mocks: [{{ai: v, matches: {held}}}]" if operator is Operator.AI else ""
        assert observe(ruleset, f"{{v: {value}}}", model).context["held"] is held
