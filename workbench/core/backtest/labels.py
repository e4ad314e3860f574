"""A label is a value's one spelling in JSON, under which its rows are counted and found."""

from decimal import Decimal
from hashlib import sha256

from workbench.core.language.codec import from_json, to_json
from workbench.core.language.numbers import number_text
from workbench.core.language.values import Value, composed

_LONGEST = 200


def label_of(value: Value) -> str:
    """1.0 has that of 1, and true has another."""
    text = _spelt(value)
    if len(text) <= _LONGEST:
        return text
    return _spelt(f"{text[:_LONGEST]}… {sha256(text.encode()).hexdigest()[:12]}")


def value_of(label: str) -> Value:
    value = from_json(label)
    return Decimal(value) if type(value) is int else value


def text_of(label: str) -> str:
    """For people. Text is quoted only where it could be taken for something else."""
    value = value_of(label)
    if type(value) is str and value.isprintable() and value[:1].isalpha():
        return label if value in ("true", "false", "null") or value != value.strip() else value
    return label


def label_order(label: str) -> tuple[int, Decimal, str]:
    """Numbers by size, then the rest by their text, and null last."""
    value = value_of(label)
    if type(value) is Decimal:
        return 0, value, label
    return 2 if value is None else 1, Decimal(0), label


def _spelt(value: Value) -> str:
    match value:
        case str():
            return to_json(composed(str(value))).decode()
        case Decimal():
            return number_text(value)
        case list():
            return f"[{','.join(map(_spelt, value))}]"
        case dict():
            return "{" + ",".join(f"{_spelt(k)}:{_spelt(value[k])}" for k in sorted(value)) + "}"
    return to_json(value).decode()
