"""A delivery as an e-mail, and its way to the mail server."""

import smtplib
import socket
import ssl
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from email.utils import parseaddr
from functools import cached_property
from typing import Any

from django.conf import settings
from django.core.mail import EmailMessage
from django.core.mail.backends.smtp import EmailBackend

from workbench.adapters.network import tls
from workbench.apps.notifications import failures
from workbench.apps.notifications.failures import Undelivered
from workbench.apps.notifications.models import Delivery
from workbench.apps.notifications.outbox import one_line
from workbench.core.model.effects import CannotRun
from workbench.infra.data_folder import server_address

_LONGEST_SUBJECT, _LONGEST_REPLY = 150, 200


def send_mail(delivery: Delivery, address: str) -> None:
    backend = _Backend(timeout=failures.DEADLINE_SECONDS)
    try:
        with backend.within_deadline():
            backend.send_messages([_message(delivery, address)])
    except smtplib.SMTPRecipientsRefused as error:
        raise _refused(*next(iter(error.recipients.values()))) from None
    except smtplib.SMTPResponseException as error:
        raise _refused(error.smtp_code, error.smtp_error) from None
    except ssl.SSLCertVerificationError as error:
        raise Undelivered(
            f"No secure connection to the mail server: {error.verify_message}. "
            "SSL_CERT_FILE can name your own certificate authority.",
            may_pass=True,
        ) from None
    except (OSError, CannotRun) as error:
        reason = str(getattr(error, "strerror", None) or error).rstrip(".")
        if backend.is_late.is_set() or "timed out" in reason:
            reason = f"it did not finish within {failures.DEADLINE_SECONDS:g} s"
        raise Undelivered(f"The mail server did not take it: {reason}.", may_pass=True) from None
    except ValueError:
        message = "The address, or the mail server's user or password, is not one that SMTP allows."
        raise Undelivered(message, may_pass=False) from None


def _refused(code: int, reply: str | bytes) -> Undelivered:
    text = reply.decode(errors="replace") if isinstance(reply, bytes) else reply
    message = f"The mail server answered {code}: {one_line(text, _LONGEST_REPLY)}"
    return Undelivered(message, may_pass=not 500 <= code < 600)


def _message(delivery: Delivery, address: str) -> EmailMessage:
    site, project = server_address(), delivery.project.name
    parts = (
        f"{delivery.text}.",
        delivery.note and f"> {delivery.note}",
        site + delivery.path,
        f"-- \nYou get this as a member of {project} in Casewright.\n"
        f"Choose what you are sent: {site}/account",
    )
    # A mail program would decode what stands between =? and ?= into any text at all.
    subject = one_line(f"[{project}] {delivery.text}", _LONGEST_SUBJECT).replace("=?", "= ?")
    domain = parseaddr(settings.DEFAULT_FROM_EMAIL)[1].rpartition("@")[2].encode("idna").decode()
    headers = {
        # The same at every try, so that a mailbox can drop a second copy.
        "Message-ID": f"<{delivery.pk}@{domain}>",
        "Auto-Submitted": "auto-generated",
        "X-Auto-Response-Suppress": "All",
    }
    body = "\n\n".join(filter(None, parts)) + "\n"
    return EmailMessage(subject, body, to=[address], headers=headers)


class _Backend(EmailBackend):
    """Django's, with one deadline for the whole exchange. Its own timeout is for each read."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self.is_late = threading.Event()
        self._clients: list[smtplib.SMTP] = []

    @cached_property
    def ssl_context(self) -> ssl.SSLContext:
        return tls()

    @property
    def connection_class(self) -> Any:
        kind: Any = smtplib.SMTP_SSL if self.use_ssl else smtplib.SMTP

        def connect(*arguments: Any, **options: Any) -> Any:
            # Noted first, since making a client already waits for the server's greeting.
            self._clients.append(client := kind.__new__(kind))
            kind.__init__(client, *arguments, **options)
            return client

        return connect

    @contextmanager
    def within_deadline(self) -> Iterator[None]:
        is_over = threading.Event()

        def watch() -> None:
            pause: float = failures.DEADLINE_SECONDS
            # Again and again, since connecting and STARTTLS each bring a new socket.
            while not is_over.wait(pause):
                self.is_late.set()
                pause = 0.05
                for sock in filter(None, (client.sock for client in self._clients)):
                    with suppress(OSError):
                        socket.socket.shutdown(sock, socket.SHUT_RDWR)  # beneath TLS

        threading.Thread(target=watch, name="mail deadline", daemon=True).start()
        try:
            yield
        finally:
            is_over.set()
            for client in self._clients:
                client.close()
