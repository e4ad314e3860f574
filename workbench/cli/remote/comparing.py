"""`compare --remote`: have the server compare the variants in its draft."""

from pathlib import Path

import msgspec

from workbench.cli.remote import credentials
from workbench.cli.remote.client import Client
from workbench.cli.remote.errors import RemoteError
from workbench.cli.remote.syncing import Json, automations_in, scope_of
from workbench.cli.remote.testing import wait_for, warn_of_changes
from workbench.core.formats.folder import find_project
from workbench.core.model.definitions import Kind
from workbench.core.model.results import RunStatus
from workbench.core.testing.rates import VariantComparison


class _Ending(msgspec.Struct):
    status: RunStatus
    url: str
    message: str


def compare_remote(path: Path, wanted: Json, as_json: bool) -> tuple[VariantComparison, str]:
    """With it comes the link to its grid. Raises RemoteError if it did not run to its end."""
    root = find_project(path)
    scope, client = scope_of(root, path), Client(credentials.current())
    assistants = [each for each in automations_in(client, scope) if each["kind"] == Kind.ASSISTANT]
    if len(assistants) != 1:
        names = ", ".join(each["name"] for each in assistants) or "none"
        raise RemoteError(f"Name the folder of one assistant. The server has here: {names}.")
    warn_of_changes(root, client, scope)
    body = wanted | {"path": scope.path if scope.automation else None}
    run_id = client.call("POST", f"automations/{assistants[0]['id']}/comparisons", Json, body)["id"]
    wait_for(client, f"test-runs/{run_id}", as_json)
    ending = client.call("GET", f"comparisons/{run_id}", _Ending)
    if ending.status is not RunStatus.FINISHED:
        said = f"The comparison was {ending.status}, so it gives no rates."
        raise RemoteError(" ".join(filter(None, (said, ending.message, ending.url))))
    return client.call("GET", f"comparisons/{run_id}", VariantComparison), ending.url
