"""A rule set: its rules as sentences in the order that they run, one open in the builder."""

from collections.abc import Mapping
from decimal import Decimal, InvalidOperation

from django.core.paginator import Paginator
from django.http import QueryDict
from msgspec import Struct

from workbench.core.formats.sentences import Fragments, assumed, sentence
from workbench.core.model.problems import Problem
from workbench.core.yaml import edits, typed
from workbench.core.yaml.tree import FALSE, EditRefused, Tree, find, is_null
from workbench.web.editors.definition_editor import DefinitionEditor
from workbench.web.editors.editor import Parts, unused
from workbench.web.editors.forms import declarations, fields, rule
from workbench.web.editors.forms.conditions import CLAUSE
from workbench.web.editors.forms.rule import NEW_STEPS
from workbench.web.editors.forms.widgets import At
from workbench.web.forms import number

PAGE = 50
_SETTINGS = "settings"
_RULES = ("rules",)


class RuleRow(Struct, frozen=True):
    """A rule in the list. `above` and `below` are the rules that it can change places with: those
    of its priority."""

    position: int
    turn: int
    name: str
    description: str
    sentence: Fragments
    priority: str
    window: str
    accepts_risk: bool
    is_off: bool
    is_open: bool
    above: int | None
    below: int | None
    problems: list[Problem]


class RulesEditor(DefinitionEditor):
    template = "editors/rules.html"
    form_name = "Rules"

    @property
    def rules(self) -> list[Tree]:
        return typed.as_list(find(self.data, _RULES))

    def shape_fault(self) -> str:
        rules = find(self.data, _RULES)
        return "" if is_null(rules) or isinstance(rules, list) else "Its rules are not a list."

    def parts(self, text: str) -> Parts:
        if self.draft.opened == _SETTINGS:
            form = declarations.settings_form(At.top(text), self.words)
        else:
            form = rule.rule_form(At.top(text), number(self.draft.opened, -1), self.words)
        return {"form": form, **super().parts(text)}

    def fill(self, posted: QueryDict) -> None:
        """Notes a rule's new name, so that saving can give it to the cases too."""
        before = self._names()
        super().fill(posted)
        after, renamed = self._names(), dict(self.draft.renamed)
        for old, new in zip(before, after, strict=True):
            if old != new:
                saved = renamed.pop(old, old)
                # While two rules have one name, nothing tells which of them is which.
                if before.count(old) == after.count(new) == 1:
                    renamed[new] = saved
        self.draft = self.draft.but(renamed=renamed)

    def press(self, name: str) -> None:
        verb, _, which = name.partition(" ")
        if verb == "page":
            self.draft = self.draft.but(page=number(which, 1), opened="")
        elif verb == "add-rule":
            new: Tree = {"name": self._unused("new-rule"), "when": CLAUSE, "then": NEW_STEPS}
            text = edits.insert(self.draft.text, _RULES, len(self.rules), new, declarations.ORDER)
            self.write(text)
            self.show(len(self.rules) - 1)
        elif verb in ("move", "duplicate", "toggle", "delete"):
            first, _, second = which.partition(" ")
            if not 0 <= number(first, -1) < len(self.rules):
                raise EditRefused("That rule is no longer there.")
            self._change(verb, number(first), number(second))
        else:
            super().press(name)

    def show(self, position: int) -> None:
        page = self._order().index(position) // PAGE + 1
        self.draft = self.draft.but(opened=str(position), page=page)

    def show_asked(self, query: Mapping[str, str]) -> None:
        if (name := query.get("rule", "")) and name in self._names():
            self.show(self._names().index(name))
        if query.get("settings"):
            self.draft = self.draft.but(opened=_SETTINGS)
        super().show_asked(query)

    def address(self) -> Mapping[str, str]:
        names = [] if self.obstacle() else self._names()
        opened = dict(enumerate(names)).get(number(self.draft.opened, -1), "")
        return {**super().address(), "settings": "", "rule": opened}

    def context(self, problems: list[Problem]) -> dict[str, object]:
        order, top = self._order(), self.top
        opened = number(self.draft.opened, -1)
        # A new priority can carry the open rule to another page.
        wanted = order.index(opened) // PAGE + 1 if opened in order else self.draft.page
        page = Paginator(range(len(order)), PAGE).get_page(wanted)
        return {
            **super().context(problems),
            "rows": [self._row(order, turn, problems) for turn in page],
            "page": page,
            "description": (top / "description").text,
            "is_inference": (top / "mode").value == "inference",
            "inputs": (top / "inputs").keys,
            "outputs": (top / "outputs").keys,
            "assumed": [assumed(each.value) for each in (top / "assume").members()],
            "tables": [
                (name, f"{self.place.definition.folder}/{name}") for name in self.words.tables
            ],
        }

    def _change(self, verb: str, position: int, target: int) -> None:
        text, opened = self.draft.text, number(self.draft.opened, -1)
        places = list(range(len(self.rules)))
        if verb == "duplicate":
            name = self._unused(f"{self._names()[position]}-copy")
            text = edits.duplicate(text, _RULES, position)
            self.write(edits.set_value(text, (*_RULES, position + 1, "name"), name, rule.ORDER))
            self.show(position + 1)
            return
        if verb == "toggle":
            at = self.top.down((*_RULES, position, "enabled"))
            is_off = typed.is_false(at.value)
            edit = fields.removing(at) if is_off else fields.setting(at, FALSE, rule.ORDER)
            self.write(edit(text))
        elif verb == "move":
            self.write(edits.move(text, _RULES, position, target))
            places.insert(target, places.pop(position))
        else:
            gone = self._names()[position]
            kept = {new: old for new, old in self.draft.renamed.items() if new != gone}
            self.draft = self.draft.but(text=edits.remove(text, (*_RULES, position)), renamed=kept)
            places.pop(position)
        if opened >= 0:
            self.draft = self.draft.but(
                opened=str(places.index(opened)) if opened in places else ""
            )

    def _names(self) -> list[str]:
        return [typed.shown_text(find(each, ("name",))) for each in self.rules]

    def _unused(self, name: str) -> str:
        """Nor one that a rule had until just now, which its cases still have."""
        return unused(name, {*self._names(), *self.draft.renamed.values()})

    def _order(self) -> list[int]:
        rules = self.rules
        return sorted(range(len(rules)), key=lambda at: _priority(rules[at]), reverse=True)

    def _row(self, order: list[int], turn: int, problems: list[Problem]) -> RuleRow:
        position, rules = order[turn], self.rules
        this = rules[position]

        def peer(other: int) -> int | None:
            is_peer = 0 <= other < len(order) and _priority(rules[order[other]]) == _priority(this)
            return order[other] if is_peer else None

        at = self.top.down((*_RULES, position))
        ends = {"from": (at / "effective").text, "until": (at / "expires").text}
        return RuleRow(
            position=position,
            turn=turn + 1,
            name=(at / "name").text,
            description=(at / "description").text,
            sentence=sentence(this),
            priority=(at / "priority").text if _priority(this) else "",
            window=" ".join(f"{word} {day}" for word, day in ends.items() if day),
            accepts_risk=bool((at / "acceptRisk").text),
            is_off=typed.is_false((at / "enabled").value),
            is_open=self.draft.opened == str(position),
            above=peer(turn - 1),
            below=peer(turn + 1),
            problems=self.problems_at((*_RULES, position), problems),
        )


def _priority(of: Tree) -> Decimal:
    try:
        priority = Decimal(typed.shown_text(find(of, ("priority",))) or 0)
    except InvalidOperation:
        return Decimal(0)
    return priority if priority.is_finite() else Decimal(0)
