"""Tells an open page that its project changed: over a WebSocket, or as server-sent events.

Messages name only what changed. The page fetches the rest, so a missed message loses nothing.
"""

import json
from collections.abc import AsyncIterator, Mapping
from contextlib import suppress
from typing import Any

from autobahn.exception import Disconnected
from channels.db import database_sync_to_async
from channels.generic.websocket import AsyncWebsocketConsumer
from django.db import connection
from django.http import HttpRequest, HttpResponseBase, StreamingHttpResponse
from django.urls import path
from django.views.decorators.http import require_GET

from workbench.apps.accounts.actor import Actor
from workbench.apps.accounts.errors import Refusal
from workbench.apps.projects.events import Topic, group_name, listen
from workbench.apps.projects.models import Project
from workbench.apps.projects.queries import get_project
from workbench.web.access import in_project


def _visible(actor: Actor, name: str) -> int | None:
    try:
        return get_project(actor, name).pk
    except Refusal:
        return None


async def _shut_out(actor: Actor, name: str, event: Mapping[str, Any]) -> bool:
    if Topic.MEMBERS not in event["topics"]:
        return False
    return await database_sync_to_async(_visible)(actor, name) is None


def _message(event: Mapping[str, Any]) -> str:
    return json.dumps({"topics": event["topics"], "runs": event["runs"]})


class ProjectSocket(AsyncWebsocketConsumer):  # type: ignore[misc]
    async def connect(self) -> None:
        user, self.project = self.scope["user"], self.scope["url_route"]["kwargs"]["project"]
        self.actor = Actor(user)
        key = user.is_authenticated and await database_sync_to_async(_visible)(
            self.actor, self.project
        )
        if not key:
            await self.close()
            return
        # The base class leaves these groups when the socket closes.
        self.groups = [group_name(key)]
        await self.channel_layer.group_add(self.groups[0], self.channel_name)
        await self.accept()

    async def receive(self, text_data: str | None = None, bytes_data: bytes | None = None) -> None:
        """The page's heartbeat. Membership of a group expires, so it is renewed."""
        await self.channel_layer.group_add(self.groups[0], self.channel_name)

    async def project_changed(self, event: Mapping[str, Any]) -> None:
        if await _shut_out(self.actor, self.project, event):
            await self.close()
        else:
            # A page may be closing just then, and Daphne only says so afterwards.
            with suppress(Disconnected):
                await self.send(_message(event))


@in_project
@require_GET
def event_stream(request: HttpRequest, actor: Actor, project: Project) -> HttpResponseBase:
    if not connection.in_atomic_block:
        # The stream can stay open for days, and each would hold a connection to the database.
        connection.close()

    async def lines() -> AsyncIterator[str]:
        yield "retry: 2000\n\n"
        async for event in listen(project.pk):
            if event and await _shut_out(actor, project.name, event):
                return
            yield f"data: {_message(event)}\n\n" if event else ": still here\n\n"

    headers = {"X-Accel-Buffering": "no"}
    return StreamingHttpResponse(lines(), content_type="text/event-stream", headers=headers)


websocket_urlpatterns = [path("live/<str:project>/socket", ProjectSocket.as_asgi())]
