"""The builder of conditions: clauses, groups, negations, named conditions and expressions."""

from dataclasses import dataclass
from functools import partial

from workbench.core.language.operators import OperandForm
from workbench.core.yaml import edits
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import Path, Tree, find
from workbench.web.editors.forms import fields, operands, typed
from workbench.web.editors.forms.vocabulary import Vocabulary
from workbench.web.editors.forms.widgets import At, Button, Edit, Field, Group, Line, Menu, Words

CLAUSE: Tree = {"key": "", "equals": ""}
_MAY_BE_TEXT = (OperandForm.VALUE, OperandForm.LIST, OperandForm.TEXT, OperandForm.PATTERN)
_JOINS = {"all": "All of these", "any": "Any of these"}
_OTHERS: dict[str, tuple[str, str, Tree]] = {
    "named": ("Named condition", "tag", {"condition": ""}),
    "formula": ("Formula", "braces", {"expr": ""}),
    "any": ("Group: any of", "split", {"any": [CLAUSE, CLAUSE]}),
    "all": ("Group: all of", "layers", {"all": [CLAUSE, CLAUSE]}),
}


def group_of(value: "Tree | None") -> tuple[str, list[Tree]] | None:
    """all or any, and the parts, if the condition is a group."""
    if isinstance(value, list):
        return "all", value
    if isinstance(value, dict) and len(value) == 1:
        join, parts = next(iter(value.items()))
        if join in _JOINS and isinstance(parts, list):
            return join, parts
    return None


@dataclass(frozen=True)
class Conditions:
    words: Vocabulary
    allows_ai: bool = True

    def section(self, at: At, value: "Tree | None", order: tuple[str, ...]) -> Group:
        """A rule's `when`, which may be absent, one condition or a group."""
        remove = partial(edits.remove, path=at.path)
        if value is not None and group_of(value):
            group = self._group(at, value, remove)
            return Group("section", group.children, "When", group.head, group.adders)
        body = Line([Words("Always")]) if value is None else self.build(at, value, remove)
        adders = self._adders(at, at.path, order) if value is not None else []
        return Group("section", [body], "When", adders=adders or self._starters(at, order))

    def build(self, at: At, value: Tree, remove: Edit) -> Line | Group:
        if group_of(value):
            return self._group(at, value, remove)
        only = next(iter(value)) if isinstance(value, dict) and len(value) == 1 else None
        inner = find(value, (only,)) if only else None
        if only == "not" and inner is not None:
            undo = Button(at.id("affirm"), "Take the “not” away", "undo-2", _unwrapping(at.path))
            head = Line([Words("Not", "strong")], [undo])
            return Group("nest", [self.build(at / only, inner, remove)], head=head)
        if only == "condition":
            named = fields.pick(at / only, inner, "Named condition", self.words.conditions)
            return Line([Words("Named condition"), named], _actions(at, remove))
        if only == "expr":
            formula = operands.formula(at / only, inner)
            formula.placeholder = "total > 100 and count(items) < 3"
            return Line([formula, Words("is true")], _actions(at, remove))
        if isinstance(value, dict) and "key" in value and (found := operands.operator_of(value)):
            return self._clause(at, value, *found, remove)
        return fields.as_written(at, value, "Condition", remove)

    def _clause(
        self, at: At, value: dict[str, Tree], written: str, name: str, remove: Edit
    ) -> Line:
        key = typed.shown_text(value["key"])
        operator = fields.select(
            at.id("operator"),
            "Operator",
            name,
            operands.offered(self.allows_ai),
            lambda text, chosen: operands.operator_change(at.path, written, chosen, text),
            "operator",
        )
        key_field = fields.entry(at / "key", key, "Key", fields.TEXT, suggests="keys", style="mono")
        key_field.style += " key"
        reading, values = self.words.reading_of(key), self.words.values_list(key)
        rest = operands.operand_for(
            at.inside(written), name, value[written], reading, values, self.words.other_keys(key)
        )
        line = Line([key_field, operator, *rest], _actions(at, remove))
        ignores = typed.is_true(value.get("ignoreCase"))
        if ignores or operands.form_of(name) in _MAY_BE_TEXT:
            label = "Match letter case" if ignores else "Ignore letter case"
            toggle = fields.switch(at / "ignoreCase", on=not ignores)
            line.actions.insert(0, Button(at.id("case"), label, "text-cursor-input", toggle))
        if ignores:
            line.parts.append(Words("any case", "badge"))
        return line

    def _group(self, at: At, value: Tree, remove: Edit) -> Group:
        join, parts = group_of(value) or ("all", [])
        inside = at if isinstance(value, list) else at / join

        def rejoin(text: str, chosen: str) -> str:
            if isinstance(value, list):
                return _wrapping(at.path, chosen)(text)
            return edits.rename(text, inside.path, chosen)

        children: list[Line | Group | Field] = [
            self.build(place, part, partial(edits.remove, path=place.path) if parts[1:] else remove)
            for place, part in fields.members(inside, parts)
        ]
        how = fields.select(at.id("join"), "How they combine", join, _JOINS.items(), rejoin, "fit")
        head = Line([how], _actions(at, remove, "group"))
        return Group("nest", children, head=head, adders=self._adders(at, inside.path))

    def _adders(self, at: At, path: Path, order: tuple[str, ...] = ()) -> list[Button | Menu]:
        return self._offers(at, {n: fields.appending(path, new, order) for n, new in self._new()})

    def _starters(self, at: At, order: tuple[str, ...]) -> list[Button | Menu]:
        setting = partial(edits.set_value, path=at.path, order=order)
        return self._offers(at, {name: partial(setting, value=new) for name, new in self._new()})

    def _new(self) -> list[tuple[str, Tree]]:
        others = [(name, new) for name, (_, _, new) in _OTHERS.items()]
        return [
            ("clause", CLAUSE),
            *(o for o in others if o[0] != "named" or self.words.conditions),
        ]

    def _offers(self, at: At, adding: dict[str, Edit]) -> list[Button | Menu]:
        first = Button(at.id("add-clause"), "Condition", "plus", adding.pop("clause"))
        rest = [Button(at.id(f"add-{n}"), *_OTHERS[n][:2], edit) for n, edit in adding.items()]
        return [first, Menu(at.id("add"), "Group or formula", rest)]


def _actions(at: At, remove: Edit, what: str = "condition") -> list[Button]:
    negate = Button(at.id("negate"), f"Negate this {what}", "ban", _wrapping(at.path, "not"))
    return [negate, fields.remover(at, f"Remove this {what}", remove)]


def _wrapping(path: Path, key: str) -> Edit:
    return lambda text: edits.replace(text, path, {key: find(read(text), path) or []})


def _unwrapping(path: Path) -> Edit:
    return lambda text: edits.replace(text, path, find(read(text), (*path, "not")) or [])
