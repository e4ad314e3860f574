"""A Parquet dataset. Its values become those of JSON: dates are ISO text, and NaN is null."""

import math
import struct
from collections.abc import Callable, Iterator
from decimal import Decimal
from typing import IO, Any

import pyarrow
import pyarrow.parquet
from pyarrow import types

from workbench.core.datasets.packed import pieces_of, split
from workbench.core.datasets.records import (
    PIECE_ROWS,
    PIECE_SIZE,
    Format,
    Layout,
    Piece,
    Split,
    check_limits,
)
from workbench.core.text import FileFault

__all__ = ["scan", "split"]

Plain = Callable[[Any], Any]
_FAULTS = (pyarrow.ArrowException, ValueError, OverflowError, KeyError)


def scan(
    file: IO[bytes], name: str, recognises: Callable[[str], bool]
) -> Iterator[tuple[Layout, Piece, Split]]:
    for line, batch in _batches(file):
        layout = Layout(name, Format.PARQUET, tuple(batch.schema.names))
        troubles: dict[tuple[int, int], str] = {}
        columns = [_cells(column, at, troubles) for at, column in enumerate(batch.columns)]
        rows = list(zip(*columns, strict=True))
        yield from pieces_of(Split(range(line, line + len(rows)), rows, {}, troubles), layout)


def _batches(file: IO[bytes]) -> Iterator[tuple[int, Any]]:
    line = 1
    try:
        # Buffered, or a whole row group would be held, and one may be the whole file.
        source = pyarrow.parquet.ParquetFile(file, pre_buffer=False, buffer_size=2**16)
        about = source.metadata
        size = sum(about.row_group(at).total_byte_size for at in range(about.num_row_groups))
        check_limits(1, size, about.num_rows, len(source.schema_arrow))
        count = max(1, min(PIECE_ROWS, 8 * PIECE_SIZE * about.num_rows // (size or 1)))
        for batch in source.iter_batches(count, use_threads=False):
            yield line, batch
            line += batch.num_rows
    except FileFault:
        raise
    except (OSError, *_FAULTS) as error:
        cause = str(error).partition("\n")[0][:200].rstrip(". ")
        raise FileFault(
            line, f"This is damaged or cut short, or is not Parquet ({cause}). Export it again."
        ) from None


def _cells(column: Any, position: int, troubles: dict[tuple[int, int], str]) -> list[Any]:
    kind = _in_microseconds(column.type)
    plain = _plain(kind)

    def read(part: Any) -> list[Any]:
        found = (part if kind == part.type else part.cast(kind, safe=False)).to_pylist()
        return list(map(plain, found) if plain else found)

    try:
        return read(column)
    except _FAULTS:
        cells: list[Any] = [None] * len(column)
    for at in range(len(column)):
        try:
            [cells[at]] = read(column.slice(at, 1))
        except _FAULTS as error:
            troubles[at, position] = f"cannot be read: {str(error)[:200]}"
    return cells


def _in_microseconds(kind: Any) -> Any:
    """Python's times have no nanoseconds."""
    if getattr(kind, "unit", "") == "ns":
        if types.is_timestamp(kind):
            return pyarrow.timestamp("us", kind.tz)
        return pyarrow.time64("us") if types.is_time(kind) else pyarrow.duration("us")
    if "[ns" not in str(kind):
        return kind
    if types.is_struct(kind):
        return pyarrow.struct([each.with_type(_in_microseconds(each.type)) for each in kind])
    if types.is_map(kind):
        return pyarrow.map_(kind.key_type, _in_microseconds(kind.item_type))
    if types.is_dictionary(kind):
        return _in_microseconds(kind.value_type)
    return pyarrow.large_list(_in_microseconds(kind.value_type)) if types.is_nested(kind) else kind


def _plain(kind: Any) -> Plain | None:
    """What a value of that type needs before it is written as JSON, if anything."""
    found: Plain | None = None
    if types.is_floating(kind):
        found = _finite if types.is_float64(kind) else _short
    elif types.is_dictionary(kind):
        found = _plain(kind.value_type)
    elif types.is_map(kind):
        item = _plain(kind.item_type) or _same
        found = lambda pairs: {str(key): item(value) for key, value in pairs}  # noqa: E731
    elif types.is_struct(kind):
        if inner := {each.name: plain for each in kind if (plain := _plain(each.type))}:
            found = lambda given: given | {k: f(given[k]) for k, f in inner.items()}  # noqa: E731
    elif types.is_nested(kind):
        if each := _plain(kind.value_type):
            found = lambda items: list(map(each, items))  # noqa: E731
    elif "binary" in str(kind):
        found = _text
    return found and (lambda value: None if value is None else found(value))


def _same(value: Any) -> Any:
    return value


def _finite(number: float) -> float | None:
    """NaN is how pandas says that a value is missing."""
    if math.isinf(number):
        raise ValueError("infinity is not a number that rules can read")
    return None if math.isnan(number) else number


def _short(number: float) -> Decimal | None:
    """A 32-bit 0.1 is 0.1, and not the 0.10000000149 that it widens to."""
    if _finite(number := float(number)) is None:
        return None
    spellings = (f"{number:.{digits}g}" for digits in range(6, 10))
    bits = struct.pack("f", number)
    return Decimal(next(text for text in spellings if struct.pack("f", float(text)) == bits))


def _text(data: bytes) -> str:
    """Older writers do not mark text as such."""
    try:
        return data.decode()
    except UnicodeError:
        return data.hex()
