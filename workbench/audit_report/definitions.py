"""An automation's definition, in words and tables for somebody who does not read YAML."""

import shlex
from collections.abc import Callable, Iterable, Iterator
from math import ceil

from msgspec import Struct

from workbench.core.formats import sentences
from workbench.core.formats.sentences import Fragments
from workbench.core.formats.table_cells import SETS
from workbench.core.formats.written import use_of
from workbench.core.language.numbers import number_text
from workbench.core.language.times import time_text
from workbench.core.language.values import Value, as_text
from workbench.core.language.wording import count, describe_operand
from workbench.core.model.definitions import (
    Action,
    Assistant,
    Automation,
    Mode,
    Rule,
    RuleSet,
    Table,
    Tier,
)
from workbench.core.model.fields import Fields
from workbench.core.model.project import ACTION_SETS_FILE, CONDITIONS_FILE, Files, ParsedProject
from workbench.core.model.reach import all_steps
from workbench.core.model.steps import HumanStep, LookupStep, Step
from workbench.core.sheets.reader import cell_at, is_remark, read_sheet
from workbench.core.text import decode
from workbench.core.yaml.outline import tree_of
from workbench.core.yaml.tree import Tree, find
from workbench.core.yaml.typed import as_list

# How many columns can be read on an A4 page that stands, and on one that lies.
_UPRIGHT, _SIDEWAYS = 7, 12
_MODES = {
    Mode.SEQUENTIAL: "Each rule is tried once, in the order below.",
    Mode.INFERENCE: "The rules are tried again and again, until none has more to do.",
}
_TIERS = {
    Tier.READ_ONLY: "It only reads.",
    Tier.SOFT: "It makes a change that is easy to undo.",
    Tier.HARD: "It makes a change that is hard to undo.",
    Tier.IRREVERSIBLE: "What it does cannot be undone.",
}


class Statement(Struct, frozen=True):
    """A rule, an invariant or the like."""

    name: str
    sentence: Fragments
    description: str = ""
    notes: tuple[str, ...] = ()
    is_off: bool = False


class Key(Struct, frozen=True):
    """A declared input or output."""

    name: str
    type: str
    limits: str
    description: str


class Band(Struct, frozen=True):
    """As many of a table's columns as fit across a page. Each heading has a role and a key."""

    headings: list[tuple[str, str]]
    rows: list[tuple[int, list[str]]]


class Grid(Struct, frozen=True):
    name: str
    size: int
    uses: list[str]
    bands: list[Band]

    @property
    def is_wide(self) -> bool:
        return len(self.bands[0].headings) > _UPRIGHT


class Described(Struct, frozen=True):
    """`source` is the file itself, if it could not be put into sentences."""

    facts: list[tuple[str, str]]
    keys: list[tuple[str, list[Key]]]
    assumptions: list[Statement]
    rules: list[Statement]
    invariants: list[Statement]
    tables: list[Grid]
    source: str


def describe(project: ParsedProject, files: Files, automation: Automation) -> Described:
    tree, is_whole = tree_of(files.get(automation.file, b"")), True
    ruleset = automation if isinstance(automation, RuleSet) else RuleSet(automation.name)

    def said(key: str, size: int, sentence: Callable[[Tree], Fragments]) -> list[Fragments]:
        nonlocal is_whole
        written = as_list(find(tree, (key,)))
        is_whole = is_whole and len(written) == size
        return list(map(sentence, written)) if len(written) == size else [[]] * size

    rules = said("rules", len(ruleset.rules), sentences.sentence)
    assumed = said("assume", len(ruleset.assume), sentences.assumed)
    promised = said("invariants", len(automation.invariants), sentences.promise)
    of_rule = {rule.name: each for rule, each in zip(ruleset.rules, rules, strict=True)}
    outputs = {} if isinstance(automation, Assistant) else automation.outputs
    declared = ("Inputs", automation.inputs), ("Outputs", outputs)
    return Described(
        list(_facts(project, automation)),
        [(title, list(_keys(fields))) for title, fields in declared if fields],
        [Statement(a.name, s, a.message) for a, s in zip(ruleset.assume, assumed, strict=True)],
        [_rule(rule, of_rule[rule.name]) for rule in ruleset.in_order],
        [
            Statement(each.name, sentence, each.description)
            for each, sentence in zip(automation.invariants, promised, strict=True)
        ],
        [_grid(project, files, ruleset, name, table) for name, table in ruleset.tables.items()],
        "" if is_whole else decode(files[automation.file]),
    )


def named_conditions(files: Files) -> list[Statement]:
    return [Statement(name, sentences.truth(each)) for name, each in _named(files, CONDITIONS_FILE)]


def action_sets(project: ParsedProject, files: Files) -> list[Statement]:
    return [
        Statement(
            name, sentences.deeds(each), notes=tuple(_asks(project.action_sets.get(name, ())))
        )
        for name, each in _named(files, ACTION_SETS_FILE)
    ]


def _named(files: Files, path: str) -> Iterable[tuple[str, Tree]]:
    tree = tree_of(files.get(path, b""))
    return tree.items() if isinstance(tree, dict) else ()


def _rule(rule: Rule, sentence: Fragments) -> Statement:
    notes = [] if rule.enabled else ["It is switched off, and never runs."]
    notes += [f"Priority {number_text(rule.priority)}."] if rule.priority else []
    notes += [f"In force from {time_text(rule.effective)}."] if rule.effective else []
    notes += [f"It expires at {time_text(rule.expires)}."] if rule.expires else []
    notes += [f"A risk is accepted: {rule.accept_risk}"] if rule.accept_risk else []
    notes += _asks(rule.then + rule.otherwise)
    return Statement(rule.name, sentence, rule.description, tuple(notes), not rule.enabled)


def _asks(steps: Iterable[Step]) -> Iterator[str]:
    """What a sentence leaves out of a human step."""
    for step in steps:
        if isinstance(step, HumanStep):
            prompt = f" is asked {describe_operand(step.prompt)} and" if step.prompt else ""
            keys = (
                f"{k.name} ({k.type}{k.limits and '; '}{k.limits})" for k in _keys(step.outputs)
            )
            wait = f", within {_wait(step.timeout)}" if step.timeout else ""
            answer = ", ".join(keys) or "any keys"
            yield f"For {step.name}, a person{prompt} answers with {answer}{wait}."


def _wait(seconds: int) -> str:
    units = (86_400, "day"), (3600, "hour"), (60, "minute"), (1, "second")
    return next(count(seconds // size, unit) for size, unit in units if seconds % size == 0)


def _keys(fields: Fields, prefix: str = "") -> Iterator[Key]:
    def listed(values: list[Value]) -> str:
        return ", ".join(map(as_text, values))

    for name, field in fields.items():
        bounded, limits = field.each or field, ["required"] * field.required
        if field.secret:
            # The few values that it may have would give it away.
            limits.append("secret")
        else:
            limits += [f"one of {listed(field.choices)}"] if field.choices else []
            limits += [] if bounded.min is None else [f"at least {as_text(bounded.min)}"]
            limits += [] if bounded.max is None else [f"at most {as_text(bounded.max)}"]
        limits += ["comes from an AI"] * field.from_ai + ["untrusted"] * field.untrusted
        kind = field.type_name + (f" of {field.each.type_name}" if field.each else "")
        yield Key(prefix + name, kind, "; ".join(limits), field.description)
        yield from _keys(field.items, f"{prefix}{name}[].")


def _facts(project: ParsedProject, automation: Automation) -> Iterator[tuple[str, str]]:
    if isinstance(automation, RuleSet):
        yield "Order", _MODES[automation.mode]
    elif isinstance(automation, Action):
        yield "Effect", f"{_TIERS[automation.tier]} Its tier is {automation.tier}."
        if http := automation.http:
            yield "Request", f"{http.method} {http.path or '/'} to {http.connection}"
        if script := automation.script:
            yield "Script", shlex.join(script.command)
        if automation.needs_approval:
            yield "Consent", "An assistant must have a person's approval for each call."
        if automation.roles:
            yield "Roles", ", ".join(automation.roles)
    else:
        yield from _models(project, automation)
        yield "Knowledge", ", ".join(automation.knowledge) or "None"
        yield "Instructions", automation.instructions.strip() or "None"
    if used := project.uses(automation.name):
        yield "Uses", ", ".join(used)


def _models(project: ParsedProject, assistant: Assistant) -> Iterator[tuple[str, str]]:
    """Of a connection's settings only the model's name is shown: any other may be a secret."""
    places: dict[str, list[str]] = {}
    for environment in project.environments:
        if used := project.connection(assistant.connection, environment):
            model = f", model {as_text(named)}" if (named := used.settings.get("model")) else ""
            places.setdefault(f"{assistant.connection} ({used.type}{model})", []).append(
                environment
            )
    for what, environments in places.items():
        yield "Connection", f"{what}, in {', '.join(environments)}"
    for path in dict.fromkeys(project.code_paths(assistant.name).values()):
        yield "Agent's code", path


def _grid(project: ParsedProject, files: Files, ruleset: RuleSet, name: str, table: Table) -> Grid:
    sheet = read_sheet(files[table.file])
    columns = [(at, _heading(text, table)) for at, text in enumerate(sheet.header.cells) if text]
    width = ceil(len(columns) / ceil(len(columns) / _SIDEWAYS))
    bands = [
        Band(
            [heading for _, heading in band],
            [(row.line, [cell_at(row, at) for at, _ in band]) for row in sheet.rows],
        )
        for band in (columns[start : start + width] for start in range(0, len(columns), width))
    ]
    uses = (
        f"The rule {rule.name} uses {use_of(step)} (hit policy: {step.hit}).{_no_match(step)}"
        for rule in ruleset.in_order
        for step in all_steps(rule.then + rule.otherwise, project.action_sets)
        if isinstance(step, LookupStep) and step.table == name
    )
    return Grid(name, len(sheet.rows), list(dict.fromkeys(uses)), bands)


def _no_match(step: LookupStep) -> str:
    if step.default:
        return " If no row matches, its default is used."
    return " It is allowed that no row matches." if step.optional else ""


def _heading(text: str, table: Table) -> tuple[str, str]:
    if sets := SETS.match(text):
        return "then", text[sets.end() :].strip()
    return "note" if is_remark(text) and text not in table.keys else "when", text
