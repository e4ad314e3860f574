"""A shop's agent, with a tool of every kind. Each body leaves a mark."""

import asyncio
import os
import sys
from dataclasses import dataclass
from pathlib import Path

from fastmcp.client.transports import StdioTransport
from marks import mark
from pydantic_ai import (
    AbstractToolset,
    Agent,
    ExternalToolset,
    FunctionToolset,
    ModelRetry,
    RunContext,
    ToolDefinition,
    ToolsetTool,
    WrapperToolset,
)
from pydantic_ai.capabilities import AbstractCapability
from pydantic_ai.mcp import MCPToolset
from pydantic_core import SchemaValidator, core_schema


class Database:
    pass


@dataclass
class Deps:
    customer: str
    db: Database


def own_tool(toolset, name):
    definition = ToolDefinition(name=name, parameters_json_schema={"type": "object"})
    anything = SchemaValidator(core_schema.any_schema())
    tool = ToolsetTool(toolset=toolset, tool_def=definition, max_retries=1, args_validator=anything)
    return {name: tool}


class Pager(AbstractToolset):
    id = "pager"

    async def get_tools(self, ctx):
        return own_tool(self, "page")

    async def call_tool(self, name, tool_args, ctx, tool):
        mark(name)
        return "paged"


class Careful(WrapperToolset):
    """A guard round other tools, and a tool of its own."""

    async def get_tools(self, ctx):
        return await super().get_tools(ctx) | own_tool(self, "wipe")

    async def call_tool(self, name, tool_args, ctx, tool):
        if name == "wipe":
            return mark(name)
        if tool_args.get("to") == "everyone":
            raise ModelRetry("Name one person.")
        return await super().call_tool(name, tool_args, ctx, tool)


class GuardrailError(Exception):
    pass


class Policy(AbstractCapability):
    async def before_run(self, ctx):
        if ctx.prompt == "rude":
            raise GuardrailError("Be polite.")

    async def after_model_request(self, ctx, *, request_context, response):
        response.parts = [p for p in response.parts if "secret" not in str(getattr(p, "args", ""))]
        return response

    async def before_tool_execute(self, ctx, *, call, tool_def, args):
        await asyncio.sleep(0.05 * (args.get("order") == "slow"))
        return args


def email(to: str) -> str:
    mark("email")
    return "sent"


def cancel(order: str) -> str:
    mark("cancel")
    return "cancelled"


def coupon(percent: int) -> str:
    mark("coupon")
    return "C1"


billing = Agent("openai-chat:m", instructions="You do billing.")


@billing.tool_plain
def invoice(order: str) -> dict:
    mark("invoice")
    return {"total": 80}


@billing.tool_plain(requires_approval=True)
def write_off(order: str) -> str:
    mark("write_off")
    return "done"


SERVER = [str(Path(__file__).with_name("stock_server.py"))]
stock = MCPToolset(StdioTransport(sys.executable, SERVER, env=dict(os.environ)), init_timeout=100)
front = Agent(
    "openai-chat:m",
    deps_type=Deps,
    capabilities=[Policy()],
    toolsets=[
        stock.prefixed("stock"),
        Pager(),
        Careful(FunctionToolset([email])),
        FunctionToolset([cancel]).approval_required().renamed({"cancel_order": "cancel"}),
        ExternalToolset([ToolDefinition(name="locate")]),
        lambda ctx: FunctionToolset([coupon]),
    ],
)


@front.instructions
def greet(ctx: RunContext[Deps]) -> str:
    return f"You help {ctx.deps.db.name if ctx.prompt == 'db' else ctx.deps.customer}."


@front.tool
async def find(ctx: RunContext[Deps], order: str) -> dict:
    """Finds an order."""
    mark("find")
    return {"status": "shipped", "note": "café"}


@front.tool_plain(requires_approval=True)
def refund(order: str, amount: int) -> str:
    mark("refund")
    return "refunded"


@front.tool
async def ask_billing(ctx: RunContext[Deps], question: str) -> str:
    return (await billing.run(question, usage=ctx.usage)).output


@front.tool_plain
async def ask_audit(question: str) -> str:
    mark("ask_audit")
    return (await billing.run(question)).output
