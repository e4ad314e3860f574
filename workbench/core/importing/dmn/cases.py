"""A TCK test case as one of ours. One that cannot assert every result is skipped."""

import re
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from decimal import Context, Decimal
from typing import Any, NamedTuple

from workbench.core.formats.loading import load_project
from workbench.core.importing.dmn import code, moments
from workbench.core.importing.dmn.code import key_of
from workbench.core.importing.dmn.elements import Element, Unsupported
from workbench.core.importing.dmn.kinds import ANY, Base, FeelType, base_named
from workbench.core.importing.dmn.rulesets import Decided
from workbench.core.importing.dmn.translating import at_line
from workbench.core.importing.dmn.writing import Written
from workbench.core.importing.records import slug
from workbench.core.language.numbers import parse_number
from workbench.core.language.values import Value
from workbench.core.rules.engine import Clock, execute_ruleset

# The values in a TCK test file, and the assertions that hold a result to one.

TOLERANCE = Decimal("0.00000001")  # what the TCK's runners allow
_WIDE = Context(prec=60)
_EXACT_PLACES = 6
_TRUTHS = {"true": True, "1": True, "false": False, "0": False}


class Timed(NamedTuple):
    base: Base
    text: str


def value_in(holder: Element, kind: FeelType = ANY) -> Value:
    if holder.flag("nil"):
        return None
    if components := holder.all("component"):
        kinds = ((c, kind.fields.get(c.name, ANY)) for c in components)
        return {c.name and key_of(c.name): value_in(c, each) for c, each in kinds}
    if items := holder.first("list"):
        return None if items.flag("nil") else [value_in(i, kind.member) for i in items.all("item")]
    if (value := holder.first("value")) is None:
        return {}
    if value.flag("nil"):
        return None
    base, text = base_named(value.get("type")) or kind.base, value.text.strip()
    if base in moments.TEMPORAL:
        return Timed(base, text)
    if base not in (Base.NUMBER, Base.BOOLEAN):
        return value.text
    found = parse_number(text) if base is Base.NUMBER else _TRUTHS.get(text)
    if found is None:
        raise Unsupported(f'"{text[:60]}" is not a {base}', value.line)
    return found


def as_given(value: Value, kind: FeelType | None) -> Value:
    """A date says its type, unless a declaration does."""
    if isinstance(value, Timed):
        if value.base in (Base.TIME, Base.DURATION) or (kind and kind.base is value.base):
            return value.text
        return {"DataType": "Date" if value.base is Base.DATE else "DateTime", "Value": value.text}
    if isinstance(value, list):
        return [
            as_given(each, kind.item if kind and kind.member.fields else None) for each in value
        ]
    if isinstance(value, dict):
        return {k: as_given(v, kind.fields.get(k) if kind else None) for k, v in value.items()}
    return value


def assertions(key: str, value: Value, is_rounded: bool) -> Iterator[dict[str, Value]]:
    """`is_rounded` says that the model divides, or the like, so that even 3 may be 2.999…"""
    text = code.path(key).text
    if value is None:
        yield {"key": key, "isNull": True}
    elif _is_exact(value, is_rounded):
        yield {"key": key, "equals": {"value": value} if isinstance(value, dict | list) else value}
    elif isinstance(value, Decimal):
        ends = (_WIDE.subtract(value, TOLERANCE), _WIDE.add(value, TOLERANCE))
        yield {"key": key, "between": list(ends)}
    elif isinstance(value, Timed):
        if (wanted := moments.literal(value.text)).kind.base is not value.base:
            raise Unsupported(f'"{value.text[:60]}" is not a {value.base}')
        is_usual = value.base is Base.DATE and wanted.text[0] != "@"
        yield {"key": key, "equals": value.text if is_usual else {"expr": wanted.text}}
    else:
        is_list = isinstance(value, list)
        counted = text if is_list else f"getEntries({text})"
        yield {"expr": f"count({counted}) = {len(value)}"}
        for name, each in enumerate(value) if is_list else value.items():
            yield from assertions(f"{key}.{name}", each, is_rounded)


def _is_exact(value: Value, is_rounded: bool) -> bool:
    if isinstance(value, Decimal):
        return not is_rounded and -int(value.as_tuple().exponent) <= _EXACT_PLACES
    if isinstance(value, dict | list):
        items = value.values() if isinstance(value, dict) else value
        return all(_is_exact(each, is_rounded) for each in items)
    return not isinstance(value, Timed)


_ROUNDS = re.compile(r"/|\*\*|\b(?:sqrt|log|exp|mean|stddev)\(")


def case_of(
    test: Element, written: Written, taken: Collection[str]
) -> tuple[dict[str, Value], Unsupported | None]:
    """The case, and what is wrong with the test itself. A decision's fault is listed apart."""
    results = test.all("resultNode")
    number, title = test.get("id"), test.name or (results[0].name if results else "")
    is_plain = number.isdigit() or not number or len(number) > 30
    case: dict[str, Value] = {
        "caseId": slug(f"{title[:45]} {number[:12]}" if is_plain else number, taken, "case")
    }
    if said := " ".join(test.text_of("description").split()):
        case["description"] = said
    try:
        with at_line(test.line):
            return case | _body(test, written), None
    except Unsupported as fault:
        return case | {"skip": f"Not imported: {fault}."}, fault


def _body(test: Element, written: Written) -> dict[str, Value]:
    context = {}
    for node in test.all("inputNode"):
        key = key_of(node.name)
        if key not in written.rules.inputs and written.decision(node.name):
            raise Unsupported(f'it gives "{node.name}", which the rules work out', node.line)
        kind = written.rules.inputs.get(key)
        context[key] = as_given(value := value_in(node, kind or ANY), kind)
        if kind and (how := _converted_otherwise(value, kind)):
            raise Unsupported(f'it gives "{node.name}" {how}', node.line)
    checks: list[dict[str, Value]] = []
    asked: list[Decided] = []
    lacking: list[str] = []
    expects_nothing = True
    for node in test.all("resultNode"):
        decided, expected = written.decision(node.name), node.first("expected")
        if decided is None:
            raise Unsupported(f'the model has no decision "{node.name}"', node.line)
        if expected is None and not node.flag("errorResult"):
            raise Unsupported(f'it does not say what "{node.name}" should be', node.line)
        value = value_in(expected, decided.value.kind) if expected else None
        if node.flag("errorResult") and value == {}:
            value = None
        if not decided.fault and decided.value.spell:
            raise Unsupported(
                f'"{node.name}" is or holds a function, which no test can give', node.line
            )
        expects_nothing &= value is None
        asked.append(decided)
        if decided.fault:
            lacking.append(node.name)
        found = assertions(decided.key, value, _is_rounded(decided, written))
        # Nothing writes a decision that was left out, so it being null would prove nothing.
        checks += (each for each in found if not (decided.fault and "isNull" in each))
    if not asked:
        raise Unsupported("it has no result node, so it would prove nothing")
    body: dict[str, Value] = {}
    outcome: dict[str, Value] = {"assertions": checks} if checks else {}
    if lacking:
        body["skip"] = f"Not imported: {', '.join(lacking)}."
        if not checks or expects_nothing:
            outcome["notes"] = f"{', '.join(lacking)} should be null."
    elif expects_nothing and _is_refused(written, asked, context):
        outcome["errors"] = True
    return body | ({"input": {"context": context}} if context else {}) | {"expected": outcome}


def _converted_otherwise(value: Value, kind: FeelType) -> str:
    """How a declared input takes this value, where that is not as DMN does."""
    if isinstance(value, list) and len(value) == 1 and kind.is_single:
        return "a list of one, which DMN takes for its item and a declared input refuses"
    if isinstance(value, Decimal) and kind.base is Base.STRING:
        return "a number, which DMN refuses and an input that is declared a String takes as text"
    if isinstance(value, list) and kind.base is Base.LIST:
        return next(filter(None, (_converted_otherwise(each, kind.member) for each in value)), "")
    return ""


def _is_rounded(decided: Decided, written: Written) -> bool:
    seen, waiting = set(), [decided]
    while waiting:
        if id(each := waiting.pop()) in seen:
            continue
        seen.add(id(each))
        waiting += each.needs
        for step in each.rule.get("then", ()):
            table = written.rules.steps.tables.get(step.get("lookup"), b"").decode()
            if _ROUNDS.search(f"{step.get('set', '')} {step.get('default', '')} {table}"):
                return True
    return False


def _is_refused(written: Written, asked: list[Decided], context: dict[str, Value]) -> bool:
    """DMN's null for a bad input or a broken hit policy is an error here, and so is expected.

    Only the decisions in question are tried, so that another's error cannot stand in for theirs.
    """
    if not context and not written.rules.steps.tables:
        return False
    if (keys := tuple(each.key for each in asked)) not in written.trials:
        files = {"project.yaml": b"format: 1\nname: dmn\n", **written.files(asked)}
        written.trials[keys] = load_project(files)
    project = written.trials[keys]
    if project.problems:
        return False
    clock: Any = Clock(datetime.now(UTC))
    return bool(execute_ruleset(project, project.rulesets[written.name], context, clock).errors)
