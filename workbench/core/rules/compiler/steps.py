"""Rules and their steps as Python source."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from workbench.core.language.conditions import Literal, Operand
from workbench.core.language.keys import is_index, segments
from workbench.core.language.logic import condition_keys
from workbench.core.language.values import Value
from workbench.core.model.definitions import Rule, Table
from workbench.core.model.lookups import keys_written, outputs_of
from workbench.core.model.project import ParsedProject
from workbench.core.model.reach import all_steps
from workbench.core.model.steps import (
    AppendStep,
    DoStep,
    FailStep,
    Hit,
    LookupStep,
    SetStep,
    Step,
    StopStep,
    WarnStep,
)
from workbench.core.rules import index as indexes
from workbench.core.rules.admitting import Standing, admission_of
from workbench.core.rules.compiled import CompiledRule
from workbench.core.rules.compiler.conditions import ConditionWriter
from workbench.core.rules.compiler.known import (
    ANYTHING,
    NOTHING,
    Known,
    a_list,
    only,
)
from workbench.core.rules.compiler.source import Code, OnDemand
from workbench.core.rules.lookups import rows_of, work_of
from workbench.core.rules.program import Reading, items_at

# Asking an index costs about as much as trying this many rules in turn.
FEWEST_INDEXED = 16
# Action sets that use each other twice would double the source at each level.
_MOST_STEPS_SPELT_OUT = 2000


class RuleWriter(ConditionWriter):
    """`rule`, wherever it is a parameter, is the source of the name of the rule that is firing."""

    def __init__(
        self, reading: Reading, prefix: str = "", known: Mapping[str, Known] | None = None
    ) -> None:
        super().__init__(reading.project, known or {})
        self.reading = reading
        self.prefix = prefix
        self._stop = "return True"
        self._written: set[str] | None = None  # by the source so far; None if others may have
        self._spelt_out = 0

    def start_from_input(self, known: Mapping[str, Known]) -> None:
        """Nothing has been written yet, and a key that no caller may send is null."""
        ruleset = self.reading.ruleset
        standing = admission_of(self.project, ruleset).standing
        heads = {_head(key) for key in self.project.reach(ruleset.name).writes}
        self.known = {key: NOTHING for key in heads if standing(key) is Standing.REFUSED}
        self.known |= known
        self._written = set()
        self.emit("rules = run.rules", "derived = run.derived", "writers = run.writers")

    def rules(self, rules: Sequence[Rule]) -> None:
        self._stop = "break"
        with self.block("while True:"):
            for stretch in _stretches([each for each in rules if each.enabled], self.project):
                if len(stretch) >= FEWEST_INDEXED:
                    self._indexed(stretch)
                    continue
                for rule in stretch:
                    self._rule(rule)
            self.emit("break")

    def _rule(self, rule: Rule, is_true: bool = False) -> None:
        ends = (rule.effective, ">="), (rule.expires, "<")
        window = [f"run.now() {symbol} {self.name(end)}" for end, symbol in ends if end]
        if not window:
            self._attempt(rule, is_true)
            return
        with self.branch(f"if {' and '.join(window)}:"):
            self._attempt(rule, is_true)

    def _attempt(self, rule: Rule, is_true: bool) -> None:
        self.temporaries = 0
        name = self.name(self.prefix + rule.name)
        truth = "True" if is_true else self.truth(rule.when).text
        if truth == "True":
            self.emit(f"rules.append({name})")
            self.steps(rule.then, name)
            return
        with self.branch(f"if (truth := {truth}):" if rule.otherwise else f"if {truth}:"):
            self.emit(f"rules.append({name})")
            self.steps(rule.then, name)
        if rule.otherwise:
            with self.branch("elif truth is False:"):
                self.steps(rule.otherwise, name)

    def _indexed(self, rules: Sequence[Rule]) -> None:
        """Each rule is a function of its own, which is compiled when the index first finds it."""
        index = indexes.Index([rule.when for rule in rules], self.project.conditions)
        checks, found = self.possible(index)
        for rule in rules:
            if not _stops(rule):
                for step in all_steps(rule.then, self.project.action_sets):
                    for key, _ in step.values if isinstance(step, SetStep | AppendStep) else ():
                        self._wrote(key, ANYTHING)
        known = dict(self.known)

        def parts(settled: int) -> str:
            def make(at: int) -> Any:
                writer, bit = RuleWriter(self.reading, self.prefix, known), 1 << at - 1
                writer._rule(rules[-at], bool(settled & bit))
                return bit, writer.part()

            return self.name(OnDemand(make))

        usual = f"waiting = {found}; parts = {parts(index.settled)}"
        if checks:
            self.emit(f"if {' and '.join(checks)}: {usual}")
            usual = f"else: waiting = {self.name(index.everything)}; parts = {parts(0)}"
        self.emit(usual)
        with self.block("while waiting:"):
            self.emit("bit, part = parts[waiting.bit_length()]", "if part(run): break")
            self.emit("waiting ^= bit")
        self.emit(f"if waiting: {self._stop}")

    def steps(self, steps: Sequence[Step], rule: str) -> None:
        for step in steps:
            self.temporaries = 0
            match step:
                case SetStep(values):
                    for key, operand in values:
                        self._set(key, self.value(operand, 0), rule)
                case AppendStep(values):
                    for key, operand in values:
                        self._append(key, operand, rule)
                case LookupStep(table):
                    self._lookup(step, self.reading.ruleset.tables[table], rule)
                case StopStep():
                    self.emit(self._stop)
                case DoStep(name) if self._spelt_out < _MOST_STEPS_SPELT_OUT:
                    self._spelt_out += 1 + len(inner := self.project.action_sets[name])
                    self.spend(len(inner))
                    self.steps(inner, rule)
                case _:
                    self._act(step, rule)
                    if not isinstance(step, WarnStep | FailStep):
                        self.forget_all()
                        self._written = None

    def _act(self, step: Step, rule: str) -> None:
        act = self.name(self.reading.act(step))
        self.emit(f"run.rule = {rule}", f"if {act}(run): {self._stop}")

    def _wrote(self, key: str, known: Known) -> None:
        """For a write that is not in this source."""
        self.forget(_head(key), ANYTHING if "." in key else known)
        if self._written is not None:
            self._written.add(key)

    def _set(self, key: str, value: Code, rule: str) -> None:
        (head, *path), name, value = segments(key), self.name(key), self.settled(value)
        held = self.known.get(head, ANYTHING)
        known = held.after_write(tuple(path), value.known)
        if path and (path[1:] or is_index(path[0]) or not held.is_only(dict)):
            self.emit(f"run.rule = {rule}", f"run.set({name}, {value.text})")
            self._wrote(key, ANYTHING)
            self.forget(head, known)
            return
        before = Code("None", NOTHING) if held == NOTHING else self.key(key)
        if before.known.may_be_null and value.known != NOTHING:
            is_new = [f"{before.text} is None"] * (before.known != NOTHING)
            is_new += [f"{value.text} is not None"] * value.known.may_be_null
            if self._written is None or key in self._written:
                is_new.append(f"{name} not in derived")
            self.emit(f"if {' and '.join(is_new)}: " * bool(is_new) + f"derived.append({name})")
        text = value.text
        if path:
            others = "" if held == NOTHING else f"**({self.load(head).text} or {{}}), "
            text = f"{{{others}{self.name(path[0])}: {text}}}"
        self._wrote(key, known)
        self.emit(f"{self.variable(head, known)} = context[{self.name(head)}] = {text}")
        self.emit(f"writers[{name}] = {rule}")

    def _append(self, key: str, operand: Operand, rule: str) -> None:
        held = self.key(key)
        items, slowly = self.temporary(held.text), f"{self.name(items_at)}(run, {self.name(key)})"
        self.emit(f"if {items} is None: {items} = ()")
        with self.block(f"elif type({items}) is not list or len({items}) >= 64:"):
            self.emit(f"run.rule = {rule}", f"{items} = {slowly}")
        value = self.value(operand, 1)
        earlier = held.known.item if list in held.known.kinds else only()
        self._set(key, Code(f"[*{items}, {value.text}]", a_list(earlier.either(value.known))), rule)

    def _lookup(self, step: LookupStep, table: Table, rule: str) -> None:
        """One row that the index is sure of is spelt out. The step itself does all else."""
        blocks, keys = rows_of(table, self.reading).blocks, keys_written(step, table)
        outputs = _outputs_of(table)
        is_plain = not (step.hit.is_multiple or step.into or step.order)
        if not (is_plain and outputs and len(blocks) == 1):
            self._act(step, rule)
            for key in keys:
                self._wrote(key, ANYTHING)
            return
        index, rows = blocks[0]
        checks, found = self.possible(index)
        checks += [f"{self.key(key).text} is not None" for key in table.loose]
        checks += [f"type({self.key(key).text}) is not Decimal" for key in table.measures]
        checks += [f"type({self.key(key).text}) is Decimal" for key in table.serials]
        checks.append(f"(found := {found})")
        if index.settled != index.everything:
            checks.append(f"not found & {self.name(index.everything ^ index.settled)}")
        if step.hit is not Hit.FIRST:
            checks.append("not found & found - 1")
        with self.branch(f"if {' and '.join(checks)}:"):
            if work_of(table):
                self.spend(work_of(table))
            values = self._row(outputs, rows)
            for key, value in zip(outputs, values, strict=True):
                self._set(key, value, rule)
            outputs = {key: value.known for key, value in zip(outputs, values, strict=True)}
        with self.branch("else:"):
            self._act(step, rule)
            for key in {*keys, *dict(step.default)}:
                self._wrote(key, ANYTHING if step.default else outputs.get(key, ANYTHING))

    def _row(self, outputs: Mapping[str, Known], rows: Sequence[CompiledRule]) -> list[Code]:
        """The outputs of the first row in `found`. `rows` are by its `bit_length`."""
        names, kinds = [self.temporary() for _ in outputs], list(outputs.values())
        targets, known = "".join(f"{name}, " for name in names), dict(self.known)

        def constants(at: int) -> tuple[Value, ...]:
            cells = outputs_of(rows[at].rule)
            return tuple(cell.value for _, cell in cells if type(cell) is Literal)

        def function(at: int) -> Any:
            writer = RuleWriter(self.reading, self.prefix, known)
            return writer.part("".join(f"{each.text}, " for each in writer._cells(rows[at].rule)))

        if ANYTHING not in kinds:
            self.emit(f"{targets}= {self.name(OnDemand(constants))}[found.bit_length()]")
        elif len(rows) > FEWEST_INDEXED:
            self.emit(f"{targets}= {self.name(OnDemand(function))}[found.bit_length()](run)")
        else:
            kinds = [only()] * len(kinds)
            for at in reversed(range(1, len(rows))):
                word = "if" if at == len(rows) - 1 else "elif"
                with self.branch(f"{word} found >= {1 << at - 1}:"):
                    cells = self._cells(rows[at].rule)
                    self.emit(*(f"{n} = {c.text}" for n, c in zip(names, cells, strict=True)))
                kinds = [kind.either(c.known) for kind, c in zip(kinds, cells, strict=True)]
        return list(map(Code, names, kinds))

    def _cells(self, row: Rule) -> list[Code]:
        values = [self.settled(self.value(cell)) for _, cell in outputs_of(row)]
        return [self.settled(self.owned(each)) for each in values]


def _head(key: str) -> str:
    return key.partition(".")[0]


def _stops(rule: Rule) -> bool:
    return bool(rule.then) and isinstance(rule.then[-1], StopStep)


def _outputs_of(table: Table) -> dict[str, Known]:
    """What each output can be. Empty unless every row gives the same ones."""

    def find() -> dict[str, Known]:
        rows = list(map(outputs_of, table.rows))
        if len({tuple(key for key, _ in row) for row in rows}) != 1:
            return {}
        found = {}
        for column in zip(*rows, strict=True):
            kinds = {type(each.value) if type(each) is Literal else dict for _, each in column}
            found[column[0][0]] = only(*kinds) if kinds.isdisjoint((list, dict)) else ANYTHING
        return found

    return table.once(_outputs_of, find)


def _stretches(rules: Sequence[Rule], project: ParsedProject) -> Iterator[list[Rule]]:
    """The rules in order, with those together that one look at an index can serve."""
    stretch: list[Rule] = []
    written: set[str] = set()
    for rule in rules:
        steps = [] if _stops(rule) else list(all_steps(rule.then, project.action_sets))
        fits = (
            not rule.otherwise
            and all(isinstance(each, _PLAIN_STEPS) for each in steps)
            and indexes.is_indexable(rule.when, project.conditions)
        )
        reads = map(_head, condition_keys(rule.when, project.conditions))
        if not fits or not written.isdisjoint(reads) or len(stretch) == indexes.MOST_RULES:
            yield stretch
            stretch, written = [], set()
        if fits:
            stretch.append(rule)
            writing = (each for each in steps if isinstance(each, SetStep | AppendStep))
            written.update(_head(key) for each in writing for key, _ in each.values)
        else:
            yield [rule]
    yield stretch


_PLAIN_STEPS = (SetStep, AppendStep, DoStep, WarnStep, FailStep, StopStep)
