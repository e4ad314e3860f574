"""One row of a back-test, and live executions as its dataset."""

import io
import random
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from msgspec.structs import replace

from tests.fixtures.claims import CLAIMS, RULES, claims_files
from workbench.core.backtest.changed_rows import values_of
from workbench.core.backtest.comparing import Ending
from workbench.core.backtest.executions import (
    PastDecision,
    Undecided,
    fold_executions,
    replay_execution,
)
from workbench.core.backtest.figures import report
from workbench.core.backtest.folding import Backtest
from workbench.core.backtest.histograms import histogram_of, merge_histograms
from workbench.core.backtest.labels import label_of, text_of
from workbench.core.backtest.notes import Which
from workbench.core.backtest.question import ask
from workbench.core.backtest.saving import case_of
from workbench.core.datasets.opening import open_dataset
from workbench.core.formats.loading import load_project
from workbench.core.language.codec import pack
from workbench.core.model.cases import ActionMock, HumanMock
from workbench.core.model.observation import How
from workbench.core.model.problems import ProblemsError
from workbench.core.model.results import Verdict
from workbench.core.rules.engine import execute_ruleset
from workbench.core.testing.runner import RunOptions, run_case
from workbench.core.testing.sandbox import Sandbox

THEN = datetime(2021, 3, 4, tzinfo=UTC)
MOCKS = (ActionMock("standing", {"standing": "good"}), HumanMock("manager", {"limit": 1}))
STRICTER = CLAIMS[RULES].replace("lessThan: 100", "lessThan: 40")
OLD, NEW = load_project(claims_files()), load_project(claims_files({RULES: STRICTER}))


@pytest.fixture
def opened():
    rows = b"amount,customer\n10,first-customer\n50,second-customer\n900,third-customer\n"
    dataset = open_dataset(io.BytesIO(rows), "rows.csv")
    question = ask("claims", [OLD, NEW], sums=["payout"], mocks=MOCKS[:1], as_of=THEN)
    return Backtest(question, OLD, NEW, dataset.layout), next(dataset.pieces())


def test_the_notes_hold_no_inputs(opened):
    test, piece = opened
    assert "customer" not in pack(test.fold(piece))


def test_a_note_leads_to_two_traces_and_to_a_case_of_either_side(opened):
    test, piece = opened
    (note,) = test.fold(piece).notes.select(Which(rule="small"))
    found = next(test.details(piece, [note.at], trace=True)).replayed
    assert (note.line, note.amounts, found.ending) == (3, {"payout": (50, None)}, Ending.DIFFERENT)
    outcomes = [side.trace[1].outcome for side in (found.before, found.after)]
    assert outcomes == ["matched", "not-matched"]
    cases = case_of(test.question, found, "c", NEW, OLD), case_of(test.question, found, "c", NEW)
    verdicts = [[run_case(p, case, RunOptions()).verdict for p in (OLD, NEW)] for case in cases]
    assert verdicts == [[Verdict.PASSED, Verdict.FAILED], [Verdict.FAILED, Verdict.PASSED]]


def test_a_row_that_came_to_no_end_is_traced_so_far_and_makes_no_case(opened):
    test, piece = opened
    found = next(test.details(piece, [2], trace=True)).replayed
    assert (found.ending, found.after) == (Ending.CANNOT_TELL, None)
    assert [each.outcome for each in found.before.trace[2:]] == ["matched", "not-reached"]
    with pytest.raises(ProblemsError, match="manager has no mock"):
        case_of(test.question, found, "c", NEW, OLD)


def decided(line, amount, released=OLD):
    given = {"amount": amount, "customer": f"c-{line % 2}"}
    sandbox = Sandbox(released, THEN, MOCKS)
    seen = execute_ruleset(released, released.rulesets["claims"], given, sandbox)
    journal = [replace(each, how=How.LIVE) for each in seen.journal]
    return PastDecision(line, replace(seen, journal=journal), released)


def test_each_execution_is_compared_with_the_release_that_decided_it():
    draft = load_project(claims_files({RULES: STRICTER.replace("Equal: 500", "Equal: 200")}))
    rows = [decided(1, 10), decided(2, 50), decided(3, 50, NEW), decided(4, 300), decided(5, 900)]
    question = ask("claims", [draft], sums=["payout"], split="customer")
    part = fold_executions(question, draft, [*rows, Undecided(6, "It was cancelled.")])
    figures = part.figures
    assert (figures.same, figures.different, figures.cannot_tell, figures.unfinished) == (
        3,
        2,
        1,
        1,
    )
    assert (figures.sums["payout"].before, figures.sums["payout"].after) == (60, 10)
    assert {label: each.different for label, each in figures.splits.items()} == {
        '"c-0"': 2,
        '"c-1"': 0,
    }
    (untold,) = part.notes.select(Which(Ending.CANNOT_TELL))
    assert (untold.line, untold.cause) == (6, "It was cancelled.")
    found = replay_execution(question, draft, rows[1])
    assert found.before.trace and found.after.trace


def test_a_histogram_is_small_and_the_same_however_its_values_came():
    rng = random.Random(1)
    for _ in range(200):
        power, spread, middle = (
            rng.randint(-12, 40),
            rng.choice([0, 1, 3, 30]),
            rng.choice([0, 999]),
        )
        values = [
            Decimal(middle + rng.randint(-99, 99)).scaleb(power + rng.randint(0, spread))
            for _ in range(rng.randint(1, 30))
        ]
        whole = histogram_of(values, [])
        assert merge_histograms([histogram_of([each], []) for each in values]) == whole
        bars = whole.bars()
        assert len(bars) <= 20 and sum(bar.before for bar in bars) == len(values)
        assert all(bar.before == sum(bar.low <= v < bar.high for v in values) for bar in bars)


def test_values_that_differ_have_labels_that_read_differently():
    values = [Decimal(1), "1", True, "true", None, "null", "", "a", "a ", "x" * 300, "x" * 301]
    assert len({text_of(label_of(each)) for each in values}) == len(values)
    assert label_of([Decimal("1.0"), "e\u0301"]) == label_of([Decimal(1), "\xe9"])


LENDING = """
inputs: {amount: {type: Number}}
outputs: {decision: {type: String, values: [approve, decline]}, lent: {type: Number}}
rules: [{name: lend, then: [{set: {decision: approve, lent: {key: amount}}}]}]
"""


def lending(before, after, rows=b"amount\n100\n900\n", more=None, **asked):
    files = {"project.yaml": "format: 1\nname: p\n"} | (more or {})
    versions = [
        load_project({k: v.encode() for k, v in (files | {"rulesets/r/ruleset.yaml": r}).items()})
        for r in (before, after)
    ]
    assert [each.problems for each in versions] == [(), ()]
    dataset = open_dataset(io.BytesIO(rows), "rows.csv")
    question = ask("r", versions, dataset.layout.headings, **asked)
    test = Backtest(question, *versions, dataset.layout)
    return test, *test.fold_in_detail(next(dataset.pieces()), 10)


def test_a_version_that_fails_has_decided_nothing_and_lent_nothing():
    capped = LENDING.replace("lent: {type: Number}", "lent: {type: Number, max: 500}")
    test, part, (detail,) = lending(LENDING, capped, sums=["lent"])
    found = report(test.question, part.figures)
    assert found["sums"] == {"lent": {"before": 1000, "after": 100}}
    assert part.figures.transitions == {'"approve"': {'"approve"': 1, "null": 1}}
    assert values_of(test, part.notes, detail)[3:7] == ["approve", None, 900, None]


def test_a_heading_that_spells_a_key_of_the_rules_means_that_key():
    rows = b"Amount,Lent,Decision\n100,1,x\n"
    asked = {"by": "Decision", "sums": ["Amount", "Lent"], "settings": {"amount": Decimal(5)}}
    test, part, _ = lending(LENDING, LENDING, rows, **asked)
    moved = {"before": 100, "after": 5}
    assert report(test.question, part.figures)["sums"] == {"amount": moved, "lent": moved}
    assert part.figures.transitions == {'"approve"': {'"approve"': 1}}


def test_what_callers_would_no_longer_get_is_warned_of_although_every_row_is_the_same():
    fewer = LENDING.replace(", lent: {type: Number}", "")
    none = "\n".join(line for line in LENDING.splitlines() if not line.startswith("outputs"))
    for before, after, said in [
        (LENDING, fewer, "Callers no longer get lent,"),
        (none, fewer, "Callers no longer get lent,"),
        (LENDING, none, "its callers get the whole context"),
    ]:
        (warning,) = lending(before, after)[0].warnings
        assert said in warning
    for before, after in (fewer, LENDING), (none, LENDING), (none, none):
        assert lending(before, after)[0].warnings == []


def test_a_lookup_with_no_mock_is_not_taken_to_leave_a_default_as_it_is():
    rules = """
inputs: {amount: {type: Number}}
rules:
  - {name: start, then: [{set: {risk: low}}, {call: score}]}
  - {name: risky, when: {key: risk, equals: high}, then: [{set: {decision: refer}}]}
"""
    action = {"actions/score/action.yaml": "description: Scores.\ntier: read-only\n"}
    _, part, _ = lending(rules, rules.replace("refer", "decline"), more=action)
    assert (part.figures.same, part.figures.cannot_tell) == (0, 2)


def test_a_date_that_the_rows_may_never_reach_is_warned_of():
    def warnings(old, new, rows=b"amount\n1\n"):
        versions = (LENDING.replace("name: lend", f"name: lend{each}") for each in (old, new))
        return " ".join(lending(*versions, rows, as_of=THEN)[0].warnings)

    past, future, ending = (
        ", effective: 2020-01-01",
        ", effective: 2022-01-01",
        ", expires: 2022-01-01",
    )
    assert "lend starts on 2022-01-01" in warnings(future, future)
    assert "lend expires on 2022-01-01" in warnings("", ending)
    assert "lend starts on 2020-01-01" in warnings("", past, b"amount,asOf\n1,2019-01-01\n")
    assert warnings("", past) == warnings(ending, ending) == ""
    assert warnings(past, past, b"amount,asOf\n1,2019-01-01\n") == ""


def test_an_input_that_the_new_version_would_refuse_is_warned_of():
    old = LENDING.replace("inputs: {", "inputs: {lent: {type: Number}, ")
    test, part, _ = lending(old, LENDING, b"amount,lent\n1,1\n")
    assert part.figures.same == 1
    assert "would refuse a caller who still sends lent" in test.warnings[0]


def test_a_carried_column_is_added_up_as_a_number_input_is_read():
    rows = 'amount,balance\n1,"£1,200.50"\n2,£5\n3,(£50)\n4,unknown\n'.encode()
    found = lending(LENDING, LENDING, rows, sums=["balance"])[1].figures.sums["balance"]
    assert (found.before, found.missing_before) == (Decimal("1155.5"), 1)


def test_a_key_that_two_columns_could_be_is_refused():
    with pytest.raises(ProblemsError, match='2 columns could be "Balance"'):
        lending(LENDING, LENDING, b"amount,balance,Balance\n1,2,3\n", sums=["Balance"])
