"""Named conditions, action sets and rule sets must not use each other without end."""

from collections.abc import Iterable
from typing import NamedTuple

from workbench.core.language.conditions import AllOf, AnyOf, Condition, Named, Not, walk
from workbench.core.limits import MAX_DEPTH, MAX_EXPANDED_NODES
from workbench.core.model.problems import Problem
from workbench.core.model.project import ACTION_SETS_FILE, CONDITIONS_FILE, ParsedProject
from workbench.core.model.steps import DoStep, RunStep, Step

Name = tuple[str, str]  # a noun and a name


class _Named(NamedTuple):
    file: str
    size: int
    depth: int
    uses: list[tuple[Name, int]]  # each with its line


def check_expansion(project: ParsedProject, problems: list[Problem]) -> None:
    parts: dict[Name, _Named] = {}
    for name, condition in project.conditions.items():
        parts["condition", name] = _part(CONDITIONS_FILE, [condition], [])
    for name, steps in project.action_sets.items():
        parts["action set", name] = _part(ACTION_SETS_FILE, [], steps)
    for name, ruleset in project.rulesets.items():
        own = [step for rule in ruleset.rules for step in rule.then + rule.otherwise]
        tests = [rule.when for rule in ruleset.rules] + [each.that for each in ruleset.assume]
        parts["rule set", name] = _part(ruleset.file, tests, own)
    measured: dict[Name, tuple[int, int]] = {}
    for each in parts:
        _measure([each], parts, measured, problems)


def _part(file: str, conditions: list[Condition], steps: Iterable[Step]) -> _Named:
    nodes = [*(part for condition in conditions for part in walk(condition)), *steps]
    uses: list[tuple[Name, int]] = []
    for node in nodes:
        match node:
            case Named(name, line):
                uses.append((("condition", name), line))
            case DoStep(name, line):
                uses.append((("action set", name), line))
            case RunStep(name, line):
                uses.append((("rule set", name), line))
    depth = _depth(conditions[0]) if file == CONDITIONS_FILE else 1
    return _Named(file, len(nodes), depth, uses)


def _depth(condition: Condition) -> int:
    match condition:
        case AllOf(parts) | AnyOf(parts):
            return 1 + max(map(_depth, parts), default=0)
        case Not(part):
            return 1 + _depth(part)
    return 1


def _measure(
    path: list[Name],
    parts: dict[Name, _Named],
    measured: dict[Name, tuple[int, int]],
    problems: list[Problem],
) -> tuple[int, int]:
    """The size and the depth of the last in the path, with all that it uses written out."""
    here = path[-1]
    if here in measured:
        return measured[here]
    part = parts[here]
    size, depth = part.size, part.depth
    for used, line in part.uses:
        message = None
        if used in path:
            circle = " → ".join(name for _, name in [*path[path.index(used) :], used])
            message = f"This goes round in a circle: {circle}. Remove one of the links."
        elif used in parts:
            deep = len(path) > MAX_DEPTH
            inner = (0, MAX_DEPTH) if deep else _measure([*path, used], parts, measured, problems)
            size, depth = size + inner[0], max(depth, part.depth + inner[1])
            if depth > MAX_DEPTH:
                message = f'Through "{used[1]}" this nests too deeply; the limit is {MAX_DEPTH}.'
            elif size > MAX_EXPANDED_NODES:
                message = (
                    f'With "{used[1]}" this expands past the limit of {MAX_EXPANDED_NODES:,} parts.'
                )
        if message:
            problems.append(Problem(part.file, line, message))
            size, depth = 1, 1  # reported once, here, and not again by all that use it
    measured[here] = size, depth
    return size, depth
