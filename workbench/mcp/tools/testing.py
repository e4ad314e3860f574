"""Running in the sandbox, reading runs, and asking a person to run what an AI may not."""

from contextlib import suppress
from typing import Annotated, Any, Literal

from msgspec import Meta

from workbench.apps.accounts.errors import NotFound
from workbench.apps.accounts.rights import Right
from workbench.apps.analyses.queries import get_analysis
from workbench.apps.backtests.queries import get_backtest
from workbench.apps.projects.access import unseen
from workbench.apps.projects.queries import get_project
from workbench.apps.runs.queries import runs
from workbench.apps.runs.queries.action_runs import get_action_run
from workbench.apps.runs.queries.runs import wait_for
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.start_run import start_run
from workbench.apps.runs.services.what_if import vary_case
from workbench.apps.runs.services.what_if import what_if as compare
from workbench.apps.suggestions.queries import find_project, get_suggestion
from workbench.apps.suggestions.services.suggest_test import suggest_test as store
from workbench.core.language.codec import to_json
from workbench.core.language.wording import count
from workbench.core.model.definitions import Kind
from workbench.mcp.analysis_answers import of_analysis
from workbench.mcp.backtest_answers import of_backtest
from workbench.mcp.comparison_answers import of_comparison
from workbench.mcp.finding import find_item
from workbench.mcp.run_answers import about_suggestion, as_text, of_suggestion, of_suite, of_try
from workbench.mcp.tool import (
    Arguments,
    Caller,
    Environment,
    OptionalProject,
    ToolAnswer,
    ToolEffect,
    listing,
    tool,
)

# Many clients give up on a call after a minute.
PATIENCE = 45
Wait = Annotated[int, Meta(ge=0, le=600, description="Seconds to wait for a run to end.")]


class RunTests(Arguments, frozen=True):
    rule_set_id: Annotated[str, Meta(description="The rule set's id or name, from list_items.")]
    project: OptionalProject = None
    environment: Environment = None
    wait: Wait = PATIENCE


class WhatIf(Arguments, frozen=True):
    name: Annotated[str, Meta(description="The item's name or id.")]
    case: Annotated[
        str | dict[str, Any],
        Meta(description='A caseId, or a case written out: {"input": {"context": {…}}}.'),
    ]
    project: OptionalProject = None
    set: Annotated[dict[str, Any], Meta(description='Inputs to change: {"total": 250}.')] = {}
    mocks: Annotated[list[Any] | None, Meta(description="Mocks in place of the case's.")] = None
    as_of: Annotated[str | None, Meta(description="Another time, in ISO 8601.")] = None
    environment: Environment = None
    message: Annotated[str | None, Meta(description="What the user says instead.")] = None
    step: Annotated[int | None, Meta(description="Whose message, from 1.")] = None
    actor: Annotated[dict[str, Any] | None, Meta(description="Another speaker: {id, roles}.")] = (
        None
    )
    variant: Annotated[str | None, Meta(description="One of the assistant's variants.")] = None
    instructions: Annotated[str | None, Meta(description="Other instructions.")] = None


class GetRun(Arguments, frozen=True):
    id: Annotated[
        str, Meta(description="The id of a run, an analysis, a back-test or a suggestion.")
    ]
    wait: Wait = PATIENCE


@tool("Run a rule set's tests", Right.TEST, ToolEffect.ADDS)
def ruleset_run_tests(caller: Caller, given: RunTests) -> ToolAnswer:
    """Run all of a rule set's cases in the sandbox, where no action ever runs. Gives the summary,
    and each case that did not pass with its file and line. Only green: true is a pass."""
    item = find_item(caller.actor, given.project, given.rule_set_id, Kind.RULESET)
    run = start_run(caller.actor, item.project, item, RunRequest(environment=given.environment))
    wait_for(run, given.wait)
    return of_suite(caller, run)


@tool("What if", Right.TEST)
def what_if(caller: Caller, given: WhatIf) -> ToolAnswer:
    """Run a case in the sandbox as it is and with changes, and list what differs; of an assistant,
    where the conversations part. Nothing is saved, and no action runs."""
    item = find_item(caller.actor, given.project, given.name)
    edits = given.set, given.mocks, given.as_of, given.actor, given.message, given.step
    sides = vary_case(caller.actor, item, given.case, *edits)
    setup = given.environment, given.variant, given.instructions
    found = compare(caller.actor, item, *sides, *setup)
    results = {"baseline": found.baseline, "modified": found.modified}
    verdicts = (f"{side}: {r.verdict}. {r.message}".rstrip() for side, r in results.items())
    changes = (f"{c.path}: {as_text(c.before)} → {as_text(c.after)}" for c in found.changes)
    if found.parting:
        told = found.parting.lines() if found.is_telling else ()
        flips = (
            f"{f.expectation}: {f.after.status}. {f.after.message}" for f in found.flips if f.after
        )
        text = "\n".join([*found.notes, *told, *flips])
    elif found.baseline.observed and found.modified.observed:
        text = listing(f"{count(len(found.changes), 'difference')}.", changes)
    else:
        text = "They cannot be compared, since they did not both run."
    return ToolAnswer("\n".join([*verdicts, text]), found.report())


@tool("Get a run", Right.READ)
def get_run(caller: Caller, given: GetRun) -> ToolAnswer:
    """Read a run of a suite or, given a suggestion's id, what happened when a person ran it: exit
    code, outputs, problems, stdout and stderr. It waits for a run, but not for a person."""
    with suppress(NotFound):
        suite = runs.get_run(caller.actor, given.id)
        wait_for(suite, given.wait)
        return (of_comparison if suite.is_comparison else of_suite)(caller, suite)
    with suppress(NotFound):
        return of_suggestion(caller, get_suggestion(caller.actor, given.id), given.wait)
    with suppress(NotFound):
        tried = get_action_run(caller.actor, given.id)
        wait_for(tried, given.wait)
        return of_try(tried)
    with suppress(NotFound):
        analysis = get_analysis(caller.actor, given.id)
        wait_for(analysis, given.wait)
        return of_analysis(analysis)
    with suppress(NotFound):
        backtest = get_backtest(caller.actor, given.id)
        wait_for(backtest, given.wait)
        return of_backtest(caller, backtest)
    raise unseen("run or suggestion")


class SuggestTest(Arguments, frozen=True):
    type: Annotated[
        Literal["action-type", "tool", "action", "ruleset", "assistant"],
        Meta(description="action-type, tool or action for an action; ruleset; or assistant."),
    ]
    name: Annotated[str, Meta(description="The item's name.")]
    project: OptionalProject = None
    inputs: Annotated[dict[str, Any], Meta(description="An object: each input and its value.")] = {}
    reason: Annotated[str, Meta(description="One sentence for the user: what this tests.")] = ""


@tool("Suggest a test", Right.TEST, ToolEffect.ADDS)
def suggest_test(caller: Caller, given: SuggestTest) -> ToolAnswer:
    """Suggest a test for the user to run. It executes nothing: it appears in the Test output strip,
    where the user reviews the inputs and runs it. This is the only way to have an action tested.
    Afterwards get_run, with the id in the structured answer, shows what they ran."""
    if given.project is None:
        project = find_project(caller.actor, given.type, given.name)
    else:
        project = get_project(caller.actor, given.project)
    stored = store(caller.actor, project, given.type, given.name, given.inputs, given.reason)
    text = (
        f"Suggested a test of {stored.type} {stored.name} with inputs "
        f"{to_json(stored.inputs).decode()}. The user can run it from the Test output strip; "
        "ask them to tell you the result."
    )
    return ToolAnswer(text, about_suggestion(caller, stored))
