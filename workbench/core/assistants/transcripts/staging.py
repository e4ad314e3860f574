"""Sets a conversation up to happen again: its messages, its approvals, and mocks for its tools."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from workbench.core.assistants.tools import Tools
from workbench.core.assistants.transcripts.masking import StandIns
from workbench.core.assistants.transcripts.parsing import embedded
from workbench.core.assistants.transcripts.records import Turn
from workbench.core.connections import PYTHON, Role, plays
from workbench.core.faults import BadValue
from workbench.core.language.codec import to_json
from workbench.core.language.values import Context, Value
from workbench.core.model.definitions import ASK, SEARCH, Assistant
from workbench.core.model.observation import RETURNS, Call, How, as_outputs, as_result
from workbench.core.model.project import ParsedProject

Document = dict[str, Any]
_PROSE = 4  # words; a model never writes such an input the same way twice


class Staged(NamedTuple):
    """A step for each turn. `notes` say what of the conversation the case does not have."""

    steps: list[Document]
    mocks: list[Document]
    notes: list[str]

    def document(self, heading: Document) -> Document:
        metadata = heading["metadata"] | ({"notes": self.notes} if self.notes else {})
        mocks = {"mocks": self.mocks} if self.mocks else {}
        body = self.steps[0] if len(self.steps) == 1 else {"steps": self.steps}
        return heading | {"metadata": metadata} | mocks | body


class _Answered(NamedTuple):
    inputs: Context
    answer: Document | None  # a mock's `outputs` or `error`


class Stage:
    """The assistant that is to have the conversation again."""

    def __init__(self, project: ParsedProject, assistant: Assistant) -> None:
        self.assistant = assistant
        self.tools = Tools.of(project, assistant)
        self.is_remote = any(project.is_remote(assistant.name, e) for e in project.environments)
        connection = project.connection(assistant.connection, project.default_environment)
        self.type = connection.type if connection else ""

    def tool(self, call: Call) -> str | None:
        """Its name here. A model knows `crm.save` as `crm_save`."""
        names = (call.name, self.tools.real_names.get(call.name), *call.aliases)
        return next((name for name in names if name in self.tools.actions), None)

    def set(self, turns: Sequence[Turn]) -> Staged:
        stand_ins, prompts = StandIns(), ("", *(turn.reply for turn in turns))
        # The messages come first, since their words tell an order's number from a phone's.
        steps: list[Document] = [
            {"input": {"message": stand_ins.text(turn.message, prompt)}}
            for turn, prompt in zip(turns, prompts, strict=False)
        ]
        if self.is_remote:
            return Staged(steps, [], [])
        answered: dict[str, list[_Answered]] = {}
        notes = [f"Seen only in part: {why}." for turn in turns for why in turn.gaps]
        for turn, step in zip(turns, steps, strict=True):
            for at, call in enumerate(turn.calls):
                if (name := self.tool(call)) is None:
                    notes += [self._lacking(call.name)] * (call.name not in (ASK, SEARCH))
                    continue
                is_made = call.how is not How.BLOCKED
                # That it came to an end shows that it was let through.
                was_allowed = call.has_ended and self.tools.actions[name].needs_approval
                if was_allowed or call.name in turn.approved or not is_made:
                    approval = {"when": {"capability": name}, "value": is_made}
                    step.setdefault("approvals", []).append(approval)
                if is_made:
                    answer = stand_ins.data(self._answer(name, turn, at))
                    given = _Answered(stand_ins.data(call.inputs), answer)
                    answered.setdefault(name, []).append(given)
                    notes += [f"A call of {name} has no whole result. Add a mock."] * (not answer)
        mocks = [{"action": n} | mock for n, calls in answered.items() for mock in _mocks(calls)]
        return Staged(steps, mocks, list(dict.fromkeys(notes)))

    def _lacking(self, name: str) -> str:
        return (
            f"{name} has no mock, since it is not among the tools of {self.assistant.file}. If it "
            "should be, declare it as an action, list it there, and save the conversation again."
        )

    def _answer(self, name: str, turn: Turn, at: int) -> Document | None:
        call = turn.calls[at]
        # A result that says more than its error is given whole, as it was.
        if call.error and not (call.outputs and "error" in call.outputs and len(call.outputs) > 1):
            return {"error": call.error}
        outputs = turn.results[at] if turn.results else call.outputs
        if outputs is None:
            return None
        if not turn.results and outputs.keys() == {"result"}:  # how a call shows what is no mapping
            outputs = as_outputs(outputs["result"])
        result = self._parsed(name, as_result(outputs))
        # Among a mock's outputs, a key with a dot would be read as a path.
        has_paths = isinstance(result, dict) and any("." in key for key in result)
        return {"outputs": {RETURNS: result} if has_paths else as_outputs(result)}

    def _parsed(self, name: str, result: Value) -> Value:
        """Text reaches the model as it is, while each framework writes a value in its own way."""
        if not isinstance(result, str) or result[:1] not in ("{", "[") or self.type == PYTHON:
            return result
        try:
            value = embedded(result)
        except BadValue:
            return result
        is_read = self.tools.actions[name].outputs or (self.type and plays(self.type, Role.AGENT))
        return value if is_read or to_json(value).decode() == result else result


def _mocks(calls: list[_Answered]) -> Iterator[Document]:
    """Told apart by as few inputs as will do, and then by their order. The last answer stays."""
    groups, keys = [calls], list[str]()
    for key in dict.fromkeys(key for call in calls for key in call.inputs):
        if key.isidentifier() and all(_is_steady(call.inputs.get(key)) for call in calls):
            finer = [part for group in groups for part in _split(group, key)]
            if any(_differ(group) and _split(group, key)[1:] for group in groups):
                groups, keys = finer, [*keys, key]
    for group in groups:
        clauses = [_clause(key, group[0].inputs.get(key)) for key in keys]
        when = {"when": {"all": clauses} if clauses[1:] else clauses[0]} if clauses else {}
        answers = [call.answer for call in group if call.answer]
        for at, answer in enumerate(answers if _differ(group) else answers[:1], 1):
            is_open = not _differ(group) or at == len(group)
            yield when | ({} if is_open else {"times": 1}) | answer


def _differ(calls: list[_Answered]) -> bool:
    return len({to_json(call.answer) for call in calls}) > 1


def _split(calls: list[_Answered], key: str) -> list[list[_Answered]]:
    parts: dict[bytes, list[_Answered]] = {}
    for call in calls:
        parts.setdefault(to_json(call.inputs.get(key)), []).append(call)
    return list(parts.values())


def _is_steady(value: Value) -> bool:
    return (
        len(value.split()) < _PROSE if isinstance(value, str) else type(value) not in (dict, list)
    )


def _clause(key: str, value: Value) -> Document:
    return {"key": key} | ({"isNull": True} if value is None else {"equals": value})
