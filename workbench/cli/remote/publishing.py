"""`publish`, `release` and `promote`, which take the server's draft to production.

Only `publish` compares it with the folder. A shut gate is reported with its reasons, and exit 1.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated

import typer

from workbench.cli.output import AsJson, Exit, print_json, say, stop_on_problems
from workbench.cli.remote import credentials, syncing
from workbench.cli.remote.client import Client, RemoteDraft, project_path
from workbench.cli.remote.errors import RemoteError
from workbench.cli.remote.syncing import FileChange, Json, RemoteScope, automations_in, scope_of
from workbench.core.formats.folder import find_project
from workbench.core.formats.loading import load_project
from workbench.core.formats.validation import validate

InProject = Annotated[Path, typer.Argument(help="The project, or any path in it.")]
Note = Annotated[str, typer.Option(metavar="TEXT", help="Kept with it, for others to read.")]
AskReview = Annotated[
    bool, typer.Option("--ask-review", help="Only ask for a review, and print its link.")
]


_DIFFERS = (
    "The server's draft is not what this folder holds. "
    "Run `casewright upload` or `casewright download` first."
)
_ADVICE = {
    "needs-approval": "Add --ask-review to get a link for a reviewer.",
    "red": "Mend it and run all its cases, or add --confirm-red, which the version records.",
    "verify-error": "`casewright verify` shows each error, with its fix. Mend them, and upload.",
    "not-verified": "Publishing has the server verify it. Try again in a moment.",
    "needs-safety": (
        "`casewright safety --remote` checks it on the server, and shows what is lacking."
    ),
}


def reasons_in(error: RemoteError) -> list[Json]:
    """Any other refusal is raised again."""
    if isinstance(error.answer, dict) and error.answer.get("code") == "gate-shut":
        return list(error.answer["reasons"])
    raise error


def show_reasons(heading: str, reasons: Sequence[Json]) -> None:
    say(heading, "red", bold=True)
    for reason in reasons:
        say(f"  {reason['code']}: {reason['message']}")


@contextmanager
def stopping_if_shut(heading: str, as_json: bool) -> Iterator[None]:
    try:
        yield
    except RemoteError as error:
        reasons = reasons_in(error)
        if as_json:
            print_json({"reasons": reasons})
        else:
            show_reasons(heading, reasons)
        raise typer.Exit(Exit.FAILED) from None


def publish(
    path: Annotated[Path, typer.Argument(help="An automation's folder, or the project.")] = Path(),
    ask_review: AskReview = False,
    confirm_red: Annotated[
        bool,
        typer.Option("--confirm-red", help="Publish though tests fail, where none are required."),
    ] = False,
    note: Note = "",
    as_json: AsJson = False,
) -> None:
    """Publish the server's draft, if its gate is open and it is what this folder holds."""
    root = find_project(path)
    scope, files = scope_of(root, path), syncing.read_shared(root).files
    if not (scope.automation or scope.path or path.samefile(root)):
        raise RemoteError(f"{path} is in no automation. Name one's folder, or the project's.")
    only = {scope.automation} if scope.automation else None
    stop_on_problems(validate(files, only).problems, as_json)
    client = Client(credentials.current())
    draft, gates = _draft_and_gates(client, scope)

    done: list[Json] = []
    reasons: list[Json] = []
    if differences := _differences(scope, files, draft):
        reasons.append({"automation": None, "code": "changed", "message": _DIFFERS})
    elif not gates:
        reasons.append({"automation": None, "code": "empty", "message": "There is no automation."})
    else:
        for gate in gates:
            # Of many, those that are published already need no reviewer's time.
            if ask_review and gate["published"] and not scope.automation:
                continue
            route = f"automations/{gate['id']}/{'reviews' if ask_review else 'versions'}"
            body: Json = {"contentHash": gate["seal"], "note": note}
            if confirm_red and not ask_review:
                body["confirmRed"] = True
            try:
                answer = client.call("POST", route, Json, body)
                done.append({**answer, "automation": gate["name"]})
            except RemoteError as error:
                reasons += ({"automation": gate["name"], **each} for each in reasons_in(error))

    if as_json:
        outcome = {"reviews" if ask_review else "versions": done, "reasons": reasons}
        print_json({"project": scope.project, **outcome, "differences": differences})
    else:
        _show(done, reasons, ask_review)
        syncing.show("Here, compared with the server:", differences)
    raise typer.Exit(Exit.FAILED if reasons else Exit.GREEN)


def _draft_and_gates(client: Client, scope: RemoteScope) -> tuple[RemoteDraft, list[Json]]:
    """Both are of one revision, so a gate's seal names the very files that are compared."""
    before = client.draft(scope.project)
    gates = [
        {**each, **client.call("GET", f"automations/{each['id']}/gate", Json)}
        for each in automations_in(client, scope)
    ]
    now = client.call("GET", project_path(scope.project), Json)
    if before is None or before.revision != now["revision"]:
        raise RemoteError("Someone saved just now, so nothing was published. Try again.")
    return before, gates


def _differences(
    scope: RemoteScope, files: dict[str, bytes], draft: RemoteDraft
) -> list[FileChange]:
    changes = syncing.changes_between(syncing.tree_of(draft.files), syncing.tree_of(files))
    if not (changes and scope.automation):
        return changes
    # If the two sides use different things, a file that they both use says so, and differs.
    there = load_project(draft.files)
    return [each for each in changes if there.touches(scope.automation, each.path)]


def _show(done: list[Json], reasons: list[Json], ask_review: bool) -> None:
    for each in done:
        if ask_review:
            say(f"The review of {each['automation']} ({each['state']}): {each['url']}")
        elif each.get("red"):
            published = f"{each['automation']} is published red, as version {each['number']}."
            say(f"{published} {each['red']}", "yellow")
        else:
            say(f"{each['automation']} is published as version {each['number']}.", "green")
        for rate in each.get("acceptedRates", ()):
            say(rate["message"], "yellow")
    for name in dict.fromkeys(reason["automation"] for reason in reasons):
        heading = f"The gate of {name} is shut:" if name else "Nothing was done:"
        show_reasons(heading, [reason for reason in reasons if reason["automation"] == name])
    for code, advice in _ADVICE.items():
        if any(reason["code"] == code for reason in reasons):
            say(advice)
    if not (done or reasons):
        say("Every automation is published as it is, so there is nothing to review.")


def release(path: InProject = Path(), note: Note = "", as_json: AsJson = False) -> None:
    """Make a release of the project. It leaves out what was never published."""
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
    environment: Annotated[str, typer.Option("--env", "--to", help="Where it is to be served.")],
    path: InProject = Path(),
    number: Annotated[
        int | None, typer.Option("--release", min=1, metavar="N", help="By default, the newest.")
    ] = None,
    ask_review: AskReview = False,
    note: Note = "",
    as_json: AsJson = False,
) -> None:
    """Serve a release in an environment. To roll back, name an older one."""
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
