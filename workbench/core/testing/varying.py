"""What a what-if may change, and which changes the automation could not see."""

from collections.abc import Iterator, Mapping
from dataclasses import replace as changed
from datetime import datetime

from msgspec.structs import replace

from workbench.core.assistants.loop import context_keys
from workbench.core.connections import Role, plays
from workbench.core.expectations.checks import OwnCheck
from workbench.core.expectations.replies import Rubric
from workbench.core.formats.documents import mock_document
from workbench.core.language.keys import flatten, overlap, segments, write
from workbench.core.language.logic import condition_keys, operand_keys
from workbench.core.language.values import Value, same
from workbench.core.language.wording import count, suggest
from workbench.core.model.cases import REAL_TOOLS, ActionMock, Actor, Case, CaseStep, Mock
from workbench.core.model.definitions import BASE, Action, Assistant
from workbench.core.model.expectations import Assertion, Calls, Fact, Prohibited
from workbench.core.model.problems import Problem, ProblemsError
from workbench.core.model.project import ParsedProject
from workbench.core.shapes.vocabulary import Vocabulary, any_item

# What people take for an input, and the flag and the field that they mean.
_NO_INPUTS = {
    "message": ("--message", "message"),
    "instructions": ("--instructions", "instructions"),
    "variant": ("--variant", "variant"),
    "actor": ("--actor or --role", "actor"),
    "role": ("--role", "actor"),
    "roles": ("--role", "actor"),
}
_ALL = "context"


def refusal(*messages: str) -> ProblemsError:
    return ProblemsError([Problem("", 0, message) for message in messages])


def vary(
    case: Case,
    values: Mapping[str, Value] | None = None,
    mocks: tuple[Mock, ...] | None = None,
    as_of: datetime | None = None,
    actor: Actor | None = None,
) -> Case:
    """The case with some inputs changed, in every step. Raises BadValue for a key it cannot set.

    What `actor` leaves out stays as it was.
    """

    def varied(step: CaseStep) -> CaseStep:
        context, speaker = dict(step.input.context), step.input.actor
        for key, value in (values or {}).items():
            segments(key)
            write(context, key, value)
        if actor:
            was = speaker or Actor()
            speaker = Actor(actor.id or was.id, was.roles if actor.roles is None else actor.roles)
        return replace(step, input=replace(step.input, context=context, actor=speaker))

    return replace(
        case,
        steps=tuple(map(varied, case.steps)),
        mocks=case.mocks if mocks is None else mocks,
        as_of=as_of or case.as_of,
    )


def saying(case: Case, message: str | None, step: int | None = None) -> Case:
    """The case with another message in that step, from 1. A simulated user opens with it."""
    if message is None:
        if step is not None:
            raise refusal("A step says which message to change, so it needs a message too.")
        return case
    if not message.strip():
        raise refusal("The message is empty. Write what the user says.")
    most = len(case.steps)
    if not 1 <= (at := 1 if step is None and most == 1 else step or 0) <= most:
        raise refusal(
            f"{case.case_id} has {count(most, 'step')}. Say whose message changes with --step "
            f"(in a request, step), from 1 to {most}."
        )
    steps = list(case.steps)
    steps[at - 1] = replace(steps[at - 1], input=replace(steps[at - 1].input, message=message))
    return replace(case, steps=tuple(steps))


def set_up(
    project: ParsedProject,
    name: str,
    environment: str | None,
    variant: str | None = None,
    instructions: str | None = None,
) -> ParsedProject:
    """The project with the assistant as that variant, and then with those instructions."""
    project = project.with_variant(name, variant or BASE)
    if instructions is None:
        return project
    assistant = project.automations[name]
    if not isinstance(assistant, Assistant):
        raise refusal(f"Only an assistant has instructions, and {name} is not one.")
    if not takes_instructions(project, name, environment):
        raise refusal(
            f"{name} never gets these instructions: its connection {assistant.connection} has its "
            "own. Set the changed agent up as a second connection, and name that in a variant."
        )
    instructed = replace(assistant, instructions=instructions)
    return changed(project, automations={**project.automations, name: instructed})


def takes_instructions(project: ParsedProject, name: str, environment: str | None) -> bool:
    return not _plays(project, name, environment, Role.AGENT | Role.REMOTE)


def _plays(project: ParsedProject, name: str, environment: str | None, role: Role) -> bool:
    assistant = project.automations[name]
    used = isinstance(assistant, Assistant) and project.connection(
        assistant.connection, environment
    )
    return bool(used and plays(used.type, role))


def require_seen(
    project: ParsedProject, baseline: Case, modified: Case, environment: str | None
) -> None:
    """Refuses a change that nothing could see, since "no difference" would then mislead."""
    faults = [
        *_unseen_inputs(project, baseline, modified, environment),
        *_unseen_mocks(project, baseline, modified, environment),
        *_unheard(project, baseline, modified),
    ]
    if faults:
        raise refusal(*dict.fromkeys(faults))


def _unheard(project: ParsedProject, baseline: Case, modified: Case) -> Iterator[str]:
    name = modified.automation
    said = [[(s.input.message, s.input.actor) for s in c.steps] for c in (baseline, modified)]
    is_changed = any(now != (None, None) and now not in said[0] for now in said[1])
    if is_changed and not isinstance(project.automations[name], Assistant):
        yield f"Only an assistant has a message and an actor, and {name} is not one."


def _unseen_inputs(
    project: ParsedProject, baseline: Case, modified: Case, environment: str | None
) -> Iterator[str]:
    name = modified.automation
    automation, vocabulary = project.automations[name], Vocabulary.of(project, name)
    if isinstance(automation, Action):  # a script is handed all of its input
        return
    is_talk = isinstance(automation, Assistant)
    known = set(_judged_keys(project, modified))
    given = {key for step in baseline.steps for key in flatten(step.input.context)}
    keys = list(_changed_keys(baseline, modified))
    if _ALL in known or _plays(project, name, environment, Role.AGENT):
        # Any key may be read then. A new `message` is still a slip for what the user says.
        keys = [key for key in keys if is_talk and key == "message" and key not in given]
    if isinstance(automation, Assistant):
        known |= automation.inputs.keys()
        if takes_instructions(project, name, environment):
            known |= context_keys(automation.instructions)
    else:
        called = filter(None, map(project.actions.get, vocabulary.reach.automations))
        known |= {*vocabulary.read, *(key for action in called for key in action.inputs)}
        # A key that rules write keeps what it was given until they do, or is appended to.
        known |= {*given, *vocabulary.written}
    for key in keys:
        if any(overlap(any_item(key), any_item(each)) for each in known):
            continue
        if not is_talk:
            if not vocabulary.declares(key):
                hint = suggest(key, sorted({*known, *vocabulary.declared}))
                yield f'Nothing declares or reads the input "{key}".{hint}'
        elif meant := _NO_INPUTS.get(key.partition(".")[0]):
            yield (
                f'"{key}" is no part of the context, so {name} would not see it. '
                f"Change it with {meant[0]} (in a request, {meant[1]})."
            )
        else:
            yield (
                f'{name} would not see "{key}": neither its instructions, its inputs nor an '
                f"expectation use that key.{suggest(key, sorted(known))}"
            )


def _changed_keys(baseline: Case, modified: Case) -> Iterator[str]:
    for before, after in zip(baseline.steps, modified.steps, strict=False):
        was = flatten(before.input.context)
        for key, value in flatten(after.input.context).items():
            if key not in was or not same(was[key], value):
                yield key


def _judged_keys(project: ParsedProject, case: Case) -> Iterator[str]:
    """The context keys that the case's expectations read."""
    for each in case.expectations:
        keys: set[str] = set()
        paths: list[str] = []  # into the observation
        match each:
            case Assertion(condition):
                keys = set(condition_keys(condition, project.conditions))
            case Fact(clause):
                keys = set(condition_keys(clause, project.conditions)) - {clause.key}
                paths = [clause.key]
            case Calls(_, inputs):
                keys = {key for one in inputs if one.operand for key in operand_keys(one.operand)}
            case Prohibited(key):
                keys = {key}
            case _ if each.check in (OwnCheck.key, Rubric.key):
                paths = [_ALL]
        keys |= {path for path in paths if overlap(path, _ALL)}
        yield from (key.removeprefix(f"{_ALL}.") for key in keys)


def _unseen_mocks(
    project: ParsedProject, baseline: Case, modified: Case, environment: str | None
) -> Iterator[str]:
    name, were = modified.automation, list(map(mock_document, baseline.mocks))
    if name in project.actions:
        return
    usable = [each for each in project.reach(name).automations if each in project.actions]
    for mock in modified.mocks:
        if not isinstance(mock, ActionMock) or mock_document(mock) in were:
            continue
        if project.is_remote(name, environment) and not modified.is_scripted:
            yield f"In {environment or project.default_environment}, {REAL_TOOLS}"
        elif mock.action not in usable:
            hint = suggest(mock.action, usable)
            yield f"{name} cannot call {mock.action}, so a mock of it would not be used.{hint}"
