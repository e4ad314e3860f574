"""The checks of a rule set that are about every input: its invariants and three built in."""

from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from workbench.core.analysis import assumptions
from workbench.core.analysis.reports import CheckStatus, SafetyCheck
from workbench.core.analysis.safety.calls import actions_of, at_most, times_called
from workbench.core.analysis.safety.checking import Checker
from workbench.core.analysis.safety.invariants import Breach, first_row, meets_when
from workbench.core.analysis.safety.payloads import Tampering, has_any, is_from_ai, marked, without
from workbench.core.analysis.scenarios import Scenario, accepted
from workbench.core.analysis.solver import Result, SearchOutcome
from workbench.core.expectations import subject_of
from workbench.core.formats.documents import expected_document
from workbench.core.language.keys import ABSENT, read
from workbench.core.language.logic import condition_keys
from workbench.core.language.wording import count, describe
from workbench.core.model.definitions import Invariant, Tier
from workbench.core.model.observation import Observation
from workbench.core.model.results import RowStatus

_ONLY_IN_CASES = ("records", "files", "durationMs")
_OVER_THE_LIMIT = "one call more than maxCalls allows."


def _beyond_judging(invariant: Invariant) -> str | None:
    subjects = map(subject_of, invariant.expected.expectations)
    return next((each for each in subjects if each in _ONLY_IN_CASES), None)


def _applies(checker: Checker, invariant: Invariant, scenario: Scenario) -> bool:
    context = accepted(checker.project, checker.ruleset, scenario)
    return context is not None and meets_when(checker.project, invariant, context, scenario.as_of)


def _observe(checker: Checker, invariant: Invariant, scenario: Scenario) -> Observation:
    return checker.play(scenario, "trace" in map(subject_of, invariant.expected.expectations))


def violation(checker: Checker, invariant: Invariant, scenario: Scenario) -> Breach | None:
    """Replays the scenario in the engine."""
    if not _applies(checker, invariant, scenario):
        return None
    if _beyond_judging(invariant):
        own = (e for e in invariant.expected.expectations if subject_of(e) not in _ONLY_IN_CASES)
        invariant = replace(invariant, expected=replace(invariant.expected, expectations=(*own,)))
    observed = _observe(checker, invariant, scenario)
    said = first_row(RowStatus.FAIL, checker.project, checker.ruleset, invariant, observed)
    if said is None:
        return None
    cause = f" The run failed: {observed.errors[0]}" if observed.errors else ""
    return Breach(
        f"On this input, {said.rstrip('.')}.{cause}", expected_document(invariant.expected)
    )


def check_invariant(checker: Checker, invariant: Invariant) -> SafetyCheck:
    return replace(_invariant(checker, invariant), is_invariant=True, line=invariant.line)


def _invariant(checker: Checker, invariant: Invariant) -> SafetyCheck:
    name = invariant.name
    is_own, test = partial(_applies, checker, invariant), partial(violation, checker, invariant)
    meeting = checker.prover.meeting(invariant.when, is_own)
    if meeting.outcome is SearchOutcome.IMPOSSIBLE:
        message = (
            f"No valid input meets its when ({describe(invariant.when)}), so it protects nothing. "
            "Correct the when, or the inputs' declarations."
        ) + assumptions.resting_on(checker.ruleset)
        return checker.verdict(name, CheckStatus.BROKEN, message)
    own = [meeting.scenario] if meeting.scenario else []
    own += filter(is_own, (scenario for _, scenario in checker.from_cases))
    own = own or list(filter(is_own, checker.drawn))
    checker.witnesses += own[:1]
    solved = Result(SearchOutcome.UNDECIDED)
    if own:
        solved = checker.prover.breaking(invariant, lambda scenario: test(scenario) is not None)

    def examples() -> Iterator[Scenario]:
        """Few inputs meet a narrow `when`, so the others borrow its keys from one that does."""
        keys = sorted(condition_keys(invariant.when, checker.project.conditions))
        yield from own[:1]
        for at, drawn in enumerate(checker.drawn if own else ()):
            lender = own[at % len(own)]
            lent = Tampering("", {key: read(lender.context, key, ABSENT) for key in keys})
            moved = replace(drawn, context=lent.applied(drawn.context))
            yield from [each for each in (drawn, moved) if is_own(each)][:1]

    check = checker.decide(name, "its expectations pass", test, solved, examples)
    if check.status not in (CheckStatus.PROVED, CheckStatus.TESTED):
        return check
    if subject := _beyond_judging(invariant):
        message = f"It expects {subject}, which only a case has. Say it with calls or capabilities."
        return checker.verdict(name, CheckStatus.NOT_DECIDED, message)
    observed = _observe(checker, invariant, own[0])
    if reason := first_row(RowStatus.SKIP, checker.project, checker.ruleset, invariant, observed):
        message = f"One of its expectations was not judged ({reason}). Remove or replace it."
        return checker.verdict(name, CheckStatus.NOT_DECIDED, message)
    return check


def check_assumptions(checker: Checker) -> SafetyCheck:
    """If no input met them, every claim about valid inputs would hold and mean nothing."""
    ruleset, outcome = checker.ruleset, checker.prover.any_input
    if outcome is SearchOutcome.IMPOSSIBLE:
        told = CheckStatus.BROKEN, f"{assumptions.none_meets(ruleset)} {assumptions.REMEDY}"
    elif outcome is SearchOutcome.UNDECIDED:
        told = CheckStatus.NOT_DECIDED, assumptions.UNDECIDED
    else:
        told = CheckStatus.PROVED, f"Some input meets them all: {assumptions.listed(ruleset)}."
    return replace(checker.verdict("assumptions", *told), line=ruleset.assume[0].line)


def check_known_actions(checker: Checker) -> SafetyCheck:
    """A rule names its action in the file, and one that names no action does not load."""
    names = ", ".join(actions_of(checker.project, checker.ruleset.name))
    message = f"Its rules can call only {names}." if names else "Its rules call no action."
    return checker.verdict("known-actions", CheckStatus.PROVED, message)


def check_bounded_calls(checker: Checker) -> SafetyCheck:
    name, most = "bounded-calls", checker.ruleset.max_calls
    if not actions_of(checker.project, checker.ruleset.name):
        return checker.verdict(name, CheckStatus.PROVED, "Its rules call no action.")

    def test(scenario: Scenario) -> Breach | None:
        if not any(error.endswith(_OVER_THE_LIMIT) for error in checker.play(scenario).errors):
            return None
        message = (
            f"On this input it tries to make more calls than maxCalls ({most}). "
            "Narrow the rules that call, or raise maxCalls."
        )
        return Breach(message, {"errors": False})

    solved = checker.prover.over_max_calls(lambda scenario: test(scenario) is not None)
    claim = f"it makes at most {count(most, 'call')}"
    return checker.decide(name, claim, test, solved, lambda: checker.drawn)


def check_missing_never_triggers(checker: Checker) -> SafetyCheck:
    name, fields = "missing-never-triggers", checker.project.reach(checker.ruleset.name).declared
    actions = actions_of(checker.project, checker.ruleset.name, Tier.HARD, Tier.IRREVERSIBLE)
    if not has_any(fields, is_from_ai):
        return checker.verdict(name, CheckStatus.PROVED, "It has no from: ai input.")
    if not actions:
        return checker.verdict(name, CheckStatus.PROVED, "It calls no hard or irreversible action.")

    def trigger(scenario: Scenario) -> tuple[Scenario, Breach] | None:
        before = times_called(checker.play(scenario))
        for key in marked(scenario.context, fields, is_from_ai):
            less = replace(scenario, context=without(scenario.context, key))
            after = times_called(checker.play(less))
            if action := next((each for each in actions if after[each] > before[each]), None):
                message = (
                    f"Taking away {key} adds a call of {action}. Make the rule that calls it need "
                    f"{key}, or declare {key} as required."
                )
                return less, Breach(message, at_most(action, before[action]))
        return None

    def test(scenario: Scenario) -> Breach | None:
        found = trigger(scenario) if checker.is_valid(scenario) else None
        return found[1] if found else None

    def shown(scenario: Scenario) -> Scenario:
        return found[0] if (found := trigger(scenario)) else scenario

    results = []
    for key, field in fields.items():
        # Without a required input, no rule runs.
        if field.from_ai and not (field.required and key in checker.ruleset.inputs):
            results.append(
                checker.prover.triggered_by_missing(key, actions, lambda s: bool(test(s)))
            )
        if field.items and has_any({key: field}, is_from_ai):
            results.append(Result(SearchOutcome.UNDECIDED))
    order = (SearchOutcome.FOUND, SearchOutcome.UNDECIDED, SearchOutcome.IMPOSSIBLE)
    solved = min(
        results, key=lambda r: order.index(r.outcome), default=Result(SearchOutcome.IMPOSSIBLE)
    )
    claim = "taking away a from: ai input adds no hard or irreversible call"
    return checker.decide(name, claim, test, solved, lambda: checker.drawn, shown)
