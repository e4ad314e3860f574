"""`serve` and `manage`. Django is imported only once one of them runs."""

import errno
import os
import sys
from typing import TYPE_CHECKING, Annotated

import typer

from workbench.cli.output import AsJson, fail, print_json

if TYPE_CHECKING:
    import socket


def serve(
    host: Annotated[str, typer.Option(help="The address to listen on.")] = "127.0.0.1",
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free port.")] = 8000,
    as_json: AsJson = False,
) -> None:
    """Start the workbench: pages, API and worker. The first start sets everything up."""
    listener = _listen(host, port, as_json)
    _set_up_django(as_json)

    from django.core.checks import run_checks
    from django.db import Error as DatabaseError

    from workbench.config import serving
    from workbench.infra.data_folder import data_folder

    if faults := run_checks(tags=["casewright"]):
        fail(" ".join(f"{fault.msg} {fault.hint}" for fault in faults), as_json)

    def announce(url: str, link: str | None) -> None:
        if as_json:
            print_json({"url": url, "signinLink": link, "data": str(data_folder())})
        else:
            print(f"Casewright is running at {url}, with its data in {data_folder()}.")
            if link:
                print(f"\nSign in with this link, which works once:\n\n    {link}\n")
            print("Press Ctrl-C to stop.")
        sys.stdout.flush()

    try:
        serving.serve(listener, host, announce)
    except DatabaseError as error:
        fail(f"Cannot use the database: {error}", as_json)
    # A request that is waiting for a run has a thread that a normal exit would wait for.
    sys.stderr.flush()
    os._exit(0)


def manage(context: typer.Context) -> None:
    """Run a server's command: create_key, signin_link, backup, restore, and Django's own."""
    as_json = "--json" in context.args
    _set_up_django(as_json)

    from django.core.management import execute_from_command_line

    execute_from_command_line(["casewright manage", *context.args])


def _listen(host: str, port: int, as_json: bool) -> "socket.socket":
    """Bind before anything slow, so that a port that is taken is reported at once."""
    import socket

    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        return socket.create_server((host, port), family=family, backlog=512)
    except OSError as error:
        if error.errno == errno.EADDRINUSE:
            fail(f"Port {port} is in use. Stop what uses it, or pick another with --port.", as_json)
        fail(f"Cannot listen on {host}, port {port}: {error.strerror}.", as_json)


def _set_up_django(as_json: bool) -> None:
    import django
    from django.core.exceptions import ImproperlyConfigured

    from workbench.config.startup import configure
    from workbench.infra.data_folder import data_folder

    try:
        configure()
    except OSError as error:
        fail(
            f"Cannot use {data_folder()} as the data folder: {error.strerror}. "
            "Set CASEWRIGHT_DATA to a folder that you can write to.",
            as_json,
        )
    try:
        django.setup()
    except ImproperlyConfigured as error:
        fail(str(error), as_json)
