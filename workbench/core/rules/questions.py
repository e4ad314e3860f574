"""What a human step is asked for. If it declares no outputs, the rules after it tell."""

from collections.abc import Iterator

from msgspec.structs import replace

from workbench.core.language.conditions import ALWAYS, Clause, Expr, Literal, Record, walk
from workbench.core.language.keys import overlap, read
from workbench.core.language.operators import Basis, OperandForm, Operator
from workbench.core.language.values import Context, Value, type_of
from workbench.core.model.definitions import Mode, RuleSet
from workbench.core.model.fields import Field, field_at
from workbench.core.model.project import ParsedProject
from workbench.core.model.reach import Reach, all_steps, reach_of
from workbench.core.model.steps import HumanStep

# Those whose operand, or each member of it, is of the key's own type.
_TELL_THE_TYPE = {
    each
    for each in Operator
    if each.spec.basis in (Basis.EQUALITY, Basis.ORDER)
    or each.spec.takes in (OperandForm.TEXT, OperandForm.PATTERN)
}


class AskedValue(Record, frozen=True):
    """A value that a human step is asked for. `is_open` says that this step, and no rule or later
    step, is to give the key its value."""

    key: str
    field: Field | None  # declared, or as the rules use it
    held: Value
    compared_with: tuple[Value, ...]
    is_open: bool
    is_declared: bool = False  # among the step's outputs


def questions_of(
    project: ParsedProject, automation: str, step: str, context: Context
) -> list[AskedValue]:
    """The keys that may be read after the step, given the context at it. Open ones come first."""
    if declared := project.reach(automation).answers.get(step):
        return [
            AskedValue(key, field, read(context, key), (), True, True)
            for key, field in declared.items()
            if not any(each.startswith(f"{key}.") for each in declared)
        ]
    rest, soon = _from_step(project, project.rulesets[automation], step)
    reach, read_soon = _reach(project, rest), _reach(project, soon).reads
    nested = [project.rulesets[name] for name in reach.automations if name in project.rulesets]
    compared = list(_comparisons(project, [rest, *nested]))
    questions = []
    for key in sorted(reach.reads):
        values = [value for name, value in compared if name == key]
        held = read(context, key)
        sample = held if held is not None else next(iter(values), None)
        kind = type_of(sample)
        field = field_at(reach.declared, key) or (Field(kind) if kind else None)
        is_open = (
            held is None
            and key in read_soon
            and not any(overlap(key, each) for each in reach.writes)
        )
        texts = tuple(dict.fromkeys(each for each in values if isinstance(each, str)))
        questions.append(AskedValue(key, field, held, texts, is_open))
    return sorted(questions, key=lambda each: not each.is_open)


def _from_step(project: ParsedProject, ruleset: RuleSet, name: str) -> tuple[RuleSet, RuleSet]:
    """The rules that can still run, and those of them before the next person is asked."""
    rules = ruleset.in_order
    asks = [
        {
            each.name
            for each in all_steps(rule.then + rule.otherwise, project.action_sets)
            if isinstance(each, HumanStep)
        }
        for rule in rules
    ]
    at = next((at for at, names in enumerate(asks) if name in names), None)
    if at is None or ruleset.mode is not Mode.SEQUENTIAL:
        return ruleset, ruleset
    rest = (replace(rules[at], when=ALWAYS), *rules[at + 1 :])
    end = next((n for n, names in enumerate(asks[at:]) if n and names - {name}), len(rest))
    return replace(ruleset, rules=rest), replace(ruleset, rules=rest[: end + 1])


def _reach(project: ParsedProject, ruleset: RuleSet) -> Reach:
    automations = {**project.automations, ruleset.name: ruleset}
    return reach_of(ruleset.name, automations, project.conditions, project.action_sets)


def _comparisons(project: ParsedProject, rulesets: list[RuleSet]) -> Iterator[tuple[str, Value]]:
    for ruleset in rulesets:
        rows = (row for table in ruleset.tables.values() for row in table.rows)
        for rule in (*ruleset.rules, *rows):
            for part in walk(rule.when, project.conditions):
                match part:
                    case Clause(key, operator, Literal(value)) if operator in _TELL_THE_TYPE:
                        is_several = operator.spec.takes.joint and type(value) is list
                        yield from ((key, each) for each in (value if is_several else [value]))
                    case Expr(source):  # a key that is a whole condition is a yes or a no
                        yield source.strip().removeprefix("not ").strip(), True
