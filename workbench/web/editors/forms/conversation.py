"""The turns of an assistant's case: what is said, answered and approved in each.

Also the script in the model's place: what it calls and replies, in order.
"""

from dataclasses import dataclass
from functools import partial

from workbench.core.yaml import edits
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import TRUE, Path, Tree, find
from workbench.web.editors.forms import fields, typed
from workbench.web.editors.forms.expectations import Expectations
from workbench.web.editors.forms.vocabulary import Vocabulary
from workbench.web.editors.forms.widgets import At, Button, Edit, Field, Group, Line, Widget, Words

TURN = ("input", "answers", "approvals", "expected")
_INPUT = ("message", "actor", "context", "executionPath")
_CONVERSING = ("workHub", "work", "work.start", "intent")
_QUESTIONS = {
    "key": "The question with key",
    "prompt": "A question containing",
    "any": "Any question",
}
_MATCHES: dict[str, Path] = {"key": ("questionKey",), "prompt": ("prompt", "contains")}
_VERDICTS = {"true": "Approve", "approve": "Approve", "false": "Reject", "reject": "Reject"}


def turns(data: Tree, words: Vocabulary, order: tuple[str, ...]) -> list[Widget]:
    """`order` is that of the case's keys."""
    steps = find(data, ("steps",))
    if steps is None:
        return TurnForm(words, At(), data, order).build("Message", "Expected", [])
    listed = fields.members(At() / "steps", steps)
    form: list[Widget] = []
    for number, (at, step) in enumerate(listed, 1):
        remove = [fields.remover(at, f"Remove turn {number}")] if len(listed) > 1 else []
        form += TurnForm(words, at, step, TURN).build(
            f"Turn {number}", f"Expected after turn {number}", remove
        )
        form += fields.kept(step, TURN)
    return form


def step_adder(label: str, given: Tree) -> Group:
    def add(text: str) -> str:
        if find(read(text), ("steps",)) is None:
            text = edits.nest(text, TURN, "steps")
        return fields.appending(("steps",), {"input": given})(text)

    return Group("section next-turn", [], adders=[Button("f.steps:add", label, "plus", add)])


@dataclass(frozen=True)
class TurnForm:
    words: Vocabulary
    at: At
    step: Tree
    order: tuple[str, ...]

    def build(self, title: str, expected_title: str, actions: list[Button]) -> list[Widget]:
        answers, approvals = self.at / "answers", self.at / "approvals"
        lines: list[Line | Group | Field] = [
            *self.given(),
            *(self._answer(*one) for one in fields.members(answers, find(self.step, ("answers",)))),
            *(
                self._approval(*one)
                for one in fields.members(approvals, find(self.step, ("approvals",)))
            ),
        ]
        answer = fields.appending(
            answers.path, {"when": {"prompt": {"contains": ""}}, "value": ""}, self.order
        )
        approval = fields.appending(
            approvals.path, {"when": {"capability": ""}, "value": TRUE}, self.order
        )
        said = Group("section turn", lines, title, Line([], actions) if actions else None)
        if not self.words.is_remote:
            said.adders = [
                Button(answers.id("add"), "Answer to a question", "plus", answer),
                Button(approvals.id("add"), "Approval", "plus", approval),
            ]
        expected = Expectations(self.words, self.at / "expected", find(self.step, ("expected",)))
        return [said, expected.section(expected_title)]

    def given(self) -> list[Line | Group]:
        return [Group("fields", self._input()), *fields.kept(find(self.step, ("input",)), _INPUT)]

    def _input(self) -> list[Line | Group | Field]:
        message = self._given(("message",), "What the user says", fields.TEXT, "full", "Hello")
        message.kind = "area"
        shown: list[Line | Group | Field] = [
            message,
            self._given(("actor", "id"), "Actor", fields.TEXT, "", "Who says it"),
            self._given(("actor", "roles"), "Roles", fields.NAMES, "", "None"),
            self._given(("context",), "Context", fields.PAIRS, "wide", "name: value"),
        ]
        path = find(self.step, ("input", "executionPath"))
        if path is not None or self.words.documents:
            ways = {"": "Converse", "search": "Only search the knowledge"}
            if path in _CONVERSING:
                ways[str(path)] = f"Converse ({path})"
            shown.append(fields.option(self.at / "input" / "executionPath", path, "Path", ways))
        return shown

    def _given(
        self, path: Path, label: str, reading: fields.FieldReading, style: str, hint: str
    ) -> Field:
        holder = at = self.at / "input"
        for step in path:
            at /= step

        def change(text: str, entered: str) -> str:
            if not entered.strip():
                return fields.pruning(at.path, len(self.at.path))(text)
            value = reading.parse(entered)
            if find(read(text), holder.path) is None:
                for key in reversed(path):
                    value = {str(key): value}
                return edits.set_value(text, holder.path, value, self.order)
            return edits.set_value(text, at.path, value, _INPUT)

        field = fields.entry(
            at, find(self.step, ("input", *path)), label, reading, placeholder=hint, style=style
        )
        field.change = change
        return field

    def _remover(self, at: At, what: str) -> list[Button]:
        return [
            fields.remover(at, f"Remove this {what}", fields.pruning(at.path, len(self.at.path)))
        ]

    def _answer(self, at: At, answer: Tree) -> Line:
        kind, matched = _question_of(answer)
        if not kind:
            return fields.as_written(at, answer, "Answer", self._remover(at, "answer")[0].edit)

        def change(text: str, chosen: str) -> str:
            when = (*at.path, "when")
            kept = _question_of(find(read(text), at.path) or {})[1] or ""
            if chosen == "any":
                return edits.remove(text, when)
            wanted: Tree = (
                {"questionKey": kept} if chosen == "key" else {"prompt": {"contains": kept}}
            )
            return edits.set_value(text, when, wanted, ("when", "value"))

        parts: list[Field | Words] = [
            fields.select(at.id("kind"), "Which question", kind, _QUESTIONS.items(), change, "fit")
        ]
        if kind != "any":
            place = At((*at.path, "when", *_MATCHES[kind]), f"{at.name}.when")
            label, suggests = ("Key", "tools") if kind == "key" else ("Words", "")
            parts.append(fields.entry(place, matched, label, fields.TEXT, suggests=suggests))
        value = fields.entry(at / "value", find(answer, ("value",)), "Answer", style="wide")
        return Line([*parts, Words("gets"), value], self._remover(at, "answer"))

    def _approval(self, at: At, approval: Tree) -> Line:
        when, tool = find(approval, ("when",)), find(approval, ("when", "capability"))
        verdict = _VERDICTS.get(typed.shown_text(find(approval, ("value",))).lower())
        inputs = find(when, ("inputs",))
        known = {"capability": tool} | ({"inputs": inputs} if isinstance(inputs, dict) else {})
        if not verdict or not (when is None or (isinstance(tool, str) and when == known)):
            return fields.as_written(
                at, approval, "Approval", self._remover(at, "approval")[0].edit
            )

        def decide(text: str, chosen: str) -> str:
            return edits.set_value(text, (*at.path, "value"), chosen.lower())

        options = [(word, word) for word in ("Approve", "Reject")]
        choice = fields.select(
            (at / "value").id("value"), "Decision", verdict, options, decide, "fit"
        )
        if when is None:
            return Line([choice, Words("any one call")], self._remover(at, "approval"))
        which = fields.pick(at / "when" / "capability", tool, "Tool", self.words.capabilities)
        given = fields.entry(
            at / "when" / "inputs",
            inputs,
            "Only with these inputs",
            fields.PAIRS,
            order=(),
            placeholder="with any inputs",
            style="mono wide",
        )
        return Line([choice, which, given], self._remover(at, "approval"))


def _question_of(answer: Tree) -> tuple[str, "Tree | None"]:
    """Which of _QUESTIONS the answer is for, if any, and the text that it looks for."""
    if not isinstance(answer, dict) or answer.keys() - {"when", "value"}:
        return "", None
    match answer.get("when"):
        case None:
            return "any", None
        case {"questionKey": str(key), **rest} if not rest:
            return "key", key
        case {"prompt": {"contains": str(words), **more}, **rest} if not rest and not more:
            return "prompt", words
    return "", None


_LIVE = "None: the real model answers. A script needs no key, and proves only the guards."


def script_section(data: Tree, order: tuple[str, ...]) -> Group:
    mocks = enumerate(typed.as_list(find(data, ("mocks",))))
    # Named by their own count, since the action mocks around them come and go in the same request.
    positions = [position for position, mock in mocks if find(mock, ("model",)) is not None]
    places = [At(("mocks", at, "model"), f"f.script.{n}") for n, at in enumerate(positions)]
    lines: list[Line | Group | Field] = []
    for place in places:
        steps = fields.members(place, find(data, place.path))
        for position, (at, step) in enumerate(steps):
            gone = at.path if len(steps) > 1 else place.path[:-1]
            lines.append(_step(at, step, position, fields.pruning(gone, 0)))

    def adder(key: str, label: str) -> Button:
        step: Tree = {key: ""}
        edit = fields.appending(("mocks",), {"model": [step]}, order)
        if places:
            edit = fields.appending(places[-1].path, step)
        return Button(f"f.script:add-{key}", label, "plus", edit)

    return Group(
        "section",
        lines or [Line([Words(_LIVE, "hint")])],
        "Scripted model",
        adders=[adder("call", "Tool call"), adder("reply", "Reply")],
    )


def _step(at: At, step: Tree, position: int, remove: Edit) -> Line:
    actions = [fields.remover(at, "Remove this step", remove)]
    if position:
        up = partial(edits.move, path=at.path[:-1], source=position, target=position - 1)
        actions.insert(0, Button(at.id("up"), "Move up", "arrow-up", up))
    keys = set(step) if isinstance(step, dict) else set()
    if keys == {"reply"}:
        reply = fields.entry(
            at / "reply", find(step, ("reply",)), "Reply", fields.TEXT, style="wide"
        )
        reply.kind = "area"
        return Line([Words("Replies", "verb"), reply], actions)
    if keys - {"with"} != {"call"}:
        return fields.as_written(at, step, "Step", remove)
    # Any name may be typed: a call to a tool that the assistant lacks is a thing to test.
    tool = fields.entry(
        at / "call", find(step, ("call",)), "Tool", fields.TEXT, suggests="calls", style="mono key"
    )
    inputs = fields.entry(
        at / "with",
        find(step, ("with",)),
        "Inputs of the call",
        fields.PAIRS,
        order=("call", "with"),
        placeholder="name: value",
        style="mono wide",
    )
    inputs.kind = "area"
    return Line([Words("Calls", "verb"), tool, inputs], actions)
