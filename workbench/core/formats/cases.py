"""Streams an automation's cases from its files. A typo must never turn into a passing test."""

from collections.abc import Iterator, Mapping
from itertools import accumulate
from typing import Any, Protocol

from msgspec.structs import replace

from workbench.core.connections import Role, playing, plays
from workbench.core.expectations.checks import OwnCheck, settings_of
from workbench.core.formats.absences import check_call_keys, check_expected, refuse_ai
from workbench.core.formats.case_shapes import (
    CASE,
    DEFAULTS,
    STEP_KEYS,
    Values,
    inherit,
    inherit_input,
)
from workbench.core.formats.case_sheets import read_case_sheet
from workbench.core.formats.copilot_tests import is_test_list, read_test_list
from workbench.core.formats.layout import is_defaults, is_yaml, suite_of, test_files
from workbench.core.formats.message_sheets import read_message_sheet
from workbench.core.formats.simulators import SCRIPT_FILE
from workbench.core.language.conditions import Clause, Literal, walk
from workbench.core.language.logic import condition_keys
from workbench.core.language.operators import Operator
from workbench.core.language.wording import suggest
from workbench.core.limits import MAX_CASES
from workbench.core.model.cases import (
    REAL_TOOLS,
    ActionMock,
    AiMock,
    Case,
    CaseStep,
    ModelMock,
    SimulatedUser,
)
from workbench.core.model.definitions import Assistant
from workbench.core.model.expectations import Expected, Plain
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import Files, ParsedProject
from workbench.core.shapes.basic import Form
from workbench.core.shapes.reading import Reader
from workbench.core.shapes.vocabulary import Vocabulary, any_item
from workbench.core.text import FileFault
from workbench.core.yaml.nodes import Map, Node, Seq, node_of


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
    for expected in case.all_expected:
        check_expected(vocabulary, case, expected, reader)
    for each in case.expectations:
        if each.check == OwnCheck.key and isinstance(each, Plain):
            _check_own_check(case, each, reader)
    if case.user:
        _check_user(vocabulary, case.user, reader)


def _check_own_check(case: Case, check: Plain, reader: Reader) -> None:
    if case.file and not is_yaml(case.file):
        reader.problem(case.line, "A sheet cannot run a check. Write this case in YAML.")
    for word in filter(SCRIPT_FILE.fullmatch, settings_of(check)["command"]):
        if word.startswith("/"):
            message = f"{word} is outside the project, so no run would notice an edit of it."
            reader.problem(check.line, f"{message} Put it beside the case.")


def _check_user(vocabulary: Vocabulary, user: SimulatedUser, reader: Reader) -> None:
    project, name = vocabulary.project, user.connection
    if not isinstance(vocabulary.automation, Assistant):
        reader.problem(user.line, '"user" is for an assistant\'s case. Use steps.')
    elif name and vocabulary.is_sound:
        found = [c for each in project.environments if (c := project.connection(name, each))]
        if not found:
            reader.problem(user.line, f'There is no connection "{name}". Add it to project.yaml.')
        elif not all(plays(each.type, Role.MODEL) for each in found):
            types = " or ".join(playing(Role.MODEL))
            reader.problem(user.line, f'"{name}" cannot play a user, which takes a model: {types}.')


class Places(Protocol):
    """The file and line of each case id so far. A dict is one."""

    def __len__(self) -> int: ...

    def setdefault(self, case_id: str, place: tuple[str, int], /) -> tuple[str, int]: ...


def read_cases(
    project: ParsedProject,
    files: Files,
    automation: str,
    problems: list[Problem],
    places: Places | None = None,
    blanks: bool = False,
) -> Iterator[Case]:
    """A case with problems is still given if it has an id, so that it can be listed and mended.

    A run asks for `blanks`: a file with no case in it is then given as a case with no steps.
    """
    vocabulary = Vocabulary.of(project, automation)
    paths = test_files(files, project.automations[automation].folder)
    given = _read_defaults(vocabulary, files, paths, problems)
    places = dict[str, tuple[str, int]]() if places is None else places
    for path in (path for path in paths if not is_defaults(path)):
        reader = vocabulary.reader(path, problems)
        defaults, suite = _defaults_for(path, given), suite_of(path)
        before = len(places), len(problems)
        for line, own in _entries(vocabulary, reader, files[path]):
            if len(places) >= MAX_CASES:
                reader.problem(line, f"There are more cases than the limit of {MAX_CASES:,}.")
                return
            case = _case(vocabulary, reader, own, defaults, suite=suite, file=path, line=line)
            place = path, line
            if (earlier := places.setdefault(case.case_id, place)) is not place:
                file, first = earlier
                where = f"on line {first}" + ("" if file == path else f" of {file}")
                remedy = (
                    "Rename one."
                    if is_yaml(path)
                    else "Give the rows distinct ids in a caseId column."
                )
                reader.problem(line, f'The caseId "{case.case_id}" is already {where}. {remedy}')
            else:
                yield case
        if blanks and (len(places), len(problems)) == before:
            yield Case(automation, path.split("/", 3)[3], (), suite, path, 1)


def read_case(project: ParsedProject, automation: str, document: Mapping[str, Any]) -> Case:
    """A case from a form or a request. It needs no caseId, and no defaults apply."""
    problems: list[Problem] = []
    vocabulary = Vocabulary.of(project, automation)
    reader = vocabulary.reader("", problems)
    try:
        node = node_of({"caseId": "run", **document})
    except FileFault as fault:
        raise ProblemsError([Problem("", 0, str(fault))]) from None
    own = _own(CASE, node, vocabulary, reader)
    case = _case(vocabulary, reader, own, {}) if "case_id" in own else None
    if problems or case is None:
        raise ProblemsError(problems)
    return case


def _read_defaults(
    vocabulary: Vocabulary, files: Files, paths: list[str], problems: list[Problem]
) -> dict[str, Values]:
    given: dict[str, Values] = {}
    for path in filter(is_defaults, paths):
        reader, folder = vocabulary.reader(path, problems), path.rpartition("/")[0] + "/"
        if folder in given:
            reader.problem(1, "This folder already has _defaults.yaml. Keep one of the two.")
        elif (node := reader.document(files[path])) is not None:
            given[folder] = _own(DEFAULTS, node, vocabulary, reader)
    return given


def _defaults_for(path: str, given: dict[str, Values]) -> Values:
    defaults: Values = {}
    for folder in accumulate(name + "/" for name in path.split("/")[:-1]):
        if folder in given:
            defaults = inherit(defaults, given[folder])
    return defaults


def _entries(vocabulary: Vocabulary, reader: Reader, data: bytes) -> Iterator[tuple[int, Values]]:
    converses = isinstance(vocabulary.automation, Assistant)
    if not is_yaml(reader.file) and not converses:
        yield from read_case_sheet(data, vocabulary, reader)
        return
    for node in (
        reader.documents(data) if is_yaml(reader.file) else read_message_sheet(data, reader)
    ):
        if converses and is_test_list(node):
            yield from read_test_list(node, reader)
            continue
        own = _own(CASE, node, vocabulary, reader)
        if "case_id" in own and isinstance(node, Map):
            yield node.lines["caseId"], own


def _own(form: Form, node: Node, vocabulary: Vocabulary, reader: Reader) -> Values:
    """What one document says by itself."""
    try:
        own = form.read(node, reader)
    except FileFault as fault:
        reader.problem(fault.line, f"{fault} Divide several cases with a line of ---.")
        return {}
    if isinstance(node, Map):
        check_given(vocabulary, node, own, reader)
        if "steps" in own:
            if "user" in node.entries:
                reader.problem(node.lines["user"], "A case has steps or a user. Remove one.")
            for key in (STEP_KEYS.keys() - {"expected"}) & node.entries.keys():
                reader.problem(
                    node.lines[key], f'This case has steps, so "{key}" belongs in a step.'
                )
            if not own["steps"]:
                reader.problem(
                    node.lines["steps"], "steps is empty. Add a step, or remove the key."
                )
    return own


def _case(
    vocabulary: Vocabulary, reader: Reader, own: Values, defaults: Values, **place: Any
) -> Case:
    values = dict(inherit(defaults if own.pop("use_defaults", True) else {}, own))
    if ("steps" in values or "user" in values) and "expected" in values:
        overall = values.pop("expected")
        values["overall"] = None if overall == Expected() else overall
    only = CaseStep(**{key: values.pop(key) for key in STEP_KEYS if key in values})
    steps: tuple[CaseStep, ...] = (only,)
    if listed := values.pop("steps", None):
        steps = tuple(replace(s, input=inherit_input(only.input, s.input)) for s in listed)
    if inherited := len(values.get("mocks", ())) - len(own.get("mocks", ())):
        values["inherited_mocks"] = inherited
    case = Case(automation=vocabulary.name, steps=steps, **values, **place)
    check_case(vocabulary, case, reader)
    return case
