"""Where a mutant differs from its original: in its rules, and in how its runs end."""

from collections.abc import Collection, Sequence
from itertools import count

from msgspec.structs import replace

from workbench.core.analysis.solver.comparing import Comparer
from workbench.core.analysis.solver.running import Effect, Run
from workbench.core.analysis.solver.terms import Guard, both, iff, no
from workbench.core.analysis.solver.values import Fields, Items, Kind, Sym, only
from workbench.core.model.definitions import Rule
from workbench.core.model.project import Project
from workbench.core.model.reach import all_steps
from workbench.core.model.steps import CallStep, LookupStep

_labels = count()


def changed_window(
    project: Project, mutant: Project, name: str
) -> tuple[int, Sequence[Rule], int] | None:
    """If only some of its own rules differ: their start, what they are now, and their end."""
    ruleset, changed = project.rulesets[name], mutant.rulesets[name]
    old, new = ruleset.in_order, changed.in_order
    shares = (
        mutant.conditions is project.conditions
        and mutant.action_sets is project.action_sets
        and all(mutant.automations[n] is project.automations[n] for n in project.uses(changed.name))
    )
    if not shares:
        return None
    if tables := {n for n, t in changed.tables.items() if t is not ruleset.tables.get(n)}:
        # A rule that looks one of these up is another rule now.
        new = [replace(rule) if _looks_up(project, rule, tables) else rule for rule in new]
    start = _shared(old, new)
    end = _shared(old[start:][::-1], new[start:][::-1])
    return start, new[start : len(new) - end], len(old) - end


def _looks_up(project: Project, rule: Rule, tables: Collection[str]) -> bool:
    steps = all_steps(rule.then + rule.otherwise, project.action_sets)
    return any(isinstance(step, LookupStep) and step.table in tables for step in steps)


def _shared(a: Sequence[Rule], b: Sequence[Rule]) -> int:
    pairs = enumerate(zip(a, b, strict=False))
    return next((at for at, (x, y) in pairs if x is not y), min(len(a), len(b)))


def differ(a: Run, b: Run) -> Guard:
    universe = a.universe
    same = Comparer(universe).same

    def effects(run: Run) -> Sym:
        def named(effect: Effect) -> Sym:
            step = effect.step
            name = step.action if isinstance(step, CallStep) else getattr(step, "name", "")
            label = only(Kind.NUMBER, universe.once((type(step), name), lambda: next(_labels)))
            return only(Kind.OBJECT, Fields((("is", label), ("with", effect.value))))

        return only(Kind.LIST, Items(tuple((each.guard, named(each)) for each in run.effects)))

    names = {**a.context.held, **b.context.held}
    values = (same(a.context.get(name), b.context.get(name), True) for name in names)
    return no(both(iff(a.failed, b.failed), same(effects(a), effects(b), True), *values))
