"""A typo must never turn into a passing test. These are the ones in a case that could."""

from workbench.core.formats.absences import check_call_keys, check_expected, refuse_ai
from workbench.core.formats.defaults import Values
from workbench.core.formats.nodes import Map, Node, Seq
from workbench.core.formats.reading import Reader
from workbench.core.formats.vocabulary import Vocabulary, any_item
from workbench.core.language.conditions import Clause, Literal, Operator, walk
from workbench.core.language.logic import condition_keys
from workbench.core.language.wording import suggest
from workbench.core.model.cases import REAL_TOOLS, ActionMock, AiMock, Case, ModelMock
from workbench.core.model.definitions import Assistant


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
            refuse_ai(mock.when, vocabulary, mock.line, reader)
            keys = condition_keys(mock.when, vocabulary.project.conditions)
            check_call_keys(vocabulary, mock.action, keys, mock.line, reader)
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
        check_expected(vocabulary, case, step.expected, reader)
