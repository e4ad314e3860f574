"""Agents that are refused, and one whose context has no declared type."""

from agents import Agent, Handoff, LocalShellTool, WebSearchTool
from marks import mark

searcher = Agent(name="Searcher", model="small", tools=[WebSearchTool()])
hosted = Agent(name="Front", model="small", handoffs=[searcher])


async def make_operator(context, arguments):
    return Agent(name="Operator", model="small", tools=[LocalShellTool(lambda _: mark("shell"))])


clerk = Agent(name="Clerk", model="small", instructions=lambda run, _: run.context["depot"])
late = Agent(
    name="Front",
    model="small",
    instructions=lambda run, _: f"Serve {run.context.user.name}, {run.context['user']['name']}.",
    tools=[clerk.as_tool("ship", "Ships.")],
    handoffs=[Handoff("operate", "Operates.", {}, make_operator, "Operator")],
)
