"""One conversation with a graph: each turn runs it to its end, through whatever interrupts it."""

import asyncio
from collections.abc import Iterator
from typing import Any

from langchain_core.messages import ToolMessage
from langchain_core.tools import ToolException
from langgraph.types import Command

from ...host import Wanted
from .. import Said, UserTurn
from . import shapes
from .interrupts import approval_in, prompt_in
from .models import Watcher
from .tools import NOT_APPROVED

# What LangChain's middleware raises to stop a run on purpose.
_GUARDRAILS = ("PIIDetectionError", "ToolCallLimitExceededError", "ModelCallLimitExceededError")
_RESERVED = ("__", "checkpoint_", "thread_id")


class GraphThread:
    def __init__(self, graph: Any, is_async: bool, watcher: Watcher) -> None:
        self.graph = graph
        self.is_async = is_async
        self.watcher = watcher
        self.host, self.attempts = watcher.tools.host, watcher.tools.attempts
        self._thread: dict[str, Any] = {"thread_id": "test"}
        self._context: dict[str, Any] = {}
        self._question: str | None = None  # the id of the interrupt that waits for an answer
        self._interrupts: dict[str, Any] = {}
        self._answers: dict[str, Any] = {}
        self._written: dict[str, Any] = {}
        self._returned: Any = None
        self._before: Any = {}  # the state when the turn began

    async def say(self, turn: UserTurn) -> Said:
        watcher = self.watcher
        watcher.speakers, watcher.tokens, self._written = [], [], {}
        watcher.within.clear()
        self.attempts.begin_turn()
        before = self._before = self._state().values
        try:
            await self._take(turn, before)
            after = self._state().values if hasattr(self.graph, "builder") else self._returned
            self.attempts.answered(shapes.messages_in(after))
            text = shapes.reply(before, after, self._written)
        except ToolException as fault:
            self.host.refuse(
                f"The agent failed: a tool raised {str(fault)!r}, and the graph does not handle "
                "that. For the model to be told, give the tool handle_tool_error=True. If the real "
                "tool returns its errors, mock them as outputs."
            )
        except Exception as fault:
            name = type(fault).__name__
            if name not in _GUARDRAILS:
                raise
            watcher.speakers.append(name)
            text = shapes.as_text({"guardrail": name, "message": str(fault)})
        self.attempts.close("the graph did not pass it to its tool")
        return self._said(text)

    def so_far(self) -> Said:
        """What a subgraph has said is still only in its own state."""
        states = [self._state(), *(task.state for task in _tasks(self._state()))]
        found = (shapes.messages_in(each.values) for each in states if hasattr(each, "values"))
        said = {m.id or id(m): m for messages in found for m in messages if m.type == "ai"}
        for each in shapes.messages_in(self._before):
            said.pop(each.id, None)
        return self._said("\n\n".join(filter(None, (str(each.text) for each in said.values()))))

    def _said(self, text: str) -> Said:
        watcher = self.watcher
        sent, received = (sum(each[at] for each in watcher.tokens) for at in (0, 1))
        tokens = (sent, received) if watcher.tokens else None
        return Said(text, watcher.speakers, tokens)

    async def _take(self, turn: UserTurn, before: Any) -> None:
        settings = {k: v for k, v in turn.context.items() if not k.startswith(_RESERVED)}
        config = {"configurable": settings | self._thread}
        context = shapes.run_context(self.graph, turn, self.host)
        if self._question:
            self._answers[self._question], self._question = turn.message, None
            given = await self._resumed()
        else:
            self.attempts.open.clear()
            self._answers.clear()
            # A key of the state is set again only if the case changes it.
            news = {k: v for k, v in turn.context.items() if self._context.get(k, ...) != v}
            told = turn._replace(
                context=news if "messages" in self.graph.channels else turn.context
            )
            given = shapes.graph_input(self.graph, told, before, self._closing(), self.host)
            self._context = turn.context
        while True:
            await self._run(given, config, context)
            state = self._state()
            self.attempts.answered(shapes.messages_in(state.values))
            if self._interrupts:
                given = await self._resumed()
            elif state.next and await self._may_go_on(state):
                given = None
            else:
                return

    async def _run(self, given: Any, config: Any, context: Any) -> None:
        options = {"context": context, "stream_mode": ["updates", "values"]}
        if self.is_async:
            events = [each async for each in self.graph.astream(given, config, **options)]
        else:
            events = await asyncio.to_thread(list, self.graph.stream(given, config, **options))
        outputs = self.graph.output_channels if hasattr(self.graph, "builder") else ()
        self._interrupts = {}
        for mode, data in events:
            if mode == "values":
                self._returned = data
                continue
            self._interrupts |= {each.id: each.value for each in data.get("__interrupt__", ())}
            for writes in data.values():
                for each in writes if isinstance(writes, list) else [writes]:
                    if isinstance(each, dict):
                        self._written |= {k: v for k, v in each.items() if k in outputs}
        self._written.pop("messages", None)

    def _state(self) -> Any:
        return self.graph.get_state({"configurable": self._thread}, subgraphs=True)

    async def _resumed(self) -> Any:
        """Asks for all the approvals together, and then each question."""
        nodes = {i.id: task.name for task in _tasks(self._state()) for i in task.interrupts}
        waiting = {
            id: (nodes.get(id, "interrupt"), self._interrupts[id])
            for id in [*nodes, *self._interrupts]  # in the graph's order, not in that of their ends
            if id in self._interrupts and id not in self._answers
        }
        approvals = {id: a for id, (_, value) in waiting.items() if (a := approval_in(value))}
        if approvals:
            calls = [call for each in approvals.values() for call in each.calls]
            decisions = iter(await self._approve(calls))
            for id, each in approvals.items():
                self._answers[id] = each.resume([next(decisions) for _ in each.calls])
        for id, (node, value) in waiting.items():
            if id not in approvals:
                self._question = id
                held = [each.wanted for each in self.attempts.open]
                self._answers[id] = await self.host.question(node, prompt_in(value), held)
                self._question = None
        answers, self._answers = self._answers, {}
        return Command(resume=answers)

    async def _may_go_on(self, state: Any) -> bool:
        """At a breakpoint, the calls that wait need approval. With none, the next node does."""
        if calls := [each.wanted for each in self.attempts.open if not each.is_refused]:
            await self._approve(calls)
            return True
        if self.attempts.open:
            return True
        nodes = dict.fromkeys(
            task.name for task in _tasks(state) if not hasattr(task.state, "next")
        )
        return all(await self._approve([Wanted(each, {}) for each in nodes]))

    async def _approve(self, calls: list[Wanted]) -> list[bool]:
        others, asked = list(self.attempts.open), []
        for call in calls:
            asked.append(next((each for each in others if each.wanted == call), None))
            others = [each for each in others if each is not asked[-1]]
        decisions = await self.host.approve(calls, [each.wanted for each in others])
        for attempt, is_approved in zip(asked, decisions, strict=True):
            if attempt and not is_approved:
                attempt.is_refused = True
                attempt.passed.set()
        return decisions

    def _closing(self) -> list[Any]:
        """A provider takes no history in which a call has no result."""
        state = self._state()
        if not state.tasks:
            return []
        # Without the results of the step that was interrupted, which a new input throws away.
        kept = shapes.messages_in(self.graph.get_state(state.config).values)
        closed = {each.tool_call_id for each in kept if each.type == "tool"}
        results = {m.tool_call_id: m for m in shapes.messages_in(state.values) if m.type == "tool"}
        last = next((each for each in reversed(kept) if each.type == "ai"), None)
        return [
            results.get(call["id"])
            or ToolMessage(NOT_APPROVED, tool_call_id=call["id"], name=call["name"], status="error")
            for call in (last.tool_calls if last else ())
            if call["id"] not in closed
        ]


def _tasks(state: Any) -> Iterator[Any]:
    """A subgraph's tasks come after the task that holds it."""
    for task in state.tasks:
        yield task
        if hasattr(task.state, "tasks"):
            yield from _tasks(task.state)
