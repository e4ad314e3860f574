from datetime import UTC, date, datetime
from decimal import Decimal

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.core.projects import CASES, PAY, files_of, loaded
from tests.core.rules.generating import KEYS, World
from workbench.core.formats.adding_cases import add_case
from workbench.core.formats.cases import read_case
from workbench.core.formats.loading import load_project
from workbench.core.formats.validation import validate
from workbench.core.language.values import same
from workbench.core.model.problems import ProblemsError
from workbench.core.testing.capture import Picks, capture, default_picks
from workbench.core.testing.runner import RunOptions, run_case

SAVED = "rulesets/r/tests/saved.yaml"


def save(files, document, picks=default_picks):
    """Runs the document, saves that as a test, and gives the files and the first observation."""
    project = load_project(files)
    case = read_case(project, "r", document)
    observed = run_case(project, case, RunOptions()).observed
    path, data = add_case(project, files, capture(project, case, observed, "new", picks(observed)))
    return files | {path: data}, observed


def run_saved(files):
    project, cases, problems = validate(files)
    assert problems == []
    (case,) = (case for case in cases if case.case_id == "new")
    return run_case(project, case, RunOptions())


@pytest.mark.parametrize("batch", range(2))
def test_any_run_saved_as_a_test_passes_and_does_the_same_again(batch):
    for seed in range(1000 + batch * 125, 1000 + (batch + 1) * 125):
        world = World(seed)
        files = world.files()
        project = load_project(files)
        if seed % 3 == 0:  # defaults that the run never saw must not leak into the saved case
            files["rulesets/r/tests/_defaults.yaml"] = b"input: {context: {n: 7, s: x, f: true}}"

        def everything(observed, project=project):
            keys = [key for key in KEYS if key.split(".")[0] in observed.input and "." not in key]
            return Picks((*keys, *default_picks(observed).keys), project.rule_names("r"), ("act",))

        files, observed = save(
            files, world.case(project), everything if seed % 2 else default_picks
        )
        result = run_saved(files)
        assert result.verdict == "passed", (seed, result.message)
        assert same(result.observed.context, observed.context), seed
        assert (result.observed.rules, result.observed.calls) == (observed.rules, observed.calls)


SCALARS = (
    st.none()
    | st.booleans()
    | st.decimals(-(10**20), 10**20, allow_nan=False, places=6)
    | st.text(max_size=8)
    | st.sampled_from(
        ["007", "1e3", "0x1F", "null", "~", "<<", ".inf", "2026-01-01", " a ", "a\n b\n"]
    )
    | st.dates(date(1900, 1, 1), date(2200, 1, 1))
    | st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1), timezones=st.just(UTC))
)
NAMES = st.sampled_from(["key", "expr", "value", "equals", "a.b", "1", "$date", "<<", "é"])
VALUES = st.recursive(
    SCALARS,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner, max_size=2),
    max_leaves=5,
)


@settings(derandomize=True, database=None, deadline=None, max_examples=250)
@given(VALUES)
def test_any_value_survives_being_saved_as_input_mock_and_expectation(value):
    ruleset = """
        rules:
          - name: r
            then: [{set: {copy: {key: given}}}, {call: echo, with: {x: {key: given}}}]
    """
    files = files_of(ruleset, more={"actions/echo/action.yaml": "tier: read-only"})
    mocks = [{"action": "echo", "outputs": {"back": value}}]
    files, _ = save(files, {"input": {"context": {"given": value}}, "mocks": mocks})
    result = run_saved(files)
    assert result.verdict == "passed", result.message
    assert same(result.observed.context, {"given": value, "copy": value, "back": value})


DOUBLE = "rules: [{name: double, then: [{set: {y: {expr: x * 2}}}, {call: pay, with: {amount: {key: y}}}]}]"
ONE = {
    "input": {"context": {"x": Decimal(1)}},
    "mocks": [{"action": "pay", "outputs": {"receipt": "007"}}],
}


def test_a_saved_test_reads_well_and_fails_once_the_rule_changes():
    files, _ = save(files_of(DOUBLE, more=PAY), ONE | {"asOf": "2026-01-15T09:00:00Z"})
    assert files[SAVED].decode() == (
        "caseId: new\n"
        "asOf: 2026-01-15T09:00:00Z\n"
        "input:\n  context: {x: 1}\n"
        "mocks:\n  - {action: pay, outputs: {receipt: '007'}}\n"
        "expected:\n"
        "  assertions:\n    - {key: y, equals: 2}\n    - {key: receipt, equals: '007'}\n"
        "  rules: {matched: [double]}\n"
        "  calls:\n    - {name: pay, with: {amount: 2}, times: 1}\n"
    )
    assert run_saved(files | files_of(DOUBLE.replace("* 2", "* 3"))).verdict == "failed"


def test_saving_pins_the_clock():
    files, observed = save(files_of("rules: [{name: r, then: [{set: {at: {expr: now()}}}]}]"), {})
    assert run_saved(files).observed.context["at"] == observed.as_of


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_the_file_keeps_its_bytes_encoding_and_line_endings(encoding):
    before = "# ä comment\r\ncaseId: old   # stays".encode(encoding)
    files, _ = save(files_of(DOUBLE, more=PAY | {SAVED: before}), ONE)
    assert files[SAVED].startswith(before)
    assert "\n" not in files[SAVED].decode(encoding).replace("\r\n", "")
    assert run_saved(files).verdict == "passed"


def test_a_taken_id_and_a_broken_file_are_refused():
    with pytest.raises(ProblemsError, match=f'{CASES}:1: The caseId "new" is taken'):
        save(files_of(DOUBLE, "caseId: new", PAY), ONE)
    with pytest.raises(ProblemsError, match="not valid YAML"):
        save(files_of(DOUBLE, more=PAY | {SAVED: "caseId: [old"}), ONE)


def test_a_run_that_stopped_for_a_missing_mock_cannot_be_saved():
    project, _ = loaded("rules: [{name: r, then: [{human: review}]}]")
    case = read_case(project, "r", {})
    observed = run_case(project, case, RunOptions()).observed
    with pytest.raises(ProblemsError, match="review has no mock"):
        capture(project, case, observed, "new", Picks())


def test_a_run_in_which_nothing_happened_still_notices_a_change():
    rule = "rules: [{name: r, when: {key: n, greaterThan: 1}, then: [{set: {y: 1}}]}]"
    files, _ = save(files_of(rule), {"input": {"context": {"n": 0}}})
    assert run_saved(files).verdict == "passed"
    assert run_saved(files | files_of(rule.replace("greaterThan", "lessThan"))).verdict == "failed"
