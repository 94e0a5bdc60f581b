"""The client for threads, and what it shares with the one for asyncio."""

import os
from collections.abc import Callable
from functools import partial
from os import getpid
from typing import Any, cast
from weakref import WeakSet

from ._clock import now_ms, sleep
from ._conninfo import read_conninfo
from ._driver import Driver
from ._errors import ClosedError, SetupError
from ._holder import Holder, MakeReserve, Reserve, T
from ._layout import Fields, Layout


class _Family:
    """A client and its unpickled copies. In each process they share one holder."""

    def __init__(self, make_reserve: MakeReserve) -> None:
        self.name = os.urandom(16)
        self.make_reserve = make_reserve
        self.clients: WeakSet[Base] = WeakSet()
        # By process, since a fork in C, such as uWSGI's, does not run Python's hooks.
        self.holders: dict[int, Holder] = {}
        _families.add(self)


_families: WeakSet[_Family] = WeakSet()
_pickled: dict[bytes, _Family] = {}  # they outlive their clients, for the next task's copy


class Base:
    _holders: dict[int, Holder]  # the family's, until this client is closed

    def __init__(self, source: str | Reserve, schema: str | None, timeout: float) -> None:
        if not (isinstance(source, str) or callable(source)):
            raise SetupError(f"cannot connect to a {type(source).__name__}\n"
                             "Give a connection string or a function.")
        if not 0 < timeout <= 3600:
            raise SetupError(f"the timeout is {timeout}\nGive seconds, above 0 and up to 3600.")
        self._arguments: tuple[object, str | None, float] = source, schema, timeout
        self._is_closed = False
        if callable(source):
            self._join(_Family(self._adapt(source, timeout)))
        else:
            self._join(_Family(partial(Driver, read_conninfo(source), schema, timeout)))

    def close(self) -> None:
        """Stops renewing. The shard is free again when its span ends."""
        # It takes no lock, so a signal handler may call it.
        self._is_closed, self._holders = True, {}
        self._family.clients.discard(self)
        if holder := self._family.holders.get(getpid()):
            holder.ring()

    def __reduce__(self) -> tuple[Any, ...]:
        """No span is pickled: another process reserves its own."""
        _pickled[self._family.name] = self._family
        return type(self), self._arguments, self._family.name

    def __setstate__(self, name: bytes) -> None:
        self._family.name = name
        self._join(_pickled.setdefault(name, self._family))

    def _adapt(self, reserve: Any, timeout: float) -> MakeReserve:
        return lambda is_wanted: cast(Reserve, reserve)

    def _join(self, family: _Family) -> None:
        self._family, self._holders = family, family.holders
        family.clients.add(self)

    def _known_layout(self) -> Layout | None:
        """A closed client still decodes."""
        holder = self._family.holders.get(getpid())
        return holder.layout()[0] if holder else None

    def _holder(self) -> Holder:
        family, pid = self._family, getpid()
        if self._is_closed:
            raise ClosedError("the client is closed\nCreate a new client.")
        for ancestor in set(family.holders) - {pid}:
            family.holders.pop(ancestor, None)
        return family.holders.setdefault(
            pid, Holder(family.make_reserve, self._arguments[2], family.clients))


def _forget_spans() -> None:
    """In a new PID namespace, a child can have its parent's process id."""
    for family in _families:
        for holder in family.holders.values():
            holder.clients = ()  # gevent's threads live on in a child
        family.holders.clear()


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
        id = (self._holders.get(getpid()) or self._holder()).take()
        return self._until(Holder.new_id) if id is None else id

    def decode(self, id: int | str) -> Fields:
        return (self._known_layout() or self._until(Holder.layout)).decode(id)

    def __enter__(self) -> "Client":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _until(self, step: Callable[[Holder], tuple[T | None, float]]) -> T:
        since = now_ms()
        while True:
            result, pause = (self._holders.get(getpid()) or self._holder()).attempt(step, since)
            if result is not None:
                return result
            sleep(pause)


def connect(source: str | Reserve = "", schema: str | None = None, timeout: float = 10) -> Client:
    """A Client that has its first span, so that a fault in the set-up shows at once."""
    client = Client(source, schema, timeout)
    try:
        client.decode(0)
    except BaseException:
        client.close()
        raise
    return client
