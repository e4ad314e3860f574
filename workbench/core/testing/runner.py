"""Runs cases: execute in the sandbox, then judge."""

import logging
import os
from collections.abc import Callable, Generator, Iterable, Sequence
from itertools import groupby
from time import perf_counter_ns
from typing import Any

from msgspec.structs import replace

from workbench.core.expectations import subject_of
from workbench.core.language.conditions import Record
from workbench.core.model.cases import Case, Repeat
from workbench.core.model.effects import CannotRun, SignInLapsed
from workbench.core.model.observation import Observation, Usage, milliseconds_since, total_usage
from workbench.core.model.outside import Outside
from workbench.core.model.project import ParsedProject
from workbench.core.model.results import ALL_TURNS, CaseResult, Repeats, Row, Verdict
from workbench.core.testing.chatting import SandboxChat
from workbench.core.testing.checking import checked
from workbench.core.testing.conversations import Chain, chains
from workbench.core.testing.grades import grade
from workbench.core.testing.judge import conclude, despite_stubs, judge, judge_together
from workbench.core.testing.pacing import in_threads, waits, width
from workbench.core.testing.recordings import ChainTape, Recordings
from workbench.core.testing.secret_inputs import without_secret_inputs
from workbench.core.testing.stepping import UserSteps
from workbench.core.testing.tokens import with_fresh_token

_BLANK_FILE = "This file has no case in it. Write one, or delete the file."
_DID_NOT_RUN = (Verdict.ERROR, Verdict.SKIPPED)


class RunOptions(Record, frozen=True):
    environment: str | None = None
    repeat: int | None = None
    fail_fast: bool = False
    concurrency: int | None = None
    trace: bool = False
    masked: bool = True  # off for whoever executes a suite's observations again
    # What was asked for. Whoever starts the run hands in the Recordings to match.
    record: bool = False
    replay: bool = False


def run_suite(
    project: ParsedProject,
    cases: Iterable[Case],
    options: RunOptions,
    cancelled: Callable[[], bool] = lambda: False,
    outside: Outside | None = None,
    recordings: Recordings | None = None,
) -> Generator[CaseResult, None, None]:
    """One result for each case, in their order, whatever happens. Cases that wait use threads."""
    stopped: list[str] = []

    def run(chain: Chain) -> list[CaseResult]:
        if not stopped and cancelled():
            stopped.append("the run was cancelled")
        if stopped:
            return [skipped(case, stopped[0]) for case in chain]
        results = _run_chain(project, chain, options, outside, recordings)
        if options.masked:
            results = [without_secret_inputs(project, result) for result in results]
        if options.fail_fast:
            failed = (result.case_id for result in results if result.verdict.is_failure)
            stopped.extend(f"--fail-fast stopped the run after {name}" for name in failed)
        return results

    asked = options.concurrency or (1 if options.fail_fast else None)
    grouped = groupby(chains(cases), lambda chain: (chain[0].automation, waits(project, chain[0])))
    for (name, is_waiting), group in grouped:
        threads = width(project, name, options.environment, asked) if is_waiting else 1
        if recordings and not recordings.write:  # nothing waits, and each agent is a process
            threads = min(threads, os.cpu_count() or 1)
        for results in in_threads(run, group, threads):
            yield from results


def skipped(case: Case, reason: str) -> CaseResult:
    return _result(case, Verdict.SKIPPED, reason)


def run_case(
    project: ParsedProject, case: Case, options: RunOptions, outside: Outside | None = None
) -> CaseResult:
    return _run_chain(project, [case], options, outside)[0]


def _run_chain(
    project: ParsedProject,
    chain: Chain,
    options: RunOptions,
    outside: Outside | None,
    recordings: Recordings | None = None,
) -> list[CaseResult]:
    if outside and not recordings and chain[0].replay:
        recordings = Recordings(outside.recorded)
    if recordings and outside and any(waits(project, case) for case in chain):
        rounds = (
            _run_taped(project, chain, options, outside, recordings)
            for _ in range(options.repeat or 1)
        )
        return [_fold(results, Repeat(1, 1)) for results in zip(*rounds, strict=True)]
    if not (chain[0].repeat or options.repeat):
        return _run_once(project, chain, options, outside)
    own = chain[0].repeat or Repeat(1, 1)
    times = own.times * (options.repeat or 1)
    tries = [_run_once(project, chain, options, outside) for _ in range(times)]
    return [_fold(results, own) for results in zip(*tries, strict=True)]


def _run_taped(
    project: ParsedProject,
    chain: Chain,
    options: RunOptions,
    outside: Outside,
    recordings: Recordings,
) -> list[CaseResult]:
    """A recording holds all the tries of a case's own `repeat`, in order."""
    tape, own = ChainTape(project, chain, recordings), chain[0].repeat or Repeat(1, 1)
    tries = [
        _run_once(project, tape.chain, options, outside.taped(tape), tape.turn_to)
        for _ in range(own.times)
    ]
    return [tape.finish(_fold(results, own)) for results in zip(*tries, strict=True)]


def _fold(results: Sequence[CaseResult], own: Repeat) -> CaseResult:
    """The worst of the rounds, where a round is the case's own `repeat`."""
    if len(results) == 1:
        return results[0]

    def worst(some: Iterable[CaseResult]) -> CaseResult:
        return min(some, key=lambda result: result.verdict.rank)

    def of_round(some: Sequence[CaseResult]) -> CaseResult:
        passes = [result for result in some if result.verdict is Verdict.PASSED]
        is_tolerated = len(passes) >= own.must_pass and worst(some).verdict is not Verdict.ERROR
        return passes[0] if is_tolerated else worst(some)

    rounds = (results[at : at + own.times] for at in range(0, len(results), own.times))
    return replace(
        worst(map(of_round, rounds)),
        duration_ms=sum(result.duration_ms for result in results),
        usage=total_usage(result.usage for result in results),
        repeats=Repeats(len(results), sum(r.verdict is Verdict.PASSED for r in results)),
    )


def _run_once(
    project: ParsedProject,
    chain: Chain,
    options: RunOptions,
    outside: Outside | None,
    before: Callable[[Case], None] = lambda case: None,
) -> list[CaseResult]:
    """A case that goes on from one that did not run to its end cannot run either."""
    chain, broken = with_fresh_token(chain), chain[0].continues
    cause = Verdict.ERROR
    results: list[CaseResult] = []
    opened: list[SandboxChat] = []

    def chat() -> SandboxChat:
        if not opened:
            opened.append(SandboxChat(project, chain[0], outside))
        return opened[0]

    try:
        for case in chain:
            if case.skip is not None:
                result = skipped(case, case.skip)
            elif not case.steps:
                result = _result(case, Verdict.INCOMPLETE, _BLANK_FILE)
            elif broken:
                result = _result(case, cause, f"It goes on from {broken}, which did not run.")
            else:
                before(case)
                result = _run_steps(project, case, options, chat)
            if not broken and result.verdict in _DID_NOT_RUN:
                broken, cause = case.case_id, result.verdict
            results.append(result)
    finally:
        for each in opened:
            each.close()
    return results


def _run_steps(
    project: ParsedProject, case: Case, options: RunOptions, chat: Callable[[], SandboxChat]
) -> CaseResult:
    start, trace = perf_counter_ns(), options.trace or _reads_trace(case)
    rows: list[Row] = []
    seen: list[Observation] = []
    graded: list[Usage | None] = []
    unused: list[str] = []
    missing = user = None
    try:
        talk = chat()
        user = case.user and UserSteps(case, talk)
        for number, step in enumerate(user or case.steps):
            seen.append(observed := talk.say(step, trace, in_full=bool(user or case.overall)))
            talk.sandbox.live_ai = case.allow_live_ai  # a chain's cases share the sandbox
            grades, usage = grade(step.expected, talk.turns, talk.sandbox)
            grades |= checked(case, step.expected, talk.turns, talk.sandbox)
            graded.append(usage)
            rows += judge(project, talk.automation, step.expected, observed, number, grades)
        rows += user.rows if user else ()
        if case.overall:
            own = talk.turns[-len(seen) :]
            grades, usage = grade(case.overall, own, talk.sandbox, whole=True)
            grades |= checked(case, case.overall, own, talk.sandbox, whole=True)
            graded.append(usage)
            rows = judge_together(project, talk.automation, case.overall, seen, rows, grades)
    except SignInLapsed as lapse:
        verdict, message = Verdict.SKIPPED, str(lapse)
    except CannotRun as halt:
        seen += [halt.observed] if halt.observed else []
        verdict, message, missing = Verdict.ERROR, str(halt), halt.missing_mock
    except Exception as crash:  # one case must never take the rest of a run with it
        logging.getLogger(__name__).info("The case %s crashed", case.case_id, exc_info=True)
        verdict = Verdict.ERROR
        message = f"Casewright itself failed on this case: {crash!r}. Please report it."
    else:
        rows = despite_stubs(rows, seen)
        verdict, message = conclude(rows, any(each.soft for each in case.all_expected))
        if verdict is not Verdict.PASSED:
            missing = next((s.mock for each in seen for s in each.seen.values() if s.mock), None)
        unused += chat().sandbox.unused(case.own_mocks) if case.mocks else ()
    warnings = [warning for observed in seen for warning in observed.warnings] + unused
    if len(case.steps) > 1 or case.overall or user:
        rows = [_in_its_step(row) for row in rows]
    graded += user.usages if user else ()
    return _result(
        case,
        verdict,
        message,
        rows=tuple(rows),
        observed=seen[-1] if seen else None,
        earlier=tuple(seen[:-1]),
        missing_mock=missing,
        duration_ms=milliseconds_since(start),
        usage=total_usage([each.usage for each in seen] + graded),
        warnings=tuple(dict.fromkeys(warnings)),
        user_turns=tuple(user.turns[: len(seen)]) if user else (),
    )


def _in_its_step(row: Row) -> Row:
    if row.step == ALL_TURNS:
        return row
    return replace(row, expectation=f"steps[{row.step}].{row.expectation}")


def _result(case: Case, verdict: Verdict, message: str, **more: Any) -> CaseResult:
    return CaseResult(
        case.automation,
        case.suite,
        case.case_id,
        case.tags,
        case.file,
        case.line,
        verdict,
        message,
        scripted=case.is_scripted,
        **more,
    )


def _reads_trace(case: Case) -> bool:
    return "trace" in map(subject_of, case.expectations)
