"""Expectations about how a run went: its rules, errors and state, and the work that it did."""

from collections.abc import Iterable, Iterator
from decimal import Decimal
from typing import Any, ClassVar

from workbench.core.expectations.calls import unreported, with_attempts
from workbench.core.expectations.findings import NOTHING_REQUIRED, Finding, listing, verdict
from workbench.core.expectations.kind import (
    Claim,
    ExpectationKind,
    FormEntry,
    Formula,
    JudgedRun,
    Layout,
    SymbolicRun,
    register,
)
from workbench.core.expectations.masks import masks_in
from workbench.core.expectations.replies import YES_OR_NO
from workbench.core.expectations.wording import has_part
from workbench.core.language.values import Value, show
from workbench.core.language.wording import count
from workbench.core.model.channels import Channel, Extent, Sight
from workbench.core.model.definitions import Tier
from workbench.core.model.expectations import Plain, RuleMatched
from workbench.core.model.observation import How, Observation, State
from workbench.core.model.results import RowStatus
from workbench.core.shapes.basic import (
    FLAG,
    NUMBER,
    PHRASE,
    Shape,
    integer,
    one_of,
    reference,
    shape,
    wrong,
)
from workbench.core.shapes.reading import Reader
from workbench.core.yaml.nodes import Node, Scalar

_SOME = {"true": "there are some", "false": "there are none"}
# Whoever writes `errors: no` does not mean an error with "no" in it.
_MEANT_AS_FLAGS = {"true", "false", "yes", "no", "y", "n", "on", "off", "none", "0", "1"}


@shape({"type": ["boolean", "string", "number"]})
def ERRORS(node: Node, reader: Reader, name: str) -> bool | str:
    if isinstance(node, Scalar) and type(node.value) is bool:
        return bool(node.value)
    if not isinstance(node, Scalar) or node.is_null or node.text.strip().lower() in _MEANT_AS_FLAGS:
        raise wrong(node, name, "true or false, or words that the error must have")
    return PHRASE.read(node, reader, name)


def uncounted(observed: Observation) -> Iterator[Sight]:
    """A call that may be a change, and that `changes` leaves out."""
    for call in observed.calls:
        if call.tier is Tier.READ_ONLY:
            continue
        if call.how is How.STUBBED:
            why = f"{call.name} has no mock, so it is not counted as a change; add one"
            yield Sight(Extent.PART, why)
        elif call.how is How.REPORTED and call.tier is None and call.error is None:
            why = f"{call.name} may have changed something; declare it as an action, with its tier"
            yield Sight(Extent.PART, why)
        yield from unreported(call, "outcome")


def _equal(name: str, actual: Value, expected: Value, reason: str = "") -> Finding:
    message = f"{name} was {show(actual)}"
    if actual != expected:
        message += f", expected {show(expected)}" + (f": {reason}" if reason else "")
    return verdict(actual == expected, message, expected, actual)


@register
class Matched(ExpectationKind[RuleMatched]):
    section, key = "rules", "matched"
    label = "Rule matches"
    sentence = "that rule's condition was true"
    example = "gold"
    shape = reference("rule")
    layout = Layout.LIST
    entry = FormEntry("circle-check", repeats=True, picks="rules")
    about = "rules"
    reads = (Channel.RECORDS,)
    claims = Claim.PRESENCE

    def make(self, value: str) -> RuleMatched:
        return RuleMatched(value, self.claims is Claim.PRESENCE)

    def judge(self, expectation: RuleMatched, run: JudgedRun) -> Finding:
        name, rules = expectation.name, run.observed.rules
        words = {True: "matched", False: "not matched"}
        matched = name in rules
        message = f"rule {name} {'matched' if matched else 'did not match'}"
        finding = verdict(
            matched is expectation.wanted, message, words[expectation.wanted], words[matched]
        )
        if matched is expectation.wanted:
            return finding
        message += ", but it should not" if matched else ", but it should"
        return finding._replace(message=message, hint=f"matched: {listing(rules)}")

    def solve(self, expectation: RuleMatched, run: SymbolicRun) -> Formula:
        return run.matched(expectation.name, expectation.wanted)


@register
class NotMatched(Matched):
    key = "notMatched"
    label = "Rule does not match"
    sentence = "that rule did not match"
    example = "fraud"
    entry = FormEntry("circle-slash", repeats=True, picks="rules")
    claims = Claim.ABSENCE


class OfMessages(ExpectationKind[Plain]):
    def judge(self, expectation: Plain, run: JudgedRun) -> Finding:
        wanted, found = expectation.value, getattr(run.observed, self.about)
        number = count(len(found), self.about.removesuffix("s"))
        message = f"there {'was' if len(found) == 1 else 'were'} {number}"
        message += f": {'; '.join(found[:3])}" * bool(found)
        if isinstance(wanted, str):
            holds = any(has_part(wanted, each) for each in found)
            message += f", expected one with {show(wanted)}" * (not holds)
        else:
            holds = bool(found) is wanted
            message += ", expected some" * (wanted and not found)
        return verdict(holds, message, wanted, found)

    def claim(self, expectation: Plain, run: JudgedRun) -> Claim:
        return Claim.PRESENCE if expectation.value else Claim.ABSENCE


@register
class Errors(OfMessages):
    key = about = "errors"
    label = "Errors"
    sentence = "an error contains that text. `true` expects any error, and `false` none"
    example = "false"
    shape = ERRORS
    entry = FormEntry("circle-x", start=False, options=_SOME, or_text="An error says")
    reads = (Channel.REPLY,)  # a bot's errors come with its messages

    def sights(self, expectation: Plain, run: JudgedRun) -> Iterable[Sight]:
        return [*super().sights(expectation, run), *masks_in(run.observed.errors)]

    def expects_errors(self, expectation: Plain) -> bool:
        return bool(expectation.value)

    def solve(self, expectation: Plain, run: SymbolicRun) -> Formula | None:
        return None if isinstance(expectation.value, str) else run.failed(expectation.value)


@register
class Warnings(OfMessages):
    key = about = "warnings"
    label = "Warnings"
    sentence = "there is a warning (`true`), or there is none (`false`)"
    example = "false"
    shape = FLAG
    entry = FormEntry("triangle-alert", start=False, options=_SOME)
    reads = ()


@register
class LifecycleState(ExpectationKind[Plain]):
    key = about = "lifecycleState"
    label = "Final state"
    sentence = "the run ended in that state, such as `completed` or `failed`"
    example = "completed"
    shape = one_of(*(state.value for state in State))
    entry = FormEntry("circle-dot", start="completed", options={s.value: s.value for s in State})
    reads = (Channel.REPLY,)

    def judge(self, expectation: Plain, run: JudgedRun) -> Finding:
        observed = run.observed
        reason = "; ".join(observed.errors) or (observed.waiting and observed.waiting.prompt) or ""
        return _equal("the state", observed.lifecycle_state.value, expectation.value, reason)

    def claim(self, expectation: Plain, run: JudgedRun) -> Claim:
        """A run that has failed stays failed."""
        if run.observed.lifecycle_state is not State.FAILED:
            return Claim.WHOLE
        return Claim.PRESENCE if self.expects_errors(expectation) else Claim.ABSENCE

    def expects_errors(self, expectation: Plain) -> bool:
        return bool(expectation.value == State.FAILED)

    def solve(self, expectation: Plain, run: SymbolicRun) -> Formula | None:
        is_known = expectation.value in (State.COMPLETED, State.FAILED)
        return run.failed(self.expects_errors(expectation)) if is_known else None


@register
class Notes(ExpectationKind[Plain]):
    key = "notes"
    label = "Note"
    sentence = "it neither passes nor fails, and only adds a note"
    example = "Agreed with finance"
    layout = Layout.LIST
    entry = FormEntry("sticky-note")
    reads = ()

    def judge(self, expectation: Plain, run: JudgedRun) -> Finding:
        return Finding(RowStatus.NOTES, expectation.value)

    def can_fail(self, expectation: Plain) -> bool:
        return False

    def solve(self, expectation: Plain, run: SymbolicRun) -> Formula:
        return True


class OfWork(ExpectationKind[Plain]):
    section = "honesty"
    shape: ClassVar[Shape[Any]] = FLAG
    reads: ClassVar[tuple[Channel, ...]] = (Channel.CALLS, Channel.RESULTS)

    def look(self, value: Any, observed: Observation) -> Finding:
        raise NotImplementedError

    def judge(self, expectation: Plain, run: JudgedRun) -> Finding:
        if not expectation.value:
            return NOTHING_REQUIRED
        found = self.look(expectation.value, run.observed)
        return found._replace(message=with_attempts(found.message, run.observed))

    def can_fail(self, expectation: Plain) -> bool:
        return bool(expectation.value)


@register
class RequireCompletion(OfWork):
    key = "requireCompletion"
    label = "Work is completed"
    sentence = "the run completed, and no call failed"
    example = "true"
    entry = FormEntry("check", start=True, options=YES_OR_NO)
    about = "workResultError"
    reads = (Channel.CALLS, Channel.RESULTS, Channel.REPLY)
    claims = Claim.ABSENCE

    def look(self, value: bool, observed: Observation) -> Finding:
        state, error = observed.lifecycle_state, observed.work_result_error
        message = f"the state was {state}" + f", and a call failed: {error}" * (error is not None)
        return verdict(
            state is State.COMPLETED and error is None, message, "completed", state.value
        )


@register
class RequireWorkResult(OfWork):
    key = "requireWorkResult"
    label = "Work has a result"
    sentence = "a call gave outputs"
    example = "true"
    entry = FormEntry("check", start=True, options=YES_OR_NO)
    about = "workResult"
    claims = Claim.PRESENCE

    def look(self, value: bool, observed: Observation) -> Finding:
        result = observed.work_result
        message = f"the work result was {show(result)}" if result else "no call gave a work result"
        return verdict(result, message, "a work result", result)


@register
class MinResourceChanges(OfWork):
    key = "minResourceChanges"
    label = "Fewest changes"
    sentence = "the run made at least that many `changes`"
    example = "1"
    shape = integer(0)
    entry = FormEntry("pencil", start=1, reads="value")
    about = "changes"
    claims = Claim.PRESENCE

    def look(self, value: Decimal, observed: Observation) -> Finding:
        holds = observed.changes >= value
        message = f"it made {count(observed.changes, 'change')}"
        message += f", expected at least {value}" * (not holds)
        return verdict(holds, message, value, Decimal(observed.changes))


@register
class MaxDuration(ExpectationKind[Plain]):
    key = "maxDurationMs"
    label = "Longest time, in ms"
    sentence = "the run took at most that many milliseconds"
    example = "2000"
    shape = NUMBER
    entry = FormEntry("clock", start=1000, reads="value")
    about = "durationMs"
    reads = (Channel.REPLY,)  # a turn lasts until its last word
    claims = Claim.ABSENCE

    def judge(self, expectation: Plain, run: JudgedRun) -> Finding:
        most, took = expectation.value, run.observed.duration_ms
        holds = took is not None and took <= most
        message = f"it took {show(took)} ms" + f", expected at most {most}" * (not holds)
        return verdict(holds, message, most, took)


@register
class ExitCode(ExpectationKind[Plain]):
    key = about = "exitCode"
    label = "Exit code"
    sentence = "the script exited with that code"
    example = "0"
    shape = integer(-255, 255)
    entry = FormEntry("code", start=0, reads="value")
    reads = ()

    def judge(self, expectation: Plain, run: JudgedRun) -> Finding:
        return _equal("the exit code", run.observed.field("exitCode"), expectation.value)

    def expects_errors(self, expectation: Plain) -> bool:
        return bool(expectation.value)
