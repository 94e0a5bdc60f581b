"""One process's generator, and the thread that renews its span.

threading's names are looked up at each use, since gevent may replace them after our import.
"""

import sys
import threading
from collections.abc import Callable, Iterator, Sized
from contextlib import suppress
from copy import copy
from itertools import count
from math import inf
from typing import TypeVar

from ._clock import SuspendWatch, monotonic, now_ms, sleep
from ._errors import Postponed, SnowflakeError, UnavailableError, explain
from ._layout import Layout
from ._tenure import Grant, Tenure

Reserve = Callable[[int | None, int | None], object]
MakeReserve = Callable[[Callable[[], bool]], Reserve]  # takes "is the reply still wanted?"
T = TypeVar("T")

_LEAST_PAUSE_MS = 20  # between two requests
_RETRY_MS = 1000
_FRESH_MS = 100  # for so long a failure answers callers, without a new request


def _may_keep_thread() -> bool:
    """uWSGI forks in C, so a thread in its master can leave a worker with a lock that is held.

    Without --enable-threads, it also keeps the GIL between requests.
    """
    uwsgi = sys.modules.get("uwsgi")
    return not uwsgi or bool(getattr(uwsgi, "has_threads", False) and uwsgi.worker_id())


class Holder:
    """No method waits for the database: attempt says how many seconds to sleep."""

    def __init__(self, make_reserve: MakeReserve, timeout: float, clients: Sized) -> None:
        self.clients = clients  # the open ones. It renews while there are any.
        self._make_reserve, self._timeout = make_reserve, timeout
        self._renewing, self._bell = threading.Lock(), threading.Lock()
        self._bell.acquire()
        self._brief_thread: threading.Thread | None = None  # one that ends after a request

        # The open tick. take reads these without a lock.
        self._tick: tuple[Iterator[int], int] = count(), -1  # its IDs, and the last of them
        self._open_until = -inf

        self._lock, self._is_locked = threading.RLock(), False  # for all that follows
        self._tenure: Tenure | None = None
        self._held: tuple[int | None, int | None] = None, None
        self._failure: tuple[SnowflakeError, float] | None = None  # and when it was asked
        self._answered_ms = self._due_ms = self._resumed_ms = -inf
        self._watch = SuspendWatch()

    def take(self) -> int | None:
        if monotonic() * 1000 < self._open_until:
            ids, last_id = self._tick
            if (id := next(ids)) <= last_id:  # a count gives no number twice, to any thread
                return id
        return None

    def attempt(self, step: Callable[["Holder"], tuple[T | None, float]],
                since: float) -> tuple[T | None, float]:
        """Takes a step for a caller that has waited since then. Gives its result, or a pause."""
        result, pause = None, 0.0
        # The caller must not go back to uWSGI while the thread still wants the GIL.
        if not (self._brief_thread and self._brief_thread.is_alive()):
            result, pause = self._locked(lambda: step(self))
            if result is None and not pause:
                if (failure := self._failure) and failure[1] >= since - _FRESH_MS:
                    raise copy(failure[0])
                self._due_ms = -inf
                self.ring()
            if not self._renewing.locked():
                self._start_thread(is_needed=result is None and not pause)
        if result is not None or pause:
            return result, pause
        waited = (now_ms() - since) / 1000
        if waited >= self._timeout:
            raise explain(OSError(f"timed out after {self._timeout} s"))
        return None, min(0.0001 + waited / 32, 0.05, self._timeout - waited)

    def layout(self) -> tuple[Layout | None, float]:
        return self._tenure.layout if self._tenure else None, 0

    def new_id(self) -> tuple[int | None, float]:
        if (id := self.take()) is not None or not (tenure := self._tenure):
            return id, 0
        self._notice_suspension()
        now = now_ms()
        if pause_ms := tenure.pause_ms(now):
            return None, pause_ms / 1000
        if not (tick := tenure.take_tick(now)):
            return None, 0
        layout, (ids, last_id) = tenure.layout, self._tick
        size, step = layout.sequence_count, layout.compose(layout.epoch_ms, 0, 1)
        # As on the server, a quiet tick's sequence carries on, so that id % 16 stays even.
        reached = size - 1 - (last_id - next(ids)) // step
        first = 0 if reached > size // 2 else reached & (size - 1) // 8
        id = layout.compose(*tick, first)
        self._tick = count(id + step, step), layout.compose(*tick, size - 1)
        self._open_until = tenure.tick_ends_at()
        return id, 0

    def ring(self) -> None:
        """Wakes the thread. It cannot block, so a signal handler may call it."""
        if self._bell.locked():
            with suppress(RuntimeError):
                self._bell.release()

    def _locked(self, action: Callable[[], T]) -> T:
        with self._lock:
            if self._is_locked:
                raise UnavailableError("cannot make an ID in a signal handler that has interrupted "
                                       "the client\nTry again after the handler has returned.")
            try:
                self._is_locked = True
                return action()
            finally:
                self._is_locked = False

    def _notice_suspension(self) -> None:
        """The spans may be long past, or be in use in other copies of a snapshot."""
        if self._watch.have_clocks_parted():
            if self._tenure:
                self._tenure.drop_spans()
            self._tick, self._held = (count(), -1), (None, None)
            self._failure, self._resumed_ms = None, now_ms()

    def _start_thread(self, is_needed: bool) -> None:
        goes_on = _may_keep_thread()
        if goes_on or is_needed:
            thread = threading.Thread(target=self._keep_renewing, args=[goes_on],
                                      name="pg_snowflake", daemon=True)
            self._brief_thread = None if goes_on else thread
            try:
                thread.start()
            except RuntimeError as cause:
                if is_needed:
                    raise UnavailableError(f"cannot reserve IDs: {cause}\n"
                                           "The client needs a thread of its own.") from None

    def _keep_renewing(self, goes_on: bool) -> None:
        if not self._renewing.acquire(blocking=False):
            return
        try:
            reserve = self._make_reserve(lambda: bool(self.clients))
            while self.clients:
                if (pause_ms := self._due_ms - now_ms()) > 0:
                    self._bell.acquire(timeout=pause_ms / 1000)
                elif (pause_ms := self._answered_ms + _LEAST_PAUSE_MS - now_ms()) > 0:
                    sleep(pause_ms / 1000)
                else:
                    self._renew(reserve)
                    if not goes_on:
                        return
        finally:
            self._renewing.release()

    def _renew(self, reserve: Reserve) -> None:
        self._locked(self._notice_suspension)
        sent, is_renewed = now_ms(), False
        try:
            grant = Grant.of(reserve(*self._held))
            self._locked(lambda: self._accept(grant, sent))
            is_renewed = True
        except Postponed:
            pass
        except Exception as cause:
            self._failure = explain(cause), sent
        now = self._answered_ms = now_ms()
        third_ms = self._locked(lambda: self._tenure.remaining_ms(now) if self._tenure else 0) / 3
        self._due_ms = now + (third_ms if is_renewed and third_ms
                              else min(third_ms or _RETRY_MS, _RETRY_MS))

    def _accept(self, grant: Grant, sent: float) -> None:
        self._notice_suspension()
        if sent < self._resumed_ms:
            raise Postponed
        self._held = grant.shard, grant.end_ms
        tenure = self._tenure or Tenure(grant.layout)
        tenure.accept(grant, sent, now_ms())
        self._tenure, self._failure = tenure, None
        self._open_until = tenure.tick_ends_at()
