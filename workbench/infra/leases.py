"""Leases: one process at a time works on a row, and only while it shows that it is alive.

A lease is taken by compare-and-set, so of two takers one wins. It lasts a TERM, and a thread renews
it for as long as the process lives. Where a row can be leased again, each lease has the next number
(a fencing token), so a holder that was given up for dead finds that its writes match no row.

A lease that has lapsed stays good until someone acts on the lapse. What that means, be it trying
again or giving up, is for the row's app to say.
"""

import logging
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from datetime import datetime, timedelta
from typing import Any, NamedTuple

from django.conf import settings
from django.db import Error as DatabaseError
from django.db import connections
from django.db.models import Q, QuerySet
from django.utils import timezone

log = logging.getLogger(__name__)

TERM = timedelta(seconds=settings.LEASE_SECONDS)


class LeaseLost(Exception):
    """This process was taken for dead, or its work was ended, so it may write no more."""


class Lease(NamedTuple):
    """`row` finds the leased row for as long as this lease is good, and nothing after that."""

    row: QuerySet[Any]
    due_field: str

    def renew(self) -> bool:
        return bool(self.row.update(**{self.due_field: deadline()}))

    def check(self) -> None:
        """Call it in the transaction that writes: renewing locks the row until that commits."""
        if not self.renew():
            raise LeaseLost

    def release(self, **fields: Any) -> None:
        self.row.update(**{self.due_field: None}, **fields)

    @contextmanager
    def kept_alive(self) -> Iterator[None]:
        """Renew it while the block runs, however slow the work is."""
        over = threading.Event()

        def keep_renewing() -> None:
            while not over.wait(TERM.total_seconds() / 4):
                try:
                    self.renew()
                except DatabaseError as error:
                    log.warning("Could not renew a lease: %s", error)
                finally:
                    connections.close_all()

        threading.Thread(target=keep_renewing, name="lease", daemon=True).start()
        try:
            yield
        finally:
            over.set()


class LeaseFields(NamedTuple):
    """Where a model keeps its leases: a held row's `state`, the lease's number, and its end."""

    state: Mapping[str, Any] = {}
    token: str = ""
    due: str = "due_at"

    def take(self, row: QuerySet[Any], free: Q, **also: Any) -> Lease | None:
        """None unless the row is `free`. Any earlier lease with a token is void from here on."""
        offered, number = row.filter(free), 0
        if self.token:
            if (last := offered.values_list(self.token, flat=True).first()) is None:
                return None
            offered, number = offered.filter(**{self.token: last}), last + 1
            also[self.token] = number
        is_taken = offered.update(**self.state, **{self.due: deadline()}, **also)
        return self.held(row, number) if is_taken else None

    def held(self, row: QuerySet[Any], number: int = 0) -> Lease:
        """The lease that this process has already, as on a row that it made with a `deadline`."""
        fence = {self.token: number} if self.token else {}
        return Lease(row.filter(**self.state, **fence).exclude(**{self.due: None}), self.due)


def deadline() -> datetime:
    return timezone.now() + TERM


def lapsed(due_field: str = "due_at") -> Q:
    return Q(**{f"{due_field}__lte": timezone.now()})
