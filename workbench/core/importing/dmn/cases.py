"""A TCK test case as one of ours. One that cannot assert every result is skipped."""

import re
from collections.abc import Collection
from datetime import UTC, datetime
from typing import Any

from workbench.core.formats.loading import load_project
from workbench.core.importing.dmn.code import key_of
from workbench.core.importing.dmn.elements import Element, Unsupported
from workbench.core.importing.dmn.expecting import as_given, assertions, value_in
from workbench.core.importing.dmn.kinds import ANY
from workbench.core.importing.dmn.models import slug
from workbench.core.importing.dmn.rulesets import Decided
from workbench.core.importing.dmn.translating import at_line
from workbench.core.importing.dmn.writing import Written
from workbench.core.language.values import Value
from workbench.core.rules.engine import execute_ruleset

_ROUNDS = re.compile(r"/|\*\*|\b(?:sqrt|log|exp|mean|stddev)\(")


class _Clock:
    def now(self) -> datetime:
        return datetime.now(UTC)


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
        context[key] = as_given(value_in(node, kind or ANY), kind)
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
        if not decided.fault and not decided.value.text:
            raise Unsupported(f'"{node.name}" is a function, which has no value', node.line)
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
    clock: Any = _Clock()
    return bool(execute_ruleset(project, project.rulesets[written.name], context, clock).errors)
