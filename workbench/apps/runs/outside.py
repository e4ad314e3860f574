"""The one way that an execution on the server reaches the outside world."""

import os
from collections.abc import Mapping

import msgspec
from django.conf import settings

from workbench.adapters.policy import Policy
from workbench.adapters.world import World
from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.models import User
from workbench.apps.accounts.rights import Right
from workbench.apps.projects.access import rights_in
from workbench.apps.projects.blobs import StoredFiles
from workbench.apps.projects.models import Project
from workbench.apps.projects.snapshots import Snapshot, newest_snapshot
from workbench.apps.projects.unaccepted import named, unaccepted_in
from workbench.apps.projects.vault import Vault
from workbench.apps.runs.identity import needs_identity, tokens_for
from workbench.apps.runs.models import TestRun
from workbench.apps.runs.runnable import SUGGEST_INSTEAD
from workbench.core.model.definitions import Assistant, RuleSet
from workbench.core.model.effects import CannotRun
from workbench.core.model.outside import Use
from workbench.core.model.project import Files, ParsedProject
from workbench.core.model.results import CaseResult, Verdict
from workbench.infra.data_folder import data_folder

_NO_COMMAND = (
    "An AI never starts a command, and this assistant is one. Suggest a test instead "
    "(suggest_test), and ask a person to run it from the Test output strip."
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
) -> World:
    """The world as one automation of one revision may use it.

    Without `executes` the automation is only talked about: a model may be asked, and that is all.
    Everything is read from the database here, since cases that wait run on threads of their own.
    """
    refusals = _refusals(project, revision, automation, environment, starter, executes)
    files = _own_files(revision, automation)
    return open_world(project, revision.definitions, files, environment, starter, refusals, {})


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
        Policy.for_server(settings.ON_LOOPBACK, os.environ, (data_folder(),)),
        permit=permit,
        known_secrets=[*vault.values, *unsaved_secrets.values()],
        identity=tokens_for(project, starter.user, starter.by_ai, starter.run),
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
        message = (
            f"Nothing was run: an AI changed {named(changes)}, and nobody has accepted it. "
            "A person has to read the diff in the workbench and accept it."
        )
        # An AI may say anything to an assistant's model, so it may also try its edits on it.
        is_talk = isinstance(revision.definitions.automations.get(automation), Assistant)
        is_harmless = is_talk and not needs_identity(revision.definitions, automation, environment)
        refusals |= dict.fromkeys(acts if is_harmless else Use, message)
    # Asked again here, since a role can be taken away while a run waits for its turn.
    if Right.ACT not in rights_in(Actor(starter.user), project):
        message = f"{starter.user.username} may no longer {Right.ACT.value} in {project.name}."
        refusals |= dict.fromkeys(Use, message)
    if starter.by_ai:
        barred = dict.fromkeys(acts, SUGGEST_INSTEAD)
        barred |= {Use.COMMAND: _NO_COMMAND, Use.REMOTE: _NO_REMOTE}
        # The newest too, so that withdrawing the leave ends the chats that are open.
        if all(
            _allows_ai(r, automation, environment) for r in (revision, newest_snapshot(project))
        ):
            del barred[Use.REMOTE]
        refusals |= barred
    return refusals


def _allows_ai(revision: Snapshot, automation: str, environment: str) -> bool:
    definitions = revision.definitions
    assistant = definitions.automations.get(automation)
    if not isinstance(assistant, Assistant) or environment not in definitions.environments:
        return False
    connection = definitions.connection(assistant.connection, environment)
    return connection is not None and connection.settings.get("allowAiKeys") is True


def _own_files(revision: Snapshot, automation: str) -> dict[str, bytes]:
    """A script or a command is given its own folder and no other, so no other's mark can matter."""
    defined = revision.definitions.automations.get(automation)
    if defined is None or isinstance(defined, RuleSet):
        return {}
    inside, tree = f"{defined.folder}/", revision.active_files.tree
    return StoredFiles({path: tree[path] for path in tree if path.startswith(inside)}).read_all()
