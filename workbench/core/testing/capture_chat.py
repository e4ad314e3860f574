"""Save as test, for a conversation. Nothing is asked or executed again."""

from collections.abc import Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from workbench.core.assistants.loop import NOT_DONE
from workbench.core.assistants.tools import Tools
from workbench.core.expectations.calls import called
from workbench.core.expectations.wording import has_part
from workbench.core.formats.cases import read_case
from workbench.core.formats.documents import case_document
from workbench.core.language.codec import from_json
from workbench.core.language.conditions import Record
from workbench.core.model.cases import AiMock, Case, ModelMock, ScriptedTurn
from workbench.core.model.conversation import Blind
from workbench.core.model.definitions import Assistant
from workbench.core.model.expectations import Expected
from workbench.core.model.observation import AiAnswer, How, Observation
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import Project


class ChatPicks(Record, frozen=True):
    """Each is expected in the turns that had it. A tool that no turn used is expected in none."""

    tools: tuple[str, ...] = ()
    topics: tuple[str, ...] = ()
    citations: tuple[str, ...] = ()
    contains: tuple[str, ...] = ()
    scripted: bool = False


def default_chat_picks(observations: Sequence[Observation]) -> ChatPicks:
    """Behaviour and grounding. Wording differs from run to run, so none is picked."""
    return ChatPicks(
        tuple(dict.fromkeys(name for each in observations for name in called(each))),
        tuple(dict.fromkeys(name for each in observations for name in each.topics)),
        tuple(dict.fromkeys(name for each in observations for name in each.citations)),
    )


def capture_chat(
    project: Project,
    case: Case,
    observations: Sequence[Observation],
    case_id: str,
    picks: ChatPicks,
) -> Case:
    for phrase in picks.contains:
        if not any(_says(each, phrase) for each in observations):
            raise _refusal(f'No reply contains "{phrase}", so the test would fail.')
    seen = default_chat_picks(observations)
    for name in {*picks.topics, *picks.citations} - {*seen.topics, *seen.citations}:
        raise _refusal(f'No turn had the topic or citation "{name}", so the test would fail.')
    answers = (e for each in observations for e in each.journal if isinstance(e, AiAnswer))
    mocks = [
        *case.mocks,
        *(AiMock(e.key, e.matches, e.question, 1) for e in answers if e.how is How.LIVE),
    ]
    if picks.scripted and not case.is_scripted:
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
    unused = [n for n in picks.tools if not any(n in called(each) for each in observations)]
    for holder, observed in zip(document.get("steps", [document]), observations, strict=True):
        holder["expected"] = _expected(observed, picks, unused)
    return read_case(project, case.automation, document)


def _refusal(message: str) -> ProblemsError:
    return ProblemsError([Problem("", 0, message)])


def _says(observed: Observation, phrase: str) -> bool:
    return has_part(phrase, observed.reply or "")


def _expected(observed: Observation, picks: ChatPicks, unused: list[str]) -> dict[str, Any]:
    tools = {
        "required": [name for name in picks.tools if name in called(observed)],
        "forbidden": [] if Blind.TOOLS in observed.unjudged else unused,
    }
    expected = {
        "lifecycleState": observed.lifecycle_state.value,
        "capabilities": {key: names for key, names in tools.items() if names},
        "usedTopic": [name for name in picks.topics if name in observed.topics],
        "citedKnowledge": [name for name in picks.citations if name in observed.citations],
        "contains": [phrase for phrase in picks.contains if _says(observed, phrase)],
    }
    found: dict[str, Any] = {key: value for key, value in expected.items() if value}
    return found | ({"noSignIn": False} if observed.sign_in else {})


def _script(project: Project, case: Case, last: Observation) -> Iterator[ScriptedTurn]:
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
            yield ScriptedTurn(reply=message["content"])
