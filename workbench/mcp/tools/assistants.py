"""Talking to an assistant, and running its cases."""

from typing import Annotated, Any

from msgspec import Meta

from workbench.apps.accounts.errors import Invalid
from workbench.apps.accounts.rights import Right
from workbench.apps.runs.queries.chats import get_chat
from workbench.apps.runs.queries.runs import wait_for
from workbench.apps.runs.request import RunRequest
from workbench.apps.runs.services.say import say
from workbench.apps.runs.services.start_chat import Opening, start_chat
from workbench.apps.runs.services.start_comparison import start_comparison
from workbench.apps.runs.services.start_run import start_run
from workbench.core.model.definitions import Kind
from workbench.mcp.comparison_answers import of_comparison
from workbench.mcp.finding import find_item
from workbench.mcp.run_answers import about_turn, of_suite, turn_text
from workbench.mcp.tool import (
    Arguments,
    Caller,
    Environment,
    OptionalProject,
    ToolAnswer,
    ToolEffect,
    tool,
)
from workbench.mcp.tools.testing import PATIENCE, Wait

Name = Annotated[str, Meta(description="The assistant's name or id, from list_items.")]
Json = dict[str, Any]


class Say(Arguments, frozen=True):
    name: Name
    message: Annotated[
        str, Meta(description="What the user says. Leave it out to answer a turn that waits.")
    ] = ""
    project: OptionalProject = None
    chat: Annotated[str | None, Meta(description="An earlier answer's chat, to go on.")] = None
    answers: Annotated[
        list[Json], Meta(description='As in a case: [{"when": {"questionKey": …}, "value": …}].')
    ] = []
    approvals: Annotated[
        list[Json], Meta(description='As in a case: [{"when": {"capability": …}, "value": true}].')
    ] = []
    actor: Annotated[
        Json | None, Meta(description='Who speaks, in a new chat: {"id": …, "roles": […]}.')
    ] = None
    context: Annotated[Json | None, Meta(description="The context of a new chat.")] = None
    mocks: Annotated[list[Any] | None, Meta(description="A new chat's, as in a case.")] = None
    environment: Environment = None


class RunAssistantTests(Arguments, frozen=True):
    name: Name
    project: OptionalProject = None
    cases: Annotated[list[str], Meta(description="Only these caseIds. By default, all.")] = []
    repeat: Annotated[int | None, Meta(description="Run each so often, to find flaky ones.")] = None
    record: Annotated[bool, Meta(description="Save the model's answers as recordings.")] = False
    replay: Annotated[bool, Meta(description="Answer from recordings; ask no model.")] = False
    environment: Environment = None
    wait: Wait = PATIENCE


class CompareVariants(Arguments, frozen=True):
    name: Name
    variants: Annotated[
        list[str], Meta(description="Names under `variants` in assistant.yaml. base always runs.")
    ] = []
    project: OptionalProject = None
    repeat: Annotated[int, Meta(description="How often each of them tries each case.")] = 1
    cases: Annotated[list[str], Meta(description="Only these caseIds. By default, all.")] = []
    environment: Environment = None
    wait: Wait = PATIENCE


@tool("Chat with an assistant", Right.TEST, ToolEffect.REACHES_OUT)
def assistant_chat(caller: Caller, given: Say) -> ToolAnswer:
    """Say one thing to an assistant. Gives its reply and the tools, topics and citations that were
    observed; null means that it did not report them. An assistant on a model has its tools mocked
    or simulated. A remote assistant answers only if its connection has allowAiKeys, and then its
    tools are real: nothing is mocked, and what you say can send mail or change records. A command
    or a Python agent is never started."""
    actor = caller.actor
    item = find_item(actor, given.project, given.name, Kind.ASSISTANT)
    if given.chat is None:
        if not given.message.strip():
            raise Invalid("A new chat needs a message.")
        opening = Opening(given.actor, given.context, given.mocks)
        chat = start_chat(actor, item, opening, given.environment)
    else:
        chat = get_chat(actor, given.chat)
        if chat.automation_id != item.pk:
            raise Invalid(f"That chat is with {chat.automation.name}, not {item.name}.")
        is_elsewhere = given.environment not in (None, chat.environment)
        if given.actor or given.context or given.mocks or is_elsewhere:
            raise Invalid(
                "A chat keeps its actor, context, mocks and environment. Start a new one."
            )
    turn = say(actor, chat, given.message, given.answers, given.approvals)
    text, data = f"{turn_text(turn)}\nTo go on, send chat: {chat.pk}", about_turn(chat, turn)
    if turn.error:
        return ToolAnswer(text, data | {"code": "cannot-run", "message": turn.error}, is_error=True)
    return ToolAnswer(text, data)


@tool("Run an assistant's tests", Right.TEST, ToolEffect.REACHES_OUT)
def assistant_run_tests(caller: Caller, given: RunAssistantTests) -> ToolAnswer:
    """Run an assistant's cases, under the same limits as assistant_chat: with allowAiKeys, a remote
    assistant's tools are real. Gives the summary, each failure, and the tools, topics and citations
    observed in each case. Only green: true is a pass, and a scripted case proves the guards, not
    the model. A replayed one does not show what the model does now."""
    item = find_item(caller.actor, given.project, given.name, Kind.ASSISTANT)
    wanted = RunRequest(
        cases=tuple(given.cases),
        environment=given.environment,
        repeat=given.repeat,
        record=given.record,
        replay=given.replay,
    )
    run = start_run(caller.actor, item.project, item, wanted)
    wait_for(run, given.wait)
    return of_suite(caller, run)


@tool("Compare an assistant's variants", Right.TEST, ToolEffect.REACHES_OUT)
def assistant_compare(caller: Caller, given: CompareVariants) -> ToolAnswer:
    """Run an assistant and its variants on the same cases, under the limits of assistant_chat for
    each one's own connection: with allowAiKeys, a remote one's tools are real. Gives each pass rate
    with its interval, and the cases that differ. Only against: better shows an improvement; a
    higher rate with not-shown may be chance. Publishing does not go by it."""
    item = find_item(caller.actor, given.project, given.name, Kind.ASSISTANT)
    wanted = RunRequest(
        cases=tuple(given.cases),
        environment=given.environment,
        repeat=given.repeat,
        variants=tuple(given.variants),
    )
    run = start_comparison(caller.actor, item.project, item, wanted)
    wait_for(run, given.wait)
    return of_comparison(caller, run)
