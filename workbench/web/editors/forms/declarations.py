"""The forms of declared inputs and outputs, and of a rule set's description and mode."""

from dataclasses import replace

from workbench.core.language.values import ValueType
from workbench.core.model.fields import INTEGER
from workbench.core.yaml import edits, typed
from workbench.core.yaml.tree import TRUE, Tree, is_null
from workbench.web.editors.forms import fields
from workbench.web.editors.forms.assumptions import assumptions
from workbench.web.editors.forms.vocabulary import Vocabulary
from workbench.web.editors.forms.widgets import (
    At,
    Button,
    Field,
    FieldEffect,
    Group,
    Line,
    Widget,
    Words,
)

ORDER = (
    "description",
    "mode",
    "maxFirings",
    "maxCalls",
    "inputs",
    "assume",
    "outputs",
    "rules",
    "invariants",
)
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
_RANGED = (INTEGER, ValueType.NUMBER, ValueType.DATE, ValueType.DATE_TIME)
_TYPES = [name for kind in ValueType for name in (kind.value, *[INTEGER] * (kind == "Number"))]
_PLAIN = [name for name in _TYPES if name not in (ValueType.LIST, ValueType.OBJECT)]
_STRINGS = replace(fields.LIST, doubt=typed.doubt_of_list)
# The labels of marking a declaration, and of taking the mark away.
_UNTRUSTED = "Mark as a stranger’s text", "Mark as trusted"
_SECRET = "Mark as secret, and store it masked", "Store it as it is"
_FROM_AI = "Mark as a model’s output", "Mark as not from AI"


def settings_form(top: At, words: Vocabulary) -> list[Widget]:
    mode, limit = top / "mode", top / "maxFirings"
    general = [
        description(top, ORDER, "What this rule set decides"),
        fields.option(mode, "Mode", MODES, ORDER, "sequential", "wide"),
    ]
    if mode.value == "inference" or limit.value:
        general.append(fields.optional(limit, "Most firings", ORDER, "1000", "date", fields.VALUE))
    general.append(max_calls(top, ORDER, "Most calls", "date"))
    inputs = declarations(top / "inputs", "Input", ORDER)
    assumed = assumptions(top / "assume", words, ORDER)
    outputs = declarations(top / "outputs", "Output", ORDER, has_marks=False)
    for group in (inputs, outputs):
        _offer_renaming(group)
    return [Group("fields", general), inputs, assumed, outputs, *fields.kept(top, ORDER)]


def _offer_renaming(group: Group, holder: str = "") -> None:
    """The fields of a list's members are in a group below the list's own line."""
    key = ""
    for widget in group.children:
        match widget:
            case Group():
                _offer_renaming(widget, f"{key}.")
            case Line(parts=[Field(effect=FieldEffect.NAME) as name, *_]) if name.value:
                key, label = holder + name.value, "Rename in every file…"
                button = Button(f"{name.name}-everywhere", label, "pencil", str, renames=key)
                widget.actions.insert(-1, button)


def description(top: At, order: tuple[str, ...], example: str) -> Field:
    return fields.optional(top / "description", "Description", order, example, "full prose")


def max_calls(top: At, order: tuple[str, ...], label: str, style: str = "") -> Field:
    return fields.optional(top / "maxCalls", label, order, "20", style, fields.VALUE)


def declarations(at: At, noun: str, order: tuple[str, ...], has_marks: bool = True) -> Group:
    """Without marks, none can be made secret, untrusted or from AI."""
    return replace(listed(at, noun, order, has_marks), style="section", title=f"{noun}s")


def listed(at: At, noun: str, order: tuple[str, ...], has_marks: bool = True) -> Group:
    children: list[Widget] = []
    for declared in at.entries():
        if not isinstance(declared.value, dict):
            children.append(fields.as_written(declared, noun))
            continue
        children += _declaration(declared, noun, has_marks)
        if (declared / "type").value == "List":
            children.append(_members(declared / "items", has_marks))
    add = Button(at.id("add"), noun, "plus", fields.blank_entry(at.path, _NEW, order))
    return Group("nest", children, adders=[add])


def _members(at: At, has_marks: bool) -> Group:
    """What a list holds: plain values of one type, or objects with fields."""
    is_short = isinstance(at.value, str) and not is_null(at.value)
    kind = at.text if is_short else (at / "type").text if _is_name(at / "type") else ""
    if at.keys and not kind:
        return listed(at, "Field of each member", _KEYS, has_marks)

    def change(text: str, chosen: str) -> str:
        if not chosen:
            return edits.remove(text, at.path)
        if at.keys:
            return edits.set_value(text, (at / "type").path, chosen)
        return edits.set_value(text, at.path, {"type": chosen}, _KEYS)

    options = [("", "Anything"), *((name, name) for name in _PLAIN)]
    choice = fields.select(at.id("type"), "Type of each member", kind, options, change, "type")
    line = Line([Words("Each member is"), choice])
    if not kind:
        fielded = listed(at, "Field of each member", _KEYS)
        return replace(fielded, children=[line])
    if is_short:
        spell = fields.setting(at, {"type": kind})
        line.actions.append(Button(at.id("limit"), "Limit its values", "pencil", spell))
    else:
        values = _values(at, kind)
        line.parts += [values] * (kind != "Boolean" or "values" in at.keys) + _range(at, kind)
    return Group("nest", [line])


def _is_name(at: At) -> bool:
    return at.is_written and not isinstance(at.value, dict | list)


def _values(at: At, kind: str) -> Field:
    label, reading = "Allowed values", _STRINGS if kind == "String" else fields.LIST
    return fields.optional(at / "values", label, _KEYS, label, "wide", reading)


def _range(at: At, kind: str) -> list[Field | Words]:
    if kind not in _RANGED and "min" not in at.keys and "max" not in at.keys:
        return []
    width = "short" if kind in ("Number", INTEGER) else ""
    low, high = (
        fields.optional(at / key, key.title(), _KEYS, key.title(), width, fields.VALUE)
        for key in ("min", "max")
    )
    return [low, Words("to"), high]


def _declaration(at: At, noun: str, has_marks: bool) -> list[Widget]:
    """A line of what most declarations have, and under it the rest, once it is asked for."""

    def mark(key: str, is_on: bool, value: Tree, icon: str, do: str, undo: str) -> Button:
        edit = fields.removing(at / key) if is_on else fields.setting(at / key, value, _KEYS)
        return Button(at.id(key), undo if is_on else do, icon, edit)

    kind, types = (at / "type").text, {name: name for name in _TYPES}
    choice = fields.option(at / "type", "Type", types, _KEYS, style="type")
    parts: list[Field | Words] = [fields.key_name(at, "Name", "keys"), choice]
    more: list[Field | Words] = [
        fields.optional(at / "description", "What it means", _KEYS, "What it means", "wide")
    ]
    values = _values(at, kind)
    (parts if kind == "String" or "values" in at.keys else more).append(values)
    parts += _range(at, kind)
    untrusted, secret = (typed.is_true((at / key).value) for key in ("untrusted", "secret"))
    from_ai = (at / "from").value == "ai"
    badges = {"untrusted": untrusted, "from AI": from_ai, "secret": secret}
    parts += [Words(badge, "badge") for badge, is_on in badges.items() if is_on]
    parts.append(replace(fields.check(at / "required", "Required", _KEYS), style="push"))
    remove = fields.pruning(at.path, len(at.path) - 2)
    marks = [
        mark("untrusted", untrusted, TRUE, "triangle-alert", *_UNTRUSTED),
        mark("secret", secret, TRUE, "key-round", *_SECRET),
        mark("from", from_ai, "ai", "sparkles", *_FROM_AI),
    ]
    actions = marks if has_marks or any(badges.values()) else []
    actions.append(fields.remover(at, f"Remove this {noun.lower()}", remove))
    if "description" in at.keys:
        return [Line(parts, actions), Group("nest", [Line(more)])]
    describe = fields.setting(at / "description", "", _KEYS)
    label = "Describe it, or list its values" if values in more else "Describe it"
    return [Line(parts, [Button(at.id("add-description"), label, "pencil", describe), *actions])]
