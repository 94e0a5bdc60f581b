"""The client for asyncio. It waits by awaiting, and its network calls never block the loop."""

import asyncio
from collections.abc import Awaitable, Callable
from os import getpid

from ._client import Base
from ._holder import now_ms
from ._layout import Fields

__all__ = ["Client", "connect"]

AsyncReserve = Callable[[int | None, int | None], Awaitable[object]]


class _Bridge:
    """Lets the renewing thread run a coroutine in the loop that last used the client."""

    loop: asyncio.AbstractEventLoop

    def __init__(self, reserve: AsyncReserve, timeout: float) -> None:
        self._reserve, self._timeout = reserve, timeout

    def __call__(self, shard: int | None, end_ms: int | None) -> object:
        async def run() -> object:
            return await self._reserve(shard, end_ms)

        if not self.loop.is_running():
            raise RuntimeError("the event loop is not running")
        future = asyncio.run_coroutine_threadsafe(run(), self.loop)
        try:
            return future.result(self._timeout)
        finally:
            future.cancel()


class Client(Base):
    """As pg_snowflake.Client, but a function that is given as the source is awaited."""

    def __init__(self, source: str | AsyncReserve = "", schema: str | None = None,
                 timeout: float = 10) -> None:
        super().__init__(_Bridge(source, timeout) if callable(source) else source, schema, timeout)
        self._arguments = source, schema, timeout

    async def next_id(self) -> int:
        holder = self._holders.get(getpid()) or self._holder()
        if (id := holder.take()) is not None:
            return id
        self._note_loop()
        # Even a caller that awaits nothing else lets other tasks run, once a tick.
        await asyncio.sleep(0)
        since = now_ms()
        while True:
            id, pause = holder.take_from_new_tick(since)
            if id is not None:
                return id
            await asyncio.sleep(pause)

    async def decode(self, id: int | str) -> Fields:
        holder = self._holders.get(getpid()) or self._holder()
        since = now_ms()
        self._note_loop()
        while holder.layout is None:
            await asyncio.sleep(holder.ask(since))
        return holder.layout.decode(id)

    async def __aenter__(self) -> "Client":
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def _note_loop(self) -> None:
        if isinstance(self._reserve, _Bridge):
            self._reserve.loop = asyncio.get_running_loop()


async def connect(source: str | AsyncReserve = "", schema: str | None = None,
                  timeout: float = 10) -> Client:
    """A Client that has its first span, so that a fault in the set-up shows at once."""
    client = Client(source, schema, timeout)
    try:
        await client.decode(0)
    except BaseException:
        client.close()
        raise
    return client
