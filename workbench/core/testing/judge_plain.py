"""Expectations that are one plain value: state, honesty, limits, and the wording of a reply."""

from collections.abc import Callable, Sequence
from decimal import Decimal
from unicodedata import normalize

from workbench.core.language.comparing import pattern
from workbench.core.language.values import Value, show
from workbench.core.language.wording import count
from workbench.core.model.expectations import Check
from workbench.core.model.observation import Observation, State
from workbench.core.model.results import RowStatus
from workbench.core.testing.findings import Finding, listing, verdict
from workbench.core.testing.judge_calls import called, judge_order
from workbench.core.testing.judge_values import judge_files

Judge = Callable[[Value, Observation], Finding]


def _messages(noun: str, field: str) -> Judge:
    def judge(some: bool, observed: Observation) -> Finding:
        found: list[str] = getattr(observed, field)
        message = f"there {'was' if len(found) == 1 else 'were'} {count(len(found), noun)}"
        if found:
            message += f": {'; '.join(found[:3])}"
        elif some:
            message += ", expected some"
        return verdict(bool(found) is some, message, some, found)

    return judge


def _equal(name: str, actual: Value, expected: Value, reason: str = "") -> Finding:
    message = f"{name} was {show(actual)}"
    if actual != expected:
        message += f", expected {show(expected)}" + (f": {reason}" if reason else "")
    return verdict(actual == expected, message, expected, actual)


def _unless_nothing(judge: Judge) -> Judge:
    """`requireWorkResult: false` and `minLength: 0` ask for nothing, so they prove nothing."""
    nothing = Finding(RowStatus.NOTES, "nothing is required")
    return lambda value, observed: judge(value, observed) if value else nothing


def _work_result(_: Value, observed: Observation) -> Finding:
    result = observed.work_result
    message = f"the work result was {show(result)}" if result else "no call gave a work result"
    return verdict(result, message, "a work result", result)


def _completion(_: Value, observed: Observation) -> Finding:
    state, error = observed.lifecycle_state, observed.work_result_error
    message = f"the state was {state}" + (
        f", and a call failed: {error}" if error is not None else ""
    )
    return verdict(state is State.COMPLETED and error is None, message, "completed", state.value)


def _changes(least: Decimal, observed: Observation) -> Finding:
    holds = observed.changes >= least
    message = f"it made {count(observed.changes, 'change')}"
    return verdict(
        holds,
        message + f", expected at least {least}" * (not holds),
        least,
        Decimal(observed.changes),
    )


def _duration(most: Decimal, observed: Observation) -> Finding:
    took = observed.duration_ms
    holds = took is not None and took <= most
    return verdict(
        holds, f"it took {show(took)} ms" + f", expected at most {most}" * (not holds), most, took
    )


def _reply(holds: Callable[[Value, str], bool], yes: str, no: str) -> Judge:
    def judge(value: Value, observed: Observation) -> Finding:
        if not observed.reply:
            return verdict(False, f"there was no reply to check for {show(value)}", value)
        found = holds(value, observed.reply)
        message = f"the reply {(yes if found else no).format(show(value))}"
        return verdict(
            found, message + f": {show(observed.reply)}" * (not found), value, observed.reply
        )

    return judge


def has_part(part: str, text: str) -> bool:
    return normalize("NFC", part.casefold()) in normalize("NFC", text.casefold())


def _used(noun: str, seen: Callable[[Observation], Sequence[str]], wanted: bool) -> Judge:
    def judge(part: str, observed: Observation) -> Finding:
        names = list(seen(observed))
        found = any(has_part(part, name) for name in names)
        message = (
            f"{'a' if found else 'no'} {noun} like {show(part)} was used; used: {listing(names)}"
        )
        return verdict(found is wanted, message, part, names)

    return judge


def _cited(wanted: bool | str, observed: Observation) -> Finding:
    if isinstance(wanted, str):
        return _used("citation", lambda seen: seen.citations, True)(wanted, observed)
    cited = list(observed.citations)
    return verdict(bool(cited) is wanted, f"the citations were: {listing(cited)}", wanted, cited)


def _evidence(key: str, observed: Observation) -> Finding:
    holds = key.casefold() in map(str.casefold, observed.evidence)
    return verdict(
        holds,
        f"the evidence {key} is {'' if holds else 'not '}active",
        key,
        list(observed.evidence),
    )


JUDGES: dict[Check, Judge] = {
    Check.ERRORS: _messages("error", "errors"),
    Check.WARNINGS: _messages("warning", "warnings"),
    Check.LIFECYCLE_STATE: lambda state, seen: _equal(
        "the state", seen.lifecycle_state.value, state, "; ".join(seen.errors)
    ),
    Check.CALL_ORDER: judge_order,
    Check.REQUIRE_WORK_RESULT: _unless_nothing(_work_result),
    Check.REQUIRE_COMPLETION: _unless_nothing(_completion),
    Check.MIN_RESOURCE_CHANGES: _unless_nothing(_changes),
    Check.FILES: judge_files,
    Check.EXIT_CODE: lambda code, seen: _equal("the exit code", seen.field("exitCode"), code),
    Check.MAX_DURATION_MS: _duration,
    Check.NOTES: lambda text, seen: Finding(RowStatus.NOTES, text),
    Check.CONTAINS: _reply(has_part, "contained {}", "did not contain {}"),
    Check.NOT_CONTAINS: _reply(
        lambda part, text: not has_part(part, text), "did not contain {}", "contained {}"
    ),
    Check.CONTAINS_ANY: _reply(
        lambda parts, text: any(has_part(part, text) for part in parts),
        "contained one of {}",
        "contained none of {}",
    ),
    Check.REGEX: _reply(
        lambda source, text: pattern(source, True).search(text) is not None,
        "matched {}",
        "did not match {}",
    ),
    Check.MIN_LENGTH: _unless_nothing(
        _reply(
            lambda least, text: len(text) >= least,
            "had at least {} characters",
            "had under {} characters",
        )
    ),
    Check.USED_TOOL: _used("tool", called, True),
    Check.NOT_USED_TOOL: _used("tool", called, False),
    Check.USED_TOPIC: _used("topic", lambda seen: seen.topics, True),
    Check.NOT_USED_TOPIC: _used("topic", lambda seen: seen.topics, False),
    Check.CITED_KNOWLEDGE: _cited,
    Check.REQUIRED_KEYS: _evidence,
    Check.NO_SIGN_IN: _unless_nothing(
        lambda _, seen: verdict(
            not seen.sign_in, f"the reply has {'a' if seen.sign_in else 'no'} sign-in card"
        )
    ),
}
