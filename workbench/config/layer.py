"""Channels on Redis, for pages that outlive it. Redis comes back knowing none of its groups."""

import asyncio
import logging
from contextlib import suppress
from typing import Any

from channels_redis.core import RedisChannelLayer
from django.conf import settings
from redis import RedisError

from workbench.apps.projects.events import Topic
from workbench.infra.bus import Event

log = logging.getLogger(__name__)

_AWAY = (RedisError, OSError)
_ANYTHING: Event = {"type": "project.changed", "topics": sorted(map(str, Topic)), "runs": []}


class RejoiningLayer(RedisChannelLayer):  # type: ignore[misc]
    """A channel layer that outlives Redis. While Redis is away, and once more when it is back,
    listeners hear that anything changed."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        self._members: set[tuple[str, str]] = set()
        self._is_lost = False

    async def group_add(self, group: str, channel: str) -> None:
        self._members.add((group, channel))
        try:
            await super().group_add(group, channel)
        except _AWAY as error:
            self._lose(error)

    async def group_discard(self, group: str, channel: str) -> None:
        self._members.discard((group, channel))
        with suppress(*_AWAY):
            await super().group_discard(group, channel)

    async def receive_single(self, channel: str) -> Any:
        """One listener at a time calls this, and the base class hands the event to those named."""
        if not self._is_lost:
            try:
                return await super().receive_single(channel)
            except _AWAY as error:
                self._lose(error)
        await asyncio.sleep(settings.SWEEP_SECONDS)
        with suppress(*_AWAY):
            joined: set[tuple[str, str]] = set()
            while owed := self._members - joined:
                for member in owed:
                    await super().group_add(*member)
                joined |= owed
            self._is_lost = False
        return list({listener for _, listener in self._members}), _ANYTHING

    def _lose(self, error: Exception) -> None:
        if not self._is_lost:
            log.warning("Redis is away, so open pages are told to look for themselves: %s", error)
        self._is_lost = True
