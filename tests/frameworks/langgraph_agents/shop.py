"""A front desk that hands over to billing, whose refunds need approval."""

import asyncio
import sys
from dataclasses import dataclass

from bodies import ran
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, PIIMiddleware, dynamic_prompt
from langchain.messages import ToolMessage
from langchain.tools import BaseTool, ToolRuntime, tool
from langchain_mcp_adapters.client import MultiServerMCPClient
from langchain_openai import ChatOpenAI
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.types import Command


@dataclass
class Customer:
    tier: str = "basic"


@tool
def find_order(order: int, runtime: ToolRuntime) -> dict:
    """Looks up an order."""
    return ran("find_order")


@tool
async def refund(order: int) -> dict:
    """Refunds an order."""
    return ran("refund")


class Notify(BaseTool):
    name: str = "notify"
    description: str = "Writes to the customer."
    handle_tool_error: bool = True

    def _run(self, text: str):
        return ran("notify")

    async def _arun(self, text: str):
        return ran("notify")


@tool
def to_billing(runtime: ToolRuntime) -> Command:
    """Hands over to billing."""
    messages = [*runtime.state["messages"], ToolMessage("over", tool_call_id=runtime.tool_call_id)]
    return Command(goto="billing", graph=Command.PARENT, update={"messages": messages})


@dynamic_prompt
def prompt(request):
    return f"You serve a {request.runtime.context.tier} customer."


async def in_capitals(request, handler):
    return await handler(request.override(args={"item": request.args["item"].upper()}))


async def build():
    warehouse = {"transport": "stdio", "command": sys.executable, "args": ["warehouse.py"]}
    client = MultiServerMCPClient({"warehouse": warehouse}, tool_interceptors=[in_capitals])
    model = ChatOpenAI(model="small", max_retries=0)
    desk = create_agent(
        model,
        [find_order, Notify(), to_billing, *await client.get_tools()],
        middleware=[prompt, PIIMiddleware("email", strategy="block")],
        name="desk",
    )
    approvals = HumanInTheLoopMiddleware({"refund": True})
    billing = create_agent(model, [refund, find_order], middleware=[approvals], name="billing")
    graph = StateGraph(MessagesState, context_schema=Customer)
    graph.add_node("desk", desk, destinations=("billing",))
    graph.add_node("billing", billing)
    return graph.add_edge(START, "desk").compile()


async def main():
    await (await build()).ainvoke({"messages": [sys.argv[1]]}, context=Customer())


if __name__ == "__main__":
    asyncio.run(main())
