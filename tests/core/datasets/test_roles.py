from datetime import date

import pytest

from workbench.core.datasets.reading import RowReader
from workbench.core.faults import BadValue

UNDECLARED = """
rules:
  - {name: first, when: {key: decision, isNull: true}, then: [{set: {decision: approve}}]}
  - {name: cut, when: {key: order.total, greaterThan: 5}, then: [{set: {price: {expr: price * 2}}}]}
  - {name: why, when: {key: decision, equals: approve}, then: [{append: {reasons: fine}}]}
"""


def test_an_earlier_result_and_unknown_columns_are_carried(opened):
    found = opened("amount,Decision,branch,amount2\n5,#N/A,Leeds,6\n")
    assert found.inputs == {2: {"amount": 5}}
    [row] = found.rows
    assert found.reader.own(row) == [5, "#N/A", "Leeds", 6]
    assert (found.reader.column("amount2")(row), found.reader.column("none")) == (6, None)
    with pytest.raises(BadValue, match="spreadsheet's error"):
        found.reader.column("decision")(row)


def test_with_no_declarations_an_input_is_what_is_read_before_it_is_written(opened):
    found = opened('order.total,price,decision,reasons\n9,3,decline,"[""old""]"\n', UNDECLARED)
    assert found.inputs == {2: {"order": {"total": 9}, "price": 3}}
    price, decision = found.reader.warnings
    assert "price, and its column is taken for an input" in price
    assert "decision, and its column is taken for an earlier result" in decision


def test_json_in_a_cell_needs_no_declaration(opened):
    found = opened('order,price\n"{""total"": 9}",3\n', UNDECLARED)
    assert found.inputs[2]["order"] == {"total": 9}


def test_a_key_that_the_rules_read_and_no_column_gives_is_told(opened):
    ruleset = """
inputs: {amount: {type: Number}, unread: {type: Number}, debts: {type: List, items: {kind: {type: String}}}}
rules: [{name: r, when: {expr: 'count(debts[kind = wanted]) > amount'}, then: [{set: {y: 1}}]}]
"""
    assert opened("debts\n[]", ruleset).reader.missing == ("amount", "wanted")
    assert opened("debts,amount\n[],1", ruleset).reader.warnings == [
        "No column gives wanted, which the rules read. It is missing in every row."
    ]


@pytest.mark.parametrize(
    ("header", "said"),
    [
        ("amuont,born", 'The column "amuont" is not an input. Did you mean "amount"?'),
        ("amount,purpos", 'The column "purpos" is not an input. Did you mean "purpose"?'),
        ("amount,asOff", 'The column "asOff" is not an input. Did you mean "asOf"?'),
        ("amount,Amount", 'The column "Amount" is there twice.'),
        ("sum,born", "No column gives amount, which loan requires."),
    ],
)
def test_columns_that_do_not_suit_the_rules_are_refused_up_front(refusal, header, said):
    assert refusal(f"{header}\n1,2").startswith(f"rows.csv:1: {said}")


def test_a_file_with_none_of_the_inputs_is_refused(refusal):
    assert "No column is an input of loan, which reads order.total, price" in refusal(
        "a,b\n1,2", UNDECLARED
    )


def test_two_versions_share_a_reading_only_if_they_agree(opened):
    rows = "amount,born\n007,01.02.1990"
    found = opened(rows)
    [piece] = found.pieces
    [(one, other)] = found.reader.read_with(opened(rows).reader, piece)
    assert one is other

    draft = opened(rows, "inputs: {amount: {type: String}}\nrules: []").project
    [(one, other)] = found.reader.read_with(RowReader(found.layout, draft, "loan"), piece)
    assert (one.input, other.input) == ({"amount": 7, "born": date(1990, 2, 1)}, {"amount": "007"})
