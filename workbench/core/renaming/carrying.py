"""Carries the rename of a key or a rule through a project's files, and proves the result.

The files are rewritten from their text. Loaded again, they must give the old model with the name
substituted, and each case must be judged as before.
"""

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime
from functools import partial
from typing import Any, NoReturn

from msgspec import structs

from workbench.core.expectations import KINDS
from workbench.core.faults import BadValue
from workbench.core.formats.layout import SHARED_FILES, is_yaml, owner_of, test_files
from workbench.core.formats.validation import Validation, validate
from workbench.core.language.conditions import Literal
from workbench.core.model.cases import Case
from workbench.core.model.definitions import RuleSet
from workbench.core.model.expectations import Fact, Plain
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import ACTION_SETS_FILE, CONDITIONS_FILE, Files, ParsedProject
from workbench.core.model.reach import all_steps
from workbench.core.model.steps import LookupStep
from workbench.core.renaming.documents import Rewriter, rewritten_yaml
from workbench.core.renaming.key_change import CONTEXT, KeyChange, Place
from workbench.core.renaming.sheets import rewritten_cases, rewritten_table
from workbench.core.renaming.subject import RenameSubject, is_of_messages, word
from workbench.core.renaming.substituting import Substitution, first_difference
from workbench.core.shapes.vocabulary import Vocabulary
from workbench.core.testing.runner import RunOptions, run_suite
from workbench.core.yaml.encoding import open_text
from workbench.core.yaml.tree import EditRefused


@dataclass(frozen=True)
class RenameExtent:
    """How far a rename reaches. `shared` is what it means to the named conditions and action
    sets."""

    subjects: Mapping[str, RenameSubject]
    shared: RenameSubject
    conditions: set[str] = field(default_factory=set)
    action_sets: set[str] = field(default_factory=set)


def carry(files: Files, before: Validation, extent: RenameExtent) -> dict[str, bytes]:
    """The files that change. Raises ProblemsError, which says where, if it cannot be proved."""
    moment = datetime.now(UTC)
    written, after = _attempt(files, before, extent)
    judged = _judgements(before, extent, moment)
    if differing := _differing(judged, _judgements(after, extent, moment)):
        # The engine's own messages spell names, and a case may expect one. The rules' are kept.
        subjects = {
            name: replace(each, reworded=_messages([c for c in differing if c.automation == name]))
            for name, each in extent.subjects.items()
        }
        written, after = _attempt(files, before, replace(extent, subjects=subjects))
        differing = _differing(judged, _judgements(after, extent, moment))
    if differing:
        message = 'The case "{}" would be judged otherwise afterwards.'
        _stop([Problem(case.file, case.line, message.format(case.case_id)) for case in differing])
    return written


def left_alone(
    files: Files, written: Files, before: Validation, extent: RenameExtent
) -> Iterator[Problem]:
    """The places near the rename that may still mean the old name."""
    old, project = extent.shared.old, before.project
    for path, data in {**files, **written}.items():
        is_near = owner_of(path) in extent.subjects or path in SHARED_FILES[1:]
        is_near = is_near or any(project.is_code_of(name, path) for name in extent.subjects)
        lines = text_of(data).split("\n") if is_near else []
        if found := [number for number, line in enumerate(lines, 1) if word(old).search(line)]:
            more = f" and on {len(found) - 1} more of its lines" if len(found) > 1 else ""
            message = f'"{old}" stays here{more}, as text or as the name of something else.'
            yield Problem(path, found[0], message)
    programs = {
        case.file: each
        for case in reversed(before.cases)
        if case.automation in extent.subjects
        for each in case.expectations
        if each.check == "check" or each.check not in KINDS.built_in()
    }
    for path, each in programs.items():
        yield Problem(path, each.line, f'{each.check} runs a program, which may read "{old}".')


def text_of(data: bytes) -> str:
    with suppress(EditRefused):
        return open_text(data)
    return data.decode(errors="ignore")


def _attempt(
    files: Files, before: Validation, extent: RenameExtent
) -> tuple[dict[str, bytes], Validation]:
    wanted = _parts(before, extent)  # first, since it says best why a rename cannot be made
    written = {}
    for path, rewrite in _rewriters(files, before.project, extent):
        try:
            if (data := rewrite(files[path])) != files[path]:
                written[path] = data
        except (BadValue, EditRefused) as fault:
            if all(problem.file != path for problem in before.problems):
                _stop([Problem(path, 1, f"This file cannot be rewritten: {fault}")])
    after = validate({**files, **written})
    had = Counter(problem.file for problem in before.problems)
    if worse := Counter(problem.file for problem in after.problems) - had:
        _stop([each for each in after.problems if each.file in worse])
    found = _parts(after, RenameExtent({}, extent.shared))
    for part in dict.fromkeys([*wanted, *found]):
        if line := first_difference(wanted.get(part), found.get(part)):
            message = "This would not mean the same afterwards. Spell it more plainly, or by hand."
            _stop([Problem(part[0], line, message)])
    return written, after


def _stop(problems: list[Problem]) -> NoReturn:
    raise ProblemsError(problems[:20])


def _parts(loaded: Validation, extent: RenameExtent) -> dict[tuple[str, str], Any]:
    """The whole model by file and name, with the new name in all that the extent covers."""
    project, parts = loaded.project, dict[tuple[str, str], Any]()

    def put(file: str, name: str, part: Any, subject: RenameSubject | None) -> None:
        own = subject and Substitution(subject, file, extent.conditions)
        parts[file, name] = own.of(part) if own else part

    for name, condition in project.conditions.items():
        put(CONDITIONS_FILE, name, condition, extent.shared if name in extent.conditions else None)
    for name, steps in project.action_sets.items():
        put(ACTION_SETS_FILE, name, steps, extent.shared if name in extent.action_sets else None)
    for name, automation in project.automations.items():
        subject = extent.subjects.get(name)
        if isinstance(automation, RuleSet):
            for file, table in automation.tables.items():
                parts[table.file, name] = table
                if subject and subject.context is not None:
                    place = _outputs_of(project, automation, file, subject.keys)
                    parts[table.file, name] = Substitution(subject, table.file).of_table(
                        table, place
                    )
            automation = structs.replace(automation, tables={})
        put(automation.file, name, automation, subject)
    for case in loaded.cases:
        put(case.file, case.case_id, case, extent.subjects.get(case.automation))
    return parts


def _outputs_of(project: ParsedProject, ruleset: RuleSet, file: str, change: KeyChange) -> Place:
    """Where a table's outputs land."""
    own = (step for rule in ruleset.rules for step in rule.then + rule.otherwise)
    places = {
        change.key(step.into, CONTEXT)[1] if step.into else CONTEXT: step.into or "the context"
        for step in all_steps(own, project.action_sets)
        if isinstance(step, LookupStep) and step.table == file
    }
    table = ruleset.tables[file]
    spelt = {tuple(change.key(key, place)[0] for key in table.outputs) for place in places}
    if len(spelt) > 1:
        message = (
            f"This table sets its outputs in {' and in '.join(places.values())}, so the rename "
            "would change both. Give each lookup a table of its own first."
        )
        _stop([Problem(table.file, table.line, message)])
    return max(places, key=change.holds)


def _rewriters(
    files: Files, project: ParsedProject, extent: RenameExtent
) -> Iterator[tuple[str, Callable[[bytes], bytes]]]:
    for path, names, walk in (
        (CONDITIONS_FILE, extent.conditions, Rewriter.conditions),
        (ACTION_SETS_FILE, extent.action_sets, Rewriter.action_sets),
    ):
        if names:
            yield (
                path,
                partial(rewritten_yaml, subject=extent.shared, walk=partial(walk, names=names)),
            )
    for name, subject in extent.subjects.items():
        automation, has_keys = project.automations[name], subject.context is not None
        yield automation.file, partial(rewritten_yaml, subject=subject, walk=Rewriter.definition)
        if has_keys and isinstance(automation, RuleSet):
            for file, table in automation.tables.items():
                place = _outputs_of(project, automation, file, subject.keys)
                rewrite = partial(rewritten_table, table=table, change=subject.keys, outputs=place)
                yield table.file, rewrite
        for path in test_files(files, automation.folder):
            if is_yaml(path):
                yield path, partial(rewritten_yaml, subject=subject, walk=Rewriter.case)
            elif has_keys:
                vocabulary = Vocabulary.of(project, name)
                yield path, partial(rewritten_cases, vocabulary=vocabulary, subject=subject)


_Judgements = dict[tuple[str, str], tuple[Case, object]]


def _judgements(loaded: Validation, extent: RenameExtent, moment: datetime) -> _Judgements:
    """With no outside, so that nothing real is asked: no model, script or connection."""
    project, faulty = loaded.project, {problem.file for problem in loaded.problems}
    cases = [
        structs.replace(case, as_of=case.as_of or moment, repeat=None, skip=None)
        for case in loaded.cases
        if case.automation in extent.subjects
        and case.file not in faulty
        and not project.problems_of(case.automation)
    ]
    results = run_suite(project, cases, RunOptions(masked=False))
    return {
        (case.automation, case.case_id): (case, (got.verdict, [row.status for row in got.rows]))
        for case, got in zip(cases, results, strict=True)
    }


def _differing(before: _Judgements, after: _Judgements) -> list[Case]:
    return [case for key, (case, was) in before.items() if key not in after or after[key][1] != was]


def _messages(cases: list[Case]) -> frozenset[str]:
    """The texts that they expect of errors and warnings."""
    texts: list[Any] = []
    for each in (each for case in cases for each in case.expectations):
        if isinstance(each, Plain) and each.check == "errors":
            texts.append(each.value)
        elif isinstance(each, Fact) and is_of_messages(each.clause.key):
            value = each.clause.operand.value if isinstance(each.clause.operand, Literal) else None
            texts += value if isinstance(value, list) else [value]
    return frozenset(text for text in texts if isinstance(text, str))
