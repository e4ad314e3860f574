"""A table that was exported comes back. What nobody edited keeps its very characters."""

import io
import re
from collections import defaultdict, deque
from itertools import zip_longest

from workbench.core.formats import table_books
from workbench.core.formats.folder import path_fault
from workbench.core.formats.table_books import (
    DELIMITERS,
    settings_of,
    table_name,
    version_of,
    written_steps,
)
from workbench.core.formats.table_cells import SETS
from workbench.core.importing.records import Imported, LeftOut, SheetHints
from workbench.core.importing.tables.blocks import HIT_POLICIES, Block, policy_named, word
from workbench.core.importing.tables.rulesets import NewTable
from workbench.core.language.values import Value
from workbench.core.language.wording import count
from workbench.core.model.definitions import RuleSet
from workbench.core.model.project import Files, ParsedProject
from workbench.core.sheets.cells import guarded
from workbench.core.sheets.grid import RUNS_AS_FORMULA, written_cell
from workbench.core.sheets.reader import (
    SheetRow,
    cell_at,
    is_remark,
    raw_rows,
    read_sheet,
    written_cells,
)
from workbench.core.text import FileFault, decoded
from workbench.core.yaml.edits import set_value
from workbench.core.yaml.nodes import parse_value
from workbench.core.yaml.outline import read
from workbench.core.yaml.tree import EditRefused, Tree

_PATH = re.compile(r"rulesets/[^/]+/(?!tests/).+\.(?:csv|tsv)", re.IGNORECASE)


def exported_path(block: Block) -> str:
    """The file that the sheet says it was exported from, if it does."""
    path = block.facts.get(word(table_books.FILE), "")
    return path if _PATH.fullmatch(path) and not path_fault(path) else ""


def returned(
    source: str, block: Block, path: str, project: ParsedProject, files: Files, hints: SheetHints
) -> Imported:
    """The table at `path`, and its rule set if the hit policy was edited, as the sheet has them."""
    ruleset = project.rulesets[path.split("/")[1]]
    old = read_sheet(files[path])
    rows = _rows(block, old.delimiter, [old.header, *old.rows])
    data, changed = _merged(files[path], rows)
    made = {path: data}
    settings = settings_of(project, files, ruleset, path)
    if (definition := _relooked(block, ruleset, path, files, settings, hints.hit)) is not None:
        made[ruleset.file] = definition
    said = [f"{count(changed, 'row')} changed"] * (data != files[path])
    said += ["the way it is looked up changed"] * (len(made) > 1)
    sentence = f"{path}, from {source}: {' and '.join(said) or 'nothing changed'}."
    version = block.facts.get(word(table_books.VERSION))
    is_current = version == version_of(project, files, ruleset, path)
    if version and said and not is_current:
        sentence += " The table has changed in the project since the export. This would undo that."
    left_out = []
    if block.facts.get(word(table_books.INPUTS), "") not in (
        "",
        table_books.inputs_of(files, ruleset, path),
    ):
        why = f"They differ from those in {ruleset.file}, which stay. Change them there."
        left_out.append(LeftOut(source, 1, f'The inputs on the sheet "{block.page.title}"', why))
    return Imported(made, (sentence,), tuple(left_out), edited=tuple(made) if is_current else ())


def anew(block: Block, path: str, hints: SheetHints) -> NewTable:
    """For a project that lacks the table."""
    named = {name: mark for mark, name in DELIMITERS.items()}
    delimiter = named.get(block.facts.get(word(table_books.DELIMITER), ""), ",")
    lines = (_line(row, delimiter) for row in _rows(block, delimiter, []))
    data = "".join(f"{line}\n" for line in lines).encode()
    step: dict[str, Value] = {
        **_policy(block, hints.hit or "".join(_stated(block).split(",")[:1]) or "unique")
    }
    step |= _mapping(block, table_books.OPTIONS)
    declared = _mapping(block, table_books.INPUTS)
    inputs = {key: own for key, own in declared.items() if isinstance(own, dict)}
    outputs = {
        h[s.end() :].strip("` "): dict[str, Value]()
        for h in block.header.cells
        if (s := SETS.match(h))
    }
    keys = {h: inputs.get(h, {}) for h in block.header.cells if not SETS.match(h)}
    sentence = (
        f"{path} is not in this project, so it is made, with a rule that looks it up. A workbook "
        "holds no other rules."
    )
    name = table_name(path).rpartition(".")[0]
    return NewTable(name, "", data, step, keys | inputs, outputs, [sentence])


def _mapping(block: Block, label: str) -> dict[str, Value]:
    value = parse_value(block.facts.get(word(label), "{}"))
    if not isinstance(value, dict):
        raise FileFault(1, f"{block.name} has {label} that cannot be read. Write {{key: value}}.")
    return value


def _stated(block: Block) -> str:
    return next((text for _, _, text in block.labels()), "")


def _policy(block: Block, text: str) -> dict[str, str]:
    if not (policy := policy_named(text)):
        row, at, _ = next(block.labels())
        raise block.fault(row, at, f'"{text}" is no hit policy. Write {HIT_POLICIES}')
    return {key: str(each) for key, each in zip(("hit", "aggregate"), policy, strict=True) if each}


def _relooked(
    block: Block, ruleset: RuleSet, path: str, files: Files, settings: dict[str, str], hit: str
) -> bytes | None:
    """The rule set's file with the sheet's hit policy and options, or None if it has them."""
    stated, before = hit or _stated(block), settings[table_books.HIT]
    keeps_policy = stated in ("", before) or policy_named(stated) == (policy_named(before) or ())
    options = block.facts.get(word(table_books.OPTIONS), "")
    keeps_options = options == settings[table_books.OPTIONS] or not exported_path(block)
    if keeps_policy and keeps_options:
        return None
    saved, steps = decoded(files[ruleset.file]), written_steps(files, ruleset, path)
    text = saved.text.replace("\r\n", "\n")
    try:
        if len(steps) != 1 or "," in before:
            raise EditRefused("It is not looked up by just one step of the rule set.")
        ((at, step),) = steps
        policy: dict[str, Tree] = {key: step[key] for key in ("hit", "aggregate") if key in step}
        others: Tree = {key: step[key] for key in step if key not in ("lookup", *policy)}
        others = others if keeps_options else read(options or "{}")
        if not isinstance(others, dict):
            raise EditRefused("Write the options as {key: value}.")
        if not keeps_policy:
            policy = {**_policy(block, stated)}
        text = set_value(text, at, {"lookup": step["lookup"], **policy, **others})
    except EditRefused as refused:
        why = f"changes how {path} is looked up. {refused} Undo that, and edit {ruleset.file}."
        raise FileFault(1, f"{block.name} {why}") from None
    return saved.encode(text.replace("\n", "\r\n") if "\r\n" in saved.text else text)


def _rows(block: Block, delimiter: str, old: list[SheetRow]) -> list[list[str]]:
    """The headings and the rules. Only cells that the table did not have are respelt."""
    page, header = block.page, block.header
    known = {text for row in old for text in row.cells}
    has_commas = delimiter != "," and any(re.search(r"\d,\d", text) for text in known)

    def cell(row: SheetRow, at: int) -> str:
        text, heading = row.cells[at], cell_at(header, at)
        if trouble := block.trouble(row, at):
            raise block.fault(row, at, trouble)
        if text and not heading:
            raise block.fault(row, at, "its column has no heading. Give it one, such as Notes")
        if text in known or not old or row is header:
            return text
        if (row.number, at) in page.typed:
            return text.replace(".", ",") if has_commas else text
        # Opened in a spreadsheet, the CSV file must not run it. In a test, = is a sign.
        is_text = SETS.match(heading) or is_remark(heading)
        return guarded(text) if is_text and RUNS_AS_FORMULA.match(text) else text

    rows = [header, *(row for row in block.below if row.cells != header.cells)]
    return [[cell(row, at) for at in range(len(row.cells))] for row in rows]


def _line(cells: list[str], delimiter: str) -> str:
    return delimiter.join(written_cell(text, delimiter) for text in cells)


def _merged(data: bytes, rows: list[list[str]]) -> tuple[bytes, int]:
    """The file with these rows in place of its own, and how many differ. A title, blank lines and
    line endings stay."""
    sheet, saved = read_sheet(data), decoded(data)
    old = [sheet.header, *sheet.rows]
    if rows == [row.cells for row in old]:
        return data, 0
    lines = io.StringIO(saved.text, newline="").readlines()
    starts = [row.line - 1 for row in raw_rows(saved.text, sheet.delimiter)] + [len(lines)]
    spans = [(starts[row.number - 1], starts[row.number]) for row in old]
    ending = next(iter(re.findall(r"\r\n?|\n", saved.text)), "\n")
    in_place = {at for at, (a, b) in enumerate(zip(old, rows, strict=False)) if a.cells == b}
    in_place = in_place if len(old) == len(rows) else set()
    places: defaultdict[tuple[str, ...], deque[int]] = defaultdict(deque)
    for at, row in enumerate(old):
        if at not in in_place:
            places[tuple(row.cells)].append(at)
    found = [
        at if at in in_place else (own.popleft() if (own := places[tuple(cells)]) else None)
        for at, cells in enumerate(rows)
    ]
    spare = deque(sorted(set(range(len(old))) - set(found)))
    changed = max(len(spare), found.count(None)) or sum(at != n for n, at in enumerate(found))
    written = []
    for cells, kept in zip(rows, found, strict=True):
        source = spare.popleft() if kept is None and spare else kept
        text = "" if source is None else "".join(lines[slice(*spans[source])]).rstrip("\r\n")
        if kept is None:
            before = [] if source is None else old[source].cells
            text = _edited(text, before, cells, len(rows[0]), sheet.delimiter, ending)
        written.append(text + ending)
    # What stood between two rows stays where it was, counted in rows.
    ends = [0, *(end for _, end in spans)]
    gaps = ["".join(lines[end:start]) for end, (start, _) in zip(ends, spans, strict=False)]
    pieces = (gap + text for gap, text in zip_longest(gaps, written, fillvalue=""))
    text = "".join(pieces) + "".join(lines[ends[-1] :])
    is_ended = saved.text.endswith(("\n", "\r"))
    return saved.encode(text if is_ended else text.removesuffix(ending)), changed


def _edited(
    line: str, before: list[str], cells: list[str], width: int, delimiter: str, ending: str
) -> str:
    old = [found[1] + found[2] for found in written_cells(line, delimiter)]
    before, cells = (each + [""] * (width - len(each)) for each in (before, cells))
    return delimiter.join(
        old[at]
        if at < len(old) and before[at] == text
        else written_cell(text, delimiter).replace("\n", ending)
        for at, text in enumerate(cells)
    )
