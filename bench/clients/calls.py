"""Times the Python client. bench/parts/clients.py explains the arguments and the output."""

import sys
from importlib import import_module
from time import perf_counter, sleep
from timeit import timeit
from uuid import uuid4

pg_snowflake = import_module("pg_snowflake")  # found only when it runs
mode, url, count = sys.argv[1], sys.argv[2], int(sys.argv[3])
start = perf_counter()
ids = pg_snowflake.connect(url)
ids.next_id()
print("first", perf_counter() - start)
if mode == "calls":
    for _ in range(400):
        print("ours", timeit(ids.next_id, number=count) / count)
        print("uuid", timeit(uuid4, number=count) / count)
else:
    for _ in range(count):
        print("call", timeit(ids.next_id, number=1))
        sleep(0.001)
