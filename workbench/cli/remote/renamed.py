"""Which of a server's projects a folder is, when it has been renamed here or there."""

from typing import NamedTuple

from workbench.cli.remote.client import Client, RemoteDraft, project_path
from workbench.cli.remote.errors import RemoteError
from workbench.core.formats.renames import OF_PROJECT, read_renames, renames_since
from workbench.core.model.project import Files


class Counterpart(NamedTuple):
    draft: RemoteDraft | None
    # What the project is to be called, here and there.
    name: str


def counterpart(client: Client, name: str, files: Files) -> Counterpart:
    """A rename that the server has not heard of is the folder's. Otherwise its name prevails."""
    own = client.draft(name)
    if own and not renames_since(own.files, files, OF_PROJECT):
        return Counterpart(own, own.name)
    earlier = next(filter(None, map(client.draft, _earlier_names(name, files))), None)
    if own and earlier and own.identity != earlier.identity:
        raise RemoteError(
            f"Nothing was uploaded: this folder is {earlier.name} renamed, but {client.url} has "
            f"another project named {name}. Rename it to a name that is free."
        )
    return Counterpart(own or earlier, name)


def rename_there(client: Client, draft: RemoteDraft, name: str) -> RemoteDraft:
    client.fetch("PATCH", project_path(draft.name), {"name": name})
    renamed = client.draft(name)
    if renamed is None or renamed.revision > draft.revision + 1:
        raise RemoteError("Someone saved while this was uploading. Upload again.")
    return renamed


def _earlier_names(name: str, files: Files) -> list[str]:
    """The latest first. A name that was typed into project.yaml has none: it is a new project."""
    names = [name]
    for each in reversed(read_renames(files, [])):
        if each.of == OF_PROJECT and each.new == names[-1]:
            names.append(each.old)
    return names[1:]
