"""What a condition, an operand or a step is, as it is written. It may be unfinished."""

from workbench.core.language.operators import BY_SPELLING, IS_PRESENT, OperandForm, Operator
from workbench.core.language.values import as_text
from workbench.core.model.steps import Aggregate, Hit, LookupStep
from workbench.core.yaml import typed
from workbench.core.yaml.tree import Tree

PRESENT = "isNotNull"
_VERBS = ("set", "append", "call", "human", "run", "do", "lookup", "warn", "fail", "stop")
HITS: dict[str, str] = {
    Hit.FIRST: "first match",
    Hit.UNIQUE: "only match",
    Hit.ANY: "any match, if all agree",
    Hit.PRIORITY: "top-ranked match",
    Hit.COLLECT: "all matches",
    Hit.RULE_ORDER: "all matches, in row order",
    Hit.OUTPUT_ORDER: "all matches, by rank",
}
AGGREGATES: dict[str, str] = {
    Aggregate.SUM: "the sum",
    Aggregate.MIN: "the smallest",
    Aggregate.MAX: "the largest",
    Aggregate.COUNT: "the number",
}


def form_of(name: str) -> OperandForm:
    """What follows an operator, in any letter case, or `PRESENT`. No name at all means equals."""
    operator = Operator.IS_NULL if name == PRESENT else Operator.named(name)
    return (operator or Operator.EQUALS).spec.takes


def phrase_of(name: str) -> str:
    return IS_PRESENT if name == PRESENT else BY_SPELLING[name].spec.phrase


def operator_of(value: "Tree | None") -> tuple[str, str] | None:
    """A mapping's one operator: its key as written, and its name in a picker."""
    mapping = value if isinstance(value, dict) else {}
    found = [(key, operator) for key in mapping if (operator := Operator.named(key))]
    if len(found) != 1:
        return None
    ((key, operator),) = found
    is_present = operator is Operator.IS_NULL and typed.is_false(mapping[key])
    return key, PRESENT if is_present else str(operator)


def kind_of(value: "Tree | None") -> str:
    """key, expr or value if the operand is wrapped in one of those, else the empty text."""
    wrapper = next(iter(value)) if isinstance(value, dict) and len(value) == 1 else ""
    return wrapper if wrapper in ("value", "key", "expr") else ""


def group_of(value: "Tree | None") -> tuple[str, list[Tree]] | None:
    """all or any, and the parts, if the condition is a group."""
    if isinstance(value, list):
        return "all", value
    if isinstance(value, dict) and len(value) == 1:
        join, parts = next(iter(value.items()))
        if join in ("all", "any") and isinstance(parts, list):
            return join, parts
    return None


def verb_of(step: "Tree | None") -> str | None:
    found = [key for key in step if key in _VERBS] if isinstance(step, dict) else []
    return found[0] if len(found) == 1 else None


def policy_words(hit: "Tree | None", aggregate: "Tree | None") -> str:
    words = HITS.get(typed.shown_text(hit), typed.shown_text(hit))
    how = AGGREGATES.get(typed.shown_text(aggregate))
    return f"{how} of {words}" if how and words else words


def use_of(step: LookupStep) -> str:
    ranks = "; ".join(f"{key}: {' › '.join(map(as_text, each))}" for key, each in step.order)
    words = policy_words(step.hit, step.aggregate) + (f" ({ranks})" if ranks else "")
    words = words if step.hit.is_multiple or step.hit is Hit.ANY else f"the {words}"
    return words + (f", into {step.into}" if step.into else "")
