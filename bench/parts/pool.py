"""The server's side of IDs inside applications: holders that renew every ten seconds."""

import os
from pathlib import Path

from harness import Database, Size, Table, percentile, progress

POOL = Database("pool")
FIRST_SHARD = 2000
CONNECTIONS = 4


def server_cpu_seconds() -> float:
    """Of the postmaster, its children that run, and those that have ended."""
    postmaster = POOL.sql("SELECT split_part(pg_read_file('postmaster.pid'), E'\\n', 1)")
    ticks = 0
    for path in Path("/proc").glob("[0-9]*/stat"):
        try:
            fields = path.read_text().rpartition(")")[2].split()
        except OSError:
            continue
        if postmaster in (path.parent.name, fields[1]):
            ticks += sum(map(int, fields[11:15]))
    return ticks / os.sysconf("SC_CLK_TCK")


def renewals(holders: int, seconds: int, *options: str) -> str:
    # pgbench cannot keep an end for each holder. One that repeats its last request is served as a
    # renewal is, so each passes the same end every time.
    share = holders // CONNECTIONS
    script = (f"\\set turn (:turn + 1) % {share}\n"
              f"\\set shard {FIRST_SHARD} + {share} * :client_id + :turn\n"
              "CALL snowflake_reserve(:shard::integer, NULL, 0::bigint)")
    before = server_cpu_seconds()
    run = POOL.pgbench(script, "-D", "turn=0", "-c", str(CONNECTIONS), "-R", str(holders // 10),
                       "-T", str(seconds), *options)
    load = (server_cpu_seconds() - before) / seconds
    return (f"{run.per_second:,.0f}/s, {load:.0%} of a core "
            f"({percentile(run.latencies_ms, 0.99):.0f} ms)")


def measure(size: Size) -> Table:
    POOL.create()
    POOL.sql(f"SELECT snowflake_set_pool('{FIRST_SHARD}-{FIRST_SHARD + 4999}')")
    POOL.sql(*(f"CALL snowflake_reserve({FIRST_SHARD + n}, NULL, 0)" for n in range(4000)))
    progress("renewals of spans")
    seconds = 2 * size.few_rounds
    table = [
        ["400 holders, on kept connections", renewals(400, seconds)],
        ["400 holders, on a new connection each time", renewals(400, seconds, "-C")],
        ["4,000 holders, on kept connections", renewals(4000, seconds)]]
    Database("postgres").sql(f"DROP DATABASE {POOL.name}")
    return [[f"Renewals for {who} (99th percentile)", result, ""] for who, result in table]
