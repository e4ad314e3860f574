"""The mail server that the environment's variables name, and what is wrong with them."""

import os
import re
from collections.abc import Iterator
from email.utils import getaddresses
from typing import NamedTuple

from workbench.infra.variables import whole_number

_PORTS = {"starttls": 587, "tls": 465, "none": 25}
_HOST = re.compile(r"[\w.-]+|[0-9a-fA-F]*:[0-9a-fA-F:]*:[0-9a-fA-F]*")
_ADDRESS = re.compile(r"[\w.+-]+@[\w-]{1,63}(\.[\w-]{1,63})*", re.ASCII)
_LAST_PORT = 65_535


class MailServer(NamedTuple):
    host: str
    port: int
    security: str
    user: str
    password: str
    sender: str


def read_mail_server() -> MailServer:
    security = os.environ.get("CASEWRIGHT_SMTP_SECURITY", "").strip().lower() or "starttls"
    return MailServer(
        os.environ.get("CASEWRIGHT_SMTP_HOST", "").strip(),
        whole_number("CASEWRIGHT_SMTP_PORT") or _PORTS.get(security, _PORTS["starttls"]),
        security,
        os.environ.get("CASEWRIGHT_SMTP_USER", ""),
        os.environ.get("CASEWRIGHT_SMTP_PASSWORD", ""),
        os.environ.get("CASEWRIGHT_MAIL_FROM", "").strip(),
    )


def mail_faults() -> Iterator[tuple[str, str]]:
    """Each with its remedy. Without a host there are none, since no mail is sent."""
    server = read_mail_server()
    if not server.host:
        return
    senders = [address for _, address in getaddresses([server.sender])]
    has_sender = server.sender.isprintable() and len(senders) == 1
    port = whole_number("CASEWRIGHT_SMTP_PORT") or 0
    wanted = {
        "CASEWRIGHT_SMTP_HOST": (_HOST.fullmatch(server.host), "a name such as smtp.example.com"),
        "CASEWRIGHT_SMTP_PORT": (
            0 < port <= _LAST_PORT or not os.environ.get("CASEWRIGHT_SMTP_PORT"),
            "a port such as 587",
        ),
        "CASEWRIGHT_SMTP_SECURITY": (server.security in _PORTS, "starttls, tls or none"),
        "CASEWRIGHT_MAIL_FROM": (
            has_sender and _ADDRESS.fullmatch(senders[0]),
            "the sender, such as Casewright <cases@example.com>",
        ),
    }
    for name, (is_good, what) in wanted.items():
        if not is_good:
            yield f"{name} is missing, or cannot be read.", f"Set it to {what}."
    if bool(server.user) != bool(server.password) or not (server.user + server.password).isascii():
        yield (
            "CASEWRIGHT_SMTP_USER and CASEWRIGHT_SMTP_PASSWORD go together, and are ASCII.",
            "Set both, or neither.",
        )
    elif server.password and server.security == "none":
        yield (
            "CASEWRIGHT_SMTP_PASSWORD would travel unencrypted.",
            "Set CASEWRIGHT_SMTP_SECURITY to starttls or tls.",
        )
