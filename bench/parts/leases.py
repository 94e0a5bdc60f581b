"""A call under a lease, and the registry under load."""

from functools import partial
from statistics import median

from harness import LEASED, REGISTRY, WIDE, Size, Table, calls, percentile, progress, ratio


def measure(size: Size) -> Table:
    query = calls("snowflake_nextval()", size.rows)
    t = size.in_turn("leased calls", {"leased": partial(LEASED.seconds, query),
                                      "free": partial(WIDE.seconds, query)})

    def request(first: str, count: int) -> str:
        now = "(extract(epoch FROM clock_timestamp()) * 1000)"
        return (f"SELECT * FROM snowflake_lease(md5(({first})::text)::uuid, 'simulated', "
                f"({now} * 1000)::bigint, int4multirange(int4range({first}, {first} + {count})), "
                f"false, 30000, {now}::bigint, 0)")

    progress("renewals")
    REGISTRY.sql(request("10000", 8192), *(request(str(20000 + n), 1) for n in range(1000)))
    big = REGISTRY.pgbench(request("10000", 8192), "-t", "20")
    # Each of 50 connections speaks for 20 holders. The latency includes any backlog.
    many = REGISTRY.pgbench(
        "\\set shard 20000 + 20 * :client_id + random(0, 19)\n" + request(":shard::int", 1),
        "-c", "50", "-j", "2", "-R", "1000", "-T", str(2 * size.few_rounds))
    return [
        ratio("Call with leases / without", t["leased"] / t["free"], "under 1.1"),
        ["Renewing 8,192 shards, one round trip", f"{median(big.latencies_ms):.1f} ms",
         "under 100 ms"],
        ["Renewals served for 1,000 holders (99th percentile)",
         f"{many.per_second:,.0f}/s ({percentile(many.latencies_ms, 0.99):.0f} ms)", "1,000/s"]]
