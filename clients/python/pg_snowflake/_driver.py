"""The one statement, by psycopg."""

import os
import re
import socket
from contextlib import suppress
from threading import Timer

import psycopg
from psycopg import sql
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from ._errors import SetupError
from ._holder import Reserve


def _conninfo(url: str, timeout: float) -> str:
    url = re.sub(r"^(postgres(?:ql)?)\+\w+://", r"\1://", url.strip())  # SQLAlchemy's form
    # libpq's complaints quote the text, or the piece of a password that it took for a host.
    if not re.match(r"\w+://[^@/]*[@/][^?]*@", url):
        with suppress(psycopg.Error, UnicodeError):
            defaults = {"connect_timeout": str(max(2, int(timeout / 2))),
                        "target_session_attrs": "read-write",
                        "fallback_application_name": "pg_snowflake"}
            given = conninfo_to_dict(url)
            return make_conninfo(url, **{k: v for k, v in defaults.items() if k not in given})
    raise SetupError("the connection string is not valid\n"
                     "Check its form. In a URL, percent-encode any @, / or % of the password.")


def _cut(line: socket.socket) -> None:
    with suppress(OSError):
        line.shutdown(socket.SHUT_RDWR)


def reserve_by_psycopg(url: str, schema: str | None, timeout: float) -> Reserve:
    conninfo = _conninfo(url, timeout)
    path = [schema.replace("%", "%%")] if schema else []
    call = sql.SQL("CALL {}(%s::integer, NULL, %s::bigint, NULL, NULL)").format(
        sql.Identifier(*path, "snowflake_reserve"))

    # No connection is kept: thousands of clients need none of the server's slots, and a fork or
    # a failover leaves none that is stale.
    def reserve(shard: int | None, end_ms: int | None) -> object:
        connection = psycopg.connect(conninfo, autocommit=True)
        with connection, socket.socket(fileno=os.dup(connection.fileno())) as line:
            # psycopg has no time limit for a reply.
            alarm = Timer(timeout, _cut, [line])
            alarm.start()
            try:
                return connection.execute(call, (shard, end_ms)).fetchone()
            finally:
                alarm.cancel()

    return reserve
