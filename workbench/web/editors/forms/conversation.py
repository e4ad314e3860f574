"""The turns of an assistant's case: what is said, answered and approved in each.

Also the script in the model's place: what it calls and replies, in order.
"""

from dataclasses import dataclass, replace

from workbench.core.yaml import edits
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import TRUE, Path, Tree, find
from workbench.web.editors.forms import case, fields, simulated_user
from workbench.web.editors.forms.expectations import Expectations
from workbench.web.editors.forms.vocabulary import Vocabulary
from workbench.web.editors.forms.widgets import At, Button, Edit, Field, Group, Line, Widget, Words

TURN = ("input", "answers", "approvals", "expected")
OVERALL = "Expected of all turns together"
_INPUT = ("message", "actor", "context", "executionPath")
_CONVERSING = ("workHub", "work", "work.start", "intent")
_QUESTIONS = {
    "key": "The question with key",
    "prompt": "A question containing",
    "any": "Any question",
}
_MATCHES: dict[str, Path] = {"key": ("questionKey",), "prompt": ("prompt", "contains")}
_VERDICTS = {"true": "Approve", "approve": "Approve", "false": "Reject", "reject": "Reject"}
_LIVE = "None: the real model answers. A script needs no key, and proves only the guards."


def turns(top: At, words: Vocabulary) -> list[Widget]:
    if "user" in top.keys and not (top / "steps").is_written:
        brought = TurnForm(
            words, top, case.ORDER, "Opening message, if the model is not to write it"
        )
        return [simulated_user.section(top), *brought.build("What the user brings", OVERALL, [])]
    if not (top / "steps").is_written:
        return TurnForm(words, top, case.ORDER).build("Message", "Expected", [])
    listed = (top / "steps").members()
    form: list[Widget] = []
    for number, at in enumerate(listed, 1):
        remove = [fields.remover(at, f"Remove turn {number}")] if len(listed) > 1 else []
        titles = f"Turn {number}", f"Expected after turn {number}"
        form += [*TurnForm(words, at, TURN).build(*titles, remove), *fields.kept(at, TURN)]
    return form


def overall(top: At, words: Vocabulary, title: str = OVERALL) -> list[Widget]:
    """The `expected` beside `steps`."""
    return (
        [Expectations(words, top / "expected", of_all=True).section(title)]
        if "steps" in top.keys
        else []
    )


def step_adder(label: str, given: Tree, *others: Button) -> Group:
    def add(text: str) -> str:
        if find(read(text), ("steps",)) is None:
            text = edits.nest(text, TURN, "steps")
        return fields.appending(("steps",), {"input": given})(text)

    return Group(
        "section next-turn", [], adders=[Button("f.steps:add", label, "plus", add), *others]
    )


@dataclass(frozen=True)
class TurnForm:
    words: Vocabulary
    at: At
    order: tuple[str, ...]
    says: str = "What the user says"

    def build(self, title: str, expected_title: str, actions: list[Button]) -> list[Widget]:
        answers, approvals = self.at / "answers", self.at / "approvals"
        lines = self.given()
        lines += map(self._answer, answers.members())
        lines += map(self._approval, approvals.members())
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
        return [said, Expectations(self.words, self.at / "expected").section(expected_title)]

    def given(self) -> list[Widget]:
        message = self._given(("message",), self.says, fields.TEXT, "full", "Hello")
        message.kind = "area"
        shown = [
            message,
            self._given(("actor", "id"), "Actor", fields.TEXT, "", "Who says it"),
            self._given(("actor", "roles"), "Roles", fields.NAMES, "", "None"),
            self._given(("context",), "Context", fields.PAIRS, "wide", "name: value"),
        ]
        path = self.at / "input" / "executionPath"
        if path.is_written or self.words.documents:
            ways = {"": "Converse", "search": "Only search the knowledge"}
            if path.value in _CONVERSING:
                ways[path.text] = f"Converse ({path.text})"
            shown.append(fields.option(path, "Path", ways))
        return [Group("fields", shown), *fields.kept(self.at / "input", _INPUT)]

    def _given(
        self, path: Path, label: str, reading: fields.FieldReading, style: str, hint: str
    ) -> Field:
        holder = self.at / "input"
        at = holder.down(path)

        def change(text: str, entered: str) -> str:
            if not entered.strip():
                return self._removing(at)(text)
            value = reading.parse(entered)
            if find(read(text), holder.path) is None:
                for key in reversed(path):
                    value = {str(key): value}
                return edits.set_value(text, holder.path, value, self.order)
            return edits.set_value(text, at.path, value, _INPUT)

        return replace(fields.entry(at, label, reading, style, placeholder=hint), change=change)

    def _removing(self, at: At) -> Edit:
        return fields.pruning(at.path, len(self.at.path))

    def _answer(self, at: At) -> Line:
        (kind, _), when = _question_of(at.value), at / "when"
        if not kind:
            return fields.as_written(at, "Answer", self._removing(at))

        def change(text: str, chosen: str) -> str:
            if chosen == "any":
                return edits.remove(text, when.path)
            _, kept = _question_of(find(read(text), at.path))
            wanted: Tree = (
                {"questionKey": kept} if chosen == "key" else {"prompt": {"contains": kept}}
            )
            return edits.set_value(text, when.path, wanted, ("when", "value"))

        parts: list[Field | Words] = [
            fields.select(at.id("kind"), "Which question", kind, _QUESTIONS.items(), change, "fit")
        ]
        if kind != "any":
            place = when.down(_MATCHES[kind]).named(when.name)
            label, suggests = ("Key", "tools") if kind == "key" else ("Words", "")
            parts.append(fields.entry(place, label, fields.TEXT, suggests=suggests))
        parts += [Words("gets"), fields.entry(at / "value", "Answer", style="wide")]
        return Line(parts, [fields.remover(at, "Remove this answer", self._removing(at))])

    def _approval(self, at: At) -> Line:
        when, value = at / "when", at / "value"
        tool, inputs = when / "capability", when / "inputs"
        verdict = _VERDICTS.get(value.text.lower())
        known = {"capability", "inputs"} if isinstance(inputs.value, dict) else {"capability"}
        names_a_tool = isinstance(tool.value, str) and set(when.keys) == known
        if not verdict or (when.is_written and not names_a_tool):
            return fields.as_written(at, "Approval", self._removing(at))

        def decide(text: str, chosen: str) -> str:
            return edits.set_value(text, value.path, chosen.lower())

        options = [(word, word) for word in ("Approve", "Reject")]
        choice = fields.select(value.id("value"), "Decision", verdict, options, decide, "fit")
        remove = fields.remover(at, "Remove this approval", self._removing(at))
        if not when.is_written:
            return Line([choice, Words("any one call")], [remove])
        which = fields.pick(tool, "Tool", self.words.capabilities)
        given = fields.optional(
            inputs, "Only with these inputs", (), "with any inputs", "mono wide", fields.PAIRS
        )
        return Line([choice, which, given], [remove])


def _question_of(answer: "Tree | None") -> tuple[str, str]:
    """Which of _QUESTIONS the answer is for, if any, and the text that it looks for."""
    if not isinstance(answer, dict) or answer.keys() - {"when", "value"}:
        return "", ""
    match answer.get("when"):
        case None:
            return "any", ""
        case {"questionKey": str(key), **rest} if not rest:
            return "key", key
        case {"prompt": {"contains": str(words), **more}, **rest} if not rest and not more:
            return "prompt", words
    return "", ""


def script_section(top: At) -> Group:
    scripts = [at for mock in (top / "mocks").members() if (at := mock / "model").is_written]
    lines = []
    for number, script in enumerate(scripts):
        # Named by their own count: the action mocks around them come and go in the same request.
        steps = script.named(f"f.script.{number}").members()
        for position, at in enumerate(steps):
            gone = at.path if len(steps) > 1 else script.path[:-1]
            lines.append(_step(at, position, fields.pruning(gone, 0)))

    def adder(key: str, label: str) -> Button:
        step: Tree = {key: ""}
        edit = fields.appending(("mocks",), {"model": [step]}, case.ORDER)
        if scripts:
            edit = fields.appending(scripts[-1].path, step)
        return Button(f"f.script:add-{key}", label, "plus", edit)

    adders = [adder("call", "Tool call"), adder("reply", "Reply")]
    return Group("section", lines or [fields.note(_LIVE)], "Scripted model", adders=adders)


def _step(at: At, position: int, remove: Edit) -> Line:
    actions = [fields.moving(at, -1)] if position else []
    actions.append(fields.remover(at, "Remove this step", remove))
    if at.keys == ["reply"]:
        reply = fields.entry(at / "reply", "Reply", fields.TEXT, "wide")
        return Line([Words("Replies", "verb"), replace(reply, kind="area")], actions)
    if set(at.keys) - {"with"} != {"call"}:
        return fields.as_written(at, "Step", remove)
    # Any name may be typed: a call to a tool that the assistant lacks is a thing to test.
    tool = fields.entry(at / "call", "Tool", fields.TEXT, "mono key", suggests="calls")
    label, order = "Inputs of the call", ("call", "with")
    inputs = fields.optional(at / "with", label, order, "name: value", "mono wide", fields.PAIRS)
    return Line([Words("Calls", "verb"), tool, replace(inputs, kind="area")], actions)
