"""The forms of declared inputs and outputs, and of a rule set's description and mode."""

from dataclasses import replace
from functools import partial

from workbench.core.language.values import ValueType
from workbench.core.yaml import edits
from workbench.core.yaml.tree import Tree, find
from workbench.web.editors.forms import fields, typed
from workbench.web.editors.forms.widgets import At, Button, Field, Group, Line, Widget, Words

_KEYS = (
    "type",
    "description",
    "required",
    "values",
    "min",
    "max",
    "items",
    "from",
    "untrusted",
    "secret",
)
_NEW: Tree = {"type": "String"}
_RANGED = (ValueType.NUMBER, ValueType.DATE, ValueType.DATE_TIME)
_STRINGS = replace(fields.LIST, doubt=typed.doubt_of_list)


def declarations(at: At, value: "Tree | None", noun: str, order: tuple[str, ...]) -> Group:
    group = listed(at, value, noun, order)
    group.style, group.title = "section", f"{noun}s"
    return group


def listed(at: At, value: "Tree | None", noun: str, order: tuple[str, ...]) -> Group:
    children: list[Line | Group | Field] = []
    for place, declared in fields.entries(at, value):
        if not isinstance(declared, dict):
            children.append(fields.as_written(place, declared, noun))
            continue
        children += _declaration(place, declared, noun)
        if declared.get("type") == "List":
            items = place / "items", declared.get("items")
            children.append(listed(*items, "Field of each member", _KEYS))
    add = Button(at.id("add"), noun, "plus", fields.blank_entry(at.path, _NEW, order))
    return Group("nest", children, adders=[add])


def _declaration(at: At, declared: dict[str, Tree], noun: str) -> list[Line | Group]:
    """A line of what most declarations have, and under it the rest, once it is asked for."""

    def optional(key: str, label: str, reading: fields.FieldReading, style: str) -> Field:
        place, value = at / key, declared.get(key)
        return fields.entry(
            place, value, label, reading, order=_KEYS, placeholder=label, style=style
        )

    kind = typed.shown_text(declared.get("type"))
    types = {member.value: member.value for member in ValueType}
    choice = fields.option(at / "type", kind, "Type", types, _KEYS)
    choice.style = "type"
    parts: list[Field | Words] = [fields.key_name(at, "Name", "keys"), choice]
    more: list[Field | Words] = [optional("description", "What it means", fields.TEXT, "wide")]
    values = optional(
        "values", "Allowed values", _STRINGS if kind == "String" else fields.LIST, "wide"
    )
    (parts if kind == "String" or "values" in declared else more).append(values)
    if kind in _RANGED or declared.keys() & {"min", "max"}:
        width = "short" if kind == "Number" else ""
        low, high = (optional(key, key.title(), fields.VALUE, width) for key in ("min", "max"))
        parts += [low, Words("to"), high]
    untrusted, from_ai = typed.is_true(declared.get("untrusted")), declared.get("from") == "ai"
    secret = typed.is_true(declared.get("secret"))
    flags = ("untrusted", untrusted), ("from AI", from_ai), ("secret", secret)
    marks = [mark for mark, on in flags if on]
    parts += [Words(mark, "badge") for mark in marks]
    required = fields.check(at / "required", declared.get("required"), "Required", _KEYS)
    required.style = "push"
    source = (at / "from").path
    actions = [
        Button(
            at.id("untrusted"),
            "Mark as trusted" if untrusted else "Mark as a stranger’s text",
            "triangle-alert",
            fields.switch(at / "untrusted", on=not untrusted, order=_KEYS),
        ),
        Button(
            at.id("secret"),
            "Store it as it is" if secret else "Mark as secret, and store it masked",
            "key-round",
            fields.switch(at / "secret", on=not secret, order=_KEYS),
        ),
        Button(
            at.id("from"),
            "Mark as not from AI" if from_ai else "Mark as a model’s output",
            "sparkles",
            partial(edits.remove, path=source)
            if from_ai
            else partial(edits.set_value, path=source, value="ai", order=_KEYS),
        ),
        fields.remover(
            at, f"Remove this {noun.lower()}", fields.pruning(at.path, len(at.path) - 2)
        ),
    ]
    line = Line([*parts, required], actions)
    if "description" in declared:
        return [line, Group("nest", [Line(more)])]
    describe = partial(edits.set_value, path=(*at.path, "description"), value="", order=_KEYS)
    label = "Describe it, or list its values" if values in more else "Describe it"
    actions.insert(0, Button(at.id("add-description"), label, "pencil", describe))
    return [line]


ORDER = ("description", "mode", "maxFirings", "maxCalls", "inputs", "rules", "invariants")
MODES = {"sequential": "Sequential: each rule once", "inference": "Inference: until none fires"}


def settings_form(data: Tree) -> list[Widget]:
    at = At()
    given = data if isinstance(data, dict) else {}
    about = fields.entry(
        at / "description",
        given.get("description"),
        "Description",
        fields.TEXT,
        order=ORDER,
        placeholder="What this rule set decides",
        style="full prose",
    )
    mode = fields.option(at / "mode", given.get("mode"), "Mode", MODES, ORDER, "sequential")
    mode.style = "wide"
    general: list[Line | Group | Field] = [about, mode]
    if given.get("mode") == "inference" or given.get("maxFirings"):
        limit = at / "maxFirings", given.get("maxFirings"), "Most firings"
        general.append(fields.entry(*limit, order=ORDER, placeholder="1000", style="date"))
    general.append(max_calls(data, ORDER, "Most calls", "date"))
    inputs = declarations(at / "inputs", given.get("inputs"), "Input", ORDER)
    return [Group("fields", general), inputs, *fields.kept(data, ORDER)]


def max_calls(data: Tree, order: tuple[str, ...], label: str, style: str = "") -> Field:
    at = At() / "maxCalls"
    return fields.entry(at, find(data, at.path), label, order=order, placeholder="20", style=style)
