"""The one way that an execution on the server reaches the outside world."""

from collections.abc import Iterable, Mapping

import msgspec

from workbench.adapters.world import World
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.models import User
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import rights_in
from workbench.apps.projects.agent_code import code_of, server_policy
from workbench.apps.projects.blobs import StoredFiles
from workbench.apps.projects.models import Project
from workbench.apps.projects.snapshots import Snapshot, newest_snapshot
from workbench.apps.projects.unaccepted import Unaccepted, named, unaccepted_in
from workbench.apps.projects.vault import Vault
from workbench.apps.runs.identity import needs_identity, tokens_for
from workbench.apps.runs.models import TestRun
from workbench.apps.runs.runnable import SUGGEST_INSTEAD
from workbench.core.connections import PYTHON
from workbench.core.formats.layout import CASE_SUFFIXES, is_recording, test_files
from workbench.core.model.definitions import BASE, Assistant, RuleSet
from workbench.core.model.effects import CannotRun
from workbench.core.model.outside import Use
from workbench.core.model.project import (
    Files,
    ParsedProject,
    is_code_in,
    is_for_testing,
    stored_folder,
)
from workbench.core.model.results import CaseResult, Verdict

_NO_COMMAND = (
    "An AI never starts a command or a Python agent, and this assistant is one. Suggest a test "
    "instead (suggest_test), and ask a person to run it from the Test output strip."
)
_NO_REMOTE = (
    "This assistant runs its tools for real, so an AI may talk to it only if an owner gives its "
    "connection allowAiKeys: true. Suggest a test instead (suggest_test)."
)


class Starter(msgspec.Struct, frozen=True):
    """On whose behalf something runs."""

    user: User
    by_ai: bool
    # The run that keeps their identity alive. For one try they are there, waiting.
    run: TestRun | None = None

    @classmethod
    def of(cls, actor: Actor) -> "Starter":
        return cls(actor.user, actor.is_ai)


def world_for(
    project: Project,
    revision: Snapshot,
    automation: str,
    environment: str,
    starter: Starter,
    *,
    executes: bool = True,
    recordings: Iterable[str] = (),
) -> World:
    """The world as one automation of one revision may use it.

    Without `executes` the automation is only talked about: a model may be asked, and that is all.
    `recordings` are the paths of those that its cases may need.
    Everything is read from the database here, since cases that wait run on threads of their own.
    """
    refusals = _refusals(project, revision, automation, environment, starter, executes)
    files = _own_files(revision, automation) | _simulators(revision, automation)
    if recorded := {p: revision.files.tree[p] for p in recordings if p in revision.files}:
        files |= StoredFiles(recorded).read_all()
    return open_world(project, revision.definitions, files, environment, starter, refusals, {})


def world_to_try(
    actor: Actor,
    project: Project,
    definitions: ParsedProject,
    connection: str,
    environment: str,
    secrets: Mapping[str, str],
) -> tuple[World, str]:
    """For a connection that may not be saved yet. The caller has made sure that an owner asks.

    A Python agent gets its code from the draft. With it comes the folder of its assistant, if any.
    """
    draft, used = newest_snapshot(project), definitions.connection(connection, environment)
    folder, code = "", dict[str, str]()
    if used and used.type == PYTHON:
        assistants = (a for a in draft.definitions.automations.values() if isinstance(a, Assistant))
        folder = next((each.folder for each in assistants if each.connection == connection), "")
        written = used.settings.get("path") or folder
        if written and (stored := stored_folder(written)) is not None:
            code = {path: d for path, d in draft.files.tree.items() if is_code_in(stored, path)}
    changes = [each for each in unaccepted_in(project, draft) if each.path in code]
    refusals = {Use.COMMAND: not_accepted(changes)} if changes else {}
    typed = {key: value.strip() for key, value in secrets.items() if value.strip()}
    files, starter = StoredFiles(code).read_all(), Starter.of(actor)
    return open_world(project, definitions, files, environment, starter, refusals, typed), folder


def open_world(
    project: Project,
    definitions: ParsedProject,
    files: Files,
    environment: str,
    starter: Starter,
    refusals: Mapping[Use, str],
    unsaved_secrets: Mapping[str, str],
) -> World:
    def permit(use: Use) -> None:
        if use in refusals:
            raise CannotRun(refusals[use])

    vault = Vault(project)
    return World(
        definitions,
        files,
        environment,
        lambda name: unsaved_secrets.get(name) or vault.read(name),
        server_policy(),
        permit=permit,
        known_secrets=[*vault.values, *unsaved_secrets.values()],
        identity=tokens_for(project, starter.user, starter.by_ai, starter.run),
        root=project.root,
    )


def without_secrets(result: CaseResult, world: World) -> CaseResult:
    """The world masks what it returns. The message of a crash is the one thing that it did not."""
    if result.verdict is not Verdict.ERROR:
        return result
    return msgspec.structs.replace(result, message=world.mask(result.message))


def _refusals(
    project: Project,
    revision: Snapshot,
    automation: str,
    environment: str,
    starter: Starter,
    executes: bool,
) -> dict[Use, str]:
    acts: list[Use] = [use for use in Use if use is not Use.MODEL]
    if not executes:
        return dict.fromkeys(acts, "Nothing is run while tests are being suggested.")
    refusals: dict[Use, str] = {}
    if changes := unaccepted_in(project, revision, automation):
        message = not_accepted(changes)
        # An AI may say anything to an assistant's model, so it may also try its edits on it.
        is_talk = isinstance(revision.definitions.automations.get(automation), Assistant)
        is_harmless = is_talk and not needs_identity(revision.definitions, automation, environment)
        refusals |= dict.fromkeys(acts if is_harmless else Use, message)
    if revision.definitions.code_paths(automation) and (
        fault := code_of(project, revision, automation).faults.get(environment)
    ):
        refusals.setdefault(Use.COMMAND, fault)
    # Asked again here, since a role can be taken away while a run waits for its turn.
    if Right.ACT not in rights_in(Actor(starter.user), project):
        message = f"{starter.user.username} may no longer {Right.ACT.value} in {project.name}."
        refusals |= dict.fromkeys(Use, message)
    if starter.by_ai:
        barred = dict.fromkeys(acts, SUGGEST_INSTEAD)
        barred |= {Use.COMMAND: _NO_COMMAND, Use.REMOTE: _NO_REMOTE}
        # The newest too, so that withdrawing the leave ends the chats that are open.
        if all(
            each and _allows_ai(each, automation, environment)
            for each in (revision, _newest_like(project, revision))
        ):
            del barred[Use.REMOTE]
        refusals |= barred
    return refusals


def not_accepted(changes: list[Unaccepted]) -> str:
    return (
        f"Nothing was run: an AI changed {named(changes)}, and nobody has accepted it. "
        "A person has to read the diff in the workbench and accept it."
    )


def _newest_like(project: Project, revision: Snapshot) -> Snapshot | None:
    """The newest draft as the same variant. None if it has that variant no more."""
    newest = newest_snapshot(project)
    if revision.variant is None:
        return newest
    name, variant = revision.variant
    assistant = newest.definitions.automations.get(name)
    is_there = isinstance(assistant, Assistant) and variant in (BASE, *assistant.variants)
    return newest.with_variant(name, variant) if is_there else None


def _allows_ai(revision: Snapshot, automation: str, environment: str) -> bool:
    definitions = revision.definitions
    assistant = definitions.automations.get(automation)
    if not isinstance(assistant, Assistant) or environment not in definitions.environments:
        return False
    connection = definitions.connection(assistant.connection, environment)
    return connection is not None and connection.settings.get("allowAiKeys") is True


def _simulators(revision: Snapshot, automation: str) -> dict[str, bytes]:
    if automation not in revision.definitions.automations:
        return {}
    either = revision.definitions, revision.written  # reference calls outlast a variant's tools
    folders = tuple(f"{path}/" for each in either for path in each.simulator_folders(automation))
    tree = revision.files.tree if folders else {}
    code = (path for path in tree if path.startswith(folders) and not is_for_testing(path))
    return StoredFiles({path: tree[path] for path in code}).read_all()


def _own_files(revision: Snapshot, automation: str) -> dict[str, bytes]:
    """A script or a command gets its own folder and its `path`, so no other's mark can matter."""
    defined = revision.definitions.automations.get(automation)
    if defined is None:
        return {}
    inside, tree = f"{defined.folder}/", revision.active_files.tree
    own = [path for path in tree if path.startswith(inside) and not is_recording(path)]
    if isinstance(defined, RuleSet):  # only a case's check reads them, and its program is a file
        own = sorted({*own} - {*test_files(own, defined.folder)})
        if all(path.lower().endswith(CASE_SUFFIXES) for path in own):
            return {}
    if revision.definitions.code_paths(automation):
        own += (path for path in tree if revision.definitions.is_code_of(automation, path))
    return StoredFiles({path: tree[path] for path in own}).read_all()
