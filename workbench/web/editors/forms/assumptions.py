"""The form of a rule set's assumptions."""

from workbench.core.yaml.tree import Tree
from workbench.web.editors.forms import fields, operands
from workbench.web.editors.forms.conditions import CLAUSE, Conditions
from workbench.web.editors.forms.vocabulary import Vocabulary
from workbench.web.editors.forms.widgets import At, Button, Edit, Field, Group, Line, Widget, Words

_KEYS = ("name", "message", "that")
_NEW: dict[str, Tree] = {"Formula": {"that": {"expr": ""}}, "Condition": {"that": CLAUSE}}
_NOTE = "An input that makes one of these false is refused, and every analysis assumes them."


def assumptions(at: At, words: Vocabulary, order: tuple[str, ...]) -> Group:
    builder, members = Conditions(words, allows_ai=False), at.members()
    children: list[Widget] = [fields.note(_NOTE)]
    for each in members:
        children.append(_assumption(each, builder, fields.removing(each if members[1:] else at)))
    adders = [
        Button(at.id(f"add-{label.lower()}"), label, "plus", fields.appending(at.path, new, order))
        for label, new in _NEW.items()
    ]
    return Group("section", children, "Assumptions", adders=adders)


def _assumption(at: At, builder: Conditions, remove: Edit) -> Line | Group:
    if "that" not in at.keys:
        bare = _condition(at, builder, remove)
        if isinstance(bare, Line):
            name = fields.setting(at, {"that": at.value or ""})
            bare.actions.insert(0, Button(at.id("label"), "Name it", "pencil", name))
        return bare
    labels: list[Field | Words] = [
        fields.optional(at / "name", "Name of the assumption", _KEYS, "Name", "mono key"),
        fields.optional(at / "message", "Message", _KEYS, "What to tell the caller", "wide"),
    ]
    head = Line(labels, [fields.remover(at, "Remove this assumption", remove)])
    return Group("nest", [_condition(at / "that", builder, remove)], head=head)


def _condition(at: At, builder: Conditions, remove: Edit) -> Line | Group:
    if not isinstance(at.value, str):
        return builder.build(at, remove)
    formula = operands.formula(at, "born < appliedOn")
    return Line([formula, Words("is true")], [fields.remover(at, "Remove this condition", remove)])
