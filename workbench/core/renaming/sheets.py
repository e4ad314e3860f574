"""Puts a key's new name in tables and in CSV cases, and leaves every other character."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cache, partial

from workbench.core.formats.case_sheets import read_headings
from workbench.core.formats.table_cells import MARK, QUOTED, Formulas, heading
from workbench.core.language.spelling import squeezed
from workbench.core.model.definitions import Table
from workbench.core.renaming.documents import rewritten_document
from workbench.core.renaming.formulas import COLUMN, may_name, renamed_formula, spelt
from workbench.core.renaming.key_change import CONTEXT, KeyChange, Place
from workbench.core.renaming.subject import RenameSubject
from workbench.core.shapes.vocabulary import Vocabulary
from workbench.core.sheets.reader import Sheet, is_known_heading, read_sheet, written_cells
from workbench.core.yaml.encoding import close_text, open_text
from workbench.core.yaml.tree import EditRefused

_SETS = re.compile(r"set\s*\.\s*", re.IGNORECASE)
_KEY = r"[^\W\d]\w*(?:\.\w+)*|`[^`]+`"
# In a column to match, a name is a key after a sign of order, and as an end of a range.
_REFERENCE = re.compile(
    rf"{QUOTED}|(?:(?:^|[,(])\s*(?:<=|>=|=<|=>|[<>≤≥])|\.\.|[\[(\]](?=\s*(?:{_KEY})\s*\.\.))"
    rf"\s*({_KEY})(?=\s*(?:$|[,)\]\[]|\.\.))"
)
_OPENING = re.compile(rf"{QUOTED}|(\{{\s*expr\s*:\s*)", re.DOTALL)
_MARKED_COLUMN = re.compile(rf"{QUOTED}|`[^`]*`|\?", re.DOTALL)
Rewrite = Callable[[str], str]


def rewritten_table(data: bytes, table: Table, change: KeyChange, outputs: Place) -> bytes:
    """`outputs` is where its `set.` columns land."""
    sheet, headings, cells = read_sheet(data), {}, {}
    for at, text in enumerate(sheet.header.cells):
        sets = _SETS.match(text)
        name, keys = (text[sets.end() :], table.outputs) if sets else (text, table.keys)
        alike = (key for key in keys if squeezed(key) == squeezed(name.strip("`")))
        key = name if name in keys else name[1:-1] if name[:1] == "`" else next(alike, None)
        if key is None:
            continue  # a column for people
        new, place = change.key(key, outputs if sets else CONTEXT)
        if new != key:
            renamed = _heading(name.strip("`"), key, new)
            is_odd = "`" in heading(new, bool(sets)) or (name[0] == "`" and "`" not in heading(key))
            headings[at] = text.removesuffix(name) + (f"`{renamed}`" if is_odd else renamed)
        cells[at] = partial(_cell, change=change, place=place, sets=bool(sets))
    return _rewritten(data, sheet, headings, cells)


def rewritten_cases(data: bytes, vocabulary: Vocabulary, subject: RenameSubject) -> bytes:
    sheet = read_sheet(data, lambda text: is_known_heading(text) or bool(vocabulary.spelt(text)))
    headings, cells = {}, dict[int, Rewrite]()
    for at, role, key, _ in read_headings(sheet, vocabulary, vocabulary.reader("", [])):
        if role not in ("input", "expected"):
            continue
        text = sheet.header.cells[at]
        name = text.partition(".")[2].strip() if role == "expected" else text
        new, place = subject.keys.key(key, CONTEXT)
        if new != key:
            headings[at] = text.removesuffix(name) + _heading(name, key, new)
        if subject.keys.holds(place):
            cells[at] = partial(_data, subject=subject, place=place)
    return _rewritten(data, sheet, headings, cells)


def _heading(written: str, old: str, new: str) -> str:
    """The parts that keep their names keep their spelling, and a capital stays."""
    parts = zip(written.split("."), old.split("."), new.split("."), strict=True)
    return ".".join(own if was == now else _like(own, was, now) for own, was, now in parts)


def _like(written: str, old: str, new: str) -> str:
    return new[0].upper() + new[1:] if written[:1].isupper() and old[0].islower() else new


def _data(text: str, subject: RenameSubject, place: Place) -> str:
    with suppress(EditRefused):
        return rewritten_document(text, subject, lambda rewriter, root: rewriter.data(root, place))
    return text


def _cell(text: str, change: KeyChange, place: Place, sets: bool) -> str:
    if not (change.holds(place) or may_name(text, change)):
        return text
    formulas = Formulas(text)

    def reference(found: re.Match[str]) -> str:
        key = found[1] and change.key(found[1].strip("`"), CONTEXT)[0]
        if not key or key == found[1].strip("`"):
            return found[0]
        return found[0].removesuffix(found[1]) + spelt(key, found[1])

    outside = formulas.text if sets else _REFERENCE.sub(reference, formulas.text)
    was = re.split(rf"{MARK}\d+", formulas.text)
    now = re.split(rf"{MARK}\d+", outside)
    pieces, at = [now[0]], len(was[0])
    for source, following, renamed in zip(formulas.sources, was[1:], now[1:], strict=True):
        end = _formula_end(text, at)
        pieces += [_formula(text[at:end], source, change, place, sets), renamed]
        at = end + len(following)
    return "".join(pieces)


def _formula_end(text: str, start: int) -> int:
    depth = 0
    for found in re.compile(rf"{QUOTED}|`[^`]*`|[{{}}]", re.DOTALL).finditer(text, start):
        depth += {"{": 1, "}": -1}.get(found[0], 0)
        if not depth:
            return found.end()
    return len(text)


def _formula(written: str, source: str, change: KeyChange, place: Place, sets: bool) -> str:
    """`written` is the whole of `{expr: …}`."""
    mark = f"`{COLUMN}`"
    marked = _MARKED_COLUMN.sub(lambda found: mark if found[0] == COLUMN else found[0], source)
    new = renamed_formula(marked, change, place if sets or marked == source else None, place)
    if new == marked:
        return written
    new = _MARKED_COLUMN.sub(lambda found: COLUMN if found[0] == mark else found[0], new)
    opening = _OPENING.match(written)
    start = opening.end() if opening else 0
    end = len(written[:-1].rstrip())
    if (inside := written[start:end]) != source:  # in quotes, as in YAML
        escapes = {"'": "''"} if inside[0] == "'" else {'"': '\\"', "\\": "\\\\"}
        new = inside[0] + new.translate(str.maketrans(escapes)) + inside[0]
    return written[:start] + new + written[end:]


def _rewritten(
    data: bytes, sheet: Sheet, headings: Mapping[int, str], cells: Mapping[int, Rewrite]
) -> bytes:
    """A header that is repeated further down, as on each page of a report, changes too."""
    delimiter, cells = sheet.delimiter, {at: cache(each) for at, each in cells.items()}
    read = {row.number for row in sheet.rows}
    pieces, number, at = [], 1, 0
    for quoted, rest, end in map(re.Match.groups, written_cells(open_text(data), delimiter)):
        written = quoted + rest
        value = quoted.lstrip()[1:-1].replace('""', '"') + rest
        old = new = value.strip().strip("\u200b\ufeff")
        if number in read:
            new = cells[at](old) if old and at in cells else old
        elif number >= sheet.header.number and at in headings and old == sheet.header.cells[at]:
            new = headings[at]
        if new != old:
            lead, value = (
                written[: len(written) - len(written.lstrip(" "))],
                value.replace(old, new),
            )
            is_quoted = quoted or delimiter in value or value.lstrip().startswith('"')
            written = lead + '"' + value.replace('"', '""') + '"' if is_quoted else value
        pieces += [written, end]
        if not end:
            break
        number, at = (number + 1, 0) if end == "\n" else (number, at + 1)
    return close_text(data, "".join(pieces))
