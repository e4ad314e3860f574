"""The test dialog's fields: one for each input, with text as it is and other values as JSON."""

from collections.abc import Iterator, Mapping

from workbench.core.language.codec import pack, to_json
from workbench.core.language.values import Context, Value, ValueType
from workbench.core.model.fields import Field, Fields
from workbench.web.scenario.sheet import Control, Entry, Kept, Path, Sheet

_EXAMPLES = {
    ValueType.NUMBER: "a number",
    ValueType.DATE: "2026-01-31",
    ValueType.DATE_TIME: "2026-01-31T09:00:00Z",
    ValueType.LIST: '["first", "second"]',
    ValueType.OBJECT: '{"name": "value"}',
}


def dialog_sheet(name: str, fields: Fields, given: Context) -> Sheet:
    """Every value that is given has a field in plain view: a person is to review them all."""
    declared = {key: _entry(key, field, None) for key, field in fields.items()}
    others = []
    for path, value in _leaves(given, fields, ()):
        key, kept = ".".join(path), Kept(path, value, _text(value))
        if key in fields and not declared[key].kept:
            declared[key] = _entry(key, fields[key], kept)
        else:
            others.append(Entry(key, kept.text, pack(kept)))
    return Sheet(name, tuple(declared.values()), tuple(others))


def _leaves(given: Context, fields: Fields, above: Path) -> Iterator[tuple[Path, Value]]:
    for key, value in given.items():
        path = (*above, key)
        inside = ".".join(path) + "."
        if value and isinstance(value, Mapping) and any(k.startswith(inside) for k in fields):
            yield from _leaves(dict(value), fields, path)
        else:
            yield path, value


def _text(value: Value) -> str:
    return value if isinstance(value, str) else to_json(value).decode()


def _entry(key: str, field: Field, kept: Kept | None) -> Entry:
    text, packed = (kept.text, pack(kept)) if kept else ("", "")
    allowed = [True, False] if field.type is ValueType.BOOLEAN else field.values or ()
    choices = tuple(map(_text, allowed))
    if choices and field.type is not ValueType.LIST and (kept is None or text in choices):
        return Entry(key, text, packed, field, Control.CHOICE, choices)
    return Entry(key, text, packed, field, example=_EXAMPLES.get(field.type, ""))
