"""`release` and `promote`. Both act on the server; the folder only names the project."""

from pathlib import Path

import typer

from workbench.cli.output import print_json, say
from workbench.cli.remote import credentials, syncing
from workbench.cli.remote.client import Client, project_path
from workbench.cli.remote.errors import RemoteError
from workbench.cli.remote.gates import stopping_if_shut
from workbench.cli.remote.scope import Json, scope_of
from workbench.core.formats.folder import find_project


def release(path: Path, *, note: str, as_json: bool) -> None:
    root = find_project(path)
    name, client = scope_of(root, path).project, Client(credentials.current())
    if syncing.differs_from_draft(root, client, name):
        typer.echo("This releases the server's draft, without the changes made here.", err=True)
    with stopping_if_shut("No release was made:", as_json):
        made = client.call("POST", f"{project_path(name)}/releases", Json, {"note": note})
    if as_json:
        print_json(made)
        return
    say(f"Release {made['number']} of {name} holds:", "green", bold=True)
    for automation, version in made["versions"].items():
        red = ", published red" if automation in made.get("red", ()) else ""
        say(f"  {automation}, version {version}{red}")
    if left_out := made.get("leftOut"):
        say(f"Left out, as never published: {', '.join(left_out)}", "yellow")


def promote(
    path: Path, environment: str, number: int | None, *, ask_review: bool, note: str, as_json: bool
) -> None:
    if note and not ask_review:
        raise RemoteError("A note is for the reviewer, so --note needs --ask-review.")
    name, client = scope_of(find_project(path), path).project, Client(credentials.current())
    number = number or _newest(client, name)
    route, body = f"{project_path(name)}/releases/{number}", {"environment": environment}
    if ask_review:
        answer = client.call("POST", f"{route}/reviews", Json, {**body, "note": note})
        line = f"The review of release {number} for {environment} ({answer['state']}): "
        line += answer["url"]
    else:
        with stopping_if_shut(f"Release {number} cannot go to {environment}:", as_json):
            answer = client.call("POST", f"{route}/promote", Json, body)
        verb = "is rolled back to" if answer["rollback"] else "serves"
        line = f"{environment} {verb} release {number}."
        if red := client.call("GET", route, Json).get("red"):
            line += f" It holds what was published red: {', '.join(red)}."
    if as_json:
        print_json(answer)
    else:
        say(line, None if ask_review else "green")


def _newest(client: Client, name: str) -> int:
    found = client.call("GET", f"{project_path(name)}/releases?limit=1", Json)["results"]
    if not found:
        raise RemoteError(f"{name} has no release yet. Run `casewright release` first.")
    return int(found[0]["number"])
