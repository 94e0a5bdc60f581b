"""The Python client in programs that patch, freeze or copy things: hosts.py CASE URL SILENT_URL.

Each case prints one line, which test/t/clients/client_hosts.pl judges.
"""

import asyncio
import signal
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from typing import Any

case, url, silent_url = sys.argv[1:]
started = time.time()
if case.endswith("frozen_first"):
    import_module("freezegun").freeze_time("2020-02-02").start()
elif case == "gevent_first":
    import_module("gevent.monkey").patch_all()
pg_snowflake, aio = import_module("pg_snowflake"), import_module("pg_snowflake.aio")
if case.endswith("frozen_later"):
    import_module("freezegun").freeze_time("2020-02-02").start()
elif case == "gevent_later":
    import_module("gevent.monkey").patch_all()


def error_of(call: Callable[[], object]) -> str:
    try:
        return repr(call())
    except pg_snowflake.SnowflakeError as error:
        return type(error).__name__


def outlive_span(next_id: Callable[[], int], decode: Callable[[int], Any]) -> str:
    """Takes IDs until their time has moved on by more than a period."""
    first = last = next_id()
    while decode(last).time_ms < decode(first).time_ms + 1500:
        time.sleep(0.01)
        before, last = last, max(next_id() for _ in range(1500))
        assert last > before
    return "present" if abs(decode(first).time_ms / 1000 - started) < 600 else "wrong time"


def frozen() -> str:
    ids = pg_snowflake.connect(url, timeout=60)
    return (outlive_span(ids.next_id, ids.decode) + " "
            + error_of(lambda: pg_snowflake.connect(silent_url, timeout=0.5)))


def asyncio_frozen() -> str:
    ids, run = aio.Client(url, timeout=60), asyncio.new_event_loop().run_until_complete
    return (outlive_span(lambda: run(ids.next_id()), lambda id: run(ids.decode(id))) + " "
            + error_of(lambda: run(aio.connect(silent_url, timeout=0.5))))


def gevent() -> str:
    """Other threads run while a request waits, which takes longer than their turns."""
    spawn = import_module("gevent").spawn
    waiter = spawn(error_of, lambda: pg_snowflake.connect(silent_url, timeout=3600))
    ids = pg_snowflake.Client(url, timeout=60)
    takers = [spawn(outlive_span, ids.next_id, ids.decode) for _ in range(3)]
    return " ".join({taker.get() for taker in takers}) + (" dead" if waiter.dead else " waiting")


def task(ids: Any) -> tuple[int, int]:
    with ids:
        id = ids.next_id()
        return id, ids.decode(id).shard


def process_pool() -> str:
    with ProcessPoolExecutor(2, get_context("spawn")) as pool:
        made = list(pool.map(task, [pg_snowflake.Client(url, timeout=60)] * 1100))
    return f"{len(set(made))} IDs on {len({shard for _, shard in made})} shards"


def loop_for_each_job() -> str:
    """The pauses between the jobs vary, so that renewals fall in and between them."""
    async def reserve(shard: int | None, end_ms: int | None) -> object:
        connection = await import_module("asyncpg").connect(url)
        try:
            return await connection.fetchrow("CALL snowflake_reserve($1, NULL, $2)", shard, end_ms)
        finally:
            connection.terminate()

    ids, made = aio.Client(reserve, timeout=60), set()
    for pause in 1.05, 0.35, 0.4, 1.02, 0.5, 0.34, 0.6, 0.45, 0.36, 0.7, 1.01, 0:
        made.add(asyncio.run(ids.next_id()))
        time.sleep(pause)
    return f"{len(made)} IDs"


def stuck_coroutine() -> str:
    events = []

    async def reserve(shard: int | None, end_ms: int | None) -> object:
        events.append("called")
        try:
            return await asyncio.Event().wait()
        finally:
            events.append("canceled")

    async def main() -> None:
        await aio.connect(reserve, timeout=2)

    return error_of(lambda: asyncio.run(main())) + " " + " ".join(events[:2])


def ids_in_handler() -> str:
    """A handler that strikes inside the client's lock gets an error at once."""
    ids = pg_snowflake.connect(url, timeout=60)
    made: list[str] = []
    signal.signal(signal.SIGALRM, lambda *_: made.append(error_of(ids.next_id)))
    signal.setitimer(signal.ITIMER_REAL, 0.0007, 0.0007)
    own = []
    while len(made) < 1000:
        own.append(str(ids.next_id()))
    signal.setitimer(signal.ITIMER_REAL, 0)
    numbers = own + [id for id in made if id != "UnavailableError"]
    return f"{len(numbers) - len(set(numbers))} repeated, {len(numbers) > len(own)}"


if __name__ == "__main__":
    print(globals()[case.removesuffix("_first").removesuffix("_later")]())
