"""Checks that hold when something is absent, which a misspelt name always is."""

from collections.abc import Collection, Iterator

from workbench.core.expectations.calls import NotUsedTool
from workbench.core.expectations.references import SameAsAfter
from workbench.core.expectations.wording import is_in_name
from workbench.core.language.conditions import Clause, Condition, Expr, Literal, asks_ai, walk
from workbench.core.language.grammar import Term, keys_read, parse
from workbench.core.language.keys import is_index, lies_in, overlap, segments
from workbench.core.language.operators import Operator
from workbench.core.language.spelling import misspelt
from workbench.core.language.terms import NULL, scoped
from workbench.core.language.values import Context
from workbench.core.language.wording import suggest
from workbench.core.model.cases import ActionMock, Case, HumanMock
from workbench.core.model.definitions import Assistant
from workbench.core.model.expectations import (
    Assertion,
    Calls,
    Expected,
    Fact,
    Plain,
    Prohibited,
    Records,
)
from workbench.core.model.observation import CALL_FIELDS, FIELDS
from workbench.core.shapes.reading import Reader
from workbench.core.shapes.vocabulary import Vocabulary, any_item, keys_in

_LISTS = ("rules", "derived", "errors", "warnings", "topics", "citations", "calls")
_OPEN = ("replyJson", "files", "trace", "waiting", "activities", "prompts")


def check_expected(vocabulary: Vocabulary, case: Case, expected: Expected, reader: Reader) -> None:
    _Expectations(vocabulary, case, reader).check(expected)


def refuse_ai(condition: Condition, vocabulary: Vocabulary, line: int, reader: Reader) -> None:
    if asks_ai(condition, vocabulary.project.conditions):
        reader.problem(
            line, "A case cannot use an ai clause. Check what the rule did with its answer."
        )


def check_call_keys(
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
    if term.kind == "binary" and NULL in term.parts:
        yield from keys_read(term, bound)
    elif term.kind != "filter":
        for part, names in scoped(term):
            yield from _tested_for_null(part, bound.union(names))


class _Expectations:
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
                    check_call_keys(self.vocabulary, name, keys, each.line, self.reader)
                case Fact(Clause("rules", Operator.NOT_CONTAINS, Literal(str(name)), False)):
                    self.reader.refer("rule", name, each.line)
                case Fact(Clause("derived", Operator.NOT_CONTAINS, Literal(str(key)), False)):
                    self._context_key(key, each.line)
                case Records(collection):
                    self._collection(collection, each.line)
                case Plain(SameAsAfter.key, calls):
                    self._reference(calls, each.line)
                case Plain(NotUsedTool.key, part):
                    self._tool(part, each.line)

    def _assertion(self, condition: Condition, line: int) -> None:
        if isinstance(condition, Clause) and condition.operator not in (
            Operator.AI,
            Operator.IS_NULL,
        ):
            return
        refuse_ai(condition, self.vocabulary, line, self.reader)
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
        if any(lies_in(name, wanted) for name in known):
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
        elif first == "changedRecords":
            self._changed(rest[:1], line)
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

    def _changed(self, collections: list[str], line: int) -> None:
        filed = self.case.fixtures.record_files
        if not filed or not filed.keys() >= set(collections):
            hint = "".join(suggest(name, filed) for name in collections)
            self.reader.problem(
                line,
                "changedRecords has only the collections that are in files, so this is always "
                f"empty.{hint or ' Use records: {sameAsAfter: []}.'}",
            )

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

    def _reference(self, calls: list[Context], line: int) -> None:
        vocabulary, actions = self.vocabulary, self.vocabulary.project.actions
        used = (actions.get(name) for name in vocabulary.reach.automations)
        if vocabulary.is_sound and not any(each and each.simulate for each in used):
            message = (
                f"No action that {vocabulary.name} uses has simulate, so no record can change."
            )
            self.reader.problem(line, f"{message} Expect its calls instead.")
            return
        for each in calls:
            if (action := actions.get(each["call"])) is None or action.simulate is None:
                continue
            # Any other action is in neither its seal nor the check for an AI's edits.
            if vocabulary.is_sound and action.name not in vocabulary.reach.automations:
                message = f"{vocabulary.name} does not use {action.name}, so it is no reference."
                self.reader.problem(line, f"{message} Name an action that it can call.")
            for key in each.get("with", {}) if action.inputs else ():
                is_declared = any(overlap(key, name) for name in action.inputs)
                if misspelt(key, action.inputs) or not (is_declared or action.input_schema):
                    message = f'{action.name} has no input "{key}".{suggest(key, action.inputs)}'
                    self.reader.problem(line, message)

    def _collection(self, name: str, line: int) -> None:
        fixtures = self.case.fixtures
        known = {*self.vocabulary.collections(), *fixtures.records, *fixtures.record_files}
        if name not in known:
            message = f'No action simulates and no fixture gives the records "{name}".'
            self.reader.problem(
                line,
                message
                + suggest(
                    name,
                    [*sorted(known), SameAsAfter.key]
                    if misspelt(name, [SameAsAfter.key])
                    else sorted(known),
                ),
            )

    def _tool(self, part: str, line: int) -> None:
        automation = self.vocabulary.automation
        converses = isinstance(automation, Assistant)
        project = self.vocabulary.project
        tools = list(project.actions)
        if isinstance(automation, Assistant):
            # What a rule set calls is among the calls of the assistant that uses it.
            reached = project.reach(automation.name).automations
            tools = list(dict.fromkeys([*automation.tools, *(t for t in tools if t in reached)]))
        if (tools or not converses) and not any(is_in_name(part, tool) for tool in tools):
            self.reader.problem(line, f'No tool has "{part}" in its name.{suggest(part, tools)}')
