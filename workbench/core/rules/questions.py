"""What a human step is asked for. A step declares no outputs, so the rules after it tell."""

from collections.abc import Iterator

from msgspec.structs import replace

from workbench.core.language.conditions import ALWAYS, Clause, Expr, Literal, Operator, Record, walk
from workbench.core.language.keys import overlap, read
from workbench.core.language.values import Context, Value, type_of
from workbench.core.model.definitions import Mode, RuleSet
from workbench.core.model.fields import Field, field_at
from workbench.core.model.project import Project
from workbench.core.model.reach import all_steps, reach_of
from workbench.core.model.steps import HumanStep

_OF_SEVERAL = (Operator.IN, Operator.NOT_IN, Operator.BETWEEN)
_TELL_NO_TYPE = (Operator.IS_NULL, Operator.AI, Operator.CONTAINS, Operator.NOT_CONTAINS)


class Question(Record, frozen=True):
    """`is_open` says that nothing but the answer can give this key a value."""

    key: str
    field: Field | None  # declared, or as the rules use it
    held: Value
    compared_with: tuple[Value, ...]
    is_open: bool


def questions_of(project: Project, automation: str, step: str, context: Context) -> list[Question]:
    """The keys that may be read after the step, given the context at it. Open ones come first."""
    rest = _from_step(project, project.rulesets[automation], step)
    automations = {**project.automations, automation: rest}
    reach = reach_of(automation, automations, project.conditions, project.action_sets)
    nested = [project.rulesets[name] for name in reach.automations if name in project.rulesets]
    compared = list(_comparisons(project, [rest, *nested]))
    questions = []
    for key in sorted(reach.reads):
        values = [value for name, value in compared if name == key]
        held = read(context, key)
        sample = held if held is not None else next(iter(values), None)
        kind = type_of(sample)
        field = field_at(reach.declared, key) or (Field(kind) if kind else None)
        is_open = held is None and not any(overlap(key, each) for each in reach.writes)
        texts = tuple(dict.fromkeys(each for each in values if isinstance(each, str)))
        questions.append(Question(key, field, held, texts, is_open))
    return sorted(questions, key=lambda each: not each.is_open)


def _from_step(project: Project, ruleset: RuleSet, name: str) -> RuleSet:
    """Without the rules that cannot run again. In inference mode any of them can."""
    rules = ruleset.in_order
    for at, rule in enumerate(rules if ruleset.mode is Mode.SEQUENTIAL else ()):
        steps = all_steps(rule.then + rule.otherwise, project.action_sets)
        if any(isinstance(each, HumanStep) and each.name == name for each in steps):
            return replace(ruleset, rules=(replace(rule, when=ALWAYS), *rules[at + 1 :]))
    return ruleset


def _comparisons(project: Project, rulesets: list[RuleSet]) -> Iterator[tuple[str, Value]]:
    for ruleset in rulesets:
        rows = (row for table in ruleset.tables.values() for row in table.rows)
        for rule in (*ruleset.rules, *rows):
            for part in walk(rule.when, project.conditions):
                match part:
                    case Clause(key, operator, Literal(list(values))) if operator in _OF_SEVERAL:
                        yield from ((key, each) for each in values)
                    case Clause(key, operator, Literal(value)) if operator not in _TELL_NO_TYPE:
                        yield key, value
                    case Expr(source):  # a key that is a whole condition is a yes or a no
                        yield source.strip().removeprefix("not ").strip(), True
