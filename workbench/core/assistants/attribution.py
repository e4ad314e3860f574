"""Which tools, topics and citations a bot's activities tell of, live or from a transcript.

Activities are other people's JSON: any part may be absent or of the wrong type.
"""

from collections.abc import Iterable, Iterator
from typing import Any

from workbench.core.language.conditions import Record
from workbench.core.language.values import Context, Value
from workbench.core.model.conversation import Blind
from workbench.core.model.observation import Call, How

_STEP_EVENTS = {"DynamicPlanStepTriggered", "DynamicPlanStepBindUpdate", "DynamicPlanStepFinished"}
_SEARCH = "P:UniversalSearchTool"
_TOOL_CLAIMS = ("actionName", "ActionName", "toolName", "ToolName")
_SIGN_IN_CARDS = ("application/vnd.microsoft.card.oauth", "application/vnd.microsoft.card.signin")


class Attribution(Record, frozen=True):
    calls: tuple[Call, ...] = ()
    topics: tuple[str, ...] = ()
    citations: tuple[str, ...] = ()
    sign_in: bool = False
    unjudged: frozenset[Blind] = frozenset()


def is_from_bot(activity: Value, user_id: str | None = None) -> bool:
    """Stored transcripts number the roles, and an echo of the user's message may have none."""
    if not isinstance(activity, dict) or (user_id and _at(activity, "from", "id") == user_id):
        return False
    return str(_at(activity, "from", "role")).lower() not in ("user", "1")


def is_message(activity: Value) -> bool:
    return _text(activity, "type").lower() == "message"


def is_sign_in_card(attachment: Value) -> bool:
    return _text(attachment, "contentType").lower() in _SIGN_IN_CARDS


def reply_text(activities: Iterable[Value]) -> str | None:
    """The bot's messages joined by line breaks, or None if none has text."""
    said = (each for each in activities if is_message(each) and is_from_bot(each))
    return "\n".join(each["text"] for each in said if _text(each, "text")) or None


def attribute(activities: Iterable[Value]) -> Attribution:
    told = [
        each
        for each in activities
        if isinstance(each, dict) and (is_from_bot(each) or not is_message(each))
    ]
    every = _steps(told)
    steps = [step for step in every if _text(step, "taskDialogId")]
    calls = [_call(step) for step in steps if _kind(step) == "tool"]
    claimed = _unique(_text(each, "channelData", key) for each in told for key in _TOOL_CLAIMS)
    planned = {call.name for call in calls}
    calls += [reported_call(name) for name in claimed if name not in planned]
    topics = _unique(name for each in told for name in _topics(each))
    lists = [cited for each in told for cited in _citation_lists(each)]

    # A plan that only searches does say that it used no tool, and so does an empty list of sources.
    unjudged = set() if steps or calls or topics else {Blind.TOOLS, Blind.TOPICS}
    if unjudged and not lists:
        unjudged.add(Blind.CITATIONS)
    if any(_text(step, "type") in ("Action", "LlmSkill") for step in every if step not in steps):
        unjudged.add(Blind.TOOLS)  # a tool with no name could be any of them
    return Attribution(
        tuple(calls),
        topics,
        _unique(citation_name(each) for cited in lists for each in cited),
        any(is_sign_in_card(card) for each in told for card in _list(each, "attachments")),
        frozenset(unjudged),
    )


def reported_call(name: str, inputs: Value = None, result: Value = None, error: str = "") -> Call:
    outputs = result if result is None or isinstance(result, dict) else {"result": result}
    given = inputs if isinstance(inputs, dict) else {}
    return Call(name, given, outputs, error or None, None, How.REPORTED)


def citation_name(citation: Value) -> str:
    """A citation that has no name still counts as one."""
    source = _at(citation, "appearance") or citation
    keys = ("name", "Name", "title", "Title", "url", "Url", "id")
    names = (_text(source), *(_text(source, key) for key in keys))
    return next(filter(None, names), "unnamed source" if citation else "")


def _steps(activities: list[Context]) -> list[Context]:
    """Each step's events as one. A step that began in an earlier turn counts in this one too."""
    steps: list[Context] = []
    latest: dict[str, Context] = {}
    for activity in activities:
        value, events = activity.get("value"), _events(activity) & _STEP_EVENTS
        if not events or not isinstance(value, dict):
            continue
        step_id = _text(value, "stepId")
        key = step_id or _text(value, "taskDialogId")
        if key not in latest or (not step_id and "DynamicPlanStepTriggered" in events):
            latest[key] = {}
            steps.append(latest[key])
        latest[key] |= {name: item for name, item in value.items() if item not in (None, "")}
    return steps


def _kind(step: Value) -> str:
    dialog, kind = _text(step, "taskDialogId"), _text(step, "type")
    if kind == "KnowledgeSource" or dialog == _SEARCH:
        return "search"
    looks_like_topic = ".topic." in dialog and not dialog.startswith("MCP:")
    is_topic = kind.endswith("Topic") or (looks_like_topic and kind not in ("Action", "LlmSkill"))
    return "topic" if is_topic else "tool"


def _call(step: Context) -> Call:
    error = _text(step, "error") or _text(step, "error", "message")
    if not error and (step.get("error") or _text(step, "state").lower() == "failed"):
        error = "The step failed."
    name = _last_part(_text(step, "taskDialogId"))
    return reported_call(name, step.get("arguments"), step.get("observation"), error)


def _last_part(dialog: str) -> str:
    if dialog.startswith("MCP:"):
        return dialog.rpartition(":")[2] or dialog
    return dialog.partition(".action.")[2] or dialog.partition(".topic.")[2] or dialog


def _topics(activity: Context) -> Iterator[str]:
    events, value = _events(activity), activity.get("value")
    if events & _STEP_EVENTS and _kind(value) == "topic":
        yield _last_part(_text(value, "taskDialogId"))
    if "IntentRecognition" in events:
        yield _text(value, "intentTitle")
    if "DialogTracing" in events:
        yield from (_last_part(_text(each, "topicId")) for each in _list(value, "actions"))
    for path in (("topicName",), ("TopicName",), ("enclosingScope", "topicName")):
        yield _text(activity, "channelData", *path)


def _citation_lists(activity: Context) -> list[list[Value]]:
    found = [_at(entity, "citation") for entity in _list(activity, "entities")]
    if "KnowledgeTraceData" in _events(activity):
        found.append(_at(activity, "value", "citedKnowledgeSources"))
    found.append(_at(activity, "channelData", "citations"))
    return [each for each in found if isinstance(each, list)]


def _events(activity: Context) -> set[str]:
    return {_text(activity, "name"), _text(activity, "valueType")}


def _unique(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, names)))


def _at(value: Value, *path: str) -> Any:
    for key in path:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def _text(value: Value, *path: str) -> str:
    found = _at(value, *path)
    return found.strip() if isinstance(found, str) else ""


def _list(value: Value, *path: str) -> list[Value]:
    found = _at(value, *path)
    return found if isinstance(found, list) else []
