"""A user's own agent decides what to say and call. Casewright still runs the tools."""

import re
from collections.abc import Callable, Iterable, Sequence
from decimal import Decimal

from workbench.core.assistants.loop import check_not_empty, too_many_steps
from workbench.core.assistants.toolbox import Toolbox
from workbench.core.assistants.turn import OpenTurn, TurnOver
from workbench.core.language.codec import pack, unpack
from workbench.core.language.conditions import Record
from workbench.core.language.values import Context, Value, as_text, same, show
from workbench.core.model.channels import Channel, in_full, in_part, untold
from workbench.core.model.effects import CannotRun
from workbench.core.model.observation import Usage, total_usage
from workbench.core.model.outside import AgentChannel
from workbench.core.rules.replies import check_ending, check_no_written_call, spoken

_TURN_OVER = {"error": "The turn is over."}
_SPEAKER = "The agent"
_KEYS = ("call", "inputs", "ask", "prompt", "reply", "topics", "citations", "usage", "version")
_ABOUT_CALLS = re.compile("call|tool|function|action", re.IGNORECASE)


class _Heard(Record, frozen=True, omit_defaults=True):
    """A line of the agent's, and those that followed it unasked when the turn ended there."""

    line: Context
    ahead: list[Context] = []


class AgentTalk:
    """A conversation with a user's own agent. `told` is all that was sent in each turn, from which
    a new process can catch up."""

    def __init__(
        self,
        start: Callable[[Sequence[Value]], AgentChannel],
        resume: Value,
        answered: Sequence[Value] = (),
    ) -> None:
        self.start = start
        self._answered = list(answered)
        self.channel: AgentChannel | None = None
        self.told: list[list[Context]] = [list(lines) for lines in resume or ()]
        self.is_cut_short = False
        self._last: Context = {}  # the line that it waits at

    @property
    def resume(self) -> Value:
        return [list(lines) for lines in self.told]

    @property
    def answered(self) -> list[Value]:
        return self.channel.answered() if self.channel else self._answered

    def close(self) -> None:
        if self.channel:
            self.channel.close()

    def take(self, turn: OpenTurn, toolbox: Toolbox) -> None:
        """The gateway's count of tokens is taken before the agent's own."""
        try:
            self._take(turn, toolbox)
        finally:
            reported = (_usage(unpack(each, _Heard).line) for each in turn.heard)
            counted = self.channel.spent() if self.channel else None
            turn.usages.append(counted or total_usage(reported))

    def most_lines(self, turn: OpenTurn) -> int:
        return turn.assistant.max_steps

    def hear(self, line: Context, turn: OpenTurn, toolbox: Toolbox) -> None:
        """An agent often hands on what its model wrote, so that is held to the same checks."""
        if line.get("error"):
            raise CannotRun(f"{_SPEAKER} failed: {as_text(line['error'])[:500]}")
        check_ending(line.get("finishReason") or line.get("finish_reason"), _SPEAKER)
        if isinstance(line.get("reply"), list | dict) and not line["reply"]:
            raise CannotRun(f"{_SPEAKER}'s reply is {show(line['reply'])}. It must be its words.")
        for key in _other_keys(line):
            if _ABOUT_CALLS.search(key):
                why = f'the agent wrote "{key}", and only a line of {{call, inputs}} is a call'
                turn.saw(in_part(why, Channel.CALLS, Channel.RESULTS, Channel.RECORDS))
        written = "" if line.get("reply") is None else as_text(line["reply"])
        text = spoken(written, not ends_turn(line), False, _SPEAKER)
        turn.say(text)
        not_called = (name for name in toolbox.tools.actions if name != line.get("call"))
        check_no_written_call(text, not_called, _SPEAKER)

    def answer(self, line: Context, toolbox: Toolbox) -> Context:
        if is_call(line):
            return toolbox.use(line["call"], _inputs(line))
        if line.get("ask") is not None:
            return {"answer": toolbox.ask(as_text(line["ask"]), as_text(line.get("prompt") or ""))}
        raise CannotRun(
            f"The agent wrote {show(line)}, which is not {{call, inputs}}, "
            f"{{ask, prompt}} or {{reply}}."
        )

    def finish_turn(self, channel: AgentChannel, lines: list[Context], most: int) -> None:
        """Lets the agent reach the end of a turn that is already over. No tool is run for it."""
        line = self._last
        for said in [*lines, *[_TURN_OVER] * most]:
            channel.send(said if "message" in said else in_answer(line, said))
            if ends_turn(line := channel.receive()):
                return
        raise CannotRun("The agent went on calling tools after its turn was over.")

    def _take(self, turn: OpenTurn, toolbox: Toolbox) -> None:
        most, heard = self.most_lines(turn), [unpack(each, _Heard) for each in turn.heard]
        turn.saw(untold(Channel.TOPICS))
        said: Context = {
            "message": turn.message,
            "actor": {"id": turn.actor.id, "roles": list(turn.actor.roles or ())},
            "context": turn.context,
            "now": turn.moment,
            "tools": toolbox.tools.for_agents,
        }
        self.told.append([])
        for at in range(most):
            self.told[-1].append(said)
            if at < len(heard):
                line = heard[at].line
            else:
                if at == len(heard):
                    channel = self._ready(most)
                    self.is_cut_short = True
                    _catch_up(channel, self.told[-1], [each.line for each in heard], most)
                else:
                    channel.send(said)
                line = self._last = channel.receive()
                self.is_cut_short = not ends_turn(line)
                turn.heard.append(pack(_Heard(line)))
            self.hear(line, turn, toolbox)
            if ends_turn(line):
                check_not_empty(turn, _SPEAKER)
                conclude(line, turn, toolbox)
                if more := channel.ahead():
                    raise CannotRun(
                        f"The agent wrote {show(more[0])} after the reply that ended its turn. "
                        "Write the whole reply in one line, and write it last."
                    )
                return
            try:
                said = in_answer(line, self.answer(line, toolbox))
            except TurnOver as over:
                ahead = heard[at].ahead if at < len(heard) else channel.ahead()
                turn.heard[at] = pack(_Heard(line, ahead))
                for each in filter(is_call, ahead):
                    toolbox.refuse(each["call"], _inputs(each), over)
                raise
        raise too_many_steps(turn)

    def _ready(self, most: int) -> AgentChannel:
        if self.channel is None:
            self.channel = self.start(self._answered)
            for lines in self.told[:-1]:
                self.finish_turn(self.channel, lines, most)
        elif self.is_cut_short:
            self.finish_turn(self.channel, [], most)
        return self.channel


def _catch_up(channel: AgentChannel, told: list[Context], heard: list[Context], most: int) -> None:
    """Begins a turn, and brings a new process to where an earlier one waited. No tool is run.

    It may word its requests anew, repeat a look-up or leave one out. Each gets the answer that the
    earlier request of that tool got, with the inputs that were really used if they differ.
    """
    channel.send(told[0])
    if not heard:
        return
    exchanges, reached = list(zip(heard, told[1:], strict=True)), 0
    for _ in range(most):
        line = channel.receive()
        alike = [at for at, each in enumerate(heard) if _asks_alike(each, line)]
        if not alike:
            break
        at = next((each for each in alike if each >= reached), alike[-1])
        earlier, answer = exchanges[at]
        is_reworded = is_call(line) and not same(_inputs(line), _inputs(earlier))
        used = {"inputs": _inputs(earlier)} if is_reworded else {}
        channel.send(in_answer(line, answer | used))
        if (reached := max(reached, at + 1)) == len(heard):
            return
    raise CannotRun(
        f"The agent was started again to go on, and wrote {show(line)} before it came back to "
        f"{heard[-1].get('call') or 'its question'}. The turn still waits, so you can try again."
    )


def _asks_alike(one: Context, other: Context) -> bool:
    """An approval holds only for the very calls that were shown."""
    is_request = is_call(other) or other.get("ask") is not None or "approve" in other
    return is_request and all(same(one.get(key), other.get(key)) for key in ("call", "approve"))


def ends_turn(line: Context) -> bool:
    """A serialised record has every key, with null in those that it does not mean."""
    return "reply" in line and line.get("call") is None and line.get("ask") is None


def in_answer(line: Context, answer: Context) -> Context:
    """With the id of the request, by which an agent tells apart calls that it made together."""
    bare = {key: value for key, value in answer.items() if key != "id"}
    return bare if line.get("id") is None else {"id": line["id"], **bare}


def _usage(line: Context) -> Usage | None:
    if not isinstance(told := line.get("usage"), dict):
        return None

    def number(*keys: str) -> Value:
        return next((told[key] for key in keys if type(told.get(key)) in (int, Decimal)), None)

    sent = number("inputTokens", "input_tokens", "prompt_tokens")
    received = number("outputTokens", "output_tokens", "completion_tokens")
    if sent is None and received is None:
        return None
    cost = number("cost")
    counts = (None if each is None else int(each) for each in (sent, received))
    return Usage(next(counts), next(counts), None if cost is None else Decimal(cost))


def is_call(line: Context) -> bool:
    return isinstance(line.get("call"), str) and isinstance(line.get("inputs") or {}, dict)


def _other_keys(line: Context) -> list[str]:
    """Those that we do not read, and that hold more than an id or a count."""
    return [k for k, v in line.items() if k not in _KEYS and v and isinstance(v, list | dict)]


def _inputs(line: Context) -> Context:
    """A call that is read without its inputs would meet every limit on them."""
    keys = (key for key in ("arguments", "args", "input", "parameters", "with") if line.get(key))
    if not line.get("inputs") and (key := next(keys, None)):
        raise CannotRun(f'The agent called {line["call"]} with "{key}". Name that "inputs".')
    return line.get("inputs") or {}


def conclude(line: Context, turn: OpenTurn, toolbox: Toolbox) -> None:
    def names(key: str) -> list[str]:
        given = line.get(key) or []
        listed = given if isinstance(given, list) else [given]
        return [
            as_text(each.get("name", each) if isinstance(each, dict) else each) for each in listed
        ]

    # Casewright's documents count only if a search returned them. Its own sources are its word.
    ours = turn.assistant.knowledge
    meant = {name: _document_meant(name, ours) for name in names("citations")}
    own = [name for name, document in meant.items() if document is None]
    text = "\n".join([*turn.texts, *(f"[{document}]" for document in meant.values() if document)])
    turn.details |= {
        "topics": tuple(names("topics")),
        "citations": tuple(dict.fromkeys([*(toolbox.cited(text) if ours else ()), *own])),
    }
    if line.get("version") is not None:
        turn.details["version"] = as_text(line["version"])[:200]
    if line.get("citations") is None and not ours:
        turn.saw(untold(Channel.CITATIONS))
    if line.get("topics") is not None:
        turn.seen |= in_full(Channel.TOPICS)


def _document_meant(citation: str, documents: Iterable[str]) -> str | None:
    def stem(name: str) -> str:
        return name.partition("#")[0].rpartition("/")[2].strip("[] ").casefold().removesuffix(".md")

    return next((name for name in documents if stem(name) == stem(citation)), None)
