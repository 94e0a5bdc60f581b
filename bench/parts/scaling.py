"""Two connections at once."""

from concurrent.futures import ThreadPoolExecutor
from functools import partial

from harness import WIDE, Size, Table, calls, ratio


def measure(size: Size) -> Table:
    def together(*expressions: str) -> float:
        with ThreadPoolExecutor() as pool:
            return max(pool.map(WIDE.seconds, [calls(e, size.rows) for e in expressions]))

    clock, first, second = "clock_timestamp()", "snowflake_nextval(1)", "snowflake_nextval(2)"
    t = size.in_turn("two connections", {
        "clock": partial(together, clock), "two clocks": partial(together, clock, clock),
        "ours": partial(together, first), "two shards": partial(together, first, second),
        "one shard": partial(together, first, first),
        "one sequence": partial(together, "nextval('plain')", "nextval('plain')")})
    kept = (t["ours"] / t["two shards"]) / (t["clock"] / t["two clocks"])
    return [
        ["Two connections, two shards: scaling / `clock_timestamp()`'s", f"{kept:.0%}",
         "at least 90%"],
        ratio("Two connections, one shard: rate / one sequence's",
              t["one sequence"] / t["one shard"], "at least 4")]
