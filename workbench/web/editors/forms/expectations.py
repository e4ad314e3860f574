"""The form of what a case expects: a line for each expectation, and a menu of the rest."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from workbench.core.expectations import KINDS
from workbench.core.expectations.checks import OwnCheck
from workbench.core.expectations.kind import ExpectationTopic, FormEntry
from workbench.core.expectations.outcomes import ExitCode, LifecycleState
from workbench.core.expectations.replies import YES_OR_NO
from workbench.core.formats.written import kind_of, operator_of
from workbench.core.yaml import edits, typed
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import Path, Tree, find, to_tree
from workbench.web.editors.forms import fields, operands, stores
from workbench.web.editors.forms.conditions import CLAUSE, Conditions
from workbench.web.editors.forms.vocabulary import Vocabulary
from workbench.web.editors.forms.widgets import At, Button, Edit, Field, Group, Line, Menu, Words

_READINGS = {
    "text": fields.TEXT,
    "texts": fields.TEXTS,
    "value": fields.VALUE,
    "command": fields.COMMAND,
}
_OF_A_CHECK = ("command", "reads", "timeout", "network")
_STATES_OF_A_RUN = {state: state for state in ("completed", "failed")}


@dataclass(frozen=True)
class Offer:
    """A registered kind, or `soft`, as the form needs it."""

    path: Path
    label: str
    entry: FormEntry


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
    of_invariant: bool = False
    of_all: bool = False  # it stands beside `steps`

    @property
    def _kinds(self) -> tuple[Offer, ...]:
        return OF_ASSISTANTS if self.words.converses else OF_AUTOMATIONS

    @property
    def _nothing_yet(self) -> str:
        if self.of_invariant:
            return "Nothing yet. Add what must be so, such as “Action is not called”."
        if self.of_all:
            return "Nothing yet. Here a count, or a denial, holds from the first to the last."
        if self.at.path[0] == "steps":
            return "Nothing yet, so nothing is checked at this point."
        return "Nothing yet. A case that expects nothing cannot pass."

    def section(self, title: str = "Expected") -> Group:
        at, conditions = self.at, Conditions(self.words, allows_ai=False)
        children: list[Line | Group] = [
            conditions.build(each, self._removing(each)) for each in (at / "assertions").members()
        ]
        for kind in self._kinds:
            if kind.entry.repeats:
                children += [self._name(kind, each) for each in at.down(kind.path).members()]
            elif kind.path == (OwnCheck.key,) and (at / OwnCheck.key).is_written:
                children.append(self._check(kind, at / OwnCheck.key))
            elif at.down(kind.path).is_written:
                children.append(self._single(kind, at.down(kind.path)))
        children += map(self._call, (at / "calls").members())
        children += map(self._fact, (at / "facts").entries())
        children += stores.Stores(at).expected()
        shown = ("assertions", "calls", "facts", *(str(kind.path[0]) for kind in self._kinds))
        children += fields.kept(at, (*shown, *stores.KEYS))
        for holder in sorted({kind.path[0] for kind in self._kinds if kind.path[1:]}, key=str):
            known = [str(kind.path[-1]) for kind in self._kinds if kind.path[0] == holder]
            children += fields.kept(at / holder, known)
        if not children:
            children.append(Line([Words(self._nothing_yet)]))
        return Group("section", children, title, adders=self._adders())

    def _removing(self, at: At) -> Edit:
        return fields.pruning(at.path, len(self.at.path) - 1)

    def _line(self, at: At, label: str, parts: Iterable[Field | Words]) -> Line:
        remove = fields.remover(at, f"Remove “{label}”", self._removing(at))
        return Line([Words(label, "lead"), *parts], [remove])

    def _name(self, kind: Offer, at: At) -> Line:
        entry = kind.entry
        if entry.picks:
            field = fields.pick(at, kind.label, getattr(self.words, entry.picks))
        else:
            field = fields.entry(at, kind.label, _READINGS[entry.reads], entry.style)
            field.suggests, field.placeholder = entry.suggests, entry.example
        return self._line(at, kind.label, [field])

    def _single(self, kind: Offer, at: At) -> Line:
        entry, label = kind.entry, kind.label
        if entry.or_text and at.text.lower() not in (entry.options or ()):
            label = entry.or_text
            field = fields.entry(at, label, fields.TEXT)
        elif entry.options:
            field = fields.option(at, label, dict(entry.options))
        else:
            field = fields.entry(at, label, _READINGS[entry.reads])
        field.style, field.placeholder = "wide", entry.example
        return self._line(at, label, [field])

    def _check(self, kind: Offer, at: At) -> Line | Group:
        """A command alone, until it is given settings."""
        if not isinstance(at.value, dict):

            def widen(text: str) -> str:
                return edits.replace(text, at.path, {"command": find(read(text), at.path) or []})

            more = Button(at.id("settings"), "What it reads, and its limits", "plus", widen)
            return Group("nest", [], head=self._single(kind, at), adders=[more])
        settings = [
            fields.optional(at / "reads", "Reads only", _OF_A_CHECK, "All", "half", fields.NAMES),
            fields.optional(at / "timeout", "Seconds", _OF_A_CHECK, "30", "half", fields.VALUE),
            fields.check(at / "network", "It may use the network", _OF_A_CHECK),
        ]
        command = fields.entry(at / "command", "Command", fields.COMMAND, "wide")
        lines: list[Line | Group] = [Group("fields", settings), *fields.kept(at, _OF_A_CHECK)]
        return Group("nest", lines, head=self._line(at, kind.label, [command]))

    def _call(self, at: At) -> Line | Group:
        if not isinstance(at.value, dict):
            return fields.as_written(at, "Call", self._removing(at))
        action = fields.pick(at / "name", "Action", self.words.capabilities)
        times = fields.optional(at / "times", "Times", (), "1 or more", "short", fields.VALUE)
        head = self._line(at, "Call", [action, times, Words("times")])
        inputs, passed, lines = self.words.inputs_list(action.value), at / "with", []
        for one in passed.entries():
            edit = fields.pruning(one.path, len(at.path))
            remove = fields.remover(one, "Remove this input", edit)
            lines.append(Line([fields.key_name(one, "Input", inputs), *_test(one)], [remove]))
        add = Button(at.id("add-input"), "With an input", "plus", fields.blank_entry(passed.path))
        return Group("nest", lines, head=head, adders=[add])

    def _fact(self, at: At) -> Line:
        path = fields.key_name(at, "Path", "paths")
        remove = fields.remover(at, "Remove this fact", self._removing(at))
        return Line([Words("Fact", "lead"), path, *_test(at)], [remove])

    def _offers(self, kinds: Iterable[Offer]) -> list[Button]:
        offers = []
        for kind in kinds:
            at, entry, start = self.at.down(kind.path), kind.entry, to_tree(kind.entry.start)
            if entry.repeats:
                offers.append(_adder(at, kind.label, entry.icon, start))
            elif not at.is_written:
                begin, blank = fields.setting(at, start), fields.setting(at, "")
                offers.append(Button(at.id("add"), kind.label, entry.icon, begin))
                if entry.or_text:
                    offers.append(Button(at.id("add-text"), entry.or_text, entry.icon, blank))
        return offers

    def _adders(self) -> list[Button | Menu]:
        facts, assertions = self.at / "facts", self.at / "assertions"
        formula = fields.appending(assertions.path, {"expr": ""})
        others = [kind for kind in self._kinds if kind not in (*OF_REPLIES, *OF_TOOLS)]
        if self.of_invariant:  # which may not merely warn, and runs no script
            others = [kind for kind in others if kind.path not in (("soft",), (OwnCheck.key,))]
        offers = self._offers(kind for kind in others if kind.entry.repeats)
        offers.insert(4, _adder(self.at / "calls", "Call with inputs", "zap", {"name": ""}))
        offers += [
            Button(facts.id("add"), "Fact of the run", "search", fields.blank_entry(facts.path)),
            Button(self.at.id("add-formula"), "Formula is true", "braces", formula),
        ]
        offers += stores.Stores(self.at).offers()
        offers += self._offers(kind for kind in others if not kind.entry.repeats)
        value = _adder(assertions, "Value", "plus", CLAUSE)
        if not self.words.converses:
            return [value, Menu(self.at.id("more"), "Other expectation", offers)]
        first: list[Button] = []
        if self.of_invariant:  # Safety can decide what is called, but not what is said
            never = next(each for each in offers if each.name == self.at.down(_NEVER).id("add"))
            offers.remove(never)
            first.append(replace(never, icon="plus"))
        return [
            *first,
            Menu(self.at.id("reply"), "About the reply", self._offers(OF_REPLIES)),
            Menu(self.at.id("tools"), "Tools and topics", self._offers(OF_TOOLS)),
            Menu(self.at.id("more"), "Other expectation", [*offers, value]),
        ]


def _adder(at: At, label: str, icon: str, start: Tree) -> Button:
    return Button(at.id("add"), label, icon, fields.appending(at.path, start))


def _test(at: At) -> list[Field | Words]:
    """A value to equal, or `{operator: operand}`, which may ignore letter case."""
    found = operator_of(at.value) if len(set(at.keys) - {"ignoreCase"}) == 1 else None
    written, name = found or ("", "equals")
    operator = operands.picker(at, written, name, allows_ai=False)
    if not written:
        return [operator, fields.entry(at, "Value", style="wide")]
    parts = operands.operand_for(at.inside(written), name)
    if not kind_of((at / written).value):
        parts = [part for part in parts if part.style != "kind"]
    if typed.is_true((at / "ignoreCase").value):
        parts.append(Words("any case", "badge"))
    return [operator, *parts]
