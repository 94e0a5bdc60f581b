"""One process's generator, and the thread that renews its span."""

from collections.abc import Callable
from copy import copy
from math import inf
from threading import Event, Lock, Thread
from time import monotonic, sleep

from ._errors import ClosedError, SnowflakeError, UnavailableError, explain
from ._layout import Layout
from ._tenure import Grant, Tenure

Reserve = Callable[[int | None, int | None], object]

_LEAST_PAUSE_MS = 20  # between two requests
_RETRY_MS = 1000
_FRESH_MS = 100  # for so long a failure answers callers, without a new request


def now_ms() -> float:
    return monotonic() * 1000


class Holder:
    """No method waits: one that has no result says how many seconds to sleep."""

    def __init__(self, reserve: Reserve, timeout: float) -> None:
        self.layout: Layout | None = None
        self.is_closed = False
        self._reserve, self._timeout = reserve, timeout
        self._lock, self._wanted = Lock(), Event()
        self._thread: Thread | None = None
        self._tenure: Tenure | None = None
        self._failure: tuple[SnowflakeError, float] | None = None  # and when it was asked
        self._next_id, self._last_id, self._step = 0, -1, 1  # of the open tick
        self._open_until = -inf

    def take(self) -> int | None:
        with self._lock:
            id = self._next_id
            if id <= self._last_id and monotonic() * 1000 < self._open_until:
                self._next_id = id + self._step
                return id
        return None

    def take_from_new_tick(self, since: float) -> tuple[int | None, float]:
        with self._lock:
            now, tenure = now_ms(), self._tenure
            if self._next_id > self._last_id or now >= self._open_until:
                if tenure is None or self.is_closed:
                    return None, self._ask(since)
                if pause_ms := tenure.pause_ms(now):
                    return None, pause_ms / 1000
                if not (tick := tenure.take_tick(now)):
                    return None, self._ask(since)
                self._open(tenure.layout, *tick)
                self._open_until = tenure.tick_ends_at()
            self._next_id += self._step
            return self._next_id - self._step, 0

    def ask(self, since: float) -> float:
        with self._lock:
            return self._ask(since)

    def close(self) -> None:
        with self._lock:
            self.is_closed, self._last_id = True, -1
        self._wanted.set()

    def _open(self, layout: Layout, time_ms: int, shard: int) -> None:
        count, self._step = layout.sequence_count, layout.compose(layout.epoch_ms, 0, 1)
        # As on the server, a quiet tick's sequence carries on, so that id % 16 stays even.
        reached = count - 1 - (self._last_id - self._next_id) // self._step
        first = 0 if reached > count // 2 else reached & (count - 1) // 8
        self._next_id = layout.compose(time_ms, shard, first)
        self._last_id = layout.compose(time_ms, shard, count - 1)

    def _ask(self, since: float) -> float:
        """For a caller that has had no span since then."""
        if self.is_closed:
            raise ClosedError("the client is closed\nConnect anew.")
        if self._failure and self._failure[1] >= since - _FRESH_MS:
            raise copy(self._failure[0])
        waited = (now_ms() - since) / 1000
        if waited > self._timeout:
            raise UnavailableError(f"cannot reserve IDs: no span within {self._timeout} s\n"
                                   "Check that the primary can be reached, and try again.")
        if self._thread is None:
            thread = Thread(target=self._keep_renewing, name="pg_snowflake", daemon=True)
            thread.start()
            self._thread = thread
        self._wanted.set()
        return min(0.0005 + waited / 8, 0.05)

    def _keep_renewing(self) -> None:
        held: tuple[int | None, int | None] = (None, None)
        while not self.is_closed:
            sent, failure = now_ms(), None
            try:
                grant = Grant.of(self._reserve(*held))
                held = grant.shard, grant.end_ms
                self._accept(grant, sent)
            except Exception as cause:
                failure = explain(cause), sent
            with self._lock:
                self._failure = failure
                pause_ms = self._tenure and self._tenure.remaining_ms(now_ms()) / 3 or _RETRY_MS
                self._wanted.clear()
            sleep(_LEAST_PAUSE_MS / 1000)
            if not self.is_closed:
                pause_ms = min(pause_ms, _RETRY_MS) if failure else pause_ms
                self._wanted.wait((pause_ms - _LEAST_PAUSE_MS) / 1000)

    def _accept(self, grant: Grant, sent: float) -> None:
        with self._lock:
            tenure = self._tenure or Tenure(grant.layout)
            tenure.accept(grant, sent, now_ms())
            self._tenure, self.layout, self._failure = tenure, tenure.layout, None
            self._open_until = tenure.tick_ends_at()
