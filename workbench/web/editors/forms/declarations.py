"""The forms of declared inputs and outputs, and of a rule set's description and mode."""

from dataclasses import replace

from workbench.core.language.values import ValueType
from workbench.core.yaml.tree import TRUE, Tree
from workbench.web.editors.forms import fields, typed
from workbench.web.editors.forms.widgets import At, Button, Field, Group, Line, Widget, Words

ORDER = ("description", "mode", "maxFirings", "maxCalls", "inputs", "rules", "invariants")
MODES = {"sequential": "Sequential: each rule once", "inference": "Inference: until none fires"}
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
# The labels of marking a declaration, and of taking the mark away.
_UNTRUSTED = "Mark as a stranger’s text", "Mark as trusted"
_SECRET = "Mark as secret, and store it masked", "Store it as it is"
_FROM_AI = "Mark as a model’s output", "Mark as not from AI"


def settings_form(top: At) -> list[Widget]:
    mode, limit = top / "mode", top / "maxFirings"
    general = [
        description(top, ORDER, "What this rule set decides"),
        fields.option(mode, "Mode", MODES, ORDER, "sequential", "wide"),
    ]
    if mode.value == "inference" or limit.value:
        general.append(fields.optional(limit, "Most firings", ORDER, "1000", "date", fields.VALUE))
    general.append(max_calls(top, ORDER, "Most calls", "date"))
    inputs = declarations(top / "inputs", "Input", ORDER)
    return [Group("fields", general), inputs, *fields.kept(top, ORDER)]


def description(top: At, order: tuple[str, ...], example: str) -> Field:
    return fields.optional(top / "description", "Description", order, example, "full prose")


def max_calls(top: At, order: tuple[str, ...], label: str, style: str = "") -> Field:
    return fields.optional(top / "maxCalls", label, order, "20", style, fields.VALUE)


def declarations(at: At, noun: str, order: tuple[str, ...]) -> Group:
    return replace(listed(at, noun, order), style="section", title=f"{noun}s")


def listed(at: At, noun: str, order: tuple[str, ...]) -> Group:
    children: list[Widget] = []
    for declared in at.entries():
        if not isinstance(declared.value, dict):
            children.append(fields.as_written(declared, noun))
            continue
        children += _declaration(declared, noun)
        if (declared / "type").value == "List":
            children.append(listed(declared / "items", "Field of each member", _KEYS))
    add = Button(at.id("add"), noun, "plus", fields.blank_entry(at.path, _NEW, order))
    return Group("nest", children, adders=[add])


def _declaration(at: At, noun: str) -> list[Widget]:
    """A line of what most declarations have, and under it the rest, once it is asked for."""

    def optional(key: str, label: str, reading: fields.FieldReading, style: str = "wide") -> Field:
        return fields.optional(at / key, label, _KEYS, label, style, reading)

    def mark(key: str, is_on: bool, value: Tree, icon: str, do: str, undo: str) -> Button:
        edit = fields.removing(at / key) if is_on else fields.setting(at / key, value, _KEYS)
        return Button(at.id(key), undo if is_on else do, icon, edit)

    kind, types = (at / "type").text, {member.value: member.value for member in ValueType}
    choice = fields.option(at / "type", "Type", types, _KEYS, style="type")
    parts: list[Field | Words] = [fields.key_name(at, "Name", "keys"), choice]
    more: list[Field | Words] = [optional("description", "What it means", fields.TEXT)]
    values = optional("values", "Allowed values", _STRINGS if kind == "String" else fields.LIST)
    (parts if kind == "String" or "values" in at.keys else more).append(values)
    if kind in _RANGED or "min" in at.keys or "max" in at.keys:
        width = "short" if kind == "Number" else ""
        low, high = (optional(key, key.title(), fields.VALUE, width) for key in ("min", "max"))
        parts += [low, Words("to"), high]
    untrusted, secret = (typed.is_true((at / key).value) for key in ("untrusted", "secret"))
    from_ai = (at / "from").value == "ai"
    badges = {"untrusted": untrusted, "from AI": from_ai, "secret": secret}
    parts += [Words(badge, "badge") for badge, is_on in badges.items() if is_on]
    parts.append(replace(fields.check(at / "required", "Required", _KEYS), style="push"))
    remove = fields.pruning(at.path, len(at.path) - 2)
    actions = [
        mark("untrusted", untrusted, TRUE, "triangle-alert", *_UNTRUSTED),
        mark("secret", secret, TRUE, "key-round", *_SECRET),
        mark("from", from_ai, "ai", "sparkles", *_FROM_AI),
        fields.remover(at, f"Remove this {noun.lower()}", remove),
    ]
    if "description" in at.keys:
        return [Line(parts, actions), Group("nest", [Line(more)])]
    describe = fields.setting(at / "description", "", _KEYS)
    label = "Describe it, or list its values" if values in more else "Describe it"
    return [Line(parts, [Button(at.id("add-description"), label, "pencil", describe), *actions])]
