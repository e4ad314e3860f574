"""A typo must never turn into a passing test. These are the ones that could."""

from collections.abc import Collection, Iterator

from workbench.core.formats.defaults import Values
from workbench.core.formats.invariants import check_invariant
from workbench.core.formats.nodes import Map, Node, Seq
from workbench.core.formats.reading import Reader
from workbench.core.formats.spelling import misspelt
from workbench.core.formats.vocabulary import Vocabulary, any_item, keys_in
from workbench.core.language.conditions import Clause, Condition, Expr, Literal, Operator, walk
from workbench.core.language.grammar import Term, keys_read, parse
from workbench.core.language.keys import is_index, overlap, segments
from workbench.core.language.logic import condition_keys
from workbench.core.language.terms import scoped
from workbench.core.language.wording import suggest
from workbench.core.model.cases import REAL_TOOLS, ActionMock, AiMock, Case, HumanMock, ModelMock
from workbench.core.model.definitions import Assistant
from workbench.core.model.expectations import (
    Assertion,
    Calls,
    Check,
    Expected,
    Fact,
    Plain,
    Prohibited,
    Records,
    RuleMatched,
)
from workbench.core.model.observation import CALL_FIELDS, FIELDS
from workbench.core.model.problems import Problem
from workbench.core.model.project import Project

_LISTS = ("rules", "derived", "errors", "warnings", "topics", "citations", "calls")
_OPEN = ("replyJson", "files", "trace", "waiting", "activities", "prompts")


def check_given(vocabulary: Vocabulary, node: Map, own: Values, reader: Reader) -> None:
    """What one document gives: its inputs and its mocks."""
    converses = isinstance(vocabulary.automation, Assistant)
    listed = node.entries.get("steps")
    for step in [node, *(listed.items if isinstance(listed, Seq) else ())]:
        given = _child(step, "input")
        if isinstance(context := _child(given, "context"), Map) and vocabulary.declared:
            _check_inputs(vocabulary, context, "", reader)
        for holder, key in ((given, "message"), (step, "answers"), (step, "approvals")):
            if converses or not isinstance(holder, Map) or key not in holder.entries:
                continue
            if getattr(holder.entries[key], "items", True):
                remedy = "Put it under input.context." if key == "message" else "Use a human mock."
                reader.problem(holder.lines[key], f'"{key}" is for an assistant\'s case. {remedy}')
    for mock in own.get("mocks", ()):
        if isinstance(mock, ModelMock) and not converses:
            reader.problem(
                mock.line, "Only an assistant has a model. For an ai clause, mock ai: <key>."
            )
        elif isinstance(mock, ActionMock) and mock.action == vocabulary.name:
            message = (
                "An action's own case really runs it, so this mock would not be used. Remove it."
            )
            reader.problem(mock.line, message)
        elif isinstance(mock, ActionMock) and mock.when:
            _refuse_ai(mock.when, vocabulary, mock.line, reader)
            keys = condition_keys(mock.when, vocabulary.project.conditions)
            _check_call_keys(vocabulary, mock.action, keys, mock.line, reader)
        elif isinstance(mock, AiMock) and mock.question and vocabulary.is_sound:
            asked = [question for key, question in vocabulary.reach.questions if key == mock.key]
            if asked and mock.question not in asked:
                reader.problem(
                    mock.line, f'No clause asks "{mock.question}".{suggest(mock.question, asked)}'
                )


def _child(node: Node | None, key: str) -> Node | None:
    return node.entries.get(key) if isinstance(node, Map) else None


def _check_inputs(vocabulary: Vocabulary, node: Node, prefix: str, reader: Reader) -> None:
    if isinstance(node, Seq):
        for item in node.items:
            _check_inputs(vocabulary, item, prefix + "0.", reader)
    elif isinstance(node, Map):
        for name, child in node.entries.items():
            key = any_item(prefix + name)
            if meant := vocabulary.meant_input(key):
                message = f'Nothing declares or reads the input "{key}". Did you mean "{meant}"?'
                reader.problem(node.lines[name], message)
            else:
                _check_inputs(vocabulary, child, key + ".", reader)


def check_case(vocabulary: Vocabulary, case: Case, reader: Reader) -> None:
    project = vocabulary.project
    if (
        case.has_stand_ins
        and not case.is_scripted
        and all(project.is_remote(case.automation, name) for name in project.environments)
    ):
        own = (mock.line for mock in case.mocks if isinstance(mock, ActionMock))
        reader.problem(max(next(own, 0), case.line), f"Here, {REAL_TOOLS}")
    for step in case.steps:
        for clause in [part for each in step.approvals if each.when for part in walk(each.when)]:
            match clause:
                case Clause("capability", Operator.EQUALS, Literal(str(name)), False):
                    reader.refer("capability", name, clause.line)
        _Expectations(vocabulary, case, reader).check(step.expected)


def check_invariants(project: Project, problems: list[Problem]) -> None:
    for name, automation in project.automations.items():
        if not automation.invariants or any(project.touches(name, p.file) for p in problems):
            continue
        vocabulary = Vocabulary(project, name)
        reader = vocabulary.reader(automation.file, problems)
        for invariant in automation.invariants:
            check_invariant(vocabulary, invariant, reader)
            _Expectations(vocabulary, Case(name, "", ()), reader).check(invariant.expected)
            for each in invariant.expected.expectations:
                if isinstance(each, RuleMatched):
                    reader.refer("rule", each.name, each.line)


def check_tables(project: Project, problems: list[Problem]) -> None:
    """A misspelt heading makes its rows unknown, and a catch-all row would then hide that."""
    for name, ruleset in project.rulesets.items():
        reach = project.reach(name)
        for table in ruleset.tables.values():
            for key in sorted(set(table.keys) - reach.writes - reach.declared.keys()):
                first, dot, rest = key.partition(".")
                meant = misspelt(key, [*reach.declared, *sorted(reach.writes)])
                if dot and first.lower() in ("sett", "sets", "ste", "est"):
                    meant = f"set.{rest}"
                if meant:
                    message = f'Nothing declares or writes "{key}". Did you mean "{meant}"?'
                    problems.append(Problem(table.file, table.line, message))


def _refuse_ai(condition: Condition, vocabulary: Vocabulary, line: int, reader: Reader) -> None:
    parts = walk(condition, vocabulary.project.conditions)
    if any(isinstance(part, Clause) and part.operator is Operator.AI for part in parts):
        reader.problem(
            line, "A case cannot use an ai clause. Check what the rule did with its answer."
        )


def _check_call_keys(
    vocabulary: Vocabulary, action: str, keys: Collection[str], line: int, reader: Reader
) -> None:
    known = vocabulary.project.once(
        ("call inputs", vocabulary.name, action), lambda: vocabulary.inputs_of(action)
    )
    for key in sorted(keys) if known is not None else ():
        if not any(overlap(key, name) for name in known or ()):
            reader.problem(line, f'{action} is never given "{key}".{suggest(key, known or ())}')


def _asks_for_null(clause: Clause) -> bool:
    return clause.operator is Operator.IS_NULL or clause.operand == Literal(None)


def _tested_for_null(term: Term, bound: frozenset[str] = frozenset()) -> Iterator[str]:
    if term.kind == "binary" and Term("constant", None) in term.parts:
        yield from keys_read(term, bound)
    elif term.kind != "filter":
        for part, names in scoped(term):
            yield from _tested_for_null(part, bound.union(names))


class _Expectations:
    """Those that pass when something is absent, which a misspelt name always is."""

    def __init__(self, vocabulary: Vocabulary, case: Case, reader: Reader) -> None:
        self.vocabulary = vocabulary
        self.case = case
        self.reader = reader

    def check(self, expected: Expected) -> None:
        for each in expected.expectations:
            match each:
                case Assertion(condition):
                    self._assertion(condition, each.line)
                case Prohibited(path):
                    self._path(path, each.line)
                case Calls(name, inputs, times):
                    keys = [c.key for c in inputs if times is not None or _asks_for_null(c)]
                    _check_call_keys(self.vocabulary, name, keys, each.line, self.reader)
                case Fact(Clause("rules", Operator.NOT_CONTAINS, Literal(str(name)), False)):
                    self.reader.refer("rule", name, each.line)
                case Fact(Clause("derived", Operator.NOT_CONTAINS, Literal(str(key)), False)):
                    self._context_key(key, each.line)
                case Records(collection):
                    self._collection(collection, each.line)
                case Plain(Check.NOT_USED_TOOL, part):
                    self._tool(part, each.line)

    def _assertion(self, condition: Condition, line: int) -> None:
        if isinstance(condition, Clause) and condition.operator not in (
            Operator.AI,
            Operator.IS_NULL,
        ):
            return
        _refuse_ai(condition, self.vocabulary, line, self.reader)
        own = list(walk(condition))
        for part in walk(condition, self.vocabulary.project.conditions):
            if isinstance(part, Clause) and part.operator is Operator.IS_NULL:
                self._context_key(part.key, part.line if part in own else line)
            elif isinstance(part, Expr):
                for key in sorted(set(_tested_for_null(parse(part.source)))):
                    self._context_key(key, part.line if part in own else line)

    def _context_key(self, key: str, line: int) -> None:
        vocabulary = self.vocabulary
        if not vocabulary.is_sound:
            return
        given = [step.input.context for step in self.case.steps]
        given += [m.outputs for m in self.case.mocks if isinstance(m, ActionMock | HumanMock)]
        stated = {*vocabulary.declared, *vocabulary.written}
        known = stated | {any_item(name) for context in given for name in keys_in(context)}
        wanted = any_item(key)
        if any(name == wanted or name.startswith(wanted + ".") for name in known):
            return
        inside = any(wanted.startswith(name + ".") for name in stated)
        if not inside or misspelt(wanted, known):
            message = f'Nothing declares, supplies or writes "{key}", so it is always null.'
            self.reader.problem(line, message + suggest(key, sorted(known)))

    def _path(self, path: str, line: int) -> None:
        first, *rest = segments(path)
        if first not in FIELDS:
            known = self.vocabulary.spelt(path)
            remedy = f' Did you mean "context.{known}"?' if known else suggest(first, FIELDS)
            self.reader.problem(line, f'An observation has no "{first}".{remedy}')
        elif not rest or first in _OPEN or (first == "workResult" and self.vocabulary.is_remote):
            return
        elif first in ("context", "workResult"):
            self._context_key(".".join(rest), line)
        elif first == "records":
            self._collection(rest[0], line)
        elif first == "usage":
            self._among(rest[0], ("inputTokens", "outputTokens", "cost"), first, line)
        elif first not in _LISTS or not is_index(rest[0]) or (rest[1:] and first != "calls"):
            remedy = f"Use {first} itself" + (f", or an item such as {first}.0" * (first in _LISTS))
            self.reader.problem(line, f'There is never anything at "{path}". {remedy}.')
        elif rest[1:]:
            self._among(rest[1], CALL_FIELDS, "A call", line)
            if rest[1] in ("inputs", "outputs") and rest[2:]:
                self._call_key(rest[1], ".".join(rest[2:]), line)

    def _call_key(self, side: str, key: str, line: int) -> None:
        actions = self.vocabulary.project.actions.values()
        known = [name for action in actions for name in getattr(action, side)]
        if meant := misspelt(key, known):
            self.reader.problem(
                line, f'No action has "{key}" in its {side}. Did you mean "{meant}"?'
            )

    def _among(self, name: str, known: Collection[str], holder: str, line: int) -> None:
        if name not in known:
            self.reader.problem(line, f'{holder} has no "{name}".{suggest(name, known)}')

    def _collection(self, name: str, line: int) -> None:
        known = self.vocabulary.collections() | self.case.fixtures.records.keys()
        if name not in known:
            message = f'No action simulates and no fixture gives the records "{name}".'
            self.reader.problem(line, message + suggest(name, sorted(known)))

    def _tool(self, part: str, line: int) -> None:
        automation = self.vocabulary.automation
        converses = isinstance(automation, Assistant)
        tools = (
            automation.tools
            if isinstance(automation, Assistant)
            else self.vocabulary.project.actions
        )
        if (tools or not converses) and not any(part.lower() in tool.lower() for tool in tools):
            self.reader.problem(line, f'No tool has "{part}" in its name.{suggest(part, tools)}')
