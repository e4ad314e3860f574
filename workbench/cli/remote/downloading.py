"""`download`: take the server's changes, keep those made only here, and stop at a clash."""

from pathlib import Path
from typing import Annotated

import typer

from workbench.adapters.ignoring import Ignored
from workbench.adapters.writing import write_whole
from workbench.cli.output import AsJson, Exit, print_json, say, section
from workbench.cli.remote import credentials, syncing
from workbench.cli.remote.client import Client, RemoteDraft
from workbench.cli.remote.errors import RemoteError
from workbench.cli.remote.syncing import ChangeKind, FileChange
from workbench.core.formats.folder import path_fault


def download(
    project: Annotated[str, typer.Argument(help="The project's name on the server.")],
    folder: Annotated[
        Path | None, typer.Argument(metavar="[DIR]", help="By default, the project's name.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Overwrite local changes.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what changes.")] = False,
    as_json: AsJson = False,
) -> None:
    """Bring the server's draft into a folder, keeping changes that were made only here."""
    client = Client(credentials.current())
    draft = client.draft(project)
    if draft is None:
        raise RemoteError(f"{client.url} has no project named {project} that you are a member of.")
    folder = folder or _default_folder(project)
    agreed = syncing.last_agreed(folder, client.url, draft)
    there = syncing.tree_of(draft.files)
    files = {path: _place(folder, path) for path in agreed.keys() | there.keys()}
    # Git could not bring an ignored file back, so none is ever removed.
    is_ignored = Ignored(folder)
    files = {path: file for path, file in files.items() if path in there or not is_ignored(path)}
    here = syncing.tree_of({path: f.read_bytes() for path, f in files.items() if f.is_file()})

    changes, kept, conflicts = [], [], []
    for change in syncing.changes_between(here, there):
        path = change.path
        # Writing a file that is missing here loses nothing.
        if force or path not in here or here[path] == agreed.get(path):
            changes.append(change)
        elif there.get(path) == agreed.get(path):
            kept.append(change)
        else:
            conflicts.append(change)

    written = not (dry_run or conflicts)
    if written:
        _apply(folder, files, changes, draft)
        received = [each.path for each in changes if is_ignored(each.path)]
        syncing.agree(folder, client.url, project, draft, received)
    if as_json:
        print_json(
            {
                "project": project,
                "revision": draft.revision,
                "folder": str(folder),
                "downloaded": written,
                "changes": changes,
                "kept": [each.path for each in kept],
                "conflicts": [each.path for each in conflicts],
                "unaccepted": draft.unaccepted,
            }
        )
    else:
        syncing.show("From the server:", changes)
        syncing.show("Changed only here, so kept as they are (--force replaces them):", kept)
        syncing.show("Changed here, and different on the server:", conflicts)
        heading = "Changed by an AI and not accepted. Read these before you run them:"
        section(heading, draft.unaccepted)
        if conflicts:
            say("Nothing was written. Download to another folder to compare, or use --force.")
        else:
            done = f"Downloaded {project}, revision {draft.revision}, to {folder}."
            say("This was a dry run: nothing was written." if dry_run else done)
    raise typer.Exit(Exit.FAILED if conflicts else Exit.GREEN)


def _default_folder(name: str) -> Path:
    """Inside a folder that was downloaded or uploaded before, that folder is the one meant."""
    return Path() if syncing.knows(Path(), name) else syncing.inside(Path(), name)


def _place(folder: Path, path: str) -> Path:
    if fault := path_fault(path):
        raise RemoteError(f"Nothing was written: {fault}")
    return syncing.inside(folder, path)


def _apply(
    folder: Path, files: dict[str, Path], changes: list[FileChange], draft: RemoteDraft
) -> None:
    # Removals first: a file may be giving way to a folder of the same name.
    for each in sorted(changes, key=lambda each: each.change is not ChangeKind.REMOVED):
        if each.change is ChangeKind.REMOVED:
            syncing.remove(folder, files[each.path])
        else:
            write_whole(files[each.path], draft.files[each.path])
