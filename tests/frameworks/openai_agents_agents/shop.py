"""A shop's agents, with a tool of every kind. Run as a program, it answers one message."""

import asyncio
import sys
from dataclasses import dataclass
from pathlib import Path

from agents import (
    Agent,
    AgentHooks,
    FunctionTool,
    GuardrailFunctionOutput,
    OpenAIChatCompletionsModel,
    Runner,
    SQLiteSession,
    StopAtTools,
    ToolGuardrailFunctionOutput,
    function_tool,
    handoff,
    input_guardrail,
    output_guardrail,
    tool_input_guardrail,
)
from agents.extensions.handoff_filters import remove_all_tools
from agents.mcp import MCPServerStdio
from marks import mark
from openai import AsyncOpenAI
from pydantic import BaseModel

HERE = Path(__file__).parent


@dataclass
class Customer:
    name: str
    desk: str = "front"

    def greeting(self):
        return f"You serve {self.name} at the {self.desk} desk."


class Order(BaseModel):
    id: str
    total: float


@tool_input_guardrail
async def own_orders(data):
    if "slow" in data.context.tool_arguments:
        await asyncio.sleep(0.1)
    if "B-" in data.context.tool_arguments:
        return ToolGuardrailFunctionOutput.reject_content("That is not your order.")
    if "X-" in data.context.tool_arguments:
        return ToolGuardrailFunctionOutput.raise_exception("forged")
    return ToolGuardrailFunctionOutput.allow()


@function_tool(tool_input_guardrails=[own_orders])
def find_order(order_id: str) -> Order:
    """Finds an order."""
    mark("find_order")
    return Order(id="A-1", total=20)


async def is_large(context, given, call_id):
    return given["amount"] > 10


@function_tool(needs_approval=is_large, failure_error_function=lambda _, fault: f"No: {fault}")
async def refund(amount: int) -> dict:
    """Pays money back."""
    mark("refund")
    return {"paid": True}


async def write_note(context, arguments):
    mark("note")
    return "noted"


note = FunctionTool("note", "Takes a note.", {"type": "object", "properties": {}}, write_note)


@function_tool
def say_goodbye() -> str:
    mark("say_goodbye")
    return "Goodbye."


@function_tool(needs_approval=True)
def send_parcel(to: str) -> str:
    mark("send_parcel")
    return "sent"


@function_tool
async def ask_archive(question: str) -> str:
    """Makes its agent only when it is called."""
    archive = Agent(name="Archive", model="small", tools=[note])
    session = SQLiteSession("archive", HERE / "archive.db")
    return (await Runner.run(archive, question, session=session)).final_output


@input_guardrail
def no_homework(context, agent, items):
    return GuardrailFunctionOutput("homework", "homework" in str(items[-1]))


@input_guardrail
async def no_threats(context, agent, items):
    await asyncio.sleep(0.001)
    return GuardrailFunctionOutput("a threat", "or else" in str(items[-1]))


@output_guardrail
def no_secrets(context, agent, output):
    return GuardrailFunctionOutput(None, "secret" in output)


class Receipt(BaseModel):
    total: int


class Greets(AgentHooks):
    async def on_start(self, context, agent):
        context.context.desk = "billing"


stock = MCPServerStdio(
    {"command": sys.executable, "args": [str(HERE / "stock_server.py")]},
    client_session_timeout_seconds=60,
    require_approval={"clear_shelf": "always"},
)
courier = Agent(name="Courier", model="small", tools=[send_parcel])
till = Agent(name="Till", model="small", output_type=Receipt)
billing = Agent(
    name="Billing",
    instructions=lambda run, _: run.context.greeting(),
    model=OpenAIChatCompletionsModel("small", AsyncOpenAI()),
    tools=[refund],
    hooks=Greets(),
)
agent = Agent[Customer](
    name="Front",
    instructions=lambda run, _: run.context.greeting(),
    model="small",
    tools=[find_order, refund, note, say_goodbye, ask_archive, courier.as_tool("ship", "Ships.")],
    mcp_servers=[stock],
    handoffs=[handoff(billing, input_filter=remove_all_tools), till],
    input_guardrails=[no_homework, no_threats],
    output_guardrails=[no_secrets],
    tool_use_behavior=StopAtTools(stop_at_tool_names=["say_goodbye"]),
)
billing.handoffs.append(agent)


async def main(message):
    async with stock:
        items = [{"content": message, "role": "user"}]
        print((await Runner.run(agent, items, context=Customer("Ada"))).final_output)


if __name__ == "__main__":
    asyncio.run(main(sys.argv[1]))
