"""The client for asyncio. It waits by awaiting, and its network calls never block the loop."""

import asyncio
import threading
import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from inspect import isbuiltin
from os import getpid

from ._client import Base
from ._clock import monotonic, now_ms, sleep
from ._driver import REQUEST_SHARE
from ._errors import Postponed
from ._holder import Holder, MakeReserve, Reserve, T
from ._layout import Fields

__all__ = ["Client", "connect"]

AsyncReserve = Callable[[int | None, int | None], Awaitable[object]]


class _Bridge:
    """Lets the renewing thread run a coroutine in the loop that last used the client."""

    _loop: asyncio.AbstractEventLoop

    def __init__(self, reserve: AsyncReserve, timeout: float) -> None:
        self._reserve, self._limit = reserve, timeout * REQUEST_SHARE
        self._to_start: dict[asyncio.AbstractEventLoop, Callable[[], None]] = {}

    def __call__(self, is_wanted: Callable[[], bool]) -> Reserve:
        return partial(self._run, is_wanted)

    def visit(self) -> None:
        """From within a loop. Starts the request that waits for it."""
        loop = self._loop = asyncio.get_running_loop()
        if start := self._to_start.pop(loop, None):
            start()

    def _run(self, is_wanted: Callable[[], bool], shard: int | None, end_ms: int | None) -> object:
        loop, has_ended = self._loop, threading.Event()
        tasks: list[asyncio.Future[object]] = []

        async def run() -> object:
            return await self._reserve(shard, end_ms)

        def start() -> None:
            tasks.append(loop.create_task(run()))
            tasks[0].add_done_callback(note_end)

        def note_end(task: asyncio.Future[object]) -> None:
            if not task.cancelled():
                task.exception()  # or asyncio would log it
            has_ended.set()

        def soon(action: Callable[[], object]) -> None:
            with suppress(RuntimeError):  # the loop is closed
                loop.call_soon_threadsafe(action)

        # Between two calls of asyncio.run there is no loop. The next caller brings one.
        if not loop.is_running():
            raise Postponed
        # A caller starts the task, or else a timer: a loop that is shutting down would orphan it.
        self._to_start[loop] = start
        soon(lambda: loop.call_later(0.05, self.visit))
        until, is_canceled = monotonic() + self._limit, False
        # A canceled task is waited for too, so that there is one request at a time.
        while not has_ended.wait(0.02):
            is_running = loop.is_running()
            if not is_canceled and not (is_running and is_wanted() and monotonic() < until):
                if self._to_start.pop(loop, None):
                    raise Postponed
                soon(lambda: tasks[0].cancel())
                is_canceled = True
            if not is_running:
                raise Postponed
        if is_canceled and monotonic() >= until:
            raise OSError(f"no reply within {self._limit:.1f} s")
        if is_canceled or tasks[0].cancelled():
            raise Postponed
        return tasks[0].result()


class Client(Base):
    """As pg_snowflake.Client, but a function that is given as the source is awaited."""

    def __init__(self, source: str | AsyncReserve = "", schema: str | None = None,
                 timeout: float = 10) -> None:
        super().__init__(source, schema, timeout)

    async def next_id(self) -> int:
        if (id := (self._holders.get(getpid()) or self._holder()).take()) is not None:
            return id
        # Even a caller that awaits nothing else lets other tasks run, once a tick.
        await asyncio.sleep(0)
        return await self._until(Holder.new_id)

    async def decode(self, id: int | str) -> Fields:
        layout = self._known_layout()
        if layout is None:
            layout = await self._until(Holder.layout)
        return layout.decode(id)

    async def __aenter__(self) -> "Client":
        return self

    async def __aexit__(self, *_: object) -> None:
        self.close()

    def _adapt(self, reserve: AsyncReserve, timeout: float) -> MakeReserve:
        return _Bridge(reserve, timeout)

    async def _until(self, step: Callable[[Holder], tuple[T | None, float]]) -> T:
        since = now_ms()
        while True:
            if isinstance(bridge := self._family.make_reserve, _Bridge):
                bridge.visit()
            result, pause = (self._holders.get(getpid()) or self._holder()).attempt(step, since)
            if result is not None:
                return result
            # Under freezegun the loop's clock stands still, and its timers never fire.
            is_frozen = not isbuiltin(time.monotonic)
            await (asyncio.to_thread(sleep, pause) if is_frozen else asyncio.sleep(pause))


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
