"""`copy`: a case from something that really happened, into this folder or the server's draft."""

import os
from pathlib import Path
from typing import Annotated, Any

import msgspec
import typer

from workbench.adapters.writing import write_whole
from workbench.cli.output import AsJson, print_json, say
from workbench.cli.remote import credentials, syncing
from workbench.cli.remote.client import Client, project_path
from workbench.cli.remote.errors import RemoteError
from workbench.core.formats.adding_cases import add_case
from workbench.core.formats.cases import read_case
from workbench.core.formats.folder import find_project, read_folder
from workbench.core.formats.layout import owner_of
from workbench.core.formats.loading import load_project
from workbench.core.model.problems import ProblemsError
from workbench.core.model.project import ParsedProject


class _Copy(msgspec.Struct, frozen=True, rename="camel"):
    source: str
    project: str
    automation: str
    case_id: str
    path: str
    case: dict[str, Any]
    yaml: str


def copy(
    reference: Annotated[
        str,
        typer.Option(metavar="ID", help="An execution, a transcript or a chat: its id or link."),
    ],
    path: Annotated[
        Path | None, typer.Argument(metavar="[PATH]", help="The project, or an automation in it.")
    ] = None,
    suite: Annotated[str, typer.Option(help="The case goes in tests/<suite>.yaml.")] = "saved",
    case: Annotated[str | None, typer.Option(help="Its caseId. By default, from the id.")] = None,
    assistant: Annotated[str | None, typer.Option(help="Whose case a transcript becomes.")] = None,
    remote: Annotated[bool, typer.Option("--remote", help="Add it to the server's draft.")] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show the case.")] = False,
    as_json: AsJson = False,
) -> None:
    """Make a case of what really happened: in this project's folder, or else on the server."""
    client, root = Client(credentials.current()), _root(path)
    body = {"reference": reference, "suite": suite, "caseId": case, "automation": assistant}
    if root is None:
        names = [each["name"] for each in client.every("projects")]
        made, folder = _ask(client, names, body | {"dryRun": dry_run}), None
    else:
        files = read_folder(root, everything=False)
        project = load_project(files)
        if not project.name:
            raise ProblemsError(project.problems)
        if path and not assistant:
            body["automation"] = owner_of(Path(os.path.relpath(path, root)).as_posix() + "/")
        made = _ask(client, [project.name], body | {"dryRun": dry_run or not remote})
        folder = None if remote else root
        if folder:
            file, data = _added(project, files, made, suite)
            if not dry_run:
                write_whole(syncing.inside(folder, file), data)
    _report(made, folder, dry_run, as_json)


def _root(path: Path | None) -> Path | None:
    try:
        return find_project(path or Path())
    except ProblemsError:
        if path:
            raise
        return None


def _ask(client: Client, projects: list[str], body: dict[str, Any]) -> _Copy:
    """Of the first project that has the reference."""
    for name in projects:
        try:
            return client.call("POST", f"{project_path(name)}/copies", _Copy, body)
        except RemoteError as error:
            if error.status != 404 or len(projects) == 1:
                raise
    raise RemoteError(
        f"None of your projects on {client.url} has an execution, a transcript or a chat "
        f"with the id {body['reference']}."
    )


def _added(
    project: ParsedProject, files: dict[str, bytes], made: _Copy, suite: str
) -> tuple[str, bytes]:
    if made.automation not in project.automations:
        raise RemoteError(
            f"This folder has no {made.automation}. Run `casewright download {made.project}` first."
        )
    if problems := project.problems_of(made.automation):
        raise ProblemsError(problems)
    return add_case(project, files, read_case(project, made.automation, made.case), suite)


def _report(made: _Copy, folder: Path | None, dry_run: bool, as_json: bool) -> None:
    if as_json:
        told = {each.encode_name: getattr(made, each.name) for each in msgspec.structs.fields(made)}
        print_json(told | {"folder": folder and str(folder), "written": not dry_run})
        return
    file = os.path.relpath(folder / made.path) if folder else made.path
    place = file if folder else f"{file}, in the server's draft of {made.project}"
    for line in made.yaml.splitlines():
        say(line)
    if dry_run:
        say(f"This was a dry run: {made.case_id} was not added to {place}.", bold=True)
    else:
        say(f"Added {made.case_id} to {place}.", bold=True)
        if folder:
            say(
                f"Run it with `casewright test {file}`; `casewright upload` sends it to the server."
            )
