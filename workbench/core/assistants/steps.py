"""The steps that a bot took in one turn, each put together from the events that tell of it.

Copilot Studio has three ways to tell of one: `DynamicPlanStep` events, `ToolCallTrace` events,
and `toolCall` entities on typing activities.
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from enum import Enum, auto

from workbench.core.assistants.activity import at, decoded, list_in, names_of, text_in
from workbench.core.language.values import Context, Value
from workbench.core.model.observation import Call, How


class StepKind(Enum):
    TOOL = auto()
    TOPIC = auto()
    SEARCH = auto()
    AGENT = auto()
    UNKNOWN = auto()


class Phase(Enum):
    STARTED = auto()
    UPDATED = auto()
    PAUSED = auto()  # it stopped short of its end, as for consent
    FINISHED = auto()
    FAILED = auto()


_PLAN_EVENTS = {
    "DynamicPlanStepTriggered": Phase.STARTED,
    "DynamicPlanStepBindUpdate": Phase.UPDATED,
    "DynamicPlanStepFinished": Phase.FINISHED,
    "DynamicPlanStepBlocked": Phase.FAILED,
}
_STATES = {
    "started": Phase.STARTED,
    "completed": Phase.FINISHED,
    "failed": Phase.FAILED,
    "blocked": Phase.FAILED,
}
_KINDS = {
    **dict.fromkeys(("action", "llmskill", "tool", "connector", "skill"), StepKind.TOOL),
    **dict.fromkeys(("customtopic", "systemtopic", "topic"), StepKind.TOPIC),
    **dict.fromkeys(("knowledgesource", "search"), StepKind.SEARCH),
    "agent": StepKind.AGENT,
}
# A component's id is the agent's schema name, what sort it is, and its own name.
_ID = re.compile(r"[^.]*\.(?P<sort>action|topic|agent|Invoke\w+Action)\.(?P<name>.+)")


@dataclass
class Step:
    began: int  # the index of the first activity that tells of it
    id: str = ""
    told_kind: str = ""
    labels: list[str] = field(default_factory=list)
    phase: Phase = Phase.STARTED
    inputs: Value = None
    result: Value = None
    error: str = ""

    @property
    def name(self) -> str:
        return short_name(self.id)

    @property
    def aliases(self) -> tuple[str, ...]:
        server = self.id.removeprefix("MCP:").rpartition(":")[0] * self.id.startswith("MCP:")
        names = (self.id, server, short_name(server), *self.labels)
        return tuple(dict.fromkeys(name for name in names if name and name != self.name))

    @property
    def kind(self) -> StepKind:
        found = None if self.id.startswith("MCP:") else _ID.fullmatch(self.id)
        sort = found["sort"].lower() if found else ""
        if "agent" in sort:
            return StepKind.AGENT
        if self.id == "P:UniversalSearchTool":
            return StepKind.SEARCH
        if self.told_kind:
            return _KINDS.get(self.told_kind.lower(), StepKind.UNKNOWN)
        return StepKind.TOPIC if sort == "topic" else StepKind.TOOL

    @property
    def is_call(self) -> bool:
        return self.kind not in (StepKind.TOPIC, StepKind.SEARCH)

    @property
    def has_ended(self) -> bool:
        return self.phase in (Phase.FINISHED, Phase.FAILED)

    def call(self) -> Call:
        result = {} if self.result is None and self.phase is Phase.FINISHED else self.result
        error = self.error or ("The step failed." if self.phase is Phase.FAILED else "")
        return reported_call(
            self.name, self.inputs, result if self.has_ended else None, error, self.aliases
        )

    def take(self, later: "Step") -> None:
        self.id, self.told_kind = self.id or later.id, self.told_kind or later.told_kind
        self.labels += later.labels
        self.inputs = later.inputs or self.inputs
        if later.phase is not Phase.UPDATED and self.phase is not Phase.FAILED:
            self.phase, self.result, self.error = later.phase, later.result, later.error


def steps_in(activities: Sequence[Context]) -> list[Step]:
    """A step that began in an earlier turn counts in this one too."""
    steps: list[Step] = []
    latest: dict[str, Step] = {}
    for index, activity in enumerate(activities):
        for own_key, told in (*_planned(index, activity), *_traced(index, activity)):
            key = own_key or told.id
            is_same = key in latest and told.id in ("", latest[key].id or told.id)
            if is_same and (own_key or told.phase is not Phase.STARTED):
                latest[key].take(told)
            elif key or told.told_kind:
                latest[key] = told
                steps.append(told)
    defined = {
        text_in(each, "schemaName"): each
        for activity in activities
        for each in list_in(activity, "value", "toolDefinitions")
    }
    for step in steps:
        step.labels.append(text_in(defined.get(step.id), "displayName"))
        if "Agent" in text_in(defined.get(step.id), "toolKind"):
            step.told_kind = "agent"
    return steps


def short_name(whole: str) -> str:
    if whole.startswith("MCP:"):
        return whole.rpartition(":")[2] or whole
    found = _ID.fullmatch(whole)
    return found["name"] if found else whole


def reported_call(
    name: str,
    inputs: Value = None,
    result: Value = None,
    error: str = "",
    aliases: tuple[str, ...] = (),
) -> Call:
    """With neither a result nor an error, its end was not reported."""
    outputs = result if result is None or isinstance(result, dict) else {"result": result}
    body = decoded(result)
    if not error and any(at(body, key) in (True, "true") for key in ("isError", "is_error")):
        said = (text_in(each, "text") for each in list_in(body, "content"))
        error = "\n".join(filter(None, said)) or "The tool reported an error."
    given = inputs if isinstance(inputs, dict) else {}
    return Call(name, given, outputs, error or None, None, How.REPORTED, aliases)


def error_text(error: Value) -> str:
    """An error's message and code, under any of the keys that bots use for them."""
    if not isinstance(error, dict):
        return text_in(error)
    message = text_in(error, "message") or text_in(error, "errorMessage")
    codes = (text_in(error, key) for key in ("code", "errorCode", "userErrorCode", "reasonCode"))
    code = next(filter(None, codes), "")
    return f"{message} ({code})" if message and code else message or code


def _planned(index: int, activity: Context) -> Iterator[tuple[str, Step]]:
    value = activity.get("value")
    for name in names_of(activity) & _PLAN_EVENTS.keys():
        phase, state = _PLAN_EVENTS[name], at(value, "state")
        error = at(value, "error") or at(value, "messageBlockedError")
        if error:
            phase = Phase.FAILED
        elif phase is Phase.FINISHED and state is not None:
            phase = _STATES.get(str(state).lower(), Phase.PAUSED)
        step = Step(index, text_in(value, "taskDialogId"), text_in(value, "type"), phase=phase)
        step.inputs, step.result = at(value, "arguments"), at(value, "observation")
        step.error = error_text(error)
        yield text_in(value, "stepId"), step


def _traced(index: int, activity: Context) -> Iterator[tuple[str, Step]]:
    for name in names_of(activity):
        if name.startswith("ToolCallTrace:"):
            yield _tool_call(index, activity.get("value"), name.partition(":")[2])
    for entity in list_in(activity, "entities"):
        if text_in(entity, "type") == "toolCall":
            key, step = _tool_call(index, entity, text_in(entity, "status"))
            if isinstance(step.inputs, dict):  # here each one is JSON of its own
                step.inputs = {name: decoded(each) for name, each in step.inputs.items()}
            yield key, step


def _tool_call(index: int, told: Value, state: str) -> tuple[str, Step]:
    name, label = text_in(told, "toolName"), text_in(told, "toolDisplayName")
    step = Step(index, label if name == "skill" else name, labels=[label])
    step.told_kind = text_in(told, "toolKind")
    step.phase = _STATES.get(state.lower(), Phase.PAUSED)
    step.inputs, step.result = at(told, "filledParameters"), decoded(at(told, "result"))
    if at(step.result, "status") == "suspended_for_consent":
        step.phase = Phase.PAUSED
    if step.phase is Phase.FAILED:
        step.error = text_in(told, "errorMessage") or text_in(told, "status")
    return text_in(told, "toolCallId"), step
