"""A rule set's description, mode and declared inputs."""

from functools import partial

from workbench.core.formats.editing import edits
from workbench.core.formats.editing.tree import Tree
from workbench.core.language.values import ValueType
from workbench.web.editors.forms import fields, typed
from workbench.web.editors.forms.widgets import At, Button, Field, Group, Line, Widget, Words

ORDER = ("description", "mode", "maxFirings", "inputs", "rules", "invariants")
MODES = {"sequential": "Sequential: each rule once", "inference": "Inference: until none fires"}
_KEYS = ("type", "description", "required", "values", "min", "max", "items", "from", "untrusted")
_NEW: Tree = {"type": "String"}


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
    inputs = declarations(at / "inputs", given.get("inputs"), "Input", ORDER)
    inputs.style, inputs.title = "section", "Inputs"
    return [Group("fields", general), inputs, *fields.kept(data, ORDER)]


def declarations(at: At, value: "Tree | None", noun: str, order: tuple[str, ...]) -> Group:
    children: list[Line | Group | Field] = []
    for place, declared in fields.entries(at, value):
        if not isinstance(declared, dict):
            children.append(fields.as_written(place, declared, noun))
            continue
        children.append(_input(place, declared, noun))
        if declared.get("type") == "List":
            items = place / "items", declared.get("items")
            children.append(declarations(*items, "Field of each member", _KEYS))
    add = Button(at.id("add"), noun, "plus", fields.blank_entry(at.path, _NEW, order))
    return Group("nest", children, adders=[add])


def _input(at: At, declared: dict[str, Tree], noun: str) -> Line:
    kind = typed.shown_text(declared.get("type"))
    types = {member.value: member.value for member in ValueType}
    parts: list[Field | Words] = [
        fields.key_name(at, "Name", "keys"),
        fields.option(at / "type", kind, "Type", types, _KEYS),
    ]
    parts[1].style = "type"

    def limit(key: str, label: str, reading: fields.Reading, style: str) -> Field:
        place, value = at / key, declared.get(key)
        return fields.entry(
            place, value, label, reading, order=_KEYS, placeholder=label, style=style
        )

    if kind == "String" or "values" in declared:
        parts.append(limit("values", "Allowed values", fields.LIST, "wide"))
    if kind == "Number" or declared.keys() & {"min", "max"}:
        low, high = (limit(key, key.title(), fields.VALUE, "short") for key in ("min", "max"))
        parts += [low, Words("to"), high]
    untrusted, from_ai = typed.is_true(declared.get("untrusted")), declared.get("from") == "ai"
    marks = [mark for mark, on in (("untrusted", untrusted), ("from AI", from_ai)) if on]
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
    return Line([*parts, required], actions)
