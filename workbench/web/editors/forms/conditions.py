"""The builder of conditions: clauses, groups, negations, named conditions and expressions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

from workbench.core.formats.written import form_of, group_of, operator_of
from workbench.core.language.operators import OperandForm
from workbench.core.yaml import edits, typed
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import TRUE, Path, Tree, find
from workbench.web.editors.forms import fields, operands
from workbench.web.editors.forms.vocabulary import Vocabulary
from workbench.web.editors.forms.widgets import At, Button, Edit, Group, Line, Menu, Words

CLAUSE: Tree = {"key": "", "equals": ""}
_MAY_BE_TEXT = (OperandForm.VALUE, OperandForm.LIST, OperandForm.TEXT, OperandForm.PATTERN)
_JOINS = {"all": "All of these", "any": "Any of these"}
# What can be added: its label, its icon, and what it begins as.
_OFFERS: dict[str, tuple[str, str, Tree]] = {
    "clause": ("Condition", "plus", CLAUSE),
    "named": ("Named condition", "tag", {"condition": ""}),
    "formula": ("Formula", "braces", {"expr": ""}),
    "any": ("Group: any of", "split", {"any": [CLAUSE, CLAUSE]}),
    "all": ("Group: all of", "layers", {"all": [CLAUSE, CLAUSE]}),
}


@dataclass(frozen=True)
class Conditions:
    words: Vocabulary
    allows_ai: bool = True

    def section(self, at: At, order: tuple[str, ...]) -> Group:
        """A rule's `when`, which may be absent, one condition or a group."""
        if not at.is_written:
            adders = self._adders(at, partial(fields.setting, at, order=order))
            return Group("section", [Line([Words("Always")])], "When", adders=adders)
        if group_of(at.value):
            return replace(self._group(at, fields.removing(at)), style="section", title="When")
        adders = self._adders(at, partial(fields.appending, at.path, order=order))
        return Group("section", [self.build(at, fields.removing(at))], "When", adders=adders)

    def build(self, at: At, remove: Edit) -> Line | Group:
        if group_of(at.value):
            return self._group(at, remove)
        if at.keys == ["not"]:
            undo = Button(at.id("affirm"), "Take the “not” away", "undo-2", _unwrapping(at.path))
            head = Line([Words("Not", "strong")], [undo])
            return Group("nest", [self.build(at / "not", remove)], head=head)
        if at.keys == ["condition"]:
            named = fields.pick(at / "condition", "Named condition", self.words.conditions)
            return Line([Words("Named condition"), named], _actions(at, remove))
        if at.keys == ["expr"]:
            formula = operands.formula(at / "expr", "total > 100 and count(items) < 3")
            return Line([formula, Words("is true")], _actions(at, remove))
        if "key" in at.keys and (found := operator_of(at.value)):
            return self._clause(at, *found, remove)
        return fields.as_written(at, "Condition", remove)

    def _clause(self, at: At, written: str, name: str, remove: Edit) -> Line:
        key, case, words = (at / "key").text, at / "ignoreCase", self.words
        key_field = fields.entry(at / "key", "Key", fields.TEXT, "mono key", suggests="keys")
        operator = operands.picker(at, written, name, self.allows_ai)
        reading, values, keys = words.reading_of(key), words.values_list(key), words.other_keys(key)
        rest = operands.operand_for(at.inside(written), name, reading, values, keys)
        line = Line([key_field, operator, *rest], _actions(at, remove))
        ignores = typed.is_true(case.value)
        if ignores or form_of(name) in _MAY_BE_TEXT:
            label = "Match letter case" if ignores else "Ignore letter case"
            toggle = fields.removing(case) if ignores else fields.setting(case, TRUE)
            line.actions.insert(0, Button(at.id("case"), label, "text-cursor-input", toggle))
        if ignores:
            line.parts.append(Words("any case", "badge"))
        return line

    def _group(self, at: At, remove: Edit) -> Group:
        is_bare = isinstance(at.value, list)
        join = "all" if is_bare else at.keys[0]
        inside = at if is_bare else at / join

        def rejoin(text: str, chosen: str) -> str:
            if is_bare:
                return _wrapping(at.path, chosen)(text)
            return edits.rename(text, inside.path, chosen)

        parts = inside.members()
        lines = [self.build(part, fields.removing(part) if parts[1:] else remove) for part in parts]
        how = fields.select(at.id("join"), "How they combine", join, _JOINS.items(), rejoin, "fit")
        adders = self._adders(at, partial(fields.appending, inside.path))
        return Group("nest", lines, head=Line([how], _actions(at, remove, "group")), adders=adders)

    def _adders(self, at: At, adding: Callable[[Tree], Edit]) -> list[Button | Menu]:
        first, *rest = (
            Button(at.id(f"add-{name}"), label, icon, adding(new))
            for name, (label, icon, new) in _OFFERS.items()
            if name != "named" or self.words.conditions
        )
        return [first, Menu(at.id("add"), "Group or formula", rest)]


def _actions(at: At, remove: Edit, what: str = "condition") -> list[Button]:
    negate = Button(at.id("negate"), f"Negate this {what}", "ban", _wrapping(at.path, "not"))
    return [negate, fields.remover(at, f"Remove this {what}", remove)]


def _wrapping(path: Path, key: str) -> Edit:
    return lambda text: edits.replace(text, path, {key: find(read(text), path) or []})


def _unwrapping(path: Path) -> Edit:
    return lambda text: edits.replace(text, path, find(read(text), (*path, "not")) or [])
