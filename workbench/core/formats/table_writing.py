"""Cells that a table reads back as exactly what was put in."""

import csv
import io
import json
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal

from workbench.core.formats.spelling import squeezed
from workbench.core.formats.tables import REMARKS
from workbench.core.language.values import Value, as_text


def heading(key: str, sets: bool = False) -> str:
    if sets:
        return f"set.{key}" if key == key.strip() else f"set.`{key}`"
    is_odd = squeezed(key) in REMARKS or key.lower().startswith(("set.", "=", "+", "-", "@", "#"))
    return f"`{key}`" if is_odd or key != key.strip() else key


def formula_cell(source: str) -> str:
    return f"{{expr: {source}}}"


def value_cell(value: Value) -> str:
    is_plain = type(value) in (str, bool, Decimal, date)
    return _source(value) if is_plain else formula_cell(_source(value))


def _source(value: Value) -> str:
    match value:
        case str():
            return json.dumps(value, ensure_ascii=False)
        case datetime():
            return f'dateAndTime("{value.isoformat()}")'
        case date():
            return f'date("{value.isoformat()}")'
        case list():
            return f"[{', '.join(map(_source, value))}]"
        case dict():
            entries = (f"{_source(key)}: {_source(item)}" for key, item in value.items())
            return f"{{{', '.join(entries)}}}"
    return as_text(value)


def table_bytes(rows: Iterable[Sequence[str]]) -> bytes:
    text = io.StringIO()
    csv.writer(text, lineterminator="\n").writerows(rows)
    return text.getvalue().encode()
