"""Reads a connection string, and splits it into one for each server."""

import re
import socket
from contextlib import suppress

import psycopg
from psycopg.conninfo import conninfo_to_dict, make_conninfo

from ._errors import SetupError

Host = dict[str, str]  # host, hostaddr and port, where they are given


def read_conninfo(url: str) -> str:
    url = re.sub(r"^(postgres(?:ql)?)\+\w+://", r"\1://", url.strip())  # SQLAlchemy's form
    # libpq's complaints quote the text, or the piece of a password that it took for a host.
    if not re.match(r"\w+://[^@/]*[@/][^?]*@", url):
        with suppress(psycopg.Error, UnicodeError):
            name = conninfo_to_dict(url).get("fallback_application_name", "pg_snowflake")
            return make_conninfo(url, fallback_application_name=name, client_encoding="UTF8")
    raise SetupError("the connection string is not valid\n"
                     "Check its form. In a URL, percent-encode any @, / or % of the password.")


def hosts_of(conninfo: str) -> list[Host]:
    """libpq goes on from a silent host only in its blocking call, so the client tries each itself.

    libpq adds the environment and the service file before it refuses the sslmode.
    """
    refused = psycopg.pq.PGconn.connect_start(make_conninfo(conninfo, sslmode="none").encode())
    lists = {option.keyword.decode(): option.val.decode().split(",") for option in refused.info
             if option.val and option.keyword in (b"host", b"hostaddr", b"port")}
    refused.finish()
    count = len(lists.get("host") or lists.get("hostaddr") or [""])
    ports = [port or "5432" for port in lists.get("port", [""])]
    lists["port"] = ports * count if len(ports) == 1 else ports
    if any(len(values) != count for values in lists.values()):
        return [{}]  # libpq will say what is wrong
    return [dict(zip(lists, values)) for values in zip(*lists.values())]


def addresses_of(host: Host) -> list[Host]:
    """libpq's own lookup of the name would block all of gevent's threads."""
    name = host.get("host", "")
    if host.get("hostaddr") or not re.fullmatch(r"[^/@\\]+", name):
        return [host]
    try:
        found = socket.getaddrinfo(name, None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as cause:
        raise OSError(f'could not translate host name "{name}": {cause}') from None
    numeric = socket.NI_NUMERICHOST | socket.NI_NUMERICSERV
    return [{**host, "hostaddr": socket.getnameinfo(entry[4], numeric)[0]} for entry in found]
