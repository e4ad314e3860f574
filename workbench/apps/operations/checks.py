"""System checks of the server's variables. Each says what to set instead."""

import os
from collections.abc import Iterator
from typing import Any
from urllib.parse import urlsplit

from django.conf import settings
from django.core import checks

from workbench.infra.data_folder import data_folder
from workbench.infra.mail_server import mail_faults
from workbench.infra.sign_on import sign_on_faults
from workbench.infra.variables import networks, whole_number

TAG = "casewright"

_NUMBERS = (
    "CASEWRIGHT_ANALYSIS_SECONDS",
    "CASEWRIGHT_LEASE_SECONDS",
    "CASEWRIGHT_MAX_REQUEST_MB",
    "CASEWRIGHT_RETENTION_DAYS",
    "CASEWRIGHT_WORKER_PROCESSES",
)


def check_variables(**_: Any) -> list[checks.Error]:
    return [
        checks.Error(
            f"{name} cannot be read.", f"Set it to {wanted}, or unset it.", id=f"{TAG}.E001"
        )
        for name, is_good, wanted in _variables()
        if os.environ.get(name) and not is_good
    ] + [checks.Error(*fault, id=f"{TAG}.E010") for fault in (*sign_on_faults(), *mail_faults())]


def _variables() -> Iterator[tuple[str, bool, str]]:
    for name in _NUMBERS:
        yield name, whole_number(name) is not None, "a whole number from 1 to 100000"
    name = "CASEWRIGHT_TRUSTED_PROXIES"
    yield name, bool(networks(name)), "addresses or networks, such as 127.0.0.1,10.0.0.0/8"
    name = "CASEWRIGHT_LOG_FORMAT"
    yield name, os.environ.get(name) in ("text", "json"), "text or json"
    public = urlsplit(settings.PUBLIC_URL)
    is_site = public.scheme in ("http", "https") and bool(public.hostname) and not public.path
    yield "CASEWRIGHT_PUBLIC_URL", is_site, "an address with no path, such as https://cases.example"
    is_redis = settings.REDIS_URL.startswith(("redis://", "rediss://"))
    yield "REDIS_URL", is_redis, "an address such as redis://host:6379/0"


def check_deployment(**_: Any) -> list[checks.CheckMessage]:
    return [
        checks.Warning(message, hint, id=f"{TAG}.W{number:03}")
        for number, (applies, message, hint) in enumerate(_risks(), 1)
        if applies
    ]


def _risks() -> Iterator[tuple[bool, str, str]]:
    yield (
        not settings.PUBLIC_URL.startswith("https://"),
        "Passwords, keys and cookies travel unencrypted.",
        "Put a TLS proxy in front, and set CASEWRIGHT_PUBLIC_URL to its https address.",
    )
    yield (
        bool(os.environ.get("DATABASE_URL")) and not os.environ.get("CASEWRIGHT_SECRET_KEY"),
        "The secret key is in this machine's data folder, so another machine would make its own.",
        "Set CASEWRIGHT_SECRET_KEY, for every process, to the text of the file secret-key.",
    )
    yield (
        any(network.prefixlen == 0 for network in settings.TRUSTED_PROXIES),
        "Every address counts as a proxy, so no visitor's own address is known.",
        "Name only your proxies in CASEWRIGHT_TRUSTED_PROXIES.",
    )
    database = data_folder() / "casewright.sqlite3"
    yield (
        database.exists() and all(p.stat().st_mode & 0o005 for p in (database, database.parent)),
        "Every user of this machine can read the database.",
        f"Run: chmod 700 {data_folder()}",
    )
