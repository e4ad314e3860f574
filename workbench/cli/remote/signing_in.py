"""`login` and `auth status`."""

import getpass
import os
import sys
from typing import Any

from workbench.cli.output import print_json, say
from workbench.cli.remote import credentials
from workbench.cli.remote.client import Client
from workbench.cli.remote.errors import RemoteError

_LOCAL = "http://127.0.0.1:8000"


def login(url: str | None, key: str | None, as_json: bool) -> None:
    url = credentials.server_url(url or os.environ.get("CASEWRIGHT_URL") or _LOCAL)
    key = (key or os.environ.get("CASEWRIGHT_API_KEY") or _ask_for_key(url)).strip()
    if not key:
        raise RemoteError("No key was given. `casewright manage create_key USER` makes one.")
    offered = credentials.Credentials(url, key)
    identity = Client(offered).call("GET", "me", dict[str, Any])
    credentials.remember(offered)
    _show(url, identity, as_json)


def status(as_json: bool) -> None:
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
