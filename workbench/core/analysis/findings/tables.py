"""Inputs for which a table has no row, or rows that may not match together."""

from collections.abc import Callable, Iterator, Sequence
from datetime import datetime
from decimal import Decimal
from math import ceil

from msgspec.structs import replace

from workbench.core.analysis import partition
from workbench.core.analysis.findings.keys import live_rules, steps_of, touches
from workbench.core.analysis.nearness import CaseInputs
from workbench.core.analysis.partition import Partition, Region, TooIntricate, Values
from workbench.core.analysis.reports import Finding, FindingCode, Unchecked
from workbench.core.analysis.scenarios import Scenario, play
from workbench.core.analysis.solver import Prover, Result, SearchOutcome, Stance
from workbench.core.analysis.solver.lookups import is_large
from workbench.core.analysis.table_faults import TableFault
from workbench.core.language.conditions import Clause, Condition, Literal
from workbench.core.language.operators import Operator
from workbench.core.model.definitions import Table
from workbench.core.model.project import ParsedProject
from workbench.core.model.steps import Hit, LookupStep

_CODES = {TableFault.GAP: FindingCode.TABLE_GAP, TableFault.OVERLAP: FindingCode.TABLE_OVERLAP}
_LOOKED_FOR = {TableFault.GAP: "gaps", TableFault.OVERLAP: "overlaps"}
_LONGEST_ERROR = 400


def faulty_tables(
    cases: CaseInputs, now: datetime, tell: Callable[[str], None]
) -> Iterator[Finding | Unchecked]:
    """A table gets each finding once, however many rules look it up."""
    project, ruleset = cases.project, cases.ruleset
    lookups: dict[str, list[LookupStep]] = {}
    for step in (step for rule in live_rules(ruleset, now) for step in steps_of(project, rule)):
        if isinstance(step, LookupStep) and step not in lookups.setdefault(step.table, []):
            lookups[step.table].append(step)
    checker = _Checker(cases, now)
    for name, steps in lookups.items():
        tell(name)
        yield from checker.check(name, steps)


class _Cut:
    """A large table in pieces: all of them, unless `trouble` says why not."""

    def __init__(
        self, project: ParsedProject, table: Table, hit: Hit, valid: list[Condition]
    ) -> None:
        self.columns: list[partition.Column] = []
        self.pieces: list[Region] = []
        self.reached: set[int | None] = set(range(len(table.rows)))
        self.trouble = ""
        try:
            cut = Partition(table, hit, project.zone, valid)
            self.columns = cut.columns
            for piece in cut.pieces():
                self.pieces.append(piece)
            self.reached = cut.reached(self.pieces)
        except TooIntricate as reason:
            self.trouble = f"it has {len(table.rows):,} rows, and {reason}"

    def showing(self, fault: TableFault) -> list[Region]:
        """The plainest first: a missing row says more than the room between two whole numbers."""
        is_gap = fault is TableFault.GAP
        found = (p for p in self.pieces if (p.first is None if is_gap else p.clashes))
        return sorted(found, key=lambda piece: sum(self._oddness(*each) for each in piece.spans))

    def _oddness(self, at: int, span: partition.Span) -> int:
        column = self.columns[at]
        if not isinstance(column, Values):
            return 0
        low, high = (edge - partition.FIRST_VALUE for edge in span)
        if high <= 0:
            return 100
        if not column.is_ordered or low % 2 or high - low > 1:
            return 0
        if not 0 < low < 2 * len(column.constants):
            return 1
        below, above = column.constants[low // 2 - 1 : low // 2 + 1]
        is_number = type(below) is Decimal
        is_narrow = ceil(above) - 1 <= below if is_number else (above - below).days <= 1
        return 10 if is_narrow else 0


class _Checker:
    def __init__(self, cases: CaseInputs, now: datetime) -> None:
        self.project, self.ruleset = cases.project, cases.ruleset
        # Nobody changes an input on the way: a table owes no row to what the declarations refuse.
        self.prover = Prover(
            self.project, self.ruleset, Stance.TEST, now, is_rough=True, cases=cases
        )

    def check(self, name: str, steps: Sequence[LookupStep]) -> Iterator[Finding | Unchecked]:
        table = self.ruleset.tables[name]
        hits = dict.fromkeys(step.hit for step in steps) if is_large(table) else ()
        cuts = {hit: _Cut(self.project, table, hit, list(self._valid(table))) for hit in hits}
        left: dict[str, str] = {}
        for fault in TableFault:
            for step in (step for step in steps if fault.can_end(step, table)):
                cut = cuts.get(step.hit)
                found = self._look_for(fault, step, cut)
                if found.scenario:
                    yield self._finding(fault, step, found.scenario)
                    left.pop(_LOOKED_FOR[fault], None)
                    break
                if trouble := cut.trouble if cut else "":
                    left[_LOOKED_FOR[fault]] = trouble
                elif found.outcome is SearchOutcome.UNDECIDED:
                    left[_LOOKED_FOR[fault]] = "the solver found neither an input nor a proof"
        if cuts:
            yield from self._dead_rows(table, set().union(*(c.reached for c in cuts.values())))
        if troubles := [each.trouble for each in cuts.values() if each.trouble]:
            left["rows that never fire"] = troubles[0]
        if left:
            why = next(iter(left.values()))
            message = f"{name} was not checked for {' or '.join(left)}: {why}."
            yield Unchecked(self.ruleset.name, name, table.file, table.line, message)

    def _valid(self, table: Table) -> Iterator[Condition]:
        """The declarations of those of its keys that no step writes."""
        written = self.project.reach(self.ruleset.name).writes
        for key in table.keys:
            if (field := self.ruleset.inputs.get(key)) and not touches(key, written):
                for operator, value in (
                    (Operator.IN, field.values),
                    (Operator.GREATER_OR_EQUAL, field.min),
                    (Operator.LESS_OR_EQUAL, field.max),
                ):
                    if value is not None:
                        yield Clause(key, operator, Literal(value))

    def _error(self, fault: TableFault, step: LookupStep, scenario: Scenario) -> str | None:
        errors = play(self.project, self.ruleset, scenario).errors
        return next((each for each in errors if fault.is_told_by(each, step.table)), None)

    def _look_for(self, fault: TableFault, step: LookupStep, cut: _Cut | None) -> Result:
        def confirm(scenario: Scenario) -> bool:
            return self._error(fault, step, scenario) is not None

        pieces = (cut.columns, cut.showing(fault)) if cut else None
        return self.prover.table_fault(fault, step, confirm, pieces)

    def _reworded(self, fault: TableFault, step: LookupStep, witness: Scenario) -> Scenario:
        """Where any text will do, the solver takes one that the rules use for something else."""
        for key in self.ruleset.tables[step.table].keys:
            if type(witness.context.get(key)) is str:
                other = replace(witness, context=witness.context | {key: "other"})
                witness = other if self._error(fault, step, other) else witness
        return witness

    def _finding(self, fault: TableFault, step: LookupStep, witness: Scenario) -> Finding:
        table = self.ruleset.tables[step.table]
        witness = self._reworded(fault, step, witness)
        missing = (self._error(fault, step, witness) or "").count(" = null")

        def still(other: Scenario) -> bool:
            """Leaving a key out makes another fault, with another remedy."""
            said = self._error(fault, step, other)
            return said is not None and said.count(" = null") <= missing

        witness = self.prover.cases.nearest(witness, still)
        error = self._error(fault, step, witness) or ""
        fix = "Make the rows exclude each other, or use `hit: first` if the upper one should win."
        if fault is TableFault.GAP:
            fix = "Widen a row or add one, or give the lookup a `default`."
            if " = null" in error:
                fix += " If the key is always there, declare it as `required`."
            else:
                fix += " If no such input can come, declare its `values`, `min` or `max`."
        said = error if len(error) <= _LONGEST_ERROR else f"{error[:_LONGEST_ERROR]}…"
        message = f"{said} The run fails there."
        place = table.file, table.line
        return _CODES[fault].found(self.ruleset.name, step.table, place, message, fix, witness)

    def _dead_rows(self, table: Table, reached: set[int | None]) -> Iterator[Finding]:
        for at, row in enumerate(table.rows):
            if at not in reached:
                yield FindingCode.NEVER_FIRES.found(
                    self.ruleset.name,
                    row.name,
                    (table.file, row.line),
                    f"The row {row.name} never fires: no valid input reaches it, given the "
                    "declared inputs and the rows above it.",
                    "Move it earlier, correct its condition, or remove it.",
                )
