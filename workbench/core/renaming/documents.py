"""Puts a key's or a rule's new name in YAML files, and leaves every other character."""

import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from difflib import SequenceMatcher

from workbench.core.language.intake import is_typed_entry
from workbench.core.language.operators import OperandForm, Operator
from workbench.core.model.steps import Hit
from workbench.core.renaming.formulas import renamed_formula
from workbench.core.renaming.key_change import CONTEXT, Place
from workbench.core.renaming.subject import RenameSubject
from workbench.core.yaml import documents, rendering
from workbench.core.yaml.encoding import close_text, open_text
from workbench.core.yaml.outline import NodeShape, Spot, is_merge, outline
from workbench.core.yaml.tree import EditRefused

_PROPERTIES = re.compile(r"(?:[&!]\S*\s+)*")
_WORDS = re.compile(r"\w+|\S")
_WRITTEN_WORDS = {"'": re.compile(r"''|\w+|\S"), '"': re.compile(r'\\["\\]|\w+|\S')}
_ESCAPES = {"'": {"'": "''"}, '"': {'"': '\\"', "\\": "\\\\"}}
_OF_LISTS = [hit.value for hit in Hit if hit.is_multiple]
_OF_SEVERAL = (OperandForm.LIST, OperandForm.BOUNDS)


class Rewriter:
    """Walks one document as its format lays it out, and notes each scalar's new text.

    A method that is given None, for a key that is absent, does nothing.
    """

    def __init__(self, subject: RenameSubject) -> None:
        self.subject, self.keys, self.context = subject, subject.keys, subject.context
        self.edits: dict[Spot, str] = {}

    def definition(self, root: Spot) -> None:
        """Of a rule set or an assistant."""
        for name in ("inputs", "outputs"):
            self._fields(_at(root, name), self.context)
        for each in _members(_at(root, "assume")):
            that = _at(each, "that") or each
            if that.shape is NodeShape.SCALAR:
                self._formula(that, None)
            else:
                self._condition(that)
        for each in _members(_at(root, "invariants")):
            self._condition(_at(each, "when"))
            self._expected(_at(each, "expected"))
        for rule in _members(_at(root, "rules")):
            if self.subject.own_rule:
                self._texts(_at(rule, "name"), "rules")
            self._condition(_at(rule, "when"))
            self._steps(_at(rule, "then"))
            self._steps(_at(rule, "else"))

    def conditions(self, root: Spot, names: set[str]) -> None:
        for name in names:
            self._condition(_at(root, name))

    def action_sets(self, root: Spot, names: set[str]) -> None:
        for name in names:
            self._steps(_at(root, name))

    def case(self, root: Spot) -> None:
        """Or `_defaults.yaml`."""
        for step in (root, *_members(_at(root, "steps"))):
            self.data(_at(step, "input", "context"), self.context)
            self._expected(_at(step, "expected"))
            for answer in _members(_at(step, "answers")):
                asker = _at(answer, "when", "questionKey")
                self.data(_at(answer, "value"), self._tool(_at(asker, "equals") or asker))
        for mock in _members(_at(root, "mocks")):
            self._key(_at(mock, "ai"), self.subject.answers)
            if _at(mock, "human"):
                self.data(_at(mock, "outputs"), self.subject.answers)
            elif self._tool(_at(mock, "action")) is not None:
                self.data(_at(mock, "outputs"), CONTEXT)
                of_call = Rewriter(
                    RenameSubject(self.subject.old, self.subject.new, self.keys, CONTEXT)
                )
                of_call._condition(_at(mock, "when"))
                self.edits |= of_call.edits
            for turn in _members(_at(mock, "model")):
                self.data(_at(turn, "with"), self._tool(_at(turn, "call")))

    def data(self, spot: Spot | None, place: Place) -> None:
        if spot is None or not self.keys.holds(place):
            return
        if isinstance(spot.data, dict) and is_typed_entry(spot.data):
            self.data(_at(spot, "Value"), place)
        elif spot.shape is NodeShape.LIST:
            for item in _members(spot):
                self.data(item, place)
        else:
            for key, value in _entries(spot):
                self.data(value, self._key(key, place))

    def _set(self, spot: Spot, text: str) -> None:
        if text != spot.text:
            self.edits[spot] = text

    def _key(self, spot: Spot | None, within: Place) -> Place:
        if spot is None:
            return within
        key, place = self.keys.key(spot.text, within)
        self._set(spot, key)
        return place

    def _tool(self, name: Spot | None) -> Place:
        return self.subject.of_tool(name and name.text)

    def _texts(self, spot: Spot | None, path: str) -> None:
        for each in _members(spot):
            if each.shape is NodeShape.SCALAR:
                self._set(each, self.subject.text_at(path, each.text))

    def _formula(self, spot: Spot | None, lands: Place) -> None:
        if spot is not None and self.context is not None:
            self._set(spot, renamed_formula(spot.text, self.keys, lands))

    def _fields(self, spot: Spot | None, within: Place) -> None:
        for key, field in _entries(spot):
            place, items = self._key(key, within), _at(field, "items")
            self.data(_at(field, "values"), place)
            if not isinstance(getattr(_at(items, "type"), "data", None), str):
                self._fields(items, place)

    def _operand(self, spot: Spot | None, lands: Place, path: str = "") -> None:
        """`path` is that of a fact, whose expected texts may be names."""
        match [key.text for key, _ in _entries(spot)]:
            case ["key"]:
                self._key(_at(spot, "key"), self.context)
            case ["expr"]:
                self._formula(_at(spot, "expr"), lands)
            case names:
                literal = _at(spot, "value") if names == ["value"] else spot
                self.data(literal, lands)
                self._texts(literal if path else None, path)

    def _operators(self, spot: Spot, place: Place, path: str = "") -> None:
        for key, value in _entries(spot):
            if operator := Operator.named(key.text):
                for each in _members(value) if operator.spec.takes in _OF_SEVERAL else [value]:
                    self._operand(each, place, path)

    def _matcher(self, spot: Spot | None, place: Place, path: str = "") -> None:
        names = [key.text for key, _ in _entries(spot) if key.text != "ignoreCase"]
        if spot and names and all(map(Operator.named, names)):
            self._operators(spot, place, path)
        else:
            self._operand(spot, place, path)

    def _condition(self, spot: Spot | None) -> None:
        for each in _members(spot):
            if each.shape is NodeShape.LIST:
                self._condition(each)
            elif key := _at(each, "key"):
                self._operators(each, self._key(key, self.context))
            else:
                self._formula(_at(each, "expr"), None)
                for name in ("all", "any", "not"):
                    self._condition(_at(each, name))

    def _assignments(self, spot: Spot | None, within: Place) -> None:
        for key, value in _entries(spot):
            self._operand(value, self._key(key, within))

    def _steps(self, spot: Spot | None) -> None:
        for step in _members(spot):
            self._assignments(_at(step, "set") or _at(step, "append"), self.context)
            self._assignments(_at(step, "with"), None)
            self._fields(_at(step, "outputs"), self.context)
            for name in ("prompt", "warn", "fail"):
                self._operand(_at(step, name), None)
            outputs, hit = self._key(_at(step, "into"), self.context), _at(step, "hit")
            for key, _ in _entries(_at(step, "order")):
                self._key(key, outputs)
            gives_lists = hit and hit.text in _OF_LISTS and not _at(step, "aggregate")
            self._assignments(_at(step, "default"), self.context if gives_lists else outputs)

    def _expected(self, spot: Spot | None) -> None:
        self._condition(_at(spot, "assertions"))
        self._texts(_at(spot, "errors"), "errors")
        for name in ("matched", "notMatched"):
            self._texts(_at(spot, "rules", name), "rules")
        for path in _members(_at(spot, "prohibited")):
            self._set(path, self.subject.path(path.text)[0])
        for path, value in _entries(_at(spot, "facts")):
            renamed, place = self.subject.path(path.text)
            self._set(path, renamed)
            self._matcher(value, place, path.text)
        for call in _members(_at(spot, "calls")):
            self._matcher(_at(call, "times"), None)
            for key, value in _entries(_at(call, "with")):
                self._matcher(value, self._key(key, self._tool(_at(call, "name"))))


Walk = Callable[[Rewriter, Spot], None]


def rewritten_yaml(data: bytes, subject: RenameSubject, walk: Walk) -> bytes:
    text, pieces, at = open_text(data), [], 0
    for document in documents.split(text):
        own = text[document.start : document.end]
        pieces += [text[at : document.start], rewritten_document(own, subject, walk)]
        at = document.end
    return close_text(data, "".join([*pieces, text[at:]]))


def rewritten_document(text: str, subject: RenameSubject, walk: Walk) -> str:
    rewriter, pieces, at = Rewriter(subject), [], 0
    walk(rewriter, outline(text))
    for spot, new in sorted(rewriter.edits.items(), key=lambda edit: edit[0].start):
        properties = _PROPERTIES.match(text, spot.start)
        start = properties.end() if properties else spot.start
        pieces += [text[at:start], _respelt(text[start : spot.end], spot, new)]
        at = spot.end
    return "".join([*pieces, text[at:]])


def _respelt(written: str, spot: Spot, new: str) -> str:
    """A scalar with the words that differ replaced, so that its quotes and line breaks stay."""
    if spot.style in ("|", ">"):
        start, end = written.index("\n"), len(written)
    else:
        start, end = len(spot.style), len(written) - len(spot.style)
    spans = [m.span() for m in _WRITTEN_WORDS.get(spot.style, _WORDS).finditer(written, start, end)]
    was, now = _WORDS.findall(spot.text), list(_WORDS.finditer(new))
    if len(spans) == len(was):
        escapes = str.maketrans(_ESCAPES.get(spot.style, {}))
        for first, last, begins, ends in reversed(list(_stretches(was, [m[0] for m in now]))):
            words = new[now[begins].start() : now[ends - 1].end()].translate(escapes)
            written = written[: spans[first][0]] + words + written[spans[last - 1][1] :]
        with suppress(EditRefused):
            match outline(f"[{written}]" if spot.in_flow else f"- {written}").data:
                case [str(read)] if read.strip() == new.strip():
                    return written
    return rendering.scalar(new, spot.in_flow, spot.style)


def _stretches(was: list[str], now: list[str]) -> Iterator[tuple[int, int, int, int]]:
    """The words that differ. One that is only added or dropped takes a neighbour along."""
    if len(was) == len(now):
        yield from ((at, at + 1, at, at + 1) for at in range(len(was)) if was[at] != now[at])
        return
    for kind, first, last, begins, ends in SequenceMatcher(None, was, now, False).get_opcodes():
        before = int(kind != "replace" and first > 0 and begins > 0)
        after = int(kind != "replace" and not before)
        if kind != "equal":
            yield first - before, last + after, begins - before, ends + after


def _entries(spot: Spot | None) -> list[tuple[Spot, Spot]]:
    """A mapping's own entries and those that it merges. An alias stands for what it names."""
    if spot is None or spot.shape is not NodeShape.MAP:
        return []
    pairs = [
        (key, value.target or value) for key, value in zip(spot.keys, spot.values, strict=True)
    ]
    entries = {key.text: (key, value) for key, value in pairs if not is_merge(key)}
    for source in (each for key, value in pairs if is_merge(key) for each in _members(value)):
        for key, value in _entries(source):
            entries.setdefault(key.text, (key, value))
    return list(entries.values())


def _at(spot: Spot | None, *path: str) -> Spot | None:
    for name in path:
        spot = next((value for key, value in _entries(spot) if key.text == name), None)
    return spot


def _members(spot: Spot | None) -> list[Spot]:
    """A list's members. Anything else stands for a list of one."""
    if spot is None or spot.shape is not NodeShape.LIST:
        return [spot] if spot else []
    return [each.target or each for each in spot.values]
