from collections.abc import Mapping
from typing import Any

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Conflict
from workbench.apps.accounts.rights import Right
from workbench.apps.projects import parsing
from workbench.apps.projects.access import require
from workbench.apps.projects.changes import Changes
from workbench.apps.projects.connections import require_name, with_connection
from workbench.apps.projects.models import Automation, Project
from workbench.apps.projects.services.edit_files import edit_files
from workbench.apps.projects.services.secrets import set_secret
from workbench.apps.projects.snapshots import Snapshot
from workbench.core.model.definitions import Assistant
from workbench.core.model.problems import ProblemsError
from workbench.core.model.project import PROJECT_FILE
from workbench.core.yaml.writing import dump_yaml


def connect_assistant(
    actor: Actor,
    project: Project,
    name: str,
    settings: Mapping[str, Any] | None,
    secrets: Mapping[str, str] | None = None,
    *,
    connection: str = "",
    description: str = "",
    instructions: str = "",
    files: Mapping[str, str] | None = None,
) -> Automation:
    """A new connection, its secrets and an assistant that uses it: all of them, or none.

    With no `settings` it uses a saved connection, which an editor may do too. `files` go in the
    assistant's folder.
    """
    require(actor, project, Right.EDIT if settings is None else Right.ADMINISTER)
    require_name(name, "An assistant")
    connection, assistant = connection or name, Assistant(name)
    written = {"description": description, "connection": connection, "instructions": instructions}

    def edit(draft: Snapshot) -> Changes:
        before = draft.definitions
        # On macOS and Windows the two would be one folder once the project is downloaded.
        if name.lower() in map(str.lower, before.automations):
            raise Conflict(f"The name {name} is taken. Choose another.", code="taken")
        changes = {f"{assistant.folder}/{p}": text.encode() for p, text in (files or {}).items()}
        changes[assistant.file] = dump_yaml({k: v for k, v in written.items() if v}).encode()
        if settings is not None:
            if any(before.connection(connection, each) for each in before.environments):
                message = f"There is already a connection named {connection}. Choose another name."
                raise Conflict(message, code="taken")
            changes[PROJECT_FILE] = with_connection(draft.files, connection, settings)
        if problems := parsing.load(draft.files.changed_by(changes)).definitions.problems_of(name):
            raise ProblemsError(problems)
        return changes

    def set_secrets() -> None:
        for secret, value in (secrets or {}).items():
            set_secret(actor, project, secret, value)

    edit_files(actor, project, edit, also=set_secrets)
    return project.automations.present().get(name=name)
