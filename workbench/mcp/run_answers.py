"""What an agent is told about a test run, an assistant's turn, and a suggestion."""

from typing import Any

from workbench.apps.runs.models import WORST_FIRST, ActionRun, Chat, TestRun
from workbench.apps.runs.queries.chats import TakenTurn, turns_of
from workbench.apps.runs.queries.report import details_of, untested_in
from workbench.apps.runs.queries.results import list_results, with_traces
from workbench.apps.runs.queries.runs import wait_for
from workbench.apps.runs.services.renew_identity import renew_identity
from workbench.apps.suggestions.models import Suggestion
from workbench.apps.suggestions.queries import chats_of, runs_of
from workbench.core.expectations.calls import called
from workbench.core.language.codec import to_json
from workbench.core.model.definitions import Kind
from workbench.core.model.observation import Blind, How, Observation, RuleOutcome, RuleTrace
from workbench.core.model.results import CaseResult, RowStatus, RunStatus, Verdict
from workbench.mcp.tool import Caller, ToolAnswer, listing

_MOST_FAILURES = 50
_MOST_TRACED, _LONGEST_TRACE = 10, 250
_MOST_WARNED = 20
_MOST_TRIES = 5
_MOST_CHARACTERS = 2000
_NOT_PASSED = [verdict for verdict in WORST_FIRST if verdict is not Verdict.PASSED]


def seen_in(observed: Observation) -> dict[str, Any]:
    """What the assistant said nothing of is null, since an empty list would claim too much."""
    used = {
        Blind.TOOLS: called(observed),
        Blind.TOPICS: observed.topics,
        Blind.CITATIONS: observed.citations,
    }
    return {
        "lifecycleState": observed.lifecycle_state,
        "reply": observed.reply,
        **{what.value: None if what in observed.unjudged else list(used[what]) for what in used},
        "blocked": [call.name for call in observed.calls if call.how is How.BLOCKED],
        "calls": observed.field("calls"),
        "waiting": observed.waiting,
        "errors": observed.errors,
        "scripted": observed.scripted,
        "usage": observed.usage,
    }


def uses_line(seen: dict[str, Any]) -> str:
    def names(found: list[str] | None) -> str:
        return "not reported" if found is None else ", ".join(found) or "none"

    kinds = [*(what.value for what in Blind), *(["blocked"] if seen["blocked"] else [])]
    script = " Scripted: no model was asked." if seen["scripted"] else ""
    return "; ".join(f"{kind}: {names(seen[kind])}" for kind in kinds) + f".{script}"


def about_turn(chat: Chat, turn: TakenTurn) -> dict[str, Any]:
    return {
        "chat": chat.pk,
        "turn": turn.number,
        "message": turn.step.input.message,
        "error": turn.error or None,
        "observed": seen_in(turn.observed) if turn.observed else None,
    }


def turn_text(turn: TakenTurn) -> str:
    observed = turn.observed
    if turn.error or observed is None:
        return f"That turn could not run: {turn.error}"
    lines = [
        f"Reply: {observed.reply}" if observed.reply else "No reply.",
        f"The turn ended in {observed.lifecycle_state}. {uses_line(seen_in(observed))}",
        *observed.errors,
    ]
    if observed.waiting:
        lines.append(f"It waits on {observed.waiting.key}: {observed.waiting.prompt}")
    return "\n".join(lines)


def of_suite(caller: Caller, run: TestRun) -> ToolAnswer:
    # An agent that still asks about its run is still there.
    renew_identity(caller.actor, run)
    rows = list_results(caller.actor, run, _NOT_PASSED).select_related("detail")
    failures = details_of(caller.actor, run, rows[:_MOST_FAILURES])
    left_out = max(run.done - run.passed - len(failures), 0)
    url = caller.site + run.path
    text = listing(_headline(run), map(_failure_line, failures), _MOST_FAILURES)
    more = f"… and {left_out:,} more that did not pass.\n" if left_out else ""
    warned, untested = _passed_with_warnings(caller, run), untested_in(run)
    if warned:
        lines = (f"{r.case_id} ({r.file}:{r.line}) {_short(' '.join(r.warnings))}" for r in warned)
        more += listing(f"{run.warned:,} with warnings. These passed:", lines) + "\n"
    if untested:
        more += f"No cases, so not tested: {', '.join(untested)}.\n"
    more += "".join(f"{rate.message}\n" for rate in run.rates or ())
    if run.replayed:
        more += f"{run.replayed} replayed from recordings, so no model was asked in those.\n"
    data: dict[str, Any] = {
        "id": run.pk,
        "kind": "suite",
        "status": run.status,
        "green": run.green,
        "project": run.project.name,
        "revision": run.revision.number,
        "environment": run.environment,
        "url": url,
        "planned": run.planned,
        "counts": run.counts,
        "message": run.message,
        "failures": [_failure(run, result, at) for at, result in enumerate(failures)],
        "failuresLeftOut": left_out,
        "warned": run.warned,
        "replayed": run.replayed,
        "passedWithWarnings": [
            {"automation": r.automation, "caseId": r.case_id, "warnings": r.warnings}
            for r in warned
        ],
        "untested": untested,
        **({"rates": run.rates} if run.rates else {}),
    }
    if run.automation and run.automation.kind == Kind.ASSISTANT:
        cases = _conversations(caller, run)
        data |= {"results": cases, "scripted": run.scripted, "flaky": run.flaky, "usage": run.usage}
        lines = (f"{c['caseId']}: {uses_line(c['observed'])}" for c in cases if c["observed"])
        heading = f"Observed ({run.scripted} scripted, {run.flaky} flaky):"
        more += listing(heading, lines) + "\n" if cases else ""
    return ToolAnswer(f"{text}\n{more}Run {run.pk}: {url}", data)


def _failure(run: TestRun, result: CaseResult, position: int) -> dict[str, Any]:
    """A long trace keeps the rules that matched or did something, then the first of the others."""
    if position >= _MOST_TRACED:
        return result.report()
    report = with_traces(run, result).report()
    for seen in filter(None, [report["observed"], *report.get("earlier", ())]):
        if len(trace := seen.get("trace") or ()) > _LONGEST_TRACE:
            ranked = sorted(range(len(trace)), key=lambda at: _is_idle(trace[at]))
            seen["trace"] = [trace[at] for at in sorted(ranked[:_LONGEST_TRACE])]
            seen["traceLeftOut"] = len(trace) - _LONGEST_TRACE
    return report


def _is_idle(rule: RuleTrace) -> bool:
    return rule.outcome is not RuleOutcome.MATCHED and not (rule.changes or rule.notes)


def _passed_with_warnings(caller: Caller, run: TestRun) -> list[CaseResult]:
    if not run.warned:
        return []
    rows = list_results(caller.actor, run, [Verdict.PASSED]).exclude(warning="")
    return details_of(caller.actor, run, rows.select_related("detail")[:_MOST_WARNED])


def _conversations(caller: Caller, run: TestRun) -> list[dict[str, Any]]:
    rows = list_results(caller.actor, run).select_related("detail")[:_MOST_FAILURES]
    return [
        {
            "caseId": result.case_id,
            "verdict": result.verdict,
            "replayed": result.replayed,
            "repeats": result.repeats,
            "observed": seen_in(result.observed) if result.observed else None,
            "earlier": [seen_in(turn) for turn in result.earlier],
        }
        for result in details_of(caller.actor, run, rows)
    ]


def _headline(run: TestRun) -> str:
    if run.is_active:
        return (
            f"No result yet: {run.done:,} of {run.planned:,} cases ran. Call get_run for the rest."
        )
    if run.green:
        return f"Green{' by a pass rate' * bool(run.tolerated)}: {run.counts}."
    if run.status != RunStatus.FINISHED:
        return f"Not green: the run was {run.status}, with {run.counts}. {run.message}".rstrip()
    if not run.planned:
        return (
            "Not green: there are no cases, so nothing was proved. Add some in its tests/ folder."
        )
    return f"Not green: {run.counts}."


def _failure_line(result: CaseResult) -> str:
    faults = (row.message for row in result.rows if row.status is RowStatus.FAIL)
    said = "; ".join(dict.fromkeys(filter(None, [result.message, *faults])))
    said += "".join(f" Warning: {each}" for each in result.warnings)
    mock = f" Add under mocks: {as_text(result.missing_mock)}" if result.missing_mock else ""
    return f"{result.verdict}: {result.case_id} ({result.file}:{result.line}) {_short(said)}{mock}"


def about_suggestion(caller: Caller, suggestion: Suggestion) -> dict[str, Any]:
    return {
        "id": suggestion.pk,
        "kind": "suggestion",
        "status": suggestion.status,
        "author": suggestion.author,
        "project": suggestion.project.name,
        "type": suggestion.type,
        "name": suggestion.name,
        "inputs": suggestion.inputs,
        "startedAt": suggestion.created_at,
        "dismissed": suggestion.dismissed_at is not None,
        "url": f"{caller.site}/p/{suggestion.project.name}/{suggestion.name}/",
    }


def of_suggestion(caller: Caller, suggestion: Suggestion, wait: int) -> ToolAnswer:
    if chat := chats_of(caller.actor, suggestion).first():
        turns = turns_of(caller.actor, chat)
        lines = (f"User: {turn.step.input.message}\n{turn_text(turn)}" for turn in turns)
        text = "\n\n".join([f"{chat.started_by.username} opened a chat with it.", *lines])
        said = {"runs": [], "turns": [about_turn(chat, turn) for turn in turns]}
        return ToolAnswer(text, about_suggestion(caller, suggestion) | said)
    runs = list(runs_of(caller.actor, suggestion)[:_MOST_TRIES])
    if runs:
        wait_for(runs[0], wait)
    tries = [of_try(run) for run in runs]
    if tries:
        text = "\n\nBefore that, ".join(each.text for each in tries)
    elif suggestion.dismissed_at:
        text = "The user dismissed this suggestion, and nothing ran."
    else:
        text = "Nobody has run this yet. Ask the user to press Run… in the Test output strip."
    return ToolAnswer(
        text, about_suggestion(caller, suggestion) | {"runs": [t.data for t in tries]}
    )


def of_try(run: ActionRun) -> ToolAnswer:
    """A person's one run of an action, or of a rule set in the sandbox."""
    observed = run.observed
    how = "a dry run of" if run.dry else "a run of"
    lines = [
        f"{run.started_by.username} started {how} {run.automation.name} at revision "
        f"{run.revision.number}, with inputs {as_text(run.inputs)}. {_outcome(run)}"
    ]
    data: dict[str, Any] = {
        "id": run.pk,
        "kind": "try",
        "status": run.status,
        "succeeded": run.succeeded,
        "name": run.automation.name,
        "dry": run.dry,
        "inputs": run.inputs,
        "revision": run.revision.number,
        "outdated": run.content_hash != run.automation.content_hash,
        "environment": run.environment,
        "startedBy": run.started_by.username,
        "startedAt": run.created_at,
        "message": run.message,
    }
    if observed:
        seen = {
            "exitCode": observed.exit_code,
            "durationMs": observed.duration_ms,
            "outputs": observed.context,
            "errors": observed.errors,
            "problems": observed.warnings,
            "stdout": observed.stdout,
            "stderr": observed.stderr,
            "preview": observed.preview,
        }
        data |= seen
        lines += (f"{name}: {as_text(v)}" for name, v in seen.items() if v not in (None, "", []))
    if data["outdated"]:
        lines.append(
            f"{run.automation.name} has changed since, so this says nothing of it as it is."
        )
    return ToolAnswer("\n".join(lines), data)


def _outcome(run: ActionRun) -> str:
    if run.is_active:
        return f"It is {run.status}: call get_run again."
    if not run.succeeded:
        return f"It did not succeed. {run.message}".rstrip()
    return (
        "It had no error, but a dry run does not show that it works."
        if run.dry
        else "It succeeded."
    )


def as_text(value: object) -> str:
    return _short(to_json(value).decode())


def _short(text: str) -> str:
    half = _MOST_CHARACTERS // 2
    return text if len(text) <= _MOST_CHARACTERS else f"{text[:half]} … {text[-half:]}"
