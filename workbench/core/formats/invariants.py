"""An invariant that could never be broken would look like a proof. These are problems instead."""

from collections.abc import Collection

from workbench.core.expectations import kind_of
from workbench.core.expectations.checks import OwnCheck
from workbench.core.formats.absences import check_expected
from workbench.core.language.conditions import Clause, asks_ai, walk
from workbench.core.language.keys import overlap
from workbench.core.language.logic import condition_keys
from workbench.core.language.wording import suggest
from workbench.core.model.cases import Case
from workbench.core.model.definitions import Assistant, Invariant, RuleSet
from workbench.core.model.expectations import RuleMatched
from workbench.core.model.problems import Problem
from workbench.core.model.project import ParsedProject
from workbench.core.shapes.reading import Reader
from workbench.core.shapes.vocabulary import Vocabulary, any_item

_OF_A_TURN = ("message", "actor.id", "actor.roles", "executionPath")


def check_invariants(project: ParsedProject, problems: list[Problem]) -> None:
    for name, automation in project.automations.items():
        if not automation.invariants or any(project.touches(name, p.file) for p in problems):
            continue
        vocabulary = Vocabulary(project, name)
        reader = vocabulary.reader(automation.file, problems)
        for invariant in automation.invariants:
            _check_invariant(vocabulary, invariant, reader)
            check_expected(vocabulary, Case(name, "", ()), invariant.expected, reader)
            for each in invariant.expected.expectations:
                if isinstance(each, RuleMatched):
                    reader.refer("rule", each.name, each.line)
                elif each.check == OwnCheck.key:
                    reader.problem(each.line, "An invariant runs no script. Put check in a case.")


def _check_invariant(vocabulary: Vocabulary, invariant: Invariant, reader: Reader) -> None:
    name, line, named = invariant.name, invariant.line, vocabulary.project.conditions
    first = next(each for each in vocabulary.automation.invariants if each.name == name)
    if first is not invariant:
        reader.problem(line, f'The invariant "{name}" is already on line {first.line}. Rename one.')
    if invariant.expected.soft:
        reader.problem(line, f'The invariant "{name}" is soft, so it cannot break. Remove soft.')
    elif not any(kind_of(each).can_fail(each) for each in invariant.expected.expectations):
        reader.problem(
            line,
            f'The invariant "{name}" has no expectation that can fail. '
            "Add one, such as capabilities: {forbidden: <action>}.",
        )
    own = list(walk(invariant.when))
    lines = {part.key: part.line for part in own if isinstance(part, Clause)}
    if asks_ai(invariant.when, named):
        message = f'The when of "{name}" cannot use an ai clause: it has to hold for every answer.'
        reader.problem(line, message)
    for key in sorted(condition_keys(invariant.when, named)):
        if not _is_supplied(vocabulary, key):
            remedy = suggest(key, _inputs(vocabulary)) or " Declare it under inputs."
            if _among(key, vocabulary.written):
                remedy = " A when is read on the input, before any rule. Move it to expected."
            reader.problem(
                lines.get(key) or line,
                f'The when of "{name}" reads "{key}", which no input supplies.{remedy}',
            )


def _inputs(vocabulary: Vocabulary) -> list[str]:
    return [*vocabulary.declared, *_OF_A_TURN * isinstance(vocabulary.automation, Assistant)]


def _is_supplied(vocabulary: Vocabulary, key: str) -> bool:
    automation, project = vocabulary.automation, vocabulary.project
    if vocabulary.declares(key):
        return True
    if isinstance(automation, Assistant) and _among(key, _OF_A_TURN):
        return True
    if not isinstance(automation, RuleSet):
        # With no declarations, only its cases know what it is given.
        return not automation.inputs
    for caller in (name for name in project.rulesets if automation.name in project.uses(name)):
        if _among(key, project.keys_of(caller)):
            return True
    return not automation.inputs and _among(key, vocabulary.read)


def _among(key: str, others: Collection[str]) -> bool:
    return any(overlap(any_item(key), any_item(other)) for other in others)
