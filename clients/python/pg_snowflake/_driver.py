"""The one statement, by psycopg's bindings of libpq.

psycopg's own connections wait without a time limit, and by whichever clock and selector there was
at their import. So every wait is in Driver._wait.
"""

import atexit
import re
import selectors
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import suppress
from os import getpid
from typing import Any

from psycopg import Error, pq
from psycopg.conninfo import make_conninfo
from psycopg.pq.abc import PGconn, PGresult

from ._clock import monotonic, sleep
from ._conninfo import Host, addresses_of, hosts_of
from ._errors import Postponed, ServerError
from ._forks import enter_libpq, leave_libpq

REQUEST_SHARE = 0.8  # of the timeout. The rest is for canceling, before the caller goes on.
_CANCEL_SECONDS = 2
_KEPT_REQUESTS = 30  # on a kept connection, before the client looks whether there is room again
# libpq gives no SQLSTATE for a refused connection.
_NO_ROOM = re.compile("too many c|connection slots|no more connections|53300")


class Driver:
    """Connects anew for each request, so that clients take up none of max_connections.

    After a server had no room, it keeps the next connection that it gets.
    """

    def __init__(self, conninfo: str, schema: str | None, timeout: float,
                 is_wanted: Callable[[], bool]) -> None:
        path = '"' + schema.replace('"', '""') + '".' if schema else ""
        self._sql = f"CALL {path}snowflake_reserve($1::integer, NULL, $2::bigint, NULL, NULL)"
        self._conninfo, self._limit, self._is_wanted = conninfo, timeout * REQUEST_SHARE, is_wanted
        self._pid = getpid()
        self._first_host = 0  # the one that answered last
        self._kept: PGconn | None = None
        self._keep_for = 0

    def __call__(self, shard: int | None, end_ms: int | None) -> object:
        values = [None if value is None else b"%d" % value for value in (shard, end_ms)]
        until = monotonic() + self._limit
        failures: list[str] = []
        sqlstate = None
        enter_libpq(self)
        try:
            for connection in self._connections(until, failures):
                try:
                    row = self._call(connection, values, until)
                    if self._keep_for:
                        self._kept, self._keep_for = connection, self._keep_for - 1
                    return row
                except ServerError as error:
                    # The statement itself tells a standby. target_session_attrs would believe a
                    # pooler's stale in_hot_standby.
                    if (sqlstate := error.sqlstate) != "25006":
                        raise
                    failures.append(str(error))
                finally:
                    if connection is not self._kept:
                        self._finish(connection)
            raise ServerError("\n".join(failures), sqlstate)
        finally:
            leave_libpq(self)

    def _connections(self, until: float, failures: list[str]) -> Iterator[PGconn]:
        """One to each server that lets us in. Each server gets its share of the time."""
        kept, self._kept = self._kept, None
        if kept and self._keep_for:
            yield kept
            kept = None
        hosts = hosts_of(self._conninfo)
        for hosts_left in range(len(hosts), 0, -1):
            addresses = []
            try:
                addresses = addresses_of(hosts[self._first_host % len(hosts)])
            except OSError as error:
                failures.append(str(error))
            for tried, address in enumerate(addresses):
                share = (until - monotonic()) / (hosts_left - 1 + len(addresses) - tried)
                try:
                    connection = self._connect(address, share)
                except OSError as error:
                    failures.append(str(error))
                    if _NO_ROOM.search(str(error)):
                        self._keep_for = _KEPT_REQUESTS
                    if not (kept and self._keep_for):
                        continue
                    connection = kept
                kept = None
                yield connection
            self._first_host += 1

    def _connect(self, address: Host, seconds: float) -> PGconn:
        connection = pq.PGconn.connect_start(make_conninfo(self._conninfo, **address).encode())
        given = next(o.val for o in connection.info if o.keyword == b"connect_timeout") or b""
        seconds = min(seconds, max(int(given), 2)) if given.isdigit() and int(given) else seconds
        try:
            if not self._poll(connection, connection.connect_poll, monotonic() + seconds):
                raise OSError(f"no answer from {address.get('host') or 'the server'}, "
                              f"port {address.get('port')}, within {seconds:.1f} s")
            if connection.status != pq.ConnStatus.OK:
                raise OSError(connection.error_message.decode(errors="replace").strip())
        except BaseException:
            self._finish(connection)
            raise
        return connection

    def _call(self, connection: PGconn, values: list[bytes | None], until: float) -> object:
        results: list[PGresult] = []
        _calling.add(self)
        try:
            connection.send_query_params(self._sql.encode(), values)
            if not self._receive(connection, results, until):
                raise OSError(f"no reply within {self._limit:.1f} s")
        except (OSError, Postponed):
            if getpid() == self._pid:
                with suppress(Error, OSError):
                    self._cancel(connection)
            raise
        finally:
            _calling.discard(self)
            _ending.discard(self)
        reply = results[-1]
        if reply.ntuples != 1:
            sqlstate = reply.error_field(pq.DiagnosticField.SQLSTATE)
            raise ServerError(reply.error_message.decode(errors="replace").strip(),
                              sqlstate.decode() if sqlstate else None)
        return [(reply.get_value(0, column) or b"").decode() for column in range(reply.nfields)]

    def _cancel(self, connection: PGconn) -> None:
        """A backend that waits for a lock or a standby does not notice a closed connection.

        A cancel ends one wait for a standby, and the call may come to another. The reply is not
        used: its grant may not have reached the standby.
        """
        until, pause = monotonic() + _CANCEL_SECONDS, 0.05
        while monotonic() < until:
            self._send_cancel(connection, until)
            pause *= 2
            if self._receive(connection, [], min(monotonic() + pause, until), is_cancel=True):
                return

    def _send_cancel(self, connection: Any, until: float) -> None:
        if hasattr(connection, "cancel_conn") and pq.version() >= 170000:
            cancel = connection.cancel_conn()
            cancel.start()
            self._poll(cancel, cancel.poll, until, is_cancel=True)
            cancel.finish()
            return
        # The older call blocks without a limit, and under gevent or psycopg's C module it blocks
        # every thread. So it is made only to a server that has just closed an empty connection.
        with socket.socket(fileno=socket.dup(connection.socket)) as line:
            family, peer = line.family, line.getpeername()
        with socket.socket(family) as probe:
            probe.settimeout(max(until - monotonic(), 0.001))
            probe.connect(peer)
            probe.shutdown(socket.SHUT_WR)
            probe.recv(1)
        sender = threading.Thread(target=_try, args=[connection.get_cancel().cancel], daemon=True)
        sender.start()
        sender.join(max(until - monotonic(), 0))  # PgBouncer needs the sender until it closes

    def _poll(self, connection: Any, step: Callable[[], int], until: float,
              is_cancel: bool = False) -> bool:
        """Whether the attempt to connect has ended in time, well or not."""
        state: int = pq.PollingStatus.WRITING
        while connection.status != pq.ConnStatus.BAD and state in _EVENTS:
            if not self._wait(connection.socket, _EVENTS[state], until, is_cancel):
                return False
            state = step()
        return True

    def _receive(self, connection: PGconn, results: list[PGresult], until: float,
                 is_cancel: bool = False) -> bool:
        while True:
            while connection.is_busy():
                if not self._wait(connection.socket, selectors.EVENT_READ, until, is_cancel):
                    return False
                connection.consume_input()
            if (result := connection.get_result()) is None:
                return True
            results.append(result)

    def _wait(self, descriptor: int, event: int, until: float, is_cancel: bool) -> bool:
        leave_libpq(self)
        try:
            with selectors.DefaultSelector() as selector:
                selector.register(descriptor, event)
                while True:
                    is_ready = bool(selector.select(min(until - monotonic(), 0.1)))
                    # gevent's threads live on in a child, where this is the parent's connection.
                    if getpid() != self._pid:
                        raise Postponed
                    if is_ready or monotonic() >= until:
                        return is_ready
                    if not is_cancel and (self in _ending or not self._is_wanted()):
                        raise Postponed
        finally:
            enter_libpq(self)

    def _finish(self, connection: PGconn) -> None:
        if getpid() == self._pid:
            connection.finish()


_EVENTS: dict[int, int] = {pq.PollingStatus.READING: selectors.EVENT_READ,
                           pq.PollingStatus.WRITING: selectors.EVENT_WRITE}
_calling: set[Driver] = set()
_ending: set[Driver] = set()


def _try(cancel: Callable[[], None]) -> None:
    with suppress(Error):
        cancel()


@atexit.register
def _cancel_calls() -> None:
    """Closes no client: a later handler may still want an ID."""
    _ending.update(driver for driver in _calling.copy() if driver._pid == getpid())
    until = monotonic() + _CANCEL_SECONDS
    while _ending & _calling and monotonic() < until:
        sleep(0.005)
