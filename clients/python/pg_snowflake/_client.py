"""The client for threads, and what it shares with the one for asyncio."""

import os
from os import getpid
from time import sleep
from typing import Any
from weakref import WeakSet, finalize

from ._driver import reserve_by_psycopg
from ._errors import ClosedError, SetupError
from ._holder import Holder, Reserve, now_ms
from ._layout import Fields


class Base:
    def __init__(self, source: str | Reserve, schema: str | None, timeout: float) -> None:
        if not (isinstance(source, str) or callable(source)):
            raise SetupError(f"cannot connect to a {type(source).__name__}\n"
                             "Give a connection string or a function.")
        if not 0 < timeout <= 3600:
            raise SetupError(f"the timeout is {timeout}\nGive seconds, above 0 and up to 3600.")
        self._arguments: tuple[object, str | None, float] = source, schema, timeout
        self._reserve = source if callable(source) else reserve_by_psycopg(source, schema, timeout)
        self._is_closed = False
        # By process, since a fork in C, such as uWSGI's, does not run Python's hooks.
        self._holders: dict[int, Holder] = {}
        _clients.add(self)
        finalize(self, _abandon, self._holders)

    def close(self) -> None:
        """Stops renewing. The shard is free again when its span ends."""
        self._is_closed = True
        if holder := self._holders.get(getpid()):
            holder.close()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy reserves a span of its own."""
        return type(self), self._arguments

    def _holder(self) -> Holder:
        if self._is_closed:
            raise ClosedError("the client is closed\nConnect anew.")
        pid = getpid()
        for ancestor in set(self._holders) - {pid}:
            self._holders.pop(ancestor, None)
        return self._holders.setdefault(pid, Holder(self._reserve, self._arguments[2]))


_clients: WeakSet[Base] = WeakSet()


def _abandon(holders: dict[int, Holder]) -> None:
    """The collector may run this anywhere, so it takes no lock."""
    for holder in holders.values():
        holder.is_closed = True


def _forget_spans() -> None:
    """In a new PID namespace, a child can have its parent's process id."""
    for client in _clients:
        _abandon(client._holders)  # gevent's threads live on in a child
        client._holders.clear()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_forget_spans)


class Client(Base):
    """Makes IDs for any thread. It first talks to the database when it is first used.

    The source is a connection string, or a function of a shard and an end_ms that calls
    snowflake_reserve with them and returns the row. The timeout is in seconds.
    """

    def __init__(self, source: str | Reserve = "", schema: str | None = None,
                 timeout: float = 10) -> None:
        super().__init__(source, schema, timeout)

    def next_id(self) -> int:
        holder = self._holders.get(getpid()) or self._holder()
        if (id := holder.take()) is not None:
            return id
        since = now_ms()
        while True:
            id, pause = holder.take_from_new_tick(since)
            if id is not None:
                return id
            sleep(pause)

    def decode(self, id: int | str) -> Fields:
        holder, since = self._holders.get(getpid()) or self._holder(), now_ms()
        while holder.layout is None:
            sleep(holder.ask(since))
        return holder.layout.decode(id)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def connect(source: str | Reserve = "", schema: str | None = None, timeout: float = 10) -> Client:
    """A Client that has its first span, so that a fault in the set-up shows at once."""
    client = Client(source, schema, timeout)
    try:
        client.decode(0)
    except BaseException:
        client.close()
        raise
    return client
