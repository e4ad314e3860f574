"""The form of what a case expects: a line for each expectation, and a menu of the rest."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import partial

from workbench.core.expectations import KINDS
from workbench.core.expectations.kind import ExpectationTopic, FormEntry
from workbench.core.expectations.outcomes import ExitCode, LifecycleState
from workbench.core.expectations.replies import YES_OR_NO
from workbench.core.yaml import edits
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import Path, Tree, find, to_tree
from workbench.web.editors.forms import fields, operands, stores, typed
from workbench.web.editors.forms.conditions import CLAUSE, Conditions
from workbench.web.editors.forms.vocabulary import Vocabulary
from workbench.web.editors.forms.widgets import At, Button, Edit, Field, Group, Line, Menu, Words

_READINGS = {"text": fields.TEXT, "texts": fields.TEXTS, "value": fields.VALUE}
_STATES_OF_A_RUN = {state: state for state in ("completed", "failed")}


@dataclass(frozen=True)
class Offer:
    """A registered kind, or `soft`, as the form needs it."""

    path: Path
    label: str
    entry: FormEntry

    @property
    def start(self) -> Tree:
        return to_tree(self.entry.start)

    @property
    def reading(self) -> fields.FieldReading:
        return _READINGS[self.entry.reads]


def _offers(topic: ExpectationTopic) -> tuple[Offer, ...]:
    """Those that repeat come first."""
    offers = (Offer(kind.path, kind.label, kind.entry) for kind in KINDS.values() if kind.entry)
    own = [each for each in offers if each.entry.topic is topic]
    return tuple(
        sorted(own, key=lambda each: topic is ExpectationTopic.RUN and not each.entry.repeats)
    )


_SOFT = Offer(
    ("soft",), "Failures only warn", FormEntry("circle-minus", start=True, options=YES_OR_NO)
)
_OF_RUNS = (*_offers(ExpectationTopic.RUN), _SOFT)
OF_REPLIES, OF_TOOLS = _offers(ExpectationTopic.REPLY), _offers(ExpectationTopic.TOOLS)
OF_AUTOMATIONS = tuple(
    replace(each, entry=replace(each.entry, options=_STATES_OF_A_RUN))
    if each.path == (LifecycleState.key,)
    else each
    for each in _OF_RUNS
)
OF_ASSISTANTS = (*OF_REPLIES, *OF_TOOLS, *(e for e in _OF_RUNS if e.path != (ExitCode.key,)))


_NEVER = ("capabilities", "forbidden")


@dataclass(frozen=True)
class Expectations:
    words: Vocabulary
    at: At
    expected: "Tree | None"
    of_invariant: bool = False

    @property
    def _kinds(self) -> tuple[Offer, ...]:
        return OF_ASSISTANTS if self.words.converses else OF_AUTOMATIONS

    @property
    def _nothing_yet(self) -> str:
        if self.of_invariant:
            return "Nothing yet. Add what must be so, such as “Action is not called”."
        if self.at.path[0] == "steps":
            return "Nothing yet, so nothing is checked at this point."
        return "Nothing yet. A case that expects nothing cannot pass."

    def section(self, title: str = "Expected") -> Group:
        conditions = Conditions(self.words, allows_ai=False)
        children: list[Line | Group | Field] = [
            conditions.build(at, value, self._removing(at))
            for at, value in fields.members(*self._get(("assertions",)))
        ]
        for kind in self._kinds:
            at, value = self._get(kind.path)
            if kind.entry.repeats:
                children += [self._name(kind, *one) for one in fields.members(at, value)]
            elif value is not None:
                children.append(self._single(kind))
        children += [self._call(*call) for call in fields.members(*self._get(("calls",)))]
        children += [self._fact(*fact) for fact in fields.entries(*self._get(("facts",)))]
        children += stores.Stores(self.at, self.expected).expected()
        shown = ("assertions", "calls", "facts", *(str(kind.path[0]) for kind in self._kinds))
        children += fields.kept(self.expected, (*shown, *stores.KEYS))
        for holder in sorted({kind.path[0] for kind in self._kinds if kind.path[1:]}, key=str):
            known = [str(kind.path[-1]) for kind in self._kinds if kind.path[0] == holder]
            children += fields.kept(find(self.expected, (holder,)), known)
        if not children:
            children.append(Line([Words(self._nothing_yet)]))
        return Group("section", children, title, adders=self._adders())

    def _get(self, path: Path) -> tuple[At, "Tree | None"]:
        at = self.at
        for step in path:
            at /= step
        return at, find(self.expected, path)

    def _removing(self, at: At) -> Edit:
        return fields.pruning(at.path, len(self.at.path) - 1)

    def _line(self, at: At, label: str, parts: Iterable[Field | Words]) -> Line:
        remove = fields.remover(at, f"Remove “{label}”", self._removing(at))
        return Line([Words(label, "lead"), *parts], [remove])

    def _name(self, kind: Offer, at: At, value: Tree) -> Line:
        entry = kind.entry
        if entry.picks:
            field = fields.pick(at, value, kind.label, getattr(self.words, entry.picks))
        else:
            field = fields.entry(at, value, kind.label, kind.reading, style=entry.style)
            field.suggests, field.placeholder = entry.suggests, entry.example
        return self._line(at, kind.label, [field])

    def _single(self, kind: Offer) -> Line:
        (at, value), entry, label = self._get(kind.path), kind.entry, kind.label
        if entry.or_text and typed.shown_text(value).lower() not in (entry.options or ()):
            label = entry.or_text
            field = fields.entry(at, value, label, fields.TEXT)
        elif entry.options:
            field = fields.option(at, value, label, dict(entry.options))
        else:
            field = fields.entry(at, value, label, kind.reading)
        field.style, field.placeholder = "wide", entry.example
        return self._line(at, label, [field])

    def _call(self, at: At, call: Tree) -> Line | Group:
        if not isinstance(call, dict):
            return fields.as_written(at, call, "Call", self._removing(at))
        action = fields.pick(at / "name", call.get("name"), "Action", self.words.capabilities)
        times = fields.entry(at / "times", call.get("times"), "Times", order=(), style="short")
        times.placeholder = "1 or more"
        head = self._line(at, "Call", [action, times, Words("times")])
        inputs = self.words.inputs_list(action.value)
        lines: list[Line | Group | Field] = [
            Line(
                [fields.key_name(place, "Input", inputs), *_test(place, value)],
                [
                    fields.remover(
                        place, "Remove this input", fields.pruning(place.path, len(at.path))
                    )
                ],
            )
            for place, value in fields.entries(at / "with", call.get("with"))
        ]
        add = Button(
            at.id("add-input"), "With an input", "plus", fields.blank_entry((*at.path, "with"))
        )
        return Group("nest", lines, head=head, adders=[add])

    def _fact(self, at: At, value: Tree) -> Line:
        remove = fields.remover(at, "Remove this fact", self._removing(at))
        return Line(
            [Words("Fact", "lead"), fields.key_name(at, "Path", "paths"), *_test(at, value)],
            [remove],
        )

    def _adding(self, path: Path, label: str, icon: str, start: Tree) -> Button:
        at = self._get(path)[0]
        return Button(at.id("add"), label, icon, fields.appending(at.path, start))

    def _offers(self, kinds: Iterable[Offer]) -> list[Button]:
        offers = []
        for kind in kinds:
            at, value = self._get(kind.path)
            if kind.entry.repeats:
                offers.append(self._adding(kind.path, kind.label, kind.entry.icon, kind.start))
            elif value is None:
                edit = partial(edits.set_value, path=at.path, value=kind.start)
                offers.append(Button(at.id("add"), kind.label, kind.entry.icon, edit))
                if kind.entry.or_text:
                    edit = partial(edits.set_value, path=at.path, value="")
                    offers.append(
                        Button(at.id("add-text"), kind.entry.or_text, kind.entry.icon, edit)
                    )
        return offers

    def _adders(self) -> list[Button | Menu]:
        facts = self.at / "facts"
        others = [kind for kind in self._kinds if kind not in (*OF_REPLIES, *OF_TOOLS)]
        if self.of_invariant:  # which may not merely warn
            others = [kind for kind in others if kind.path != ("soft",)]
        offers = self._offers(kind for kind in others if kind.entry.repeats)
        offers.insert(4, self._adding(("calls",), "Call with inputs", "zap", {"name": ""}))
        offers += [
            Button(facts.id("add"), "Fact of the run", "search", fields.blank_entry(facts.path)),
            Button(
                self.at.id("add-formula"),
                "Formula is true",
                "braces",
                fields.appending((*self.at.path, "assertions"), {"expr": ""}),
            ),
        ]
        offers += stores.Stores(self.at, self.expected).offers()
        offers += self._offers(kind for kind in others if not kind.entry.repeats)
        value = self._adding(("assertions",), "Value", "plus", CLAUSE)
        if not self.words.converses:
            return [value, Menu(self.at.id("more"), "Other expectation", offers)]
        first: list[Button] = []
        if self.of_invariant:  # Safety can decide what is called, but not what is said
            never = next(each for each in offers if each.name == self._get(_NEVER)[0].id("add"))
            offers.remove(never)
            first.append(replace(never, icon="plus"))
        return [
            *first,
            Menu(self.at.id("reply"), "About the reply", self._offers(OF_REPLIES)),
            Menu(self.at.id("tools"), "Tools and topics", self._offers(OF_TOOLS)),
            Menu(self.at.id("more"), "Other expectation", [*offers, value]),
        ]


def _test(at: At, value: Tree) -> list[Field | Words]:
    """A value to equal, or `{operator: operand}`, which may ignore letter case."""
    found = None
    if isinstance(value, dict) and len(value.keys() - {"ignoreCase"}) == 1:
        found = operands.operator_of(value)
    written, name = found or ("", "equals")

    def change(text: str, chosen: str) -> str:
        if written:
            return operands.operator_change(at.path, written, chosen, text)
        fitted = operands.fitted_to(chosen, find(read(text), at.path))
        return edits.replace(text, at.path, {operands.key_of(chosen): fitted})

    offered = operands.offered(allows_ai=False)
    operator = fields.select(at.id("operator"), "Operator", name, offered, change, "operator")
    if not written:
        return [operator, fields.entry(at, value, "Value", style="wide")]
    operand = find(value, (written,))
    parts = operands.operand_for(at.inside(written), name, "" if operand is None else operand)
    if not operands.kind_of(operand):
        parts = [part for part in parts if part.style != "kind"]
    if typed.is_true(find(value, ("ignoreCase",))):
        parts.append(Words("any case", "badge"))
    return [operator, *parts]
