"""The rule builder, and the builder of the steps that a rule does."""

from dataclasses import dataclass
from functools import partial

from workbench.core.yaml import edits
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import FALSE, TRUE, Tree, find
from workbench.web.editors.forms import fields, lookups, operands, typed
from workbench.web.editors.forms.conditions import Conditions
from workbench.web.editors.forms.declarations import listed
from workbench.web.editors.forms.vocabulary import Vocabulary
from workbench.web.editors.forms.widgets import At, Button, Field, Group, Line, Menu, Widget, Words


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
_ALIKE = ({"set", "append"}, {"warn", "fail"})


def verb_of(step: Tree) -> str | None:
    found = [key for key in step if key in VERBS] if isinstance(step, dict) else []
    return found[0] if len(found) == 1 else None


@dataclass(frozen=True)
class Steps:
    words: Vocabulary

    def section(self, at: At, value: "Tree | None", title: str, order: tuple[str, ...]) -> Group:
        steps = fields.members(at, value)
        offers = [
            Button(
                at.id(f"add-{name}"),
                verb.offer,
                verb.icon,
                fields.appending(at.path, {name: verb.start}, order),
            )
            for name, verb in VERBS.items()
        ]
        children: list[Line | Group | Field] = [
            self._step(place, step, _actions(at, place, len(steps))) for place, step in steps
        ]
        return Group("section", children, title, adders=[Menu(at.id("add"), "Step", offers)])

    def _step(self, at: At, step: Tree, actions: list[Button]) -> Line | Group:
        name = verb_of(step)
        if name is None or not isinstance(step, dict):
            return fields.as_written(at, step, "Step", actions[-1].edit)

        def change(text: str, chosen: str) -> str:
            if {name, chosen} in _ALIKE:
                return edits.rename(text, (*at.path, name), chosen)
            return edits.replace(text, at.path, {chosen: VERBS[chosen].start})

        options = [(key, verb.label) for key, verb in VERBS.items()]
        head = Line([fields.select(at.id("verb"), "Step", name, options, change)], actions)
        group = Group("step", list(self._lines(at, name, step)), head=head)
        if name == "human":
            group.children.append(listed(at / "outputs", step.get("outputs"), "Answer field", ()))
        group.children += fields.kept(step, (name, *VERBS[name].extras))
        if name in ("set", "append"):
            more = fields.blank_entry((*at.path, name))
            actions.insert(0, Button(at.id("add-key"), "Add another key", "plus", more))
        if name == "call":
            more = fields.blank_entry((*at.path, "with"))
            actions.insert(0, Button(at.id("add-key"), "Pass an input", "plus", more))
        if name == "lookup":
            more = fields.blank_entry((*at.path, "default"))
            actions.insert(0, Button(at.id("add-key"), "Add a default for no match", "plus", more))
        return group

    def _lines(self, at: At, name: str, step: dict[str, Tree]) -> list[Line]:
        place, value = at / name, step[name]
        if name in ("set", "append"):
            if not isinstance(value, dict):
                return [fields.as_written(place, value, "Keys")]
            return self._pairs(place, value, "Key", "keys", "to" if name == "set" else "gets")
        if name == "call":
            return self._call(at, step)
        if name == "human":
            who = fields.entry(place, value, "Name of the step", fields.TEXT, style="wide")
            prompt = operands.operand(at / "prompt", step.get("prompt", ""), "Prompt", fields.TEXT)
            wait = fields.entry(
                at / "timeout",
                step.get("timeout"),
                "Timeout",
                fields.TEXT,
                order=(name, *VERBS[name].extras),
                placeholder="never, or e.g. 3 days",
            )
            return [Line([who]), Line(prompt), Line([Words("Time out after"), wait])]
        if name == "lookup":
            defaults = self._pairs(
                at / "default", step.get("default"), "Default", "keys", "to", False
            )
            for line in defaults:
                line.parts.insert(0, Words("Default"))
            return [*lookups.lines(at, step, self.words), *defaults]
        if name == "run":
            return [Line([fields.pick(place, value, "Rule set", self.words.rule_sets)])]
        if name == "do":
            return [Line([fields.pick(place, value, "Action set", self.words.action_sets)])]
        if name == "stop":
            return [Line([Words("No later rule of this rule set runs.")])]
        return [Line(operands.operand(place, value, "Message", fields.TEXT))]

    def _call(self, at: At, step: dict[str, Tree]) -> list[Line]:
        action = fields.pick(at / "call", step["call"], "Action", self.words.actions)
        choose = action.change

        def change(text: str, name: str) -> str:
            """Start its inputs from the keys of the same names."""
            text, passed = choose(text, name), (*at.path, "with")
            inputs: Tree = {key: {"key": key} for key in self.words.actions.get(name, ())}
            fresh = inputs and not find(read(text), passed)
            return edits.set_value(text, passed, inputs) if fresh else text

        action.change = change
        inputs = self.words.inputs_list(action.value)
        pairs = self._pairs(at / "with", step.get("with"), "Input", inputs, "from", keeps_one=False)
        return [Line([action]), *pairs]

    def _pairs(
        self,
        at: At,
        value: "Tree | None",
        label: str,
        suggests: str,
        link: str,
        keeps_one: bool = True,
    ) -> list[Line]:
        pairs = fields.entries(at, value)
        lines = []
        for place, operand in pairs:
            key = str(place.path[-1])
            values, keys = self.words.values_list(key), self.words.other_keys(key)
            is_number = self.words.reading_of(key) is fields.NUMBER
            reading = fields.NUMBER if is_number else fields.VALUE
            parts = operands.operand(place, operand, "Value", reading, values, keys)
            line = Line([fields.key_name(place, label, suggests), Words(link), *parts])
            if pairs[1:] or not keeps_one:
                remove = fields.pruning(place.path, len(at.path) - 1)
                line.actions.append(fields.remover(place, f"Remove this {label.lower()}", remove))
            lines.append(line)
        return lines


def _actions(steps: At, at: At, count: int) -> list[Button]:
    actions = []
    position = at.path[-1]
    if isinstance(position, int):
        moves = ((-1, "up", "Move up"), (1, "down", "Move down"))
        for by, way, label in moves:
            if 0 <= position + by < count:
                move = partial(edits.move, path=steps.path, source=position, target=position + by)
                actions.append(Button(at.id(way), label, f"arrow-{way}", move))
    remove = fields.pruning(at.path, len(steps.path) - 1)
    return [*actions, fields.remover(at.named("step"), "Remove this step", remove)]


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


def rule_form(data: Tree, position: int, words: Vocabulary) -> list[Widget]:
    at = At(("rules", position), "rule")
    rule = find(data, at.path)
    if not isinstance(rule, dict):
        return [] if rule is None else [fields.as_written(at, rule, "Rule")]

    def optional(key: str, label: str, placeholder: str, style: str = "") -> Field:
        value = rule.get(key)
        return fields.entry(
            at / key, value, label, order=ORDER, placeholder=placeholder, style=style
        )

    name = fields.entry(at / "name", rule.get("name"), "Name", fields.TEXT, style="wide")
    about = fields.entry(
        at / "description", rule.get("description"), "Description", fields.TEXT, order=ORDER
    )
    about.style, about.placeholder = "full", "Why this rule exists (optional)"
    facts = [
        name,
        optional("priority", "Priority", "0", "short"),
        optional("effective", "From", "YYYY-MM-DD", "date"),
        optional("expires", "Until (excluded)", "YYYY-MM-DD", "date"),
    ]
    steps = Steps(words)
    form: list[Widget] = [
        Group("fields", [*facts, about]),
        Conditions(words).section(at / "when", rule.get("when"), ORDER),
        steps.section(at / "then", rule.get("then"), "Then", ORDER),
    ]
    if "else" in rule or find(data, ("mode",)) != "inference":
        form.append(steps.section(at / "else", rule.get("else"), "Otherwise", ORDER))
    risk = fields.entry(
        at / "acceptRisk",
        rule.get("acceptRisk"),
        "Accepted risk",
        fields.TEXT,
        order=ORDER,
        placeholder="Why AI may cause an irreversible call here without a person (optional)",
        style="full",
    )
    return [*form, Group("fields", [risk]), *fields.kept(rule, ORDER)]


def toggle(text: str, position: int, rule: Tree) -> str:
    path = ("rules", position, "enabled")
    if typed.is_false(find(rule, ("enabled",))):
        return edits.remove(text, path)
    return edits.set_value(text, path, FALSE, ORDER)
