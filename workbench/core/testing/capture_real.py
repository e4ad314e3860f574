"""Save as test, for what really happened: a live execution, or a transcript."""

from collections.abc import Collection
from typing import Any

from msgspec.structs import replace

from workbench.core.assistants.transcripts import Transcript, suggest_cases
from workbench.core.assistants.transcripts.masking import mask
from workbench.core.assistants.transcripts.records import Turn
from workbench.core.formats.cases import read_case
from workbench.core.model.cases import Case, CaseStep
from workbench.core.model.definitions import Assistant
from workbench.core.model.observation import Observation
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import Project
from workbench.core.testing.capture import capture, default_picks


def capture_execution(
    released: Project, name: str, observed: Observation, case_id: str, rules: Collection[str]
) -> Case:
    """A case that passes on `released`. It names only `rules`: the draft may have lost others."""
    picks = default_picks(observed)
    picks = replace(picks, rules=tuple(each for each in picks.rules if each in rules))
    return capture(released, Case(name, case_id, (CaseStep(),)), observed, case_id, picks)


def capture_transcript(
    project: Project, assistant: Assistant, transcript: Transcript, case_id: str
) -> Case:
    """One that went wrong must not do so again. One that went well must go the same way."""
    if transcript.went_wrong:
        found = suggest_cases([transcript])
        if not found.cases:
            raise _refusal(found.left_out[0].reason if found.left_out else "The user said nothing.")
        return replace(found.cases[0].as_case(assistant.name), case_id=case_id)
    is_remote = any(project.is_remote(assistant.name, each) for each in project.environments)
    steps, prompt = [], ""
    for turn in transcript.turns:
        if turn.message:
            given = {"message": mask(turn.message, prompt)}
            steps.append({"input": given, "expected": _expected(assistant, is_remote, turn)})
        elif not turn.is_greeting:
            raise _refusal("The user sent a card or a file on the way, which a case cannot do.")
        prompt = turn.reply
    if not any(step["expected"] for step in steps):
        raise _refusal("It has no reply to anything that the user said.")
    document = {
        "caseId": case_id,
        "description": "A real conversation in which no turn went wrong.",
        "tags": ["from-transcript"],
        "metadata": {"transcripts": [transcript.id]},
    }
    return read_case(
        project, assistant.name, document | (steps[0] if len(steps) == 1 else {"steps": steps})
    )


def _expected(assistant: Assistant, is_remote: bool, turn: Turn) -> dict[str, Any]:
    """Behaviour and grounding. Wording differs from run to run, so only a reply is asked for."""
    # One that is defined here cannot have another agent's tools, topics or sources.
    tools = [name for name in turn.tools if is_remote or name in assistant.tools]
    expected = {
        "capabilities": {"required": list(dict.fromkeys(tools))} if tools else None,
        "usedTopic": is_remote and list(dict.fromkeys(turn.topics)),
        "citedKnowledge": is_remote and list(dict.fromkeys(turn.citations)),
        "minLength": 1 if turn.replies else None,
    }
    return {key: value for key, value in expected.items() if value}


def _refusal(reason: str) -> ProblemsError:
    return ProblemsError([Problem("", 0, f"This conversation cannot become a case. {reason}")])
