"""Tells open pages that something in a project changed. Events carry no data: pages refetch."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator
from enum import StrEnum
from uuid import UUID

from channels.layers import get_channel_layer
from django.db import transaction

from workbench.apps.accounts import audit
from workbench.apps.accounts.actor import Actor
from workbench.infra import bus

_BATCH_SECONDS = 0.03
_QUIET_SECONDS = 15


class Topic(StrEnum):
    FILES = "files"
    RUNS = "runs"
    MEMBERS = "members"
    SECRETS = "secrets"
    RELEASES = "releases"
    EXECUTIONS = "executions"
    NOTICES = "notices"


def group_name(project_id: int) -> str:
    return f"project.{project_id}"


def announce(project_id: int, topic: Topic, run_id: UUID | None = None) -> None:
    """Send the news once the current transaction has committed."""
    transaction.on_commit(lambda: _batcher.add(project_id, topic, run_id))


def record_change(
    actor: Actor,
    project_id: int,
    topic: Topic,
    action: str,
    subject: str,
    run_id: UUID | None = None,
) -> None:
    """Add to the audit log, and announce it. Call it inside the transaction that does it."""
    audit.record(actor, action, subject, project_id)
    announce(project_id, topic, run_id)


async def listen(project_id: int) -> AsyncIterator[bus.Event | None]:
    """A project's events, and None after each quiet spell so that a stream can show it lives."""
    layer = get_channel_layer()
    group, channel = group_name(project_id), await layer.new_channel()
    try:
        while True:
            # Membership of a group expires, so it is renewed.
            await layer.group_add(group, channel)
            try:
                event = await asyncio.wait_for(layer.receive(channel), _QUIET_SECONDS)
            except TimeoutError:
                event = None
            yield event
    finally:
        await layer.group_discard(group, channel)


class _Batcher:
    """A throttle on events. Sends the first change at once and merges those that follow: a layer
    drops a flood."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._pending: dict[int, tuple[set[str], set[str]]] = {}
        self._sending = False

    def add(self, project_id: int, topic: Topic, run_id: UUID | None) -> None:
        with self._lock:
            topics, runs = self._pending.setdefault(project_id, (set(), set()))
            topics.add(topic.value)
            if run_id:
                runs.add(str(run_id))
            if not self._sending:
                self._sending = True
                threading.Thread(target=self._send, name="events", daemon=True).start()

    def _send(self) -> None:
        while batch := self._take():
            for project_id, (topics, runs) in batch.items():
                event = {"type": "project.changed", "topics": sorted(topics), "runs": sorted(runs)}
                bus.publish(group_name(project_id), event)
            time.sleep(_BATCH_SECONDS)

    def _take(self) -> dict[int, tuple[set[str], set[str]]]:
        with self._lock:
            batch, self._pending = self._pending, {}
            self._sending = bool(batch)
            return batch


_batcher = _Batcher()
