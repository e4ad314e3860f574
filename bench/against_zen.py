"""What the benchmarks beside zen-engine share: its graphs, and timing both on the same inputs."""

import statistics
import time
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

import zen

from bench.measuring import Ratio

ROUNDS = 9
Facts = dict[str, Any]
Evaluate = Callable[[Facts], Any]


def table(inputs: Sequence[str], outputs: Sequence[str], rows: Any, **options: Any) -> Facts:
    """A decision table's node. Each row has a cell for each input, and then for each output."""
    ids = [f"c{at}" for at in range(len(inputs) + len(outputs))]
    columns = [
        {"id": n, "name": k, "field": k} for n, k in zip(ids, (*inputs, *outputs), strict=True)
    ]
    rules = [{"_id": str(at), **dict(zip(ids, row, strict=True))} for at, row in enumerate(rows)]
    cut = len(inputs)
    content = {"hitPolicy": "first", "inputs": columns[:cut], "outputs": columns[cut:]}
    return {"type": "decisionTableNode", "content": content | {"rules": rules} | options}


def expressions(formulas: Mapping[str, str]) -> Facts:
    listed = [{"id": key, "key": key, "value": value} for key, value in formulas.items()]
    return {"type": "expressionNode", "content": {"expressions": listed}}


def graph(*steps: Facts) -> Facts:
    nodes = [{"type": "inputNode"}, *steps, {"type": "outputNode"}]
    return {
        "nodes": [{"id": f"n{at}", "name": f"n{at}", **node} for at, node in enumerate(nodes)],
        "edges": [
            {"id": f"e{a}", "sourceId": f"n{a}", "targetId": f"n{b}"}
            for a, b in pairwise(range(len(nodes)))
        ],
    }


def zen_of(content: Facts) -> Evaluate:
    """Through the static loader, which is its fast path."""
    options: Any = {"loader": {"type": "static", "content": {"k": content}}}
    evaluate: Any = zen.ZenEngine(options).evaluate
    return lambda facts: evaluate("k", facts)["result"]


def compared(
    name: str,
    ours: Evaluate,
    theirs: Evaluate,
    inputs: Callable[[], list[Facts]],
    agree: Callable[[Any, Any], bool],
) -> Ratio:
    """Each round has new inputs, so no cache could help either. The first round is not counted."""
    times: tuple[list[float], list[float]] = ([], [])
    for _ in range(ROUNDS + 1):
        batch, answers = inputs(), []
        for evaluate, taken in zip((ours, theirs), times, strict=True):
            start = time.perf_counter()
            for facts in batch:
                evaluate(facts)
            taken.append((time.perf_counter() - start) / len(batch))
            answers.append(map(evaluate, batch))
        for facts, *pair in zip(batch, *answers, strict=True):
            if not agree(*pair):
                raise SystemExit(f"The engines disagree on {name}: {facts} gave {pair}")
    speeds = [1 / statistics.median(taken[1:]) for taken in times]
    ratio = statistics.median(b / a for a, b in list(zip(*times, strict=True))[1:])
    detail = f"{speeds[0]:,.0f} evaluations a second against {speeds[1]:,.0f}"
    return Ratio(f"evaluate against ZEN, {name}", ratio, detail, at_least=1.5)
