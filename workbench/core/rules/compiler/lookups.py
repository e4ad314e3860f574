"""The `lookup` step as Python source."""

from collections.abc import Callable
from contextlib import nullcontext
from functools import cache, partial
from typing import Any

from workbench.core.language.conditions import Expr
from workbench.core.language.keys import ABSENT
from workbench.core.language.scope import WORK_OF_A_CONTAINER
from workbench.core.model.definitions import Rule, Table
from workbench.core.model.lookups import keys_written, outputs_of
from workbench.core.model.steps import Hit, LookupStep
from workbench.core.rules.compiler.conditions import ConditionWriter
from workbench.core.rules.compiler.known import ANYTHING, SCALAR, a_list, an_object, only
from workbench.core.rules.compiler.source import Code
from workbench.core.rules.compiler.tables import (
    Sieve,
    block_of,
    outputs_in,
    route_of,
    search,
)
from workbench.core.rules.compiler.writes import SetWriter
from workbench.core.rules.index import Index
from workbench.core.rules.lookups import aggregated, respelt, selector_of, work_of

# Of a longer table, each formula is a function of its own, which is compiled at its first use.
MOST_ROWS_SPELT_OUT = 16


class LookupWriter(SetWriter):
    def _lookup(self, step: LookupStep, table: Table, rule: str) -> None:
        """The search, and the outputs of the usual hits, are spelt out. The step does all else."""
        blocks, outputs = selector_of(table, self.reading).blocks, outputs_in(table)
        has_gaps = any(each.has_gaps for each in outputs.values())
        is_spelt = bool(outputs and table.rows) and not step.order
        is_spelt &= not (has_gaps and (step.into or step.hit.is_multiple))
        is_spelt &= not (step.into and "." in "".join(outputs))
        is_direct = len(blocks) == 1 and not blocks[0][0].rests
        if is_sure := is_spelt and is_direct and not step.hit.is_multiple:
            hits, first = "None", f"{len(table.rows)} - found.bit_length()"
            checks, found = self.possible(blocks[0][0])
            checks += [*self._table_checks(table), f"(found := {found})"]
            usual = " and ".join(checks + ["not found & found - 1"] * (step.hit is not Hit.FIRST))
        else:
            is_short = len(table.rows) <= MOST_ROWS_SPELT_OUT and not is_direct
            hits = usual = self._try_rows(step, table) if is_short else self._search(step, table)
            first = f"{hits}[0]"
            if not (step.hit is Hit.FIRST or step.hit.is_multiple):
                usual += f" and len({hits}) == 1"
        values: dict[str, Code] = {}
        # Then all else ends in an error or a warning, which is worth starting again for.
        is_all = is_sure and self.is_hopeful and step.must_match and not table.serials
        is_all = is_all and step.hit in (Hit.FIRST, Hit.UNIQUE)
        if is_all := is_all and not any(self.key(key).known.may_be_null for key in table.loose):
            self.emit(f"if not ({usual}): raise Unusual")
        if is_spelt:
            with nullcontext() if is_all else self.branch(f"if {usual}:"):
                if is_sure and work_of(table):
                    self.spend(work_of(table))
                if step.hit.is_multiple:
                    values = self._gathered(step, table, hits, rule)
                elif step.into:
                    values = self._placed(step, self._fetched(table, self.temporary(first)))
                else:
                    values = self._row(table, self.temporary(first))
                for key, value in values.items():
                    is_made = step.into or step.gives_lists
                    is_given = f"if {value.text} is not {self.name(ABSENT)}:"
                    may_lack = has_gaps and outputs[key].has_gaps
                    with self.branch(is_given) if may_lack else nullcontext():
                        self._set(key, self.owned(value) if is_made else value, rule)
        if is_all:
            return
        may_miss = step.optional and not step.default and not is_sure
        is_needed = f"{hits} != []" if may_miss else "True"
        with self.branch(f"{'el' * is_spelt}if {is_needed}:"):
            self.emit(f"run.rule = {rule}", f"{self.name(self.reading.act(step))}(run, {hits})")
            are_constant = ANYTHING not in (each.known for each in outputs.values())
            for key in dict.fromkeys((*keys_written(step, table), *dict(step.default))):
                known = values[key].known if key in values and not step.default else ANYTHING
                # The step's own reading of a formula gives null at a fault, and goes on.
                self._may_write(key, known if are_constant else known.after_faults())

    def _table_checks(self, table: Table) -> list[str]:
        """That no heading is respelt, and no cell has lost its meaning."""
        loose = [each.text for each in map(self.key, table.loose) if each.known.may_be_null]
        are_there = " and ".join(f"{each} is not None" for each in loose)
        is_respelt = f"{self.name(respelt)}(context, {self.name(table)})"
        checks = [f"({are_there} or not {is_respelt})"] * bool(loose)
        checks += [f"type({self.key(key).text}) is not Decimal" for key in table.measures]
        is_no_date = "(type({0}) is Decimal or {0} is None or type({0}) is str and '-' not in {0})"
        return checks + [is_no_date.format(self.key(key).text) for key in table.serials]

    def _try_rows(self, step: LookupStep, table: Table) -> str:
        """As `_search`, for a few rows of which an index could not be sure."""
        hits = self.temporary("None")
        with self.branch(f"if {' and '.join(self._table_checks(table)) or True}:"):
            if work_of(table):
                self.spend(work_of(table))
            self.emit(f"{hits} = []")
            for at, row in enumerate(table.rows):
                with self.branch(f"if not {hits}:") if step.hit is Hit.FIRST else nullcontext():
                    self.emit(f"if {self.truth(row.when).text}: {hits}.append({at})")
        return hits

    def _search(self, step: LookupStep, table: Table) -> str:
        """The name of the positions of the hits, which is None if a check failed."""
        spans, part = selector_of(table, self.reading).blocks, self._apart()
        formula = cache(lambda source: part(lambda writer: writer.truth(Expr(source)).text))
        blocks = [
            block_of(table, index, end, part(partial(_possible, index)), formula)
            for index, end in spans
        ]
        indexes = [index for index, _ in spans]
        kinds = dict.fromkeys((c.key, c.kind) for index in indexes for c in index.columns)
        values = {key: self.key(key) for key in dict(kinds.keys())}
        checks = [check for key, kind in kinds for check in self.type_check(values[key], kind)]
        checks += self._table_checks(table)
        nulls = [f"{each.text} is None" for each in values.values() if each.known.may_be_null]
        nulls *= any(index.rests for index in indexes)
        chosen, sieve = self.name(blocks), self.name(Sieve(table, spans, formula))
        if len(blocks) > 2 and (route := table.once(route_of, lambda: route_of(indexes))):
            value, get = values[route.key].text, self.name(route.blocks.get)
            spelt = f"composed({value}) if type({value}) is str else {value}"
            numbers = f"{get}({spelt}, {self.name(route.always)})"
            some = f"map({self.name(blocks.__getitem__)}, {numbers})"
            chosen = f"{chosen} if {value} is None else {some}"
        hits = self.temporary("None")
        with self.block(f"if {' and '.join(checks) or True}:"):
            if work_of(table):
                self.spend(work_of(table))
            given = (
                f"run, {chosen}, {sieve}, {' or '.join(nulls) or False}, {step.hit is Hit.FIRST}"
            )
            self.emit(f"{hits} = {self.name(search)}({given})")
        return hits

    def _fetched(self, table: Table, at: str) -> dict[str, Code]:
        """The outputs of the row at that position."""
        part, found = self._apart(), {}
        formula = cache(lambda source: part(lambda writer: writer.formula(source).text))
        for key, each in outputs_in(table).items():
            name = self.temporary(f"{self.name(each.cells)}[{at}]")
            if each.known == ANYTHING:
                worked_out = f"{self.name(formula)}({name}.source)(run)"
                self.emit(f"if type({name}) is {self.name(Expr)}: {name} = {worked_out}")
            found[key] = Code(name, each.known)
        return found

    def _row(self, table: Table, at: str) -> dict[str, Code]:
        """The same as values to keep, with the formulas of a short table spelt out."""
        outputs = outputs_in(table)
        has_formulas = ANYTHING in (each.known for each in outputs.values())
        if len(table.rows) > MOST_ROWS_SPELT_OUT or not has_formulas:
            return {k: self.settled(self.owned(v)) for k, v in self._fetched(table, at).items()}
        names, kinds = [self.temporary() for _ in outputs], [only()] * len(outputs)
        for number, row in enumerate(table.rows):
            with self.branch(f"{'el' * bool(number)}if {at} == {number}:"):
                given, none = self._cells(row), Code(self.name(ABSENT), only())
                cells = [given.get(key, none) for key in outputs]
                self.emit(*(f"{n} = {c.text}" for n, c in zip(names, cells, strict=True)))
            kinds = [kind.either(c.known) for kind, c in zip(kinds, cells, strict=True)]
        return dict(zip(outputs, map(Code, names, kinds), strict=True))

    def _apart(self) -> Callable[[Callable[[ConditionWriter], str]], Any]:
        """Makes functions of a run, now or when they are first needed, that know what this does."""
        project, known = self.project, dict(self.known)

        def part(write: Callable[[ConditionWriter], str]) -> Any:
            writer = ConditionWriter(project, known)
            return writer.part(write(writer))

        return part

    def _gathered(self, step: LookupStep, table: Table, hits: str, rule: str) -> dict[str, Code]:
        """What several hits set."""
        keys = keys_written(step, table) if step.gives_lists else outputs_in(table)
        lists, values = {key: self.temporary("[]") for key in keys}, {}
        with self.block(f"for at in {hits}:"):
            cells = self._fetched(table, "at")
            for key, each in (self._placed(step, cells) if step.gives_lists else cells).items():
                self.emit(f"{lists[key]}.append({each.text})")
                work = 0 if each.known.is_scalar else each.work
                values[key] = Code(lists[key], a_list(each.known), work_each=work)
        if not step.aggregate:
            return values
        self.emit(f"run.rule = {rule}")
        for key, each in values.items():
            total = f"{self.name(partial(aggregated, step.aggregate, key))}({each.text}, run.zone)"
            values[key] = self.settled(Code(total, SCALAR))
        return self._placed(step, values)

    def _placed(self, step: LookupStep, values: dict[str, Code]) -> dict[str, Code]:
        if not step.into:
            return values
        entries = ", ".join(f"{self.name(key)}: {each.text}" for key, each in values.items())
        is_flat = all(each.known.is_scalar for each in values.values())
        work = len(values) + WORK_OF_A_CONTAINER if is_flat else None
        known = an_object({key: each.known for key, each in values.items()})
        return {step.into: Code(f"{{{entries}}}", known, work=work)}

    def _cells(self, row: Rule) -> dict[str, Code]:
        values = {key: self.settled(self.value(cell)) for key, cell in outputs_of(row)}
        return {key: self.settled(self.owned(each)) for key, each in values.items()}


def _possible(index: Index, writer: ConditionWriter) -> str:
    return writer.possible(index)[1]
