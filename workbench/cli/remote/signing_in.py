"""`login` and `auth status`."""

import getpass
import os
import sys
from typing import Annotated, Any

import typer

from workbench.cli.output import AsJson, print_json, say
from workbench.cli.remote import credentials
from workbench.cli.remote.client import Client
from workbench.cli.remote.errors import RemoteError

auth = typer.Typer(help="Who you are signed in as.", no_args_is_help=True)

_LOCAL = "http://127.0.0.1:8000"


def login(
    address: Annotated[str | None, typer.Argument(metavar="[URL]", help="The server.")] = None,
    url: Annotated[str | None, typer.Option(hidden=True)] = None,
    key: Annotated[str | None, typer.Option(help="An API key. Asked for if not given.")] = None,
    as_json: AsJson = False,
) -> None:
    """Check an API key with a server, and remember both."""
    url = credentials.server_url(address or url or os.environ.get("CASEWRIGHT_URL") or _LOCAL)
    key = (key or os.environ.get("CASEWRIGHT_API_KEY") or _ask_for_key(url)).strip()
    if not key:
        raise RemoteError("No key was given. `casewright manage create_key USER` makes one.")
    offered = credentials.Credentials(url, key)
    identity = Client(offered).call("GET", "me", dict[str, Any])
    credentials.remember(offered)
    _show(url, identity, as_json)


@auth.command()
def status(as_json: AsJson = False) -> None:
    """Ask the server who you are. Fails if you are not signed in."""
    client = Client(credentials.current())
    _show(client.url, client.call("GET", "me", dict[str, Any]), as_json)


def _ask_for_key(url: str) -> str:
    return getpass.getpass(f"API key for {url}: ") if sys.stdin.isatty() else sys.stdin.readline()


def _show(url: str, identity: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print_json({"url": url, **identity})
        return
    key = identity["key"]
    limits = [f"{key['access']} access"]
    if key["ai"]:
        limits.append("for an AI")
    if key["automation"]:
        limits.append(f"only automation {key['automation']}")
    say(f"Signed in to {url} as {identity['user']}, key {key['prefix']} ({', '.join(limits)}).")
