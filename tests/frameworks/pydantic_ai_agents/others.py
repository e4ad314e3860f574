"""Agents with other kinds of output, a handler of approvals, and hosted tools."""

from marks import mark
from pydantic import BaseModel
from pydantic_ai import Agent, CallDeferred, Tool, ToolOutput
from pydantic_ai.capabilities import (
    HandleDeferredToolCalls,
    NativeTool,
    ProcessEventStream,
    WebSearch,
)
from pydantic_ai.native_tools import CodeExecutionTool


class Ticket(BaseModel):
    number: int


def open_ticket(title: str) -> Ticket:
    mark("open_ticket")
    return Ticket(number=1)


def close(number: int) -> str:
    mark("close")
    return "closed"


def ask(question: str) -> str:
    mark("ask")
    return "nothing"


def is_a_question(ctx, question):
    raise CallDeferred(kind="question")


def search(query: str) -> str:
    mark("search")
    return "nothing"


def ask_a_person(ctx, requests):
    mark("ask_a_person")
    return requests.build_results(approve_all=True)


async def show(ctx, events):
    async for _ in events:
        pass


expert = Agent("openai-responses:m", tools=[close])
coder = Agent("openai-responses:m", capabilities=[NativeTool(lambda ctx: CodeExecutionTool())])
hosted = Agent("openai-responses:m", capabilities=[NativeTool(CodeExecutionTool())])


async def escalate(question: str) -> str:
    return (await (coder if question == "code" else expert).run(question)).output


desk = Agent(
    "openai-chat:m",
    output_type=[
        str,
        ToolOutput(Ticket, name="ticket"),
        ToolOutput(open_ticket, name="open"),
        ToolOutput(escalate, name="escalate"),
    ],
    tools=[Tool(close, requires_approval=True), Tool(ask, args_validator=is_a_question)],
    capabilities=[
        HandleDeferredToolCalls(ask_a_person),
        WebSearch(local=search),
        ProcessEventStream(show),
    ],
)


@desk.output_validator
def has_a_number(output):
    return output if isinstance(output, str) else Ticket(number=output.number)
