"""What a hit policy makes of the rows that matched."""

import decimal
from collections.abc import Callable
from datetime import date, tzinfo
from decimal import Decimal
from functools import reduce

from workbench.core.language.conditions import Literal
from workbench.core.language.faults import BadValue
from workbench.core.language.keys import write
from workbench.core.language.logic import compile_operand
from workbench.core.language.numbers import ARITHMETIC
from workbench.core.language.times import instant
from workbench.core.language.values import Context, Value, same, show
from workbench.core.model.definitions import Rule, Table
from workbench.core.model.lookups import outputs_of, rank_of
from workbench.core.model.steps import Aggregate, Hit, LookupStep
from workbench.core.rules.execution import Execution

# A row's line, its rank under `order`, and its outputs.
Found = tuple[int, list[int], Context]


def compile_row(row: Rule, step: LookupStep, table: Table) -> Callable[[Execution], Found]:
    cells, order = outputs_of(row), dict(step.order)
    ranked = [(key, order[key]) for key in table.outputs if key in order]
    constants = {key: each.value for key, each in cells if isinstance(each, Literal)}

    def found(outputs: Context) -> Found:
        ranks = []
        for key, values in ranked:
            if (rank := rank_of(outputs.get(key), values)) is None:
                raise BadValue(
                    f"{row.name} gave {key} = {show(outputs[key])}, "
                    f"which is not in its order, {show(values)}"
                )
            ranks.append(rank)
        return row.line, ranks, outputs

    # A mutant's constant may have no rank, which is an error only if its row matches.
    is_ranked = all(rank_of(constants.get(key), values) is not None for key, values in ranked)
    if len(constants) == len(cells) and is_ranked:
        fixed = found(constants)
        return lambda run: fixed
    getters = [(key, compile_operand(operand)) for key, operand in cells]
    return lambda run: found({key: get(run) for key, get in getters})


def agree(hits: list[Found]) -> bool:
    return all(same(hits[0][2], outputs) for _, _, outputs in hits)


def outcome(hits: list[Found], step: LookupStep, table: Table, zone: tzinfo) -> Context:
    """The keys to set, and their values."""
    if step.hit is Hit.PRIORITY or step.hit is Hit.OUTPUT_ORDER:
        hits = sorted(hits, key=lambda hit: hit[1])
    if not step.hit.is_multiple:
        return placed(hits[0][2], step)
    if step.into and not step.aggregate:
        return {step.into: [_object(outputs) for _, _, outputs in hits]}
    lists = {key: [each[key] for _, _, each in hits if key in each] for key in table.outputs}
    if how := step.aggregate:
        return placed({key: _aggregated(how, key, each, zone) for key, each in lists.items()}, step)
    return lists


def placed(outputs: Context, step: LookupStep) -> Context:
    return {step.into: _object(outputs)} if step.into else outputs


def _object(outputs: Context) -> Context:
    made: Context = {}
    for key, value in outputs.items():
        write(made, key, value)
    return made


def _aggregated(how: Aggregate, key: str, values: list[Value], zone: tzinfo) -> Value:
    if how is Aggregate.COUNT:
        return Decimal(len(values))
    kinds = set(map(type, values))
    if type(None) in kinds or (not values and how is not Aggregate.SUM):
        return None
    pick = min if how is Aggregate.MIN else max
    if how is Aggregate.SUM:
        if kinds <= {Decimal}:
            try:
                return reduce(ARITHMETIC.add, values, Decimal(0))
            except decimal.DecimalException:
                raise BadValue(f"the sum of {key} is too large") from None
    elif kinds in ({Decimal}, {str}):
        return pick(values)
    elif all(issubclass(kind, date) for kind in kinds):
        return pick(values, key=lambda value: instant(value, zone))
    raise BadValue(f"the rows gave {show(values)} for {key}, and these have no {how}")
