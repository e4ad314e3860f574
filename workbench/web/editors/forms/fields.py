"""The fields and buttons that every form uses, each bound to its place in the document."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from workbench.core.yaml import edits, rendering, typed
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import TRUE, EditRefused, Path, Tree, find, is_null, show_path
from workbench.web.editors.forms.widgets import At, Button, Edit, Field, FieldEffect, Line, Words


@dataclass(frozen=True)
class FieldReading:
    """How a field's text is shown and read. `doubt` gives a question about text that may be meant
    otherwise than `parse` takes it."""

    parse: Callable[[str], Tree]
    show: Callable[["Tree | None"], str]
    doubt: Callable[[str], str] = lambda text: ""


TEXT = FieldReading(str.strip, typed.shown_text)
LINES = FieldReading(typed.typed_lines, lambda text: typed.shown_text(text).rstrip("\n"))
VALUE = FieldReading(typed.typed_value, typed.shown_value)
LIST = FieldReading(typed.typed_list, typed.shown_list, typed.doubt_of_values)
TEXTS = FieldReading(typed.typed_texts, typed.shown_list, typed.doubt_of_list)
NUMBER = FieldReading(typed.typed_number, typed.shown_value)
NUMBERS = FieldReading(typed.typed_numbers, typed.shown_list, typed.doubt_of_values)
PAIRS = FieldReading(typed.typed_pairs, typed.shown_pairs)
NAMES = FieldReading(typed.typed_names, typed.shown_names)
COMMAND = FieldReading(typed.typed_command, typed.shown_command)


def entry(
    at: At,
    label: str,
    reading: FieldReading = VALUE,
    style: str = "",
    *,
    order: Sequence[str] | None = None,
    suggests: str = "",
    placeholder: str = "",
) -> Field:
    """A field to type in. Given its mapping's key `order` it is optional: blank removes the key."""

    def change(text: str, entered: str) -> str:
        if order is not None and not entered.strip():
            return edits.remove(text, at.path)
        if question := reading.doubt(entered):
            raise EditRefused(question)
        value = reading.parse(entered)
        if reading is LINES and isinstance(value, str):
            return edits.set_prose(text, at.path, value, order or ())
        return edits.set_value(text, at.path, value, order or ())

    shown = reading.show(at.value)
    if at.value == shown and reading.doubt(shown):  # so that it is not asked about again
        shown = rendering.scalar(shown, in_flow=True, style='"')
    kind = "area" if "\n" in shown or "prose" in style else "text"
    field = Field(kind, at.id("value"), label, shown, change, suggests=suggests, style=style)
    field.placeholder = placeholder or ("" if order is not None else label.lower())
    return field


def optional(
    at: At,
    label: str,
    order: Sequence[str],
    placeholder: str,
    style: str = "",
    reading: FieldReading = TEXT,
) -> Field:
    return entry(at, label, reading, style, order=order, placeholder=placeholder)


def select(
    name: str,
    label: str,
    value: str,
    options: Iterable[tuple[str, str]],
    change: Callable[[str, str], str],
    style: str = "",
) -> Field:
    """A choice that redraws the form. A value that is not on offer stays chosen, and says so."""
    offered = list(options)
    if value not in dict(offered):
        offered.insert(0, (value, f"{value} (not found)" if value else "Choose…"))

    def checked(text: str, chosen: str) -> str:
        return change(text, chosen) if chosen in dict(offered) else text

    return Field("select", name, label, value, checked, FieldEffect.SHAPE, offered, style=style)


def pick(at: At, label: str, names: Iterable[str]) -> Field:
    """A choice among the project's names."""

    def change(text: str, name: str) -> str:
        return edits.set_value(text, at.path, name)

    options = [(name, name) for name in names]
    return select(at.id("value"), label, at.text, options, change, "wide")


def option(
    at: At,
    label: str,
    options: Mapping[str, str],
    order: Sequence[str] = (),
    default: str = "",
    style: str = "",
) -> Field:
    """A choice among fixed values. The default is not written down."""

    def change(text: str, chosen: str) -> str:
        if chosen == default:
            return edits.remove(text, at.path)
        return edits.set_value(text, at.path, typed.typed_value(chosen), order)

    return select(at.id("value"), label, at.text or default, options.items(), change, style)


def check(at: At, label: str, order: Sequence[str] = (), ticked: Tree = TRUE) -> Field:
    """Ticked, the key holds `ticked`. Else it is not there."""

    def change(text: str, on: str) -> str:
        return edits.set_value(text, at.path, ticked, order) if on else edits.remove(text, at.path)

    is_on = at.text.lower() == typed.shown_text(ticked)
    return Field("check", at.id("value"), label, "on" if is_on else "", change)


def setting(at: At, value: Tree, order: Sequence[str] = ()) -> Edit:
    return lambda text: edits.set_value(text, at.path, value, order)


def removing(at: At) -> Edit:
    return lambda text: edits.remove(text, at.path)


def key_name(at: At, label: str, suggests: str = "") -> Field:
    """The name of a mapping's entry."""

    def change(text: str, name: str) -> str:
        return edits.rename(text, at.path, name.strip())

    field = Field("text", at.id("name"), label, str(at.path[-1]), change, FieldEffect.NAME)
    field.suggests, field.placeholder, field.style = suggests, label.lower(), "mono key"
    return field


def remover(at: At, label: str, edit: Edit | None = None) -> Button:
    return Button(at.id("remove"), label, "x", edit or removing(at))


def pruning(path: Path, floor: int) -> Edit:
    """Remove `path`, and each holder that this leaves empty, down to `floor` steps from the top."""

    def edit(text: str) -> str:
        doomed, data = path, read(text)
        while len(doomed) > floor + 1:
            holder = find(data, doomed[:-1])
            if not isinstance(holder, list | dict) or len(holder) > 1:
                break
            doomed = doomed[:-1]
        return edits.remove(text, doomed)

    return edit


def appending(path: Path, member: Tree, order: Sequence[str] = ()) -> Edit:
    """Add to the list at `path`, which may so far be absent or a lone member."""

    def edit(text: str) -> str:
        current = find(read(text), path)
        members = typed.as_list(current)
        if members and not isinstance(current, list):
            return edits.replace(text, path, [*members, member])
        return edits.insert(text, path, len(members), member, order)

    return edit


def blank_entry(path: Path, value: Tree = "", order: Sequence[str] = ()) -> Edit:
    """Add an entry with no name yet to the mapping at `path`, unless it has one."""

    def edit(text: str) -> str:
        holder = find(read(text), path)
        if not isinstance(holder, dict):
            return edits.set_value(text, path, {"": value}, order)
        return text if "" in holder else edits.set_value(text, (*path, ""), value)

    return edit


def moving(member: At, by: int) -> Button:
    """Takes a list's member one place up or down."""
    way, position = "up" if by < 0 else "down", int(member.path[-1])
    move = partial(edits.move, path=member.path[:-1], source=position, target=position + by)
    return Button(member.id(way), f"Move {way}", f"arrow-{way}", move)


def as_written(at: At, what: str, remove: Edit | None = None) -> Line:
    """For a part whose shape the form does not know: it is shown, and edited, as it is written."""
    field = entry(at, f"{what}, as written", style="mono wide")
    return Line([Words("As written"), field], [remover(at, f"Remove this {what.lower()}", remove)])


def not_mappings(places: Iterable[At]) -> str:
    """Names the first of these places that holds something other than a mapping."""
    for at in places:
        if not is_null(at.value) and not isinstance(at.value, dict):
            return f"Its {show_path(at.path)} is not a mapping."
    return ""


def note(text: str) -> Line:
    return Line([Words(text, "hint")])


def kept(at: At, shown: Collection[str]) -> list[Line]:
    """A line that names the keys that the form leaves alone, if there are any."""
    others = [key for key in at.keys if key not in shown]
    return [note(f"Kept as written, and edited in the YAML: {', '.join(others)}")] if others else []
