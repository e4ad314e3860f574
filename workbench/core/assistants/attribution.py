"""What a bot's activities tell of one turn, and how much they leave out.

Live turns and transcripts are both read here.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from itertools import zip_longest

from workbench.core.assistants.activity import (
    Shown,
    at,
    is_from_bot,
    is_message,
    is_sign_in_card,
    list_in,
    names_of,
    text_in,
)
from workbench.core.assistants.steps import (
    Phase,
    Step,
    StepKind,
    error_text,
    reported_call,
    short_name,
    steps_in,
)
from workbench.core.language.conditions import Record
from workbench.core.language.values import Context, Value
from workbench.core.model.channels import Channel, Seen, in_full, in_part, least, untold
from workbench.core.model.observation import Call

TOOLS = (Channel.CALLS, Channel.RESULTS)
BEHIND_THE_REPLY = (*TOOLS, Channel.TOPICS, Channel.CITATIONS)
_TOOL_CLAIMS = ("actionName", "ActionName", "toolName", "ToolName")
_TOPIC_CLAIMS = (("topicName",), ("TopicName",), ("enclosingScope", "topicName"))
_CONSENT = {"connectors/consentCard", "connectors/connectionManagerCard", "turn.awaitConsent"}
_CHILD_EVENTS = {"ConnectedAgentInitializeTraceData", "ConnectedAgentCompletedTraceData"}
_ERROR_EVENTS = {"ErrorTraceData", "DynamicServerError"}
_REDIRECTS = ("BeginDialog", "ReplaceDialog")
# The nodes of a topic that call no tool, by their names in Copilot Studio's schema.
_HARMLESS_NODES = {
    *("SendActivity", "Question", "AdaptiveCardPrompt", "CSATQuestion", "OAuthInput"),
    *("SetVariable", "SetTextVariable", "SetMultipleVariables", "ResetVariable"),
    *("ClearAllVariables", "ParseValue", "EditTable", "EditTableV2", "LogCustomTelemetryEvent"),
    *("ConditionGroup", "ConditionItem", "Foreach", "BreakLoop", "ContinueLoop", "GotoAction"),
    *("ActionScope", "EndDialog", "RepeatDialog", "CancelDialog", "CancelAllDialogs"),
    *("EndConversation", "RecognizeIntent", "CreateSearchQuery", "SearchKnowledgeSources"),
    *("SearchAndSummarizeContent", "AnswerQuestionWithAI"),
}
_NODE_NOUNS = {
    "InvokeFlowAction": "a flow",
    "InvokeConnectorAction": "a connector",
    "HttpRequestAction": "an HTTP request",
}
# The On Error topic's reply. A help desk that explains a user's error code words it otherwise.
_ERROR_REPLIES = (
    re.compile(r"(?im)(?:^|[.!?] )[ *_]{0,9}error code[ *_]{0,9}:[ *_`]{0,9}(\w{1,80})[ *_`.\r]*$"),
    re.compile(r"(?i)error code[ *_]{0,9}:[ *_`]{0,9}(\w{1,80})\W+conversation id"),
    # In any language it has the code, then a line each for the conversation and the time.
    re.compile(r"[:\uff1a] ?([A-Z][a-z]+[A-Z]\w+)[ \r]*\n.{1,300}\n.{0,30}UTC"),
)
_FOOTNOTE = re.compile(r'(?m)^\[\d+\]: *(\S+)(?: +"(.*)")?')
_FOOTNOTE_MARK = re.compile(r"\[\d{1,2}\]")
_GUID = re.compile(r"[0-9a-fA-F]{8}-[0-9a-fA-F-]{27}")


class Attribution(Record, frozen=True):
    """What a bot's activities tell of a turn. `seen` takes it that the activities are all that the
    bot sent in the turn."""

    calls: tuple[Call, ...]
    topics: tuple[str, ...]
    citations: tuple[str, ...]
    errors: tuple[str, ...]
    sign_in: bool
    seen: Seen


def attribute(activities: Iterable[Value]) -> Attribution:
    told = [
        each
        for each in activities
        if isinstance(each, dict) and (is_from_bot(each) or not is_message(each))
    ]
    steps = steps_in(told)
    calls = [step.call() for step in steps if step.is_call and step.id]
    claimed = _unique(text_in(each, "channelData", key) for each in told for key in _TOOL_CLAIMS)
    known = {name for call in calls for name in (call.name, *call.aliases)}
    calls += [reported_call(name) for name in claimed if name not in known]
    topics = _topics(told, steps)
    citations = _citations(told)

    # A plan that only searches does say that it used no tool, and so does an empty list of sources.
    tells_tools = bool(calls or any(step.id for step in steps) or any(map(_topic_ids, told)))
    seen = least(
        in_full(Channel.REPLY, *BEHIND_THE_REPLY),
        {} if tells_tools else untold(*TOOLS),
        {} if tells_tools or topics else untold(Channel.TOPICS),
        {} if tells_tools or topics or citations is not None else untold(Channel.CITATIONS),
        *_hidden_work(told, steps),
        *_hidden_words(told, is_cited=bool(citations)),
        unfinished(calls),
    )
    return Attribution(
        tuple(calls),
        topics,
        citations or (),
        _errors(told, steps, topics),
        any(is_sign_in_card(card) for each in told for card in list_in(each, "attachments")),
        seen,
    )


def unfinished(calls: Iterable[Call]) -> Seen:
    name = next((each.name for each in calls if each.outputs is None and not each.error), None)
    return in_part(f"the end of {name} was not reported", Channel.RESULTS) if name else {}


def asks_for_consent(activity: Value) -> bool:
    return bool(names_of(activity) & _CONSENT)


def error_code_in(reply: str) -> str:
    return next((found[1] for shape in _ERROR_REPLIES if (found := shape.search(reply))), "")


def citation_name(citation: Value) -> str:
    """A citation that has no name still counts as one."""
    source = at(citation, "appearance") or citation
    keys = ("name", "Name", "title", "Title", "url", "Url", "id")
    names = (text_in(source), *(text_in(source, key) for key in keys))
    return next(filter(None, names), "unnamed source" if citation else "")


def _hidden_work(told: list[Context], steps: list[Step]) -> Iterator[Seen]:
    for step in steps:
        if step.kind is StepKind.AGENT:
            why = f"the child agent {step.name} ran, and what it did is not reported"
            yield in_part(why, *BEHIND_THE_REPLY)
        elif step.kind is StepKind.UNKNOWN:
            yield in_part(f"a step of the unknown kind {step.told_kind} ran", *BEHIND_THE_REPLY)
        elif not step.id and step.kind is not StepKind.SEARCH:
            which = TOOLS if step.is_call else (*TOOLS, Channel.TOPICS)
            yield in_part("a step with no name ran", *which)
    if any(names_of(each) & _CHILD_EVENTS for each in told):
        yield in_part("a child agent ran, and what it did is not reported", *BEHIND_THE_REPLY)
    if any(map(asks_for_consent, told)):
        yield in_part("a tool waits for the user's consent", Channel.RESULTS)

    nodes = [node for each in told for node in _nodes(each)]
    for node, following in zip_longest(nodes, nodes[1:]):
        kind, topic = text_in(node, "actionType"), text_in(node, "topicId")
        # The node that goes to another topic is also the one that calls a tool.
        then = text_in(following, "topicId")
        is_redirect = kind in _REDIRECTS and ".topic." in then and then != topic
        if kind not in _HARMLESS_NODES and not is_redirect:
            what = _NODE_NOUNS.get(kind, f"a step of the kind {kind or 'unknown'}")
            why = f"the topic {short_name(topic)} ran {what}, which is not reported as a tool"
            yield in_part(why, *TOOLS)
    if not nodes:
        entered = [step.id for step in steps if step.kind is StepKind.TOPIC]
        for topic in (*entered, *(name for each in told for name in _topic_ids(each))):
            named = "a topic" if _GUID.fullmatch(topic) else f"the topic {short_name(topic)}"
            yield in_part(f"{named} ran, and its steps are not reported", *TOOLS)
            if _GUID.fullmatch(topic):
                yield in_part("the bot went to a topic that it did not name", Channel.TOPICS)


def _hidden_words(told: list[Context], is_cited: bool) -> Iterator[Seen]:
    is_streaming = False
    for activity in told:
        if is_message(activity):
            is_streaming = False
            for what in Shown(activity).unread:
                why = f"the reply has an attachment that cannot be read ({what})"
                yield in_part(why, Channel.REPLY)
            if not is_cited and _FOOTNOTE_MARK.search(text_in(activity, "text")):
                yield in_part("the reply has footnotes, but no list of sources", Channel.CITATIONS)
        elif text_in(activity, "type") == "messageUpdate":
            yield in_part("the bot changed a message after sending it", Channel.REPLY)
        elif text_in(activity, "channelData", "streamType") == "streaming":
            is_streaming = is_streaming or bool(text_in(activity, "text"))
    if is_streaming:
        yield in_part("the bot began a message that it did not finish", Channel.REPLY)


def _errors(told: list[Context], steps: list[Step], topics: Iterable[str]) -> tuple[str, ...]:
    """One fault is often told three times: by its step, by a trace and in the reply."""
    errors = [
        f"The step {step.name or 'with no name'} failed{f': {step.error}' if step.error else '.'}"
        for step in steps
        if step.phase is Phase.FAILED
    ]
    for activity in told:
        texts = [text_in(node, "exception") for node in _nodes(activity)]
        if names_of(activity) & _ERROR_EVENTS:
            texts.append(error_text(activity.get("value")) or "An error")
        for text in filter(None, texts):
            errors += [text] * all(text not in each for each in errors)
    for message in filter(is_message, told):
        code = error_code_in("\n".join(Shown(message).words))
        if code and all(code.lower() not in each.lower() for each in errors):
            errors.append(f"Error code: {code}")
    if not errors and any(name.replace(" ", "") == "OnError" for name in topics):
        errors.append("The On Error topic ran.")
    return tuple(errors)


def _topics(told: list[Context], steps: list[Step]) -> tuple[str, ...]:
    """A topic keeps its id when it is renamed, and is then listed under both names."""
    named = [
        (s.began, name) for s in steps if s.kind is StepKind.TOPIC for name in (s.name, *s.labels)
    ]
    for index, activity in enumerate(told):
        claimed = (text_in(activity, "channelData", *path) for path in _TOPIC_CLAIMS)
        wholes = (each for each in (*_topic_ids(activity), *claimed) if not _GUID.fullmatch(each))
        named += [(index, short_name(whole)) for whole in wholes]
    spellings: dict[str, str] = {}
    for _, name in sorted(named, key=lambda each: each[0]):
        spellings.setdefault("".join(name.split()).casefold(), name)
    return _unique(spellings.values())


def _topic_ids(activity: Context) -> tuple[str, ...]:
    """The topics that Copilot Studio says it entered, by id or by title."""
    names, found = names_of(activity), [text_in(node, "topicId") for node in _nodes(activity)]
    if "IntentRecognition" in names:
        found.append(text_in(activity, "value", "intentTitle"))
    if "DialogRedirect" in names:
        found.append(text_in(activity, "value", "targetDialogId"))
    return _unique(found)


def _nodes(activity: Context) -> list[Value]:
    is_tracing = names_of(activity) & {"DialogTracing", "DialogTracingInfo"}
    return list_in(activity, "value", "actions") if is_tracing else []


def _citations(told: Sequence[Context]) -> tuple[str, ...] | None:
    """None if there is no list of them. Some channels have them only as Markdown's footnotes."""
    found: list[Value] = []
    for activity in told:
        found += (at(entity, "citation") for entity in list_in(activity, "entities"))
        if "KnowledgeTraceData" in names_of(activity):
            found.append(at(activity, "value", "citedKnowledgeSources"))
        found.append(at(activity, "channelData", "citations"))
    lists = [each for each in found if isinstance(each, list)]
    listed = _unique(citation_name(each) for cited in lists for each in cited)
    texts = (text_in(each, "text") for each in told if is_message(each))
    noted = _unique(title or link for text in texts for link, title in _FOOTNOTE.findall(text))
    return listed or noted or (() if lists else None)


def _unique(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, names)))
