"""Keys that are read and never given, and inputs that are given and never read."""

from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from workbench.core.analysis.findings.keys import (
    Read,
    any_item,
    condition_reads,
    leaves,
    live_rules,
    operand_reads,
    outputs_of,
    read_by,
    touches,
    written_by,
)
from workbench.core.analysis.reports import Finding, FindingCode
from workbench.core.language.conditions import Operand
from workbench.core.language.logic import condition_keys
from workbench.core.language.wording import nearest
from workbench.core.model.definitions import Mode, RuleSet, Table
from workbench.core.model.expectations import Assertion, Fact
from workbench.core.model.lookups import formulas_of
from workbench.core.model.project import ACTION_SETS_FILE, ParsedProject
from workbench.core.model.reach import operands
from workbench.core.model.steps import (
    AppendStep,
    CallStep,
    DoStep,
    HumanStep,
    LookupStep,
    RunStep,
    SetStep,
    Step,
)

# The rule set that is running, what it reads, and the file and line.
_Site = tuple[str, Read, str, int]


class _Walk:
    """Follows a run from one rule set, in order, as if every rule fired."""

    def __init__(self, project: ParsedProject, root: RuleSet, now: datetime, is_open: bool) -> None:
        self.project = project
        self.now = now
        self.is_open = is_open  # any key may be there
        self.supplied: set[str] = set()
        self.sites: dict[_Site, bool] = {}
        self._entered: set[tuple[str, str, int, bool]] = set()
        for name in (root.name, *project.uses(root.name)):
            if name in project.rulesets:
                self._supply(key for key, _ in leaves(project.rulesets[name].inputs))
        self._ruleset(root)

    def has(self, read: Read) -> bool:
        if self.is_open or read.key in self.supplied or None in read.lists:
            return True
        keys = (read.key, *(f"{each}.{read.key}" for each in read.lists))
        return any(touches(key, self.supplied) for key in keys)

    def _supply(self, keys: Iterable[str]) -> None:
        self.supplied.update(map(any_item, keys))

    def _read(self, ruleset: RuleSet, read: Read, file: str, line: int) -> None:
        site = ruleset.name, read, file, line
        self.sites[site] = self.sites.get(site) or self.has(read)

    def _is_new(self, ruleset: RuleSet, action_set: str = "") -> bool:
        """With no more keys than last time, there is nothing to learn in there."""
        known = len(self._entered)
        self._entered.add((ruleset.name, action_set, len(self.supplied), self.is_open))
        return len(self._entered) > known

    def _ruleset(self, ruleset: RuleSet) -> None:
        if not self._is_new(ruleset):
            return
        # In inference mode, any rule may come after any other.
        for rule in live_rules(ruleset, self.now) * (2 if ruleset.mode is Mode.INFERENCE else 1):
            for read, file, line in condition_reads(self.project, rule.when, ruleset.file):
                self._read(ruleset, read, file, line or rule.line)
            self._steps(ruleset, rule.then + rule.otherwise, ruleset.file)

    def _steps(self, ruleset: RuleSet, steps: Sequence[Step], file: str) -> None:
        def use(operand: Operand, line: int) -> None:
            for read in operand_reads(operand):
                self._read(ruleset, read, file, line)

        for step in steps:
            if isinstance(step, SetStep | AppendStep):
                for key, operand in step.values:
                    use(operand, step.line)
                    self._supply([key])
                continue
            for operand in operands(step):
                use(operand, step.line)
            match step:
                case CallStep(name):
                    self._supply(outputs_of(self.project.actions[name]))
                    self.is_open |= not self.project.actions[name].outputs
                case HumanStep():
                    self._supply(key for key, _ in leaves(step.outputs))
                    self.is_open |= not step.outputs
                case RunStep(name):
                    self._ruleset(self.project.rulesets[name])
                case DoStep(name) if self._is_new(ruleset, name):
                    self._steps(ruleset, self.project.action_sets[name], ACTION_SETS_FILE)
                case LookupStep(name):
                    self._lookup(ruleset, step, ruleset.tables[name])

    def _lookup(self, ruleset: RuleSet, step: LookupStep, table: Table) -> None:
        def reads() -> list[Read]:
            found = [Read(key) for key in table.keys]
            for row in table.rows:
                found += (read for read, _, _ in condition_reads(self.project, row.when, ""))
                found += (read for each in formulas_of(row) for read in operand_reads(each))
            return list(dict.fromkeys(found))

        for read in self.project.once(("reads of cells", table.file), reads):
            self._read(ruleset, read, table.file, table.line)
        self._supply(f"{step.into}.{key}" if step.into else key for key in table.outputs)


def _callers(project: ParsedProject, name: str) -> list[RuleSet]:
    return [each for each in project.rulesets.values() if name in project.uses(each.name)]


def unsupplied_keys(project: ParsedProject, ruleset: RuleSet, now: datetime) -> Iterator[Finding]:
    callers = _callers(project, ruleset.name)
    # A caller's broken files may hide what it supplies.
    if any(project.problems_of(each.name) for each in callers):
        return
    # With no declared inputs, and nothing above it, there is no telling what it is sent.
    walks = [
        _Walk(project, root, now, not root.inputs and not _callers(project, root.name))
        for root in (ruleset, *callers)
    ]
    if not ruleset.inputs and not any(s[0] == ruleset.name for w in walks[1:] for s in w.sites):
        return
    own = [site for site in walks[0].sites if site[0] == ruleset.name]
    # Asking whether a key is there yet is how a default is written.
    tested = {read.key for _, read, _, _ in own if read.tests_null}
    reported: set[str] = set()
    for site in own:
        _, read, file, line = site
        if read.key in reported or any(walk.sites.get(site) for walk in walks):
            continue
        if read.key in tested and any(touches(read.key, walk.supplied) for walk in walks):
            continue
        reported.add(read.key)
        known = set().union(*(walk.supplied for walk in walks))
        message, fix = _explain(project, ruleset, read.key, known, now)
        yield FindingCode.UNSUPPLIED_KEY.found(ruleset.name, read.key, (file, line), message, fix)


def _explain(
    project: ParsedProject, ruleset: RuleSet, key: str, known: set[str], now: datetime
) -> tuple[str, str]:
    writers = [r for r in ruleset.in_order if touches(key, written_by(project, ruleset, r))]
    live = live_rules(ruleset, now)
    if later := next((rule for rule in writers if rule in live), None):
        return (
            f'"{key}" is read before anything supplies it: the rule "{later.name}" sets it '
            "only afterwards.",
            "Set it earlier (a higher `priority` goes first), or declare it under `inputs`.",
        )
    if writers:
        return (
            f'"{key}" is read, but the rule that sets it, "{writers[0].name}", is disabled '
            "or expired.",
            "Give it a default in an earlier rule, or remove what reads it.",
        )
    meant = nearest(any_item(key), sorted(known - {any_item(key)}), 0.75)
    return (
        f'"{key}" is read, but no declared input, step, action output or calling rule set '
        "supplies it.",
        (f'Did you mean "{meant}"? If not, declare' if meant else "Declare")
        + " it under `inputs`, or set it in an earlier rule.",
    )


def unused_inputs(project: ParsedProject, ruleset: RuleSet) -> Iterator[Finding]:
    nested = [project.rulesets[n] for n in project.uses(ruleset.name) if n in project.rulesets]
    used = {key for each in nested for key in each.inputs} | ruleset.outputs.keys()
    used.update(
        *(read_by(project, each, rule) for each in (ruleset, *nested) for rule in each.rules)
    )
    used.update(*(condition_keys(each.that, {}) for each in ruleset.assume))
    for invariant in ruleset.invariants:
        used |= condition_keys(invariant.when, project.conditions)
        for each in invariant.expected.expectations:
            if isinstance(each, Assertion):
                used |= condition_keys(each.condition, project.conditions)
            elif isinstance(each, Fact):
                used |= {key.removeprefix("context.") for key in condition_keys(each.clause, {})}
    for key, field in ruleset.inputs.items():
        if not touches(key, used):
            yield FindingCode.UNUSED_INPUT.found(
                ruleset.name,
                key,
                (ruleset.file, field.line),
                f'The input "{key}" is declared, but nothing reads it.',
                "Remove the declaration, or look for a rule that should read it.",
            )
