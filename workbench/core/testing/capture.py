"""Save as test: an observation becomes expectations, and its journal becomes mocks."""

from collections.abc import Collection, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from workbench.core.assistants.transcripts import Stage, Transcript, suggest_cases
from workbench.core.assistants.transcripts.records import Turn
from workbench.core.expectations.calls import called, made_calls
from workbench.core.formats.cases import read_case
from workbench.core.formats.documents import case_document, literal_document
from workbench.core.language.codec import pack
from workbench.core.language.conditions import Record
from workbench.core.language.keys import flatten, overlap, read
from workbench.core.language.operators import equal
from workbench.core.model.cases import ActionMock, AiMock, Case, CaseStep, HumanMock, Mock
from workbench.core.model.definitions import Assistant, Simulator
from workbench.core.model.expectations import Expected
from workbench.core.model.observation import AiAnswer, Call, Entry, How, Observation
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import ParsedProject
from workbench.core.model.results import Verdict
from workbench.core.testing.runner import RunOptions, run_case
from workbench.core.testing.sandbox import mock_for


class Picks(Record, frozen=True):
    """What matters. A rule that did not match, or an action not called, is expected not to."""

    keys: tuple[str, ...] = ()
    rules: tuple[str, ...] = ()
    calls: tuple[str, ...] = ()


def default_picks(observation: Observation) -> Picks:
    """What the run did: the keys that it wrote, the rules that matched and the calls it made."""
    leaves = (key for key in flatten(observation.context) if "" not in key.split("."))
    is_output = observation.stdout is not None  # an action's context is all its own doing
    written = [
        key
        for key in leaves
        if is_output or any(overlap(key, each) for each in observation.writers)
    ]
    return Picks(tuple(written), _distinct(observation.rules), _distinct(called(observation)))


def _distinct(names: Sequence[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))


def capture(
    project: ParsedProject, case: Case, observation: Observation, case_id: str, picks: Picks
) -> Case:
    """A new case that passes. `observation` is that of the last step of a run of `case`."""
    *earlier, last = (replace(step, expected=Expected()) for step in case.steps)
    if not earlier:
        last = replace(last, input=replace(last.input, context=observation.input))
    is_action = case.automation in project.actions
    mocks = case.mocks if earlier or is_action else tuple(_mocks(case, observation.journal))
    draft = Case(
        case.automation,
        case_id,
        (*earlier, last),
        as_of=observation.as_of,
        mocks=mocks,
        fixtures=case.fixtures,
    )
    document = case_document(draft)
    holder = document["steps"][-1] if earlier else document
    holder["expected"] = _expected(project, observation, picks)
    captured = read_case(project, case.automation, document)
    simulated = (project.actions.get(c.name) for c in observation.calls if c.how is How.SIMULATED)
    if is_action or any(each and isinstance(each.simulate, Simulator) for each in simulated):
        return captured  # trying it out would be a second effect, or would start a script
    result = run_case(project, captured, RunOptions())
    if result.verdict is not Verdict.PASSED:
        message = f"This run cannot be saved as a test, because it would not pass: {result.message}"
        raise ProblemsError([Problem("", 0, message)])
    return captured


def _mocks(case: Case, journal: Sequence[Entry]) -> Iterator[Mock]:
    # An action that was partly stubbed or simulated keeps the mocks that told its calls apart.
    unmocked = {
        e.name for e in journal if isinstance(e, Call) and e.how in (How.STUBBED, How.SIMULATED)
    }
    mocked = {e.name for e in journal if isinstance(e, Call) and e.how is How.MOCKED}
    yield from (
        m for m in case.mocks if isinstance(m, ActionMock) and m.action in unmocked & mocked
    )
    groups: dict[tuple[type, object], list[ActionMock | AiMock | HumanMock]] = {}
    for entry in journal:
        if not (isinstance(entry, Call) and (entry.name in unmocked or entry.how is How.BLOCKED)):
            asked = (entry.key, entry.question) if isinstance(entry, AiAnswer) else entry.name
            groups.setdefault((type(entry), asked), []).append(mock_for(entry))
    for answers in groups.values():
        if len(set(map(pack, answers))) == 1:
            yield answers[0]
        else:
            yield from (replace(each, times=1) for each in answers)


def _expected(project: ParsedProject, observed: Observation, picks: Picks) -> dict[str, Any]:
    def assertion(key: str) -> dict[str, Any]:
        value = read(observed.context, key)
        return {"key": key} | (
            {"isNull": True} if value is None else {"equals": literal_document(value)}
        )

    rules = {
        "matched": [name for name in picks.rules if name in observed.rules],
        "notMatched": [name for name in picks.rules if name not in observed.rules],
    }
    # A stub's warning asks for a mock, and adding one must not fail the case.
    stubbed = any(call.how is How.STUBBED for call in observed.calls)
    forbidden = [name for name in picks.calls if name not in called(observed)]
    expected = {
        "assertions": list(map(assertion, picks.keys)),
        "rules": {key: names for key, names in rules.items() if names},
        "calls": list(_calls(project, [c for c in made_calls(observed) if c.name in picks.calls])),
        "capabilities": {"forbidden": forbidden} if forbidden else None,
        "errors": bool(observed.errors),
        "facts": {"errors": observed.errors} if observed.errors else None,
    }
    found: dict[str, Any] = {key: value for key, value in expected.items() if value}
    # When nothing happened, that is the outcome to hold on to.
    found = found or {"facts": {"rules": observed.rules}, "errors": False}
    return found | ({"warnings": True} if observed.warnings and not stubbed else {})


def _calls(project: ParsedProject, calls: list[Call]) -> Iterator[dict[str, Any]]:
    def includes(call: Call, other: Call) -> bool:
        given = other.inputs.items()
        return call.name == other.name and all(
            equal(call.inputs.get(k), v, project.zone) for k, v in given
        )

    for call in {pack((call.name, call.inputs)): call for call in calls}.values():
        inputs = {key: literal_document(value) for key, value in call.inputs.items()}
        times = sum(includes(other, call) for other in calls)
        yield {"name": call.name} | ({"with": inputs} if inputs else {}) | {"times": times}


def capture_execution(
    released: ParsedProject, name: str, observed: Observation, case_id: str, rules: Collection[str]
) -> Case:
    """A case that passes on `released`. It names only `rules`: the draft may have lost others."""
    picks = default_picks(observed)
    picks = replace(picks, rules=tuple(each for each in picks.rules if each in rules))
    return capture(released, Case(name, case_id, (CaseStep(),)), observed, case_id, picks)


def capture_transcript(
    project: ParsedProject, assistant: Assistant, transcript: Transcript, case_id: str
) -> Case:
    document = transcript_document(Stage(project, assistant), transcript)
    return read_case(project, assistant.name, document | {"caseId": case_id})


def transcript_document(stage: Stage, transcript: Transcript) -> dict[str, Any]:
    """One that went wrong must not do so again. One that went well must go the same way."""
    named = {"caseId": transcript_case_id(transcript)}
    if transcript.went_wrong:
        found = suggest_cases([transcript], stage)
        if not found.cases:
            raise _refusal(found.left_out[0].reason if found.left_out else "The user said nothing.")
        return found.cases[0].document | named
    turns = [turn for turn in transcript.turns if not turn.is_greeting]
    if not all(turn.message for turn in turns):
        raise _refusal("The user sent a card or a file on the way, which a case cannot do.")
    staged = stage.set(turns)
    for step, turn in zip(staged.steps, turns, strict=True):
        step["expected"] = _really_expected(stage, turn)
    if not any(step["expected"] for step in staged.steps):
        raise _refusal("It has no reply to anything that the user said.")
    heading = {
        "description": "A real conversation in which no turn went wrong.",
        "tags": ["from-transcript"],
        "metadata": {"transcripts": [transcript.id]},
    }
    return staged.document(named | heading)


def transcript_case_id(transcript: Transcript) -> str:
    return f"transcript-{transcript.id[:8]}"


def _really_expected(stage: Stage, turn: Turn) -> dict[str, Any]:
    """Behaviour and grounding. Wording differs from run to run, so only a reply is asked for."""
    # One that is defined here cannot have another agent's tools, topics or sources.
    known = [(c.name if stage.is_remote else stage.tool(c), c.how) for c in turn.calls]
    made = [name for name, how in known if name and how is not How.BLOCKED]
    refused = [name for name, how in known if name and how is How.BLOCKED and not stage.is_remote]
    expected = {
        "capabilities": {"required": list(dict.fromkeys(made))} if made else None,
        "blocked": list(dict.fromkeys(refused)),
        "usedTopic": stage.is_remote and list(dict.fromkeys(turn.topics)),
        "citedKnowledge": stage.is_remote and list(dict.fromkeys(turn.citations)),
        "minLength": 1 if turn.replies and not refused else None,  # a no may end the turn
    }
    return {key: value for key, value in expected.items() if value}


def _refusal(reason: str) -> ProblemsError:
    return ProblemsError([Problem("", 0, f"This conversation cannot become a case. {reason}")])
