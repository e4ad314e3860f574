"""`upload`: make the server's draft equal to a folder, unless that would undo someone's work."""

from pathlib import Path
from typing import Annotated

import typer

from workbench.adapters.writing import write_together
from workbench.cli.output import AsJson, Exit, print_json, say, section, stop_on_problems
from workbench.cli.remote import credentials, syncing
from workbench.cli.remote.client import Client, RemoteDraft, project_path
from workbench.cli.remote.errors import RemoteError
from workbench.cli.remote.renamed import counterpart, rename_there
from workbench.cli.remote.syncing import ChangeKind, FileChange
from workbench.core.formats.folder import find_project
from workbench.core.formats.knowledge_files import is_evidence
from workbench.core.formats.validation import validate
from workbench.core.model.project import PROJECT_FILE, ParsedProject, stored_folder
from workbench.core.renaming.projects import with_project_name


def upload(
    path: Annotated[Path, typer.Argument(help="The project, or any path in it.")] = Path(),
    force: Annotated[bool, typer.Option("--force", help="Overwrite the server's changes.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what changes.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make the server's draft the same as this folder. Makes the project if it is new."""
    folder = find_project(path)
    shared = syncing.read_shared(folder)
    files, left_out = shared.files, shared.left_out
    if PROJECT_FILE in left_out:
        raise RemoteError(
            f"Nothing was uploaded: .gitignore leaves out {PROJECT_FILE}. Write its secrets as "
            f"${{NAME}}, then add the line !{PROJECT_FILE} to {folder / '.gitignore'}."
        )
    if not as_json:
        section("Left out, since .gitignore names them:", left_out)
    checked = validate(files)
    stop_on_problems(checked.problems, as_json)
    client = Client(credentials.current())
    draft, name = counterpart(client, checked.project.name, files)
    followed = with_project_name(files, name) if name != checked.project.name else {}
    files |= followed

    there = syncing.tree_of(draft.files if draft else {})
    drift: list[FileChange] = []
    changes = syncing.changes_between(there, syncing.tree_of(files))
    if draft:
        # What the server has come to hold by itself is no drift if the folder holds it too.
        differing = {each.path for each in changes}
        agreed = syncing.last_agreed(folder, client.url, draft)
        drift = [each for each in syncing.changes_between(agreed, there) if each.path in differing]

    is_new, refused = draft is None, bool(drift) and not force
    sent = not (dry_run or refused)
    was_called = draft.name if draft else name
    if sent:
        if draft and was_called != name:
            draft = rename_there(client, draft, name)
        draft = _send(client, name, draft, files, has_changes=bool(changes))
        write_together(folder, followed, {})
        syncing.agree(folder, client.url, name, draft)
        if _starts_from_its_folder(checked.project):
            _tell_folder(client, name, folder)
    withdrawn = [
        each.path
        for each in changes
        if sent and each.change is ChangeKind.REMOVED and (folder / each.path).is_file()
    ]
    revision = draft.revision if draft else None
    awaiting = _awaiting_review(client, name) if sent and any(map(is_evidence, files)) else []
    if as_json:
        print_json(
            {
                "project": name,
                "revision": revision,
                "uploaded": sent,
                "created": sent and is_new,
                "changes": changes,
                "drift": drift,
                "leftOut": left_out,
                "awaitingReview": awaiting,
            }
        )
    else:
        syncing.show("To the server:", changes)
        syncing.show("Changed on the server, and not yet downloaded here:", drift)
        if refused:
            say(
                f"Nothing was uploaded. Bring those changes here with `casewright download {name} "
                f"{folder}`, or overwrite them with --force."
            )
        elif dry_run:
            say("This was a dry run: nothing was uploaded.")
        else:
            state = "was made" if is_new else "was updated" if changes else "is up to date"
            say(f"{name} {state} on {client.url}, at revision {revision}.")
        if was_called != name and not refused:
            say(f"{was_called} {'is' if sent else 'would be'} renamed to {name} there.")
        if followed and sent:
            say(f"It was renamed on the server, so {PROJECT_FILE} now says {name}.", "yellow")
        if withdrawn:
            say(
                f"Earlier revisions still hold {', '.join(withdrawn)}. Replace any secret in them.",
                "yellow",
            )
        if awaiting:
            say("This evidence awaits review, and reaches no model until it is promoted:", "yellow")
            for each in awaiting:
                say(f"  {each}")
    raise typer.Exit(Exit.FAILED if refused else Exit.GREEN)


def _starts_from_its_folder(project: ParsedProject) -> bool:
    """Whether an agent's `path` or `python` may lead from the project's folder to this disk."""
    agents = [each.settings for each in project.agents()]
    paths = [path for each in agents if stored_folder(path := each.get("path", "")) is None]
    paths += [python for each in agents if "/" in (python := each.get("python", ""))]
    return any(not path.startswith(("/", "~")) for path in paths)


def _tell_folder(client: Client, name: str, folder: Path) -> None:
    try:
        client.fetch("PUT", f"{project_path(name)}/folder", {"folder": str(folder)})
    except RemoteError as error:
        if error.status not in (403, 409):
            raise
        typer.echo(f"The server will not run the agent's code that is here. {error}", err=True)


def _awaiting_review(client: Client, name: str) -> list[str]:
    evidence = client.every(f"{project_path(name)}/evidence")
    return [each["path"] for each in evidence if each["state"] == "candidate"]


def _send(
    client: Client,
    name: str,
    draft: RemoteDraft | None,
    files: dict[str, bytes],
    *,
    has_changes: bool,
) -> RemoteDraft:
    try:
        if draft is None:
            return client.create(name, files)
        return client.replace(name, draft, files) if has_changes else draft
    except RemoteError as error:
        is_full = isinstance(error.answer, dict) and error.answer.get("code") == "plan-limit"
        if error.status != 409 or is_full:
            raise
        if draft:
            raise RemoteError("Someone saved while this was uploading. Upload again.") from None
        raise RemoteError(
            f"{client.url} already has a project named {name}, and you are not a member. "
            "Ask its owner to add you, or change the name in project.yaml."
        ) from None
