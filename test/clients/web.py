"""A web application, for gunicorn and uWSGI. It answers with its process id and some IDs."""

import os
from collections.abc import Callable
from typing import Any

import pg_snowflake

ids = pg_snowflake.connect(os.environ["DATABASE_URL"], timeout=60)
ids.next_id()


def application(environ: object, start_response: Callable[..., Any]) -> list[bytes]:
    numbers = [os.getpid(), *(ids.next_id() for _ in range(2000))]
    start_response("200 OK", [])
    return [" ".join(map(str, numbers)).encode()]
