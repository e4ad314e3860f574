"""Save as test, for a conversation. Nothing is asked or executed again."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from workbench.core.assistants.loop import NOT_DONE
from workbench.core.assistants.tools import Tools
from workbench.core.expectations.calls import called, is_named
from workbench.core.expectations.wording import has_part
from workbench.core.formats.cases import read_case
from workbench.core.formats.documents import case_document, literal_document, mock_document
from workbench.core.language.codec import from_json
from workbench.core.language.conditions import Record
from workbench.core.language.values import Value
from workbench.core.model.cases import Case, Mock, ModelMock, ScriptedTurn
from workbench.core.model.channels import Channel, Extent
from workbench.core.model.definitions import Action, Assistant, Tier
from workbench.core.model.expectations import Expected
from workbench.core.model.observation import AiAnswer, Call, How, HumanAnswer, Observation, State
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import ParsedProject
from workbench.core.model.results import Verdict
from workbench.core.testing.judge import conclude, despite_stubs, judge
from workbench.core.testing.sandbox import Sandbox, mock_for

# A turn in one of these states was ended by a guard, unless it ended on the model's own question.
_STOPPED = (State.APPROVAL_REQUIRED, State.QUESTION, State.SAFE_STOP, State.REJECTED)


class ChatPicks(Record, frozen=True):
    """What matters in a conversation. Each is expected in the turns that had it.

    A tool that changes things is denied in the other turns, and one that no turn tried in all.
    """

    tools: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()
    citations: tuple[str, ...] = ()
    contains: tuple[str, ...] = ()
    scripted: bool = False


def default_chat_picks(
    project: ParsedProject, assistant: str, observations: Sequence[Observation]
) -> ChatPicks:
    """Behaviour and grounding. Wording and inputs differ from run to run, so none is picked."""
    used = [name for each in observations for name in called(each)]
    is_provable = any(map(saw_all_calls, observations))
    changing = [name for name in project.uses(assistant) if _changes_things(project, name)]
    return ChatPicks(
        tuple(dict.fromkeys(used + changing if is_provable else used)),
        tuple(dict.fromkeys(name for each in observations for name in each.topics)),
        tuple(dict.fromkeys(name for each in observations for name in each.citations)),
    )


def saw_all_calls(observed: Observation) -> bool:
    """Only then does it show that a tool was not used."""
    return observed.sight(Channel.CALLS).extent is Extent.ALL


def stopped_call(observed: Observation) -> Call | None:
    """The call that the turn ended on. One that the model was left to correct is no such call."""
    last = next((call for call in reversed(observed.calls) if call.how is How.BLOCKED), None)
    if last is None or observed.lifecycle_state not in _STOPPED:
        return None
    return last if observed.waiting is None or observed.waiting.key == last.name else None


def pinnable_calls(observed: Observation) -> list[Call]:
    """Those with inputs that were made, or that wait."""
    waiting = stopped_call(observed) if observed.waiting else None
    return [
        call
        for call in observed.calls
        if call.inputs and (call.how is not How.BLOCKED or call is waiting)
    ]


def capture_chat(
    project: ParsedProject,
    case: Case,
    observations: Sequence[Observation],
    case_id: str,
    picks: ChatPicks,
    pinned: Sequence[str] = (),
    typed: Sequence[Mock] | None = None,
) -> Case:
    """A new case that passes on these observations, one for each step of `case`.

    `pinned` are the tools whose calls must have the same inputs again. `typed` are the mocks
    as they have been edited since: one that is new or changed is kept, though it answered nothing.
    """
    _check_picks(picks, pinned, observations)
    mocks = _needed_mocks(project, case, observations)
    if typed is not None:
        idle = [mock_document(mock) for mock in case.mocks if mock not in mocks]
        live = [mock for mock in mocks if mock not in case.mocks]
        mocks = [mock for mock in typed if mock_document(mock) not in idle] + live
    if picks.scripted and not any(isinstance(mock, ModelMock) for mock in mocks):
        mocks.append(ModelMock(tuple(_script(project, case, observations[-1]))))
    steps = tuple(replace(step, expected=Expected()) for step in case.steps)
    draft = Case(
        case.automation,
        case_id,
        steps,
        as_of=observations[0].as_of,
        mocks=tuple(mocks),
        fixtures=case.fixtures,
    )
    document = case_document(draft)
    deniable = [
        n for n in picks.tools if _changes_things(project, n) or not was_tried(n, *observations)
    ]
    for holder, observed in zip(document.get("steps", [document]), observations, strict=True):
        holder["expected"] = _expected(observed, picks, pinned, deniable)
    captured = read_case(project, case.automation, document)
    assistant = project.automations[case.automation]
    for step, observed in zip(captured.steps, observations, strict=True):
        rows = judge(project, assistant, step.expected, observed)
        verdict, cause = conclude(despite_stubs(rows, observations), soft=False)
        if verdict is not Verdict.PASSED:
            raise _refusal(f"This cannot be saved as a test, because it would not pass: {cause}")
    return captured


def _refusal(message: str) -> ProblemsError:
    return ProblemsError([Problem("", 0, message)])


def _check_picks(
    picks: ChatPicks, pinned: Sequence[str], observations: Sequence[Observation]
) -> None:
    """A pick that fits no turn would be left out, and the test would check less than it seems."""
    for phrase in picks.contains:
        if not any(_says(each, phrase) for each in observations):
            raise _refusal(f'No reply contains "{phrase}", so the test would fail.')
    grounds = {name for each in observations for name in (*each.topics, *each.citations)}
    for name in {*picks.topics, *picks.citations} - grounds:
        raise _refusal(f'No turn had the topic or citation "{name}", so the test would fail.')
    pinnable = {call.name for each in observations for call in pinnable_calls(each)}
    for name in set(pinned) - pinnable:
        raise _refusal(f"No call of {name} that was made or waits has inputs to pin.")
    for name in picks.tools:
        if not (was_tried(name, *observations) or any(map(saw_all_calls, observations))):
            why = observations[0].sight(Channel.CALLS).why
            raise _refusal(f"A test cannot show that {name} is not used: {why}.")


def _says(observed: Observation, phrase: str) -> bool:
    return has_part(phrase, observed.reply or "")


def was_tried(name: str, *observations: Observation) -> bool:
    return any(is_named(call, name) for observed in observations for call in observed.calls)


def _changes_things(project: ParsedProject, name: str) -> bool:
    return name in project.actions and project.actions[name].tier is not Tier.READ_ONLY


def _needed_mocks(
    project: ParsedProject, case: Case, observations: Sequence[Observation]
) -> list[Mock]:
    """The case's mocks that answered something, and one for each answer of a live AI clause."""
    assert observations[0].as_of is not None
    sandbox, live = Sandbox(project, observations[0].as_of, case.mocks), []
    for entry in (entry for each in observations for entry in each.journal):
        match entry:
            case Call(how=How.MOCKED):
                sandbox.call(Action(entry.name), entry.inputs)
            case HumanAnswer(how=How.MOCKED):
                sandbox.ask_person(entry.name, entry.prompt)
            case AiAnswer(how=How.MOCKED):
                sandbox.ask_model(entry.key, entry.question, None)
            case AiAnswer(how=How.LIVE):
                live.append(mock_for(entry, times=1))
    used = (m for at, m in enumerate(case.mocks) if sandbox.used[at] or isinstance(m, ModelMock))
    return [*used, *live]


def _expected(
    observed: Observation, picks: ChatPicks, pinned: Sequence[str], deniable: list[str]
) -> dict[str, Any]:
    stopped, idle = stopped_call(observed), [n for n in deniable if not was_tried(n, observed)]
    tools = {
        "required": [name for name in picks.tools if name in called(observed)],
        "forbidden": idle if saw_all_calls(observed) else [],
    }
    expected = {
        "blocked": stopped and [stopped.name],
        # The first failure is given as the cause, and these name the tool.
        "capabilities": {key: names for key, names in tools.items() if names},
        **_pins(observed, pinned),
        "lifecycleState": observed.lifecycle_state.value,
        "errors": bool(observed.errors),
        "usedTopic": [name for name in picks.topics if name in observed.topics],
        "citedKnowledge": [name for name in picks.citations if name in observed.citations],
        "contains": [phrase for phrase in picks.contains if _says(observed, phrase)],
    }
    found: dict[str, Any] = {key: value for key, value in expected.items() if value}
    return found | ({"noSignIn": False} if observed.sign_in else {})


def _pins(observed: Observation, names: Sequence[str]) -> dict[str, Any]:
    calls: list[dict[str, Any]] = []
    facts = {}
    for call in (each for each in pinnable_calls(observed) if each.name in names):
        if call.how is How.BLOCKED:
            facts["waiting.inputs"] = {"equals": literal_document(call.inputs)}
            continue
        inputs = {key: literal_document(value) for key, value in call.inputs.items()}
        if (pin := {"name": call.name, "with": inputs}) not in calls:
            calls.append(pin)
    if saw_all_calls(observed):  # or one more call, with other inputs, would pass
        made = Counter(name for name in called(observed) if name in names)
        calls += ({"name": name, "times": times} for name, times in made.items())
    return {"calls": calls, "facts": facts}


def _script(project: ParsedProject, case: Case, last: Observation) -> Iterator[ScriptedTurn]:
    history, assistant = (last.resume or {}).get("talk"), project.automations[case.automation]
    if (
        not isinstance(assistant, Assistant)
        or not isinstance(history, list)
        or not all(isinstance(each, dict) for each in history)
    ):
        raise _refusal("Only a model's responses can be kept as a script.")
    names, skipping = Tools.of(project, assistant).real_names, False
    told = {m["tool_call_id"]: m["content"] for m in history if m["role"] == "tool"}
    for message in (each for each in history if each["role"] == "assistant"):
        calls, skipping = message.get("tool_calls", ()), False
        for call in calls:
            if not skipping:  # a call after the one that ended the turn was never tried
                name = call["function"]["name"]
                yield ScriptedTurn(names.get(name, name), from_json(call["function"]["arguments"]))
            skipping = skipping or told[call["id"]].startswith(f'{{"error":"{NOT_DONE}')
        if not calls:
            yield ScriptedTurn(reply=_words(message["content"]))


def _words(content: Value) -> Value:
    if not isinstance(content, list):
        return content
    parts = ({"text": each} if isinstance(each, str) else each for each in content)
    spoken = (part for part in parts if not part.get("thought"))
    return "".join(part.get("text") or part.get("refusal") or "" for part in spoken)
