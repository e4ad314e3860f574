"""`what-if --against release:N`: a release's files, fetched so that the rows stay here."""

from pathlib import Path

import msgspec

from workbench.cli.remote import credentials
from workbench.cli.remote.client import Client, project_path
from workbench.cli.remote.errors import RemoteError
from workbench.cli.remote.syncing import scope_of
from workbench.core.formats.renames import new_names
from workbench.core.model.project import Files, is_for_testing


class _Release(msgspec.Struct, frozen=True):
    revision: int
    versions: dict[str, int]


def released_files(root: Path, number: str, ruleset: str, here: Files) -> dict[str, bytes]:
    """Of the server's project that has the name of the one in `root`, without its cases."""
    if not (number.isascii() and number.isdigit()):
        raise RemoteError("--against: a release is named by its number, as in release:3.")
    client, project = Client(credentials.current()), scope_of(root, root).project
    release = client.call("GET", f"{project_path(project)}/releases/{number}", _Release)
    files = client.files(project, release.revision)
    renamed = new_names(files, here, release.versions)
    if ruleset not in (renamed.get(name, name) for name in release.versions):
        raise RemoteError(f"Release {number} has no {ruleset}, so there is nothing to compare.")
    return {path: data for path, data in files.items() if not is_for_testing(path)}
