"""Expectations about values: assertions, facts, prohibited paths, records and files."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from workbench.core.formats.vocabulary import Vocabulary
from workbench.core.language.comparing import equal
from workbench.core.language.conditions import Clause, Condition
from workbench.core.language.explaining import Outcome, Why, explain_condition
from workbench.core.language.faults import BadValue
from workbench.core.language.intake import take
from workbench.core.language.keys import ABSENT, descend, flatten, overlap, read, segments
from workbench.core.language.logic import compile_condition
from workbench.core.language.scope import Scope
from workbench.core.language.values import Value, show
from workbench.core.language.wording import count, describe, nearest, suggest
from workbench.core.model.expectations import Records
from workbench.core.model.observation import FIELDS, Observation
from workbench.core.testing.findings import Finding, compared, meets, verdict, wanted, wish
from workbench.core.testing.slips import missing_index, slip_in


def judge_assertion(
    condition: Condition, observed: Observation, scope: Scope, vocabulary: Vocabulary
) -> Finding:
    if not isinstance(condition, Clause):
        return _compound(condition, observed, scope, vocabulary)
    value = read(observed.context, condition.key)
    holds = compile_condition(condition, {})(scope) is True
    if holds and value is None and (slip := missing_index(observed.context, condition.key)):
        return verdict(False, slip, wanted(condition, scope))
    finding = compared(condition, value, holds, scope)
    return finding if holds else Finding(*finding[:4], _origin(condition.key, observed))


def _origin(key: str, observed: Observation) -> str:
    if writer := next((rule for k, rule in observed.writers.items() if overlap(k, key)), None):
        return f'rule "{observed.writers.get(key, writer)}" wrote it last'
    if read(observed.context, key) is not None:
        return "it is as the input gave it; no rule wrote it"
    meant = nearest(key, flatten(observed.context), 0.75)
    return f'no rule wrote it; did you mean "{meant}"?' if meant else "no rule wrote it"


def _compound(
    condition: Condition, observed: Observation, scope: Scope, vocabulary: Vocabulary
) -> Finding:
    why = explain_condition(condition, vocabulary.project.conditions, scope)
    values = dict(_values(why))
    if why.truth and (slip := slip_in(condition, observed.context, vocabulary)):
        return verdict(False, slip, describe(condition), values)
    found = ", ".join(
        f"{key} was {'missing' if v is None else show(v)}" for key, v in values.items()
    )
    message = f"{describe(condition)} was {why.outcome}" + (f": {found}" if found else "")
    hint = " ".join(scope.warnings) if why.truth is None else ""
    return verdict(why.truth, message, describe(condition), values)._replace(hint=hint)


def _values(why: Why) -> Iterator[tuple[str, Value]]:
    if why.outcome is not Outcome.NOT_READ:
        yield from why.values.items()
        for part in why.parts:
            yield from _values(part)


def at_path(observed: Observation, path: str) -> Value:
    first, *rest = segments(path)
    return descend(observed.field(first), tuple(rest), ABSENT) if first in FIELDS else ABSENT


def judge_fact(clause: Clause, observed: Observation, scope: Scope) -> Finding:
    value = at_path(observed, clause.key)
    if value is not ABSENT:
        return compared(clause, value, meets(clause, value, scope), scope)
    first = segments(clause.key)[0]
    hint = "" if first in FIELDS else suggest(first, FIELDS).strip()
    if first not in FIELDS and read(observed.context, clause.key) is not None:
        hint = f'Did you mean "context.{clause.key}"?'
    message = f"there is nothing at {clause.key}, expected {wish(clause)}"
    return verdict(False, message, wanted(clause, scope))._replace(hint=hint)


def judge_prohibited(path: str, observed: Observation) -> Finding:
    value, first = at_path(observed, path), segments(path)[0]
    root = {first: observed.field(first)} if value is ABSENT and first in FIELDS else {}
    if slip := missing_index(root, path):
        return verdict(False, slip, "nothing")
    if value is ABSENT or value is None:
        return verdict(True, f"{path} was missing", "nothing")
    if value is False or value in ("", [], {}):
        return verdict(True, f"{path} was {show(value)}", "nothing", value)
    return verdict(False, f"{path} was {show(value)}, but it is prohibited", "nothing", value)


def judge_records(expectation: Records, observed: Observation, scope: Scope) -> Finding:
    name = expectation.collection
    actual = observed.records.get(name, [])
    try:
        expected = take(expectation.records, scope.zone)
    except BadValue as fault:
        return verdict(False, f"in the expected records of {name}: {fault}")
    extra, missing = list(actual), []
    for record in expected:
        at = next((at for at, held in enumerate(extra) if equal(held, record, scope.zone)), None)
        if at is None:
            missing.append(record)
        else:
            del extra[at]
    faults = [f"lacked {show(missing)}"] * bool(missing) + [f"also had {show(extra)}"] * bool(extra)
    message = " and ".join(faults) or f"had the {count(len(actual), 'record')} expected"
    return verdict(not faults, f"{name} {message}", expected, actual)


def judge_files(expected: dict[str, Value], observed: Observation) -> Finding:
    files, faults = observed.files, []
    unclaimed = set(files)
    for path, content in expected.items():
        if "*" in path:
            found = {name for name in files if fnmatchcase(name, path.replace("[", "[[]"))}
            unclaimed -= found
            if len(found) != content:
                faults.append(f"{path} had {count(len(found), 'file')}, expected {show(content)}")
        elif path not in files:
            faults.append(f"{path} was missing")
        else:
            unclaimed.discard(path)
            if content is not True and files[path] != content:
                faults.append(f"{path} was {show(files[path])}, expected {show(content)}")
    faults += (f"{path} was not expected" for path in sorted(unclaimed))
    message = "; ".join(faults[:10]) or f"the tree had the {count(len(files), 'file')} expected"
    return verdict(not faults, message, expected, dict(files))
