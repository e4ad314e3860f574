"""Cells that a table reads back as exactly what was put in."""

import csv
import io
import json
import re
from collections.abc import Iterable, Sequence
from datetime import date, datetime
from decimal import Decimal

from workbench.core.formats.sheets import is_remark
from workbench.core.formats.spelling import squeezed
from workbench.core.formats.table_formulas import QUOTED
from workbench.core.language.values import Value, as_text


def heading(key: str, sets: bool = False, beside: Iterable[str] = ()) -> str:
    """`beside` are the rule set's keys, one of which it might be taken for."""
    is_odd = key != key.strip() or any(k != key and squeezed(k) == squeezed(key) for k in beside)
    if sets:
        return f"set.`{key}`" if is_odd else f"set.{key}"
    is_odd = is_odd or is_remark(key) or bool(re.match(r"(?i)set\s*\.|[-=+@#]", key))
    return f"`{key}`" if is_odd else key


def formula_cell(source: str) -> str:
    """Quotes round the whole of a formula are read as YAML's, so a text needs brackets."""
    return f"{{expr: ({source})}}" if re.fullmatch(QUOTED, source) else f"{{expr: {source}}}"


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
