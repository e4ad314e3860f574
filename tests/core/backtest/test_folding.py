"""One row of a back-test, and live executions as its dataset."""

import io
import random
from datetime import UTC, datetime
from decimal import Decimal

import pytest
from msgspec.structs import replace

from tests.fixtures.claims import CLAIMS, RULES, claims_files
from workbench.core.backtest.comparing import Ending
from workbench.core.backtest.executions import (
    PastDecision,
    Undecided,
    fold_executions,
    replay_execution,
)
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
    found = test.replay(piece, note.at)
    assert (note.line, note.amounts, found.ending) == (3, {"payout": (50, None)}, Ending.DIFFERENT)
    outcomes = [side.trace[1].outcome for side in (found.before, found.after)]
    assert outcomes == ["matched", "not-matched"]
    cases = case_of(test.question, found, "c", NEW, OLD), case_of(test.question, found, "c", NEW)
    verdicts = [[run_case(p, case, RunOptions()).verdict for p in (OLD, NEW)] for case in cases]
    assert verdicts == [[Verdict.PASSED, Verdict.FAILED], [Verdict.FAILED, Verdict.PASSED]]


def test_a_row_that_came_to_no_end_is_traced_so_far_and_makes_no_case(opened):
    test, piece = opened
    found = test.replay(piece, 2)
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
