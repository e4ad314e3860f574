"""`test --remote`: run the server's draft or a release, and report as a run on a folder does."""

import shlex
import time
from pathlib import Path
from typing import NoReturn

import msgspec
import typer

from workbench.cli import reporting
from workbench.cli.output import print_json, say
from workbench.cli.progress import progress_bar
from workbench.cli.remote import credentials, syncing
from workbench.cli.remote.client import Client, project_path
from workbench.cli.remote.syncing import Json, RemoteScope, automations_in, scope_of
from workbench.cli.run_outputs import WantedOutputs
from workbench.cli.writing import forget_reports, open_report
from workbench.core.formats.folder import find_project
from workbench.core.model.cases import Case
from workbench.core.model.results import RunReport, RunStatus
from workbench.core.testing.selection import Selection

_POLL_SECONDS = 0.2
_RENEW_SECONDS = 30


def run_remote(request: WantedOutputs, released: bool) -> NoReturn:
    path, selection, options = request.path, request.selection, request.options
    as_json, environment = request.as_json, options.environment
    downloads = {"junit": request.junit, "bundle": request.bundle}
    if not request.only_list:
        forget_reports(downloads.values())
    root = find_project(path)
    scope, client = scope_of(root, path), Client(credentials.current())
    automations = automations_in(client, scope)
    if request.only_list:
        cases = _cases(client, automations, scope, selection)
        raise typer.Exit(reporting.list_cases(cases, as_json))

    if not released:
        warn_of_changes(root, client, scope)
    whole = project_path(scope.project)
    owner = f"automations/{automations[0]['id']}" if scope.automation else whole
    body = {
        **msgspec.structs.asdict(selection),
        "environment": environment,
        "repeat": options.repeat,
        "failFast": options.fail_fast,
        "concurrency": options.concurrency,
        "path": scope.path,
    }
    # Only if asked for, so that a server which does not know them takes the rest.
    flags = {"released": released, "record": options.record, "replay": options.replay}
    body |= {flag: True for flag, is_given in flags.items() if is_given}
    address = "test-runs/" + client.call("POST", f"{owner}/test-runs", Json, body)["id"]
    wait_for(client, address, as_json)
    run = client.call("GET", address, Json)
    for kind, wanted in downloads.items():
        if wanted:
            data = client.fetch("GET", f"{address}/{kind}")
            with open_report(wanted) as stream:
                stream.write(data)

    report = _report(run)
    if as_json:
        print_json(run)
    else:
        again = ["--remote", *(["--env", environment] if environment else [])]
        again += ["--released"] * released + ["--replay"] * options.replay
        reporting.print_run(report, root, request.verbose or options.trace, again)
        if options.record:
            download = shlex.join(["casewright", "download", scope.project, str(root)])
            say(f"The recordings are in the server's draft. Bring them here: {download}")
        if run["message"]:
            say(run["message"], "yellow")
    raise typer.Exit(reporting.exit_code(report))


def _cases(
    client: Client, automations: list[Json], scope: RemoteScope, selection: Selection
) -> list[Case]:
    listed = (
        msgspec.convert({**row, "automation": automation["name"], "steps": []}, Case)
        for automation in automations
        for row in client.every(f"automations/{automation['id']}/cases")
        if scope.path is None or f"{row['file']}/".startswith(f"{scope.path}/")
    )
    return [case for case in listed if selection.matches(case)]


def warn_of_changes(root: Path, client: Client, scope: RemoteScope) -> None:
    if syncing.differs_from_draft(root, client, scope.project):
        typer.echo("This runs the server's draft, without the changes made here.", err=True)


def wait_for(client: Client, address: str, as_json: bool) -> None:
    """Until that run is over. It keeps the starter's identity alive, and Ctrl-C cancels the run."""

    def state() -> Json:
        return client.call("GET", f"{address}?results=false", Json)

    renew_at = 0.0
    try:
        with progress_bar(as_json) as show:
            while (run := state())["status"] in (RunStatus.QUEUED, RunStatus.RUNNING):
                show(run["counts"]["total"], run["planned"], "")
                if run.get("identityUntil") and time.monotonic() >= renew_at:
                    client.fetch("POST", f"{address}/renew")
                    renew_at = time.monotonic() + _RENEW_SECONDS
                time.sleep(_POLL_SECONDS)
    except KeyboardInterrupt:
        client.fetch("POST", f"{address}/cancel")
        raise


def _report(run: Json) -> RunReport:
    """Without the observations: their public form leaves out too much to be read back."""
    results: list[Json] = [{**result, "observed": None, "earlier": []} for result in run["results"]]
    return msgspec.convert({**run, "results": results}, RunReport)
