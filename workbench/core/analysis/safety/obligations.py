"""What an automation owes, by the tier of the worst action that it can reach."""

import re
from collections.abc import Iterator, Sequence
from datetime import datetime
from functools import partial
from itertools import islice

from workbench.core.actions.acting import execute_action
from workbench.core.analysis.reports import CheckStatus, Obligation, SafetyCheck
from workbench.core.analysis.safety.calls import actions_of
from workbench.core.analysis.safety.case_runs import CaseRuns, OutsideFor, reach_outside
from workbench.core.analysis.scenarios import valid_input
from workbench.core.expectations.calls import CallOrder, NotUsedTool, UsedTool
from workbench.core.expectations.references import SameAsAfter
from workbench.core.expectations.values import FilesLeft
from workbench.core.expectations.wording import is_in_name
from workbench.core.formats.cases import read_cases
from workbench.core.language.keys import segments
from workbench.core.language.values import Context
from workbench.core.model.cases import Case
from workbench.core.model.definitions import Action, Automation, Invariant, Simulation, Tier
from workbench.core.model.effects import CannotRun
from workbench.core.model.expectations import (
    AnyExpectation,
    Calls,
    Capability,
    Fact,
    Plain,
    Records,
)
from workbench.core.model.observation import How
from workbench.core.model.project import Files, ParsedProject

_MOST_TRIES = 5


def rehearse(
    action: Action, files: Files, evidence: CaseRuns, outside_for: OutsideFor, now: datetime
) -> tuple[bool, str]:
    """A dry run on inputs that cases have used: whether it went well, and what to say of it."""
    name, project = action.name, evidence.project
    if not action.is_runnable:
        return True, f"{name} is only declared, so there is nothing to dry-run."
    outside, refusal = reach_outside(outside_for, name)
    if outside is None:
        return False, f"{name} could not be dry-run. {refusal or 'No action runs from here.'}"

    def candidates() -> Iterator[tuple[str, Context, dict[str, str]]]:
        for case in read_cases(project, files, name, []):
            if case.skip is None and case.steps:
                origin = f"the inputs of its case {case.case_id}"
                yield origin, case.steps[0].input.context, case.fixtures.files
        for case in evidence.cheapest_first():
            origin = f"the inputs that it got in the case {case.case_id}"
            yield from ((origin, c.inputs, {}) for c in evidence.calls(case) if c.name == name)
        yield "no inputs", {}, {}

    faults = []
    valid = (each for each in candidates() if valid_input(project, action, each[1]) is not None)
    for origin, inputs, scratch in islice(valid, _MOST_TRIES):
        try:
            errors = execute_action(
                project, action, inputs, outside, now, files=scratch, dry=True
            ).errors
        except CannotRun as halt:
            errors = [str(halt)]
        if not errors:
            return True, f"{name} was dry-run with {origin}. Nothing was sent."
        faults.append(f"The dry run of {name} with {origin} failed: {errors[0]}")
    lacking = f"There are no inputs to dry-run {name} with. Add a case under {action.folder}/tests."
    return False, faults[0] if faults else lacking


_RANK = list(Tier).index
_HOLDING = (CheckStatus.PROVED, CheckStatus.TESTED)
Answer = tuple[bool, str]


def obligations_of(
    automation: Automation,
    files: Files,
    evidence: CaseRuns,
    checks: Sequence[SafetyCheck],
    outside_for: OutsideFor,
    now: datetime,
) -> Iterator[Obligation]:
    reachable = _reachable(evidence.project, files, automation)
    tier = max((action.tier for action in reachable), key=_RANK, default=Tier.READ_ONLY)
    worst = [action for action in reachable if action.tier is tier]

    def owed(action: Action | None, needs: str, answer: Answer) -> Obligation:
        return Obligation(automation.name, action.name if action else None, tier, needs, *answer)

    if isinstance(automation, Action) and not automation.is_runnable:
        message = f"{automation.name} is only declared, so there is nothing to run or to dry-run."
        yield owed(None, "passing-case", (True, message))
        return
    yield owed(None, "passing-case", _passing_case(automation, evidence))
    # An action that decides nothing has no invariants. Whatever calls it owes them.
    decides = not isinstance(automation, Action) or automation.proposes is not None
    for action in worst:
        if tier is not Tier.READ_ONLY:
            yield owed(action, "effect-asserted", _effect_asserted(automation, action, evidence))
        if _RANK(tier) >= _RANK(Tier.HARD):
            yield owed(action, "dry-run", rehearse(action, files, evidence, outside_for, now))
        if tier is Tier.IRREVERSIBLE and decides:
            yield owed(action, "invariant", _invariant(automation, action))
    if tier is Tier.IRREVERSIBLE and decides:
        yield owed(None, "checks-hold", _checks_hold(automation, evidence, checks))


def _reachable(project: ParsedProject, files: Files, automation: Automation) -> list[Action]:
    if not isinstance(automation, Action):
        return [project.actions[name] for name in actions_of(project, automation.name)]
    if automation.proposes is None:
        return [automation]
    # A script cannot be read as rules can, so it is taken to reach what its folder names.
    own = b"\n".join(v for path, v in files.items() if path.startswith(automation.folder + "/"))
    words = {word.decode().rstrip(".") for word in re.findall(rb"[\w.-]+", own)}
    return [each for each in project.actions.values() if each is automation or each.name in words]


def _passing_case(automation: Automation, evidence: CaseRuns) -> Answer:
    if case := next(evidence.passing(), None):
        return True, f"The case {case.case_id} passes."
    if not evidence.cases:
        return False, f"Add a case under {automation.folder}/tests."
    first = evidence.result(evidence.cases[0])
    why = evidence.refusal or f"{first.case_id}: {first.message}"
    return False, f"None of its cases passes ({why.rstrip('.')}). Make one pass."


def _effect_asserted(automation: Automation, action: Action, evidence: CaseRuns) -> Answer:
    asserts = partial(_asserts_effect, action, action is automation)

    def has_one(case: Case) -> bool:
        return any(map(asserts, case.expectations))

    for case in evidence.passing(has_one):
        # `times: 0` passes too, and says nothing of the effect.
        if any(c.name == action.name and c.how is not How.BLOCKED for c in evidence.calls(case)):
            return True, f"The case {case.case_id} asserts the effect of {action.name}."
    wanted = "that call with its inputs" if action.inputs else "that call"
    if isinstance(action.simulate, Simulation):
        wanted += f", or the records that it leaves in {action.simulate.collection}"
    elif action.simulate:
        wanted += ", or the records with sameAsAfter"
    if action is automation and action.script:
        wanted += ", or the files that it leaves"
    return False, f"Add a passing case in which {action.name} is called, and that expects {wanted}."


def _asserts_effect(action: Action, is_own: bool, expectation: AnyExpectation) -> bool:
    match expectation:
        case Calls(name):
            return name == action.name
        case Records(collection):
            return (
                isinstance(action.simulate, Simulation) and action.simulate.collection == collection
            )
        case Plain(SameAsAfter.key, calls):
            return any(each["call"] == action.name for each in calls)
        case Plain(FilesLeft.key):
            return is_own
        case Fact(clause):
            return is_own and segments(clause.key)[0] in ("calls", "files", "preview")
    return False


def _invariant(automation: Automation, action: Action) -> Answer:
    if found := next((each for each in automation.invariants if _names(each, action.name)), None):
        return True, f"The invariant {found.name} names {action.name}."
    return False, (
        f"Add an invariant to {automation.name} that says when {action.name} must never be called."
    )


def _names(invariant: Invariant, action: str) -> bool:
    for each in invariant.expected.expectations:
        match each:
            case Capability(name) | Calls(name) if name == action:
                return True
            case Plain(CallOrder.key, names) if action in names:
                return True
            case Plain(UsedTool.key | NotUsedTool.key, part) if is_in_name(part, action):
                return True
    return False


def _checks_hold(
    automation: Automation, evidence: CaseRuns, checks: Sequence[SafetyCheck]
) -> Answer:
    wrong = [f"{each.name} is {each.status}" for each in checks if each.status not in _HOLDING]
    sentences = [f"Every check has to hold, but {', '.join(wrong)}."] if wrong else []
    if not evidence.cases:
        sentences.append(
            f"chaos starts from the cases, so add one under {automation.folder}/tests."
        )
    return not sentences, " ".join(sentences) or "Every check holds."
