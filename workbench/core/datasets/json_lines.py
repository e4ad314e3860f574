"""A dataset with one JSON object on each line. Its headings are the keys of all of them."""

from collections.abc import Callable, Iterator
from typing import IO, Any

from msgspec.structs import replace

from workbench.core.datasets.lines import batches_of_lines
from workbench.core.datasets.records import MAX_COLUMNS, Format, Layout, Piece, Split
from workbench.core.faults import BadValue
from workbench.core.language.codec import from_json
from workbench.core.text import FileFault


def scan(
    file: IO[bytes], name: str, recognises: Callable[[str], bool]
) -> Iterator[tuple[Layout, Piece, Split]]:
    layout, line = Layout(name, Format.JSON_LINES, ()), 1
    for lines in batches_of_lines(file):
        if line == 1 and (lines[0].strip() == "{" or lines[0].lstrip().startswith("[")):
            raise FileFault(
                1,
                "This is one JSON document. A dataset has one object on each line, "
                "which `jq -c '.[]'` makes of a list.",
            )
        numbers, objects, faults = _objects(lines, line)
        headings = dict.fromkeys(layout.headings)
        for each in objects:
            headings |= each
        layout = replace(layout, headings=tuple(headings))
        # So many headings are refused, before each row is given a cell under every one.
        rows = [] if len(headings) > MAX_COLUMNS else _rows(objects, layout)
        yield layout, Piece(line, len(objects), "\n".join(lines)), Split(numbers, rows, faults)
        line += len(lines)


def split(piece: Piece, layout: Layout) -> Split:
    numbers, objects, faults = _objects(piece.text.split("\n"), piece.line)
    return Split(numbers, _rows(objects, layout), faults)


def _rows(objects: list[dict[str, Any]], layout: Layout) -> list[list[Any]]:
    return [list(map(each.get, layout.headings)) for each in objects]


def _objects(
    lines: list[str], first: int
) -> tuple[list[int], list[dict[str, Any]], dict[int, str]]:
    numbers, objects, faults = list[int](), [], {}
    for number, line in enumerate(lines, first):
        if not (line := line.strip().lstrip("\ufeff")):
            continue
        try:
            if type(found := from_json(line)) is not dict:
                raise BadValue('this is not an object, such as {"amount": 100}')
        except BadValue as fault:
            found, faults[len(numbers)] = {}, f"T{str(fault)[1:].rstrip('.')}."
        numbers.append(number)
        objects.append(found)
    return numbers, objects, faults
