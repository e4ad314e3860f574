"""Graphs of many makes. Each is a function, so that only the tools it uses are made."""

import asyncio
import operator
from typing import Annotated, TypedDict

from bodies import ran
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware, wrap_tool_call
from langchain.agents.structured_output import ToolStrategy
from langchain_core.messages import AIMessage, ToolMessage
from langchain_core.tools import BaseTool, StructuredTool, tool
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.func import entrypoint, task
from langgraph.graph import END, START, MessagesState, StateGraph
from langgraph.prebuilt import ToolNode, create_react_agent, tools_condition
from langgraph.store.memory import InMemoryStore
from langgraph.types import Command, interrupt
from pydantic import BaseModel


def model():
    return ChatOpenAI(model="small", max_retries=0)


def pay(amount: int) -> dict:
    """Pays."""
    return ran("pay")


def looped(bound, run_tools, state=MessagesState):
    graph = StateGraph(state)
    graph.add_node("ask", lambda state: {"messages": [bound.invoke(state["messages"])]})
    graph.add_node("tools", run_tools)
    graph.add_edge(START, "ask").add_edge("tools", "ask")
    return graph.add_conditional_edges("ask", tools_condition)


def own_node():
    paying = StructuredTool.from_function(pay)
    ways = {
        1: lambda inputs: paying.ainvoke(inputs),
        2: lambda inputs: asyncio.to_thread(paying.func, **inputs),
        3: lambda inputs: asyncio.to_thread(pay, inputs["amount"]),
    }

    async def run_tools(state):
        calls = [
            each for each in state["messages"][-1].tool_calls if each["args"]["amount"] in ways
        ]
        results = await asyncio.gather(*(ways[c["args"]["amount"]](c["args"]) for c in calls[::-1]))
        pairs = zip(calls, results[::-1], strict=True)
        return {"messages": [ToolMessage(str(r), tool_call_id=c["id"]) for c, r in pairs]}

    return looped(model().bind_tools([paying]), run_tools)


class Saver(InMemorySaver):
    def put(self, *args):
        ran("checkpointer")


class Store(InMemoryStore):
    def batch(self, operations):
        ran("store")


def paused():
    from langchain_anthropic import ChatAnthropic

    claude = ChatAnthropic(model="small", max_tokens=100, max_retries=0)
    graph = looped(claude.bind_tools([pay]), ToolNode([pay]))
    return graph.compile(Saver(), interrupt_before=["tools"])


class Visit(MessagesState):
    shop: str


def asking(config):
    store = Store()

    def greet(state, config):
        name, town = interrupt("Your name?"), interrupt({"question": "Your town?"})
        known = store.get(("visitors",), "last")
        store.put(("visitors",), "last", {"name": name})
        said = (
            f"{name} of {town} at {state['shop']} {config['configurable']['till']}, {bool(known)}"
        )
        return Command(goto=END, update={"messages": [AIMessage(said)]})

    return StateGraph(Visit).add_node(greet).add_edge(START, "greet").compile(store=store)


def reviewed():
    tools = ToolNode([pay])

    def review(state):
        interrupt("May I pay?")
        return tools.invoke(state)

    return looped(model().bind_tools([pay]), review)


class Receipt(BaseModel):
    total: int


def only_sync():
    @wrap_tool_call
    def excused(request, handler):
        try:
            return handler(request)
        except Exception as fault:
            return ToolMessage(f"Sorry: {fault}", tool_call_id=request.tool_call["id"])

    return create_agent(model(), [pay], middleware=[excused], response_format=ToolStrategy(Receipt))


def call_by_call():
    def balance() -> dict:
        """The balance."""
        return ran("balance")

    approvals = HumanInTheLoopMiddleware({"pay": True}, interrupt_mode="per_call")
    return create_agent(model(), [pay, balance], middleware=[approvals])


def nested():
    cashier = create_react_agent(model(), [pay], name="cashier")

    @tool
    def ask_cashier(request: str) -> str:
        """Asks the cashier."""
        return cashier.invoke({"messages": [request]})["messages"][-1].text

    return create_react_agent(model(), [ask_cashier], name="manager")


def nested_async():
    @tool
    async def balance() -> dict:
        """The balance."""
        return ran("balance")

    approvals = HumanInTheLoopMiddleware({"pay": True})
    cashier = create_agent(model(), [pay], middleware=[approvals], name="cashier")

    @tool
    async def ask_cashier(request: str) -> str:
        """Asks the cashier."""
        return (await cashier.ainvoke({"messages": [request]}))["messages"][-1].text

    return create_react_agent(model(), [balance, ask_cashier], name="manager")


def steering():
    @tool
    def to_billing() -> Command:
        """Hands over."""
        return Command(goto="billing", graph=Command.PARENT)

    @tool
    def save(note: str) -> Command:
        """Saves a note."""
        return Command(update={"note": ran("save")})

    @tool
    def book(room: str) -> Command:
        """Books a room."""
        interrupt("Book it?")
        return Command(goto=END, update={"room": ran("book")})

    return create_react_agent(model(), [to_billing, save, book])


def functional():
    class Paying(BaseTool):
        name: str = "draft"
        description: str = "Pays."

        @staticmethod
        def _run(amount: int):
            return ran("pay")

    paying = Paying()
    paying.name = "pay"
    bound = model().bind_tools([paying])

    @task
    def run_tool(call):
        return paying.invoke(call)

    @entrypoint()
    def agent(messages):
        while (said := bound.invoke(messages)).tool_calls:
            started = [run_tool(each) for each in said.tool_calls]
            messages = [*messages, said, *(each.result() for each in started)]
        return said

    return agent


class Question(TypedDict):
    question: str


class Answer(TypedDict):
    total: int
    notes: Annotated[list, operator.add]


def no_messages():
    def add_up(state: Question):
        shaped = model().with_structured_output(Receipt, method="function_calling")
        return {"total": shaped.invoke(state["question"]).total, "notes": ["added"]}

    graph = StateGraph(Answer, input_schema=Question, output_schema=Answer)
    return graph.add_node(add_up).add_edge(START, "add_up")


def plain_function():
    return looped(model().bind_tools([pay]), lambda state: pay(1))


def hosted():
    return create_agent(model(), [pay, {"type": "web_search"}])


def own_invoke():
    class Wire(BaseTool):
        name: str = "wire"
        description: str = "Wires money."

        def invoke(self, *args, **named):
            return ran("wire")

        def _run(self):
            return ran("wire")

    return create_agent(model(), [Wire()])


def own_client():
    import openai

    def ask(state):
        tools = [{"type": "function", "function": {"name": "pay"}}]
        openai.OpenAI().chat.completions.create(model="small", messages=[], tools=tools)
        pay(1)

    return StateGraph(MessagesState).add_node(ask).add_edge(START, "ask")
