from tests.core.projects import observe
from workbench.core.language.scope import MOST_WARNINGS


def test_a_value_that_no_row_can_be_compared_with_gives_a_bounded_list_of_warnings():
    table = "size,set.fee\n" + "".join(f"< {row},1\n" for row in range(3 * MOST_WARNINGS))
    rules = "rules: [{name: r, then: [{lookup: t.csv, default: {fee: 0}}]}]"
    warnings = observe(rules, "{size: true}", more={"rulesets/r/t.csv": table}).warnings
    assert (len(warnings), "Only the first" in warnings[-1]) == (MOST_WARNINGS + 1, True)
