"""How a task reaches a worker, and an event the sockets, from whichever process we are in.

Neither has to arrive. The database holds what is owed and the sweeper queues it again, and a page
that missed an event catches up with the next.
"""

import logging
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any

from asgiref.sync import async_to_sync
from channels.layers import get_channel_layer
from django.conf import settings
from django.db import transaction

log = logging.getLogger(__name__)

Event = dict[str, Any]

# Somebody's request is waiting, so there is one short try. Celery's own would go on for seconds.
_ONE_TRY = {"max_retries": 0, "socket_connect_timeout": 2, "socket_timeout": 2}
_SENDERS = 32


def _to_broker(task: str, argument: int | str) -> None:
    # A memory broker in a process that has no worker would only fill up.
    if settings.REDIS_URL:
        from workbench.infra.task_queue import app

        with _senders().acquire(block=True) as sender:
            app.send_task(task, (argument,), producer=sender, retry=False)


@cache
def _senders() -> Any:
    from kombu.pools import ProducerPool

    from workbench.infra.task_queue import app

    broker = app.connection_for_write(transport_options=_ONE_TRY)
    return ProducerPool(broker.Pool(_SENDERS), limit=_SENDERS)  # type: ignore[no-untyped-call]


def _to_layer(group: str, event: Event) -> None:
    async_to_sync(get_channel_layer().group_send)(group, event)


@dataclass
class Routes:
    """Where tasks and events are sent. The defaults suit Redis. Without it, `casewright serve`
    points them at its pipe."""

    task: Callable[[str, int | str], None] = _to_broker
    event: Callable[[str, Event], None] = _to_layer


routes = Routes()


def enqueue(task: str, argument: int | str) -> None:
    """Queue a Celery task, once the current transaction has committed."""

    def send() -> None:
        try:
            routes.task(task, argument)
        except Exception as error:
            log.warning("Could not queue %s, so the sweeper will: %s", task, error)

    transaction.on_commit(send)


def publish(group: str, event: Event) -> None:
    try:
        routes.event(group, event)
    except Exception as error:
        log.warning("Could not tell open pages of a change: %s", error)
