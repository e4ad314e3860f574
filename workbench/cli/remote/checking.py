"""`safety --remote`: check the server's draft, which is what its gate goes by."""

import secrets
import time
from pathlib import Path

import msgspec
import typer

from workbench.cli.remote import credentials, syncing
from workbench.cli.remote.client import Client
from workbench.cli.remote.errors import RemoteError
from workbench.cli.remote.syncing import Json, automations_in, scope_of
from workbench.core.analysis.reports import Obligation, Progress, Safety, SafetyCheck
from workbench.core.formats.folder import find_project

_POLL_SECONDS = 0.2


def check_remote(path: Path, seed: int | None, examples: int, progress: Progress) -> Safety:
    root = find_project(path)
    scope, client = scope_of(root, path), Client(credentials.current())
    automations = automations_in(client, scope)
    if not automations:
        raise RemoteError("The server's draft has no automation to check there.")
    if syncing.differs_from_draft(root, client, scope.project):
        typer.echo("This checks the server's draft, without the changes made here.", err=True)
    # One seed for them all, since the report prints one.
    seed = secrets.randbelow(10**9) if seed is None else seed
    body = {"kind": "safety", "seed": seed, "examples": examples}
    checks: list[SafetyCheck] = []
    obligations: list[Obligation] = []
    for done, automation in enumerate(automations):
        progress(done, len(automations), automation["name"])
        report = _report(client, automation, body)
        checks += (each for each in report.checks if each not in checks)
        obligations += (each for each in report.obligations if each not in obligations)
    return Safety(seed, tuple(checks), tuple(obligations))


def _report(client: Client, automation: Json, body: Json) -> Safety:
    analysis = client.call("POST", f"automations/{automation['id']}/analyses", Json, body)
    address = f"analyses/{analysis['id']}"
    try:
        while analysis["status"] in ("queued", "running"):
            time.sleep(_POLL_SECONDS)
            analysis = client.call("GET", address, Json)
    except KeyboardInterrupt:
        client.fetch("POST", f"{address}/cancel")
        raise
    if analysis["report"] is None:
        raise RemoteError(f"{automation['name']} was not checked. {analysis['message']}")
    return msgspec.convert(analysis["report"], Safety)
