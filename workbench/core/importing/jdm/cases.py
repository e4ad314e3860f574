"""A graph's tests as cases, each of which checks the whole of the expected output."""

from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from decimal import Decimal

from workbench.core.formats.validation import validate
from workbench.core.importing.dmn.elements import Unsupported
from workbench.core.importing.jdm.flow import RESULT, View, overlap
from workbench.core.importing.jdm.graphs import Test
from workbench.core.importing.jdm.guards import ALWAYS, any_of
from workbench.core.importing.jdm.nodes import NOT_IMPORTED, Rules
from workbench.core.importing.jdm.pieces import Path, is_name
from workbench.core.importing.records import slug
from workbench.core.language.keys import descend
from workbench.core.language.values import Value
from workbench.core.model.project import PROJECT_FILE
from workbench.core.model.results import CaseResult, Verdict
from workbench.core.testing.runner import RunOptions, run_case
from workbench.core.yaml.writing import dump_yaml

# A number with this many digits was cut short: by a float, or by ZEN's 28 digits.
_CUT_SHORT = 15
_FAR_CLOCKS = (datetime(1990, 6, 15, 12, 30, tzinfo=UTC), datetime(2200, 2, 4, 20, tzinfo=UTC))


def case_of(test: Test, number: int, rules: Rules, taken: set[str]) -> dict[str, Value]:
    case: dict[str, Value] = {"caseId": slug(test.name or f"test-{number}", taken, "test")}
    taken.add(case["caseId"])
    try:
        if type(test.input) is not dict:
            raise Unsupported("its input is not an object")
        case["input"] = {"context": test.input}
        assertions = list(_assertions(test, rules))
    except Unsupported as fault:
        return case | {"skip": f"Not imported: {fault}."}
    return case | {"expected": {"assertions": assertions} if assertions else {"errors": False}}


def settle(name: str, files: Mapping[str, bytes], cases: list[dict[str, Value]]) -> None:
    """Skips each case that reaches a node that was left out, or that was written for another day.

    A test does not say when it was written. One that holds today is pinned to today.
    """
    reads_clock = any(b"now()" in data for data in files.values())
    if not reads_clock and not any(NOT_IMPORTED.encode() in data for data in files.values()):
        return
    today = datetime.now(UTC).replace(hour=0, minute=0, second=0, microsecond=0)
    clocks = [today, *_FAR_CLOCKS] if reads_clock else [today]
    tried = [case for case in cases if "skip" not in case]
    copies = [
        dump_yaml(case | {"caseId": f"c{at}-{when.year}", "asOf": when})
        for at, case in enumerate(tried)
        for when in clocks
    ]
    extra = {PROJECT_FILE: b"format: 1\nname: trial\n"}
    extra[f"rulesets/{name}/tests/trial.yaml"] = "---\n".join(copies).encode()
    project, parsed, _ = validate({**files, **extra})
    if len(parsed) != len(copies) or name not in project.rulesets:
        return  # the import reports the problems
    runs = iter(run_case(project, each, RunOptions()) for each in parsed)
    for case in tried:
        now, *far = (next(runs) for _ in clocks)
        errors, _ = _outcome(now)
        if missing := next((each for each in errors if NOT_IMPORTED in each), None):
            case["skip"] = missing
        elif all(_outcome(each) == _outcome(now) for each in far):
            continue
        elif now.verdict is Verdict.PASSED:
            case["asOf"] = today
        else:
            case["skip"] = "It depends on the clock. Give it the asOf that it was written for."


def _outcome(result: CaseResult) -> tuple[list[str], Value]:
    seen = result.observed
    return (list(seen.errors), seen.context) if seen else ([], None)


def _assertions(test: Test, rules: Rules) -> Iterator[Value]:
    expected = {RESULT[0]: test.output} if type(test.output) is list else test.output
    if type(expected) is not dict:
        raise Unsupported("it expects neither an object nor a list")
    keys = list(rules.results)
    is_open = any(each.is_unknown for each in rules.final.sources)
    if _always_passes_input(rules):
        keys += (path for path, _ in _leaves(test.input, (), keys) if path not in rules.results)
    for path, value in _leaves(expected, (), keys):
        if not (is_open or rules.final.has_input or any(overlap(path, key) for key in keys)):
            if value is None:
                continue
            raise Unsupported(f'it expects "{".".join(path)}", which the graph never gives')
        yield from _equal(".".join(path), value)
    for path in keys:
        if descend(expected, path, ...) is ...:
            yield {"key": ".".join(path), "isNull": True}


def _always_passes_input(rules: Rules) -> bool:
    passes: dict[View, bool] = {}
    for view in rules.final.sources:
        inner = [view.below] if view.below else [each for _, each in view.parts]
        passes[view] = view.is_input or (bool(inner) and all(passes[each] for each in inner))
    ways = [own for own, _ in rules.final.parts] or [ALWAYS]
    return passes[rules.final] and any_of(ways) == ALWAYS


def _leaves(
    values: Mapping[str, Value], path: Path, keys: list[Path]
) -> Iterator[tuple[Path, Value]]:
    """An object is opened as far as the graph sets keys inside it."""
    for name, value in values.items():
        if not name or "." in name:
            raise Unsupported(f'"{name}" cannot be a key')
        own = (*path, name)
        if type(value) is dict and any(key != own and key[: len(own)] == own for key in keys):
            yield from _leaves(value, own, keys)
        else:
            yield own, value


def _is_inexact(value: Value) -> bool:
    if type(value) in (list, dict):
        return any(map(_is_inexact, value.values() if type(value) is dict else value))
    return type(value) is Decimal and len(value.as_tuple().digits) >= _CUT_SHORT and bool(value % 1)


def _equal(key: str, value: Value) -> Iterator[Value]:
    if value is None:
        yield {"key": key, "isNull": True}
    elif not _is_inexact(value) or (type(value) is dict and not all(map(is_name, value))):
        yield {"key": key, "equals": {"value": value} if _has_objects(value) else value}
    elif type(value) is Decimal:
        margin = Decimal(1).scaleb(value.adjusted() - _CUT_SHORT + 1)
        yield {"key": key, "between": [value - margin, value + margin]}
    else:
        items = f"getEntries(`{key}`)" if type(value) is dict else f"`{key}`"
        yield {"expr": f"count({items}) = {len(value)}"}
        for name, item in value.items() if type(value) is dict else enumerate(value):
            yield from _equal(f"{key}.{name}", item)


def _has_objects(value: Value) -> bool:
    return type(value) is dict or (type(value) is list and any(map(_has_objects, value)))
