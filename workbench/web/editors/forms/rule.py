"""The rule builder, and the builder of the steps that a rule does."""

from collections.abc import Sequence
from dataclasses import dataclass

from workbench.core.formats.written import verb_of
from workbench.core.yaml import edits
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import TRUE, Tree, find
from workbench.web.editors.forms import fields, lookups, operands
from workbench.web.editors.forms.conditions import Conditions
from workbench.web.editors.forms.declarations import listed
from workbench.web.editors.forms.vocabulary import Vocabulary
from workbench.web.editors.forms.widgets import At, Button, Group, Line, Menu, Widget, Words

ORDER = (
    "name",
    "description",
    "priority",
    "enabled",
    "effective",
    "expires",
    "acceptRisk",
    "when",
    "then",
    "else",
)


@dataclass(frozen=True)
class Verb:
    label: str
    offer: str
    icon: str
    start: Tree
    extras: tuple[str, ...] = ()


VERBS = {
    "set": Verb("Set", "Set a key", "pencil", {"": ""}),
    "append": Verb("Add to list", "Add to a list", "list", {"": ""}),
    "call": Verb("Call", "Call an action", "zap", "", ("with",)),
    "human": Verb("Ask a person", "Ask a person", "user", "", ("prompt", "timeout", "outputs")),
    "run": Verb("Run", "Run another rule set", "workflow", ""),
    "do": Verb("Do", "Do an action set", "layers", ""),
    "lookup": Verb("Look up", "Look up in a table", "table", "", lookups.OPTIONS),
    "warn": Verb("Warn", "Warn", "triangle-alert", ""),
    "fail": Verb("Fail", "Fail with an error", "circle-x", ""),
    "stop": Verb("Stop", "Stop this rule set", "square", TRUE),
}
NEW_STEPS: Tree = [{"set": VERBS["set"].start}]
# The mapping that a step can be given more keys in, and what that button says.
_GROWS = {
    "set": ("set", "Add another key"),
    "append": ("append", "Add another key"),
    "call": ("with", "Pass an input"),
    "lookup": ("default", "Add a default for no match"),
}
_ALIKE = ({"set", "append"}, {"warn", "fail"})


@dataclass(frozen=True)
class Steps:
    words: Vocabulary

    def section(self, at: At, title: str, order: tuple[str, ...]) -> Group:
        steps = at.members()
        offers = [
            Button(
                at.id(f"add-{name}"),
                verb.offer,
                verb.icon,
                fields.appending(at.path, {name: verb.start}, order),
            )
            for name, verb in VERBS.items()
        ]
        children = [self._step(step, _actions(at, step, len(steps))) for step in steps]
        return Group("section", children, title, adders=[Menu(at.id("add"), "Step", offers)])

    def _step(self, at: At, actions: list[Button]) -> Line | Group:
        if (name := verb_of(at.value)) is None:
            return fields.as_written(at, "Step", actions[-1].edit)

        def change(text: str, chosen: str) -> str:
            if {name, chosen} in _ALIKE:
                return edits.rename(text, (*at.path, name), chosen)
            return edits.replace(text, at.path, {chosen: VERBS[chosen].start})

        if name in _GROWS:
            key, label = _GROWS[name]
            more = fields.blank_entry((*at.path, key))
            actions.insert(0, Button(at.id("add-key"), label, "plus", more))
        options = [(key, verb.label) for key, verb in VERBS.items()]
        head = Line([fields.select(at.id("verb"), "Step", name, options, change)], actions)
        kept = fields.kept(at, (name, *VERBS[name].extras))
        return Group("step", [*self._lines(at, name), *kept], head=head)

    def _lines(self, at: At, name: str) -> Sequence[Widget]:
        place = at / name
        if name in ("set", "append"):
            if not isinstance(place.value, dict):
                return [fields.as_written(place, "Keys")]
            return self._pairs(place, "Key", "keys", "to" if name == "set" else "gets", fewest=1)
        if name == "call":
            return self._call(at)
        if name == "human":
            keys = (name, *VERBS[name].extras)
            wait = fields.optional(at / "timeout", "Timeout", keys, "never, or e.g. 3 days")
            return [
                Line([fields.entry(place, "Name of the step", fields.TEXT, "wide")]),
                Line(operands.operand(at / "prompt", "Prompt", fields.TEXT)),
                Line([Words("Time out after"), wait]),
                listed(at / "outputs", "Answer field", ()),
            ]
        if name == "lookup":
            defaults = self._pairs(at / "default", "Default", "keys", "to")
            for line in defaults:
                line.parts.insert(0, Words("Default"))
            return [*lookups.lines(at, self.words), *defaults]
        if name == "run":
            return [Line([fields.pick(place, "Rule set", self.words.rule_sets)])]
        if name == "do":
            return [Line([fields.pick(place, "Action set", self.words.action_sets)])]
        if name == "stop":
            return [Line([Words("No later rule of this rule set runs.")])]
        return [Line(operands.operand(place, "Message", fields.TEXT))]

    def _call(self, at: At) -> list[Line]:
        action = fields.pick(at / "call", "Action", self.words.actions)
        choose = action.change

        def change(text: str, name: str) -> str:
            """Start its inputs from the keys of the same names."""
            text, passed = choose(text, name), (*at.path, "with")
            inputs: Tree = {key: {"key": key} for key in self.words.actions.get(name, ())}
            fresh = inputs and not find(read(text), passed)
            return edits.set_value(text, passed, inputs) if fresh else text

        action.change = change
        inputs = self.words.inputs_list(action.value)
        return [Line([action]), *self._pairs(at / "with", "Input", inputs, "from")]

    def _pairs(self, at: At, label: str, suggests: str, link: str, fewest: int = 0) -> list[Line]:
        lines = []
        for place in at.entries():
            key = str(place.path[-1])
            values, keys = self.words.values_list(key), self.words.other_keys(key)
            is_number = self.words.reading_of(key) is fields.NUMBER
            reading = fields.NUMBER if is_number else fields.VALUE
            parts = operands.operand(place, "Value", reading, values, keys)
            line = Line([fields.key_name(place, label, suggests), Words(link), *parts])
            if len(at.keys) > fewest:
                remove = fields.pruning(place.path, len(at.path) - 1)
                line.actions.append(fields.remover(place, f"Remove this {label.lower()}", remove))
            lines.append(line)
        return lines


def _actions(steps: At, at: At, count: int) -> list[Button]:
    position, actions = at.path[-1], []
    if isinstance(position, int):
        actions = [fields.moving(at, by) for by in (-1, 1) if 0 <= position + by < count]
    remove = fields.pruning(at.path, len(steps.path) - 1)
    return [*actions, fields.remover(at.named(f"{at.name}.step"), "Remove this step", remove)]


def rule_form(top: At, position: int, words: Vocabulary) -> list[Widget]:
    at = (top / "rules" / position).named("rule")
    if not isinstance(at.value, dict):
        return [fields.as_written(at, "Rule")] if at.is_written else []
    why, day = "Why this rule exists (optional)", "YYYY-MM-DD"
    facts = [
        fields.entry(at / "name", "Name", fields.TEXT, "wide"),
        fields.optional(at / "priority", "Priority", ORDER, "0", "short", fields.VALUE),
        fields.optional(at / "effective", "From", ORDER, day, "date", fields.VALUE),
        fields.optional(at / "expires", "Until (excluded)", ORDER, day, "date", fields.VALUE),
        fields.optional(at / "description", "Description", ORDER, why, "full"),
    ]
    form = [
        Group("fields", facts),
        Conditions(words).section(at / "when", ORDER),
        Steps(words).section(at / "then", "Then", ORDER),
    ]
    if "else" in at.keys or (top / "mode").value != "inference":
        form.append(Steps(words).section(at / "else", "Otherwise", ORDER))
    why = "Why AI may cause an irreversible call here without a person (optional)"
    risk = fields.optional(at / "acceptRisk", "Accepted risk", ORDER, why, "full")
    return [*form, Group("fields", [risk]), *fields.kept(at, ORDER)]
