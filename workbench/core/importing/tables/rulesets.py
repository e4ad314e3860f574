"""Tables as rule sets, each with its declared inputs and outputs."""

import re
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import tzinfo
from decimal import Decimal
from graphlib import CycleError, TopologicalSorter

from workbench.core.formats.table_books import Policy, policy_text
from workbench.core.formats.table_cells import heading, table_bytes
from workbench.core.importing.records import slug
from workbench.core.importing.tables.blocks import ColumnRole
from workbench.core.importing.tables.columns import ReadColumn
from workbench.core.importing.tables.formulas import Feel
from workbench.core.importing.tables.layouts import TableLayout
from workbench.core.language.values import Value
from workbench.core.language.wording import count
from workbench.core.model.steps import Aggregate
from workbench.core.sheets.cells import guarded
from workbench.core.sheets.reader import SheetRow, cell_at
from workbench.core.text import FileFault
from workbench.core.yaml.writing import dump_yaml

Declared = dict[str, dict[str, Value]]
_UNNAMED = re.compile(
    r"(?:sheet|tabelle|feuil|hoja|blad|foglio|taul|planilha) ?\d*|", re.IGNORECASE
)


@dataclass
class NewTable:
    """A sheet's table, translated. `step` has the options of its lookup."""

    name: str
    title: str
    data: bytes
    step: dict[str, Value]
    inputs: Declared
    outputs: Declared
    sentences: list[str]
    faults: list[FileFault] = field(default_factory=list)


def translated(layout: TableLayout, keys: list[str], stem: str, zone: tzinfo) -> NewTable:
    """`keys` are those of all the workbook's tables, which a formula may name."""
    feel, page = Feel(keys), layout.block.page
    inputs, outputs = (
        [ReadColumn(layout, each, feel, zone) for each in layout.having(role)]
        for role in (ColumnRole.INPUT, ColumnRole.OUTPUT)
    )
    allowed = {each: each.allowed() for each in (*inputs, *outputs)}
    faults = sorted((f for each in allowed for f in each.faults), key=lambda fault: fault.line)
    step = lookup_options(layout.policy, [each.key for each in outputs])
    if layout.policy[0].is_ranked:
        step["order"] = {each.key: allowed[each] for each in outputs if allowed[each]}
        if not step["order"]:
            faults.append(
                layout.block.fault(
                    layout.block.header, layout.having(ColumnRole.OUTPUT)[0].at, _NO_ORDER
                )
            )
    declared: Declared = {key: {} for key in keys if key in feel.read}
    for each in inputs:
        own = _declaration(each.kind, allowed[each])
        own |= {"required": True} if own and each.is_always_tested else {}
        declared[each.key] = declared.get(each.key, {}) | own
    given = {each.key: _declaration(_result(each.kind, layout.policy), []) for each in outputs}
    source = f'the sheet "{page.title}"' if page.title else "the file"
    sentence = (
        f"From {source}: {count(len(layout.rows), 'rule')} with the hit policy "
        f"{policy_text(layout.policy)}. Inputs: {_listed(declared)}. Outputs: {_listed(given)}."
    )
    if hidden := sum(row.number in page.hidden_rows for row in layout.rows):
        layout.assumed.append(f"Hidden rows, imported like the others: {hidden:,}.")
    block = layout.block
    is_alone = len(block.above) + len(block.below) + 2 >= len(page.rows)
    named = "" if _UNNAMED.fullmatch(page.title) else page.title
    name = named if is_alone else layout.title or named
    data = _csv(layout, inputs, outputs)
    sentences = [sentence, *layout.assumed]
    return NewTable(
        slug(name or stem, (), "table"),
        layout.title,
        data,
        step,
        declared,
        given,
        sentences,
        faults,
    )


_NO_ORDER = (
    "this hit policy ranks rules by their outputs, and nothing gives the order. Below the "
    "headings, add a row without a rule number that lists this column's values, highest first. "
    "Or choose another policy with `casewright import --hit`"
)


def lookup_options(policy: Policy, outputs: list[str]) -> dict[str, Value]:
    """Where one rule is wanted, having none is an error. Where all are, it is an empty result."""
    hit, aggregate = policy
    step: dict[str, Value] = {"hit": str(hit)} | (
        {"aggregate": str(aggregate)} if aggregate else {}
    )
    if aggregate in (Aggregate.SUM, Aggregate.MIN, Aggregate.MAX):
        step["optional"] = True
    elif hit.is_multiple:
        step["default"] = {key: Decimal(0) if aggregate else [] for key in outputs}
    return step


def _result(kind: str, policy: Policy) -> str:
    hit, aggregate = policy
    if aggregate is Aggregate.COUNT:
        return "Number"
    return "List" if hit.is_multiple and not aggregate else kind


def _declaration(kind: str, values: list[Value]) -> dict[str, Value]:
    listed = [
        each for each in values if each is not None and kind in ("String", "Number", "Integer")
    ]
    return {"type": kind, **({"values": listed} if listed else {})} if kind else {}


def _listed(declared: Declared) -> str:
    each = (f"{key} ({own.get('type', 'any type')})" for key, own in declared.items())
    return ", ".join(each) or "none"


def _csv(layout: TableLayout, inputs: list[ReadColumn], outputs: list[ReadColumn]) -> bytes:
    keys = [each.key for each in (*inputs, *outputs)]
    columns = [[heading(c.key, not c.is_input, keys), *c.cells] for c in (*inputs, *outputs)]
    notes = [guarded("; ".join(_notes(layout, row))) for row in layout.rows]
    spare = (
        each
        for each in ("Notes", "Remarks", "Annotations")
        if each.lower() not in map(str.lower, keys)
    )
    if any(notes) and (name := next(spare, None)):
        columns.append([name, *notes])
    return table_bytes(zip(*columns, strict=True))


def _notes(layout: TableLayout, row: SheetRow) -> Iterator[str]:
    """A rule's name is kept with them, and its mere number is not."""
    name = "" if layout.numbers is None else cell_at(row, layout.numbers)
    texts = (
        "" if name.replace(".", "").isdigit() else name,
        *(each.text(row) for each in layout.having(ColumnRole.NOTE)),
    )
    return (" ".join(text.split()) for text in texts if text)


def grouped(tables: list[NewTable]) -> list[list[NewTable]]:
    """Tables that share a key make one rule set, unless they would overwrite each other."""
    groups: list[list[NewTable]] = []
    for table in tables:
        keys = {*table.inputs, *table.outputs}
        near = [g for g in groups if any(keys & {*t.inputs, *t.outputs} for t in g)]
        joined = [each for group in near for each in group] + [table]
        outputs = [key for each in joined for key in each.outputs]
        if len(set(outputs)) < len(outputs):
            near, joined = [], [table]
        groups = [group for group in groups if not any(group is each for each in near)] + [joined]
    return list(map(_in_order, groups))


def _in_order(tables: list[NewTable]) -> list[NewTable]:
    """Each after those whose outputs it reads."""
    needs = {
        at: [n for n, other in enumerate(tables) if n != at and other.outputs.keys() & each.inputs]
        for at, each in enumerate(tables)
    }
    with suppress(CycleError):
        return [tables[at] for at in TopologicalSorter(needs).static_order()]
    return tables


def ruleset_files(name: str, tables: list[NewTable], source: str) -> dict[str, bytes]:
    files: dict[str, bytes] = {}
    rules: list[dict[str, Value]] = []
    inputs: Declared = {}
    outputs: Declared = {}
    for table in tables:
        for key, own in table.inputs.items():
            inputs |= {key: own | inputs.get(key, {})} if key not in outputs else {}
        outputs |= table.outputs
        stem = table.name
        if f"rulesets/{name}/{stem}.csv" in files:
            stem = slug(stem, [path.rpartition("/")[2][:-4] for path in files])
        files[f"rulesets/{name}/{stem}.csv"] = table.data
        rule = slug(stem, [str(each["name"]) for each in rules])
        rules.append({"name": rule, "then": [{"lookup": f"{stem}.csv", **table.step}]})
    title = tables[0].title if len(tables) == 1 else ""
    document = {
        "description": f"{title} (from {source})" if title else f"From {source}",
        "inputs": {key: own for key, own in inputs.items() if own},
        # Declaring only some would keep the others from callers.
        "outputs": outputs if all(outputs.values()) else {},
        "rules": rules,
    }
    text = dump_yaml({key: value for key, value in document.items() if value})
    return {f"rulesets/{name}/ruleset.yaml": text.encode(), **files}
