"""Open pages all refetch at the same moment, and each request takes a connection to PostgreSQL."""

import asyncio
from collections.abc import Awaitable, Callable

from workbench.config.origins import Receive, Scope, Send

AT_ONCE = 8
# One that waits for something slow gives up its turn, so that it cannot hold up every page.
_LONGEST_TURN_SECONDS = 5


class RefetchesTakeTurns:
    """Lets a few through at a time. Page loads, saves and the API never wait behind them."""

    def __init__(self, inner: Callable[[Scope, Receive, Send], Awaitable[None]]) -> None:
        self._inner = inner
        self._turns = asyncio.Semaphore(AT_ONCE)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["method"] != "GET" or (b"hx-request", b"true") not in scope["headers"]:
            return await self._inner(scope, receive, send)
        async with asyncio.TaskGroup() as group, self._turns:
            answering = group.create_task(self._answer(scope, receive, send))
            await asyncio.wait([answering], timeout=_LONGEST_TURN_SECONDS)
        return None

    async def _answer(self, scope: Scope, receive: Receive, send: Send) -> None:
        await self._inner(scope, receive, send)
