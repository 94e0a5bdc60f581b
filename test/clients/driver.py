"""Drives the Python client, or its asyncio form, by the commands of test/lib/Driver.pm."""

import asyncio
import atexit
import gc
import inspect
import os
import pickle
import signal
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor

import pg_snowflake
from pg_snowflake import _client, aio

is_async = sys.argv[1] == "asyncio"
module = aio if is_async else pg_snowflake
record_file = os.open(sys.argv[2], os.O_WRONLY | os.O_APPEND | os.O_CREAT)
clients = []
last_id = -1
turns = 0


async def result(value):
    return await value if inspect.isawaitable(value) else value


async def take(client, count):
    global last_id
    runs, last = [], -2
    try:
        for _ in range(count):
            id = await client.next_id() if is_async else client.next_id()
            if id != last + 1:
                if id <= last:
                    raise ValueError("inversion")
                runs += [last, id]
            last = id
    finally:
        runs, last_id = [*runs[1:], last], last
        os.write(record_file, "".join(f"{a} {b}\n" for a, b in zip(runs[::2], runs[1::2])).encode())
    return f"{runs[0]} {last}"


def script(text):
    rows = [row.split(maxsplit=5) for row in text.split(";")]

    async def reserve(shard, end_ms):
        if not rows:
            raise OSError("the script has ended")
        delay_ms, *row = rows.pop(0)
        await asyncio.sleep(int(delay_ms) / 1000)
        return row

    return reserve if is_async else lambda *held: asyncio.run(reserve(*held))


def in_children(children, count):
    pids = []
    for _ in range(children):
        if pid := os.fork():
            pids.append(pid)
            continue
        try:
            asyncio.run(take(clients[-1], count))
            clients[-1].close()
            os._exit(0)
        finally:
            os._exit(1)
    if any([os.waitpid(pid, 0)[1] for pid in pids]):
        raise pg_snowflake.UnavailableError("a child failed")


async def in_threads(threads, count):
    calls = [take(clients[n % len(clients)], count) for n in range(threads)]
    if is_async:
        await asyncio.gather(*calls)
    else:
        sys.setswitchinterval(1e-5)
        with ThreadPoolExecutor(threads) as pool:
            list(pool.map(asyncio.run, calls))


async def count_turns():
    global turns
    while True:
        await asyncio.sleep(0)
        turns += 1


async def run(command, number="0", text=""):
    match command:
        case "connect":
            schema, url = text.split("\t")
            clients.append(await result(module.connect(url, schema or None, int(number) / 1000)))
        case "script":
            clients.append(await result(module.connect(script(text), timeout=int(number) / 1000)))
        case "take":
            return await take(clients[-1], int(number))
        case "last":
            return last_id
        case "decode":
            reader = pg_snowflake.Layout(text) if text else clients[-1]
            return " ".join(map(str, await result(reader.decode(number))))
        case "fork":
            await asyncio.to_thread(in_children, int(number), int(text))
        case "threads":
            await in_threads(int(number), int(text))
        case "close":
            clients[-1].close()
        case "atexit":
            atexit.register(lambda: asyncio.run(take(clients[-1], 5000)))
        case "forget":
            clients.pop()
            gc.collect()
        case "pickle":
            clients.append(pickle.loads(pickle.dumps(clients[-1])))
        case "unhook":
            _client._families.clear()
        case "one-pid":
            _client.getpid = aio.getpid = lambda pid=os.getpid(): pid
        case "turns":
            counter, before = asyncio.create_task(count_turns()), turns
            try:
                await run(number, *text.split(" ", 1))
            finally:
                counter.cancel()
            return turns - before
        case _:
            os.abort()
    return ""


async def main():
    while line := (await asyncio.to_thread(sys.stdin.readline)).rstrip("\n"):
        try:
            reply = f"ok {await run(*line.split(' ', 2))}"
        except pg_snowflake.SnowflakeError as error:
            reply = f"{type(error).__name__} [{error.sqlstate or ''}] {traceback.format_exc()}"
        except ValueError as error:
            reply = f"invalid {error}"
        print(reply.replace("\n", " "), flush=True)


signal.signal(signal.SIGUSR2, lambda *_: clients[-1].close())
asyncio.run(main())
