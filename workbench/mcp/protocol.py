"""One request, handed to the SDK.

The SDK reads and writes numbers as floats. So a call's arguments are read again from the request's
own bytes, and its structured content is put into the response by our codec.
"""

from importlib.metadata import version
from typing import Any

import msgspec
from channels.db import database_sync_to_async
from django.conf import settings
from mcp import types
from mcp.server.context import ServerRequestContext
from mcp.server.lowlevel import Server
from mcp.server.streamable_http_manager import StreamableHTTPSessionManager
from starlette.datastructures import MutableHeaders
from starlette.types import Message, Receive, Scope, Send

from workbench.apps.accounts.actor import Actor
from workbench.core.language.codec import BadValue, from_json, to_json
from workbench.mcp import catalogue
from workbench.mcp.tool import Tool, ToolAnswer, ToolEffect

_VERSION = version("casewright")


def _described(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(
        title=tool.title,
        read_only_hint=tool.effect is ToolEffect.NOTHING,
        destructive_hint=tool.effect in (ToolEffect.REPLACES, ToolEffect.REACHES_OUT),
        idempotent_hint=tool.effect in (ToolEffect.NOTHING, ToolEffect.REPLACES),
        open_world_hint=tool.effect is ToolEffect.REACHES_OUT,
    )
    return types.Tool(
        name=tool.name,
        title=tool.title,
        description=tool.description,
        input_schema=tool.schema,
        annotations=hints,
    )


_DESCRIBED = {name: _described(tool) for name, tool in catalogue.TOOLS.items()}


class Exchange:
    def __init__(self, actor: Actor, site: str) -> None:
        self._actor, self._site = actor, site
        self._answer: ToolAnswer | None = None

    async def serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        server = Server(
            "casewright",
            title="Casewright",
            version=_VERSION,
            instructions=catalogue.INSTRUCTIONS,
            on_list_tools=self._list_tools,
            on_call_tool=self._call_tool,
        )
        # Daphne sends no lifespan events, and a manager with no sessions is cheap to start.
        manager = StreamableHTTPSessionManager(
            server,
            json_response=True,
            stateless=True,
            max_request_body_size=settings.DATA_UPLOAD_MAX_MEMORY_SIZE,
        )
        sent: list[Message] = []

        async def keep(message: Message) -> None:
            sent.append(message)

        async with manager.run():
            await manager.handle_request(scope, receive, keep)
        if sent:
            start, *parts = sent
            body = self._with_data(b"".join(part.get("body", b"") for part in parts))
            MutableHeaders(scope=start)["content-length"] = str(len(body))
            await send(start)
            await send({"type": "http.response.body", "body": body})

    async def _list_tools(
        self, context: ServerRequestContext[Any], params: types.PaginatedRequestParams | None
    ) -> types.ListToolsResult:
        return types.ListToolsResult(
            tools=[_DESCRIBED[tool.name] for tool in catalogue.offered(self._actor)]
        )

    async def _call_tool(
        self, context: ServerRequestContext[Any], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        assert context.request is not None
        body = await context.request.body()
        answer: ToolAnswer = await database_sync_to_async(self._call)(params.name, body)
        self._answer = answer
        text = types.TextContent(type="text", text=answer.text)
        return types.CallToolResult(content=[text], is_error=answer.is_error)

    def _call(self, name: str, body: bytes) -> ToolAnswer:
        try:
            arguments = from_json(body)["params"].get("arguments") or {}
        except BadValue as error:
            return catalogue.failure("bad-json", f"The arguments cannot be read: {error}.")
        return catalogue.call(self._actor, name, arguments, self._site)

    def _with_data(self, body: bytes) -> bytes:
        if self._answer is None:
            return body
        response = msgspec.json.decode(body)
        if "result" in response:
            response["result"]["structuredContent"] = self._answer.data
        return to_json(response)
