"""Cost and memory as statements and the number of shards grow."""

from functools import partial

from harness import WIDE, Size, Table, calls, ratio


def measure(size: Size) -> Table:
    counts = (1, 1000, 100_000, 10_000_000)[:size.rounds + 1]
    shards = (1, 64, 8192)
    trials = {(e, count): partial(WIDE.seconds, calls(e, count), max(1, 20_000 // count))
              for count in counts for e in ("snowflake_nextval()", "clock_timestamp()")}
    for count in shards:
        trials["shards", count] = partial(
            WIDE.seconds, calls(f"snowflake_nextval(n & {count - 1})", size.rows))
    t = size.in_turn("flatness", trials)

    memory = "SELECT sum(total_bytes) FROM pg_backend_memory_contexts"
    used = [int(WIDE.sql(calls("snowflake_nextval(n & 8191)", count), memory))
            for count in (counts[0], counts[-1])]
    shared = WIDE.sql(
        "SELECT snowflake_nextval()",
        r"SELECT max((pg_stat_file(m[1])).size) FROM "
        r"regexp_matches(pg_read_file('/proc/self/maps'), '/dev/shm/PostgreSQL\.\d+', 'g') m")
    return [
        *(ratio(f"Statement / the same with `clock_timestamp()`, rows: {count:,}",
                t["snowflake_nextval()", count] / t["clock_timestamp()", count], "flat")
          for count in counts),
        *(ratio(f"Call over {count:,} shards / on one", t["shards", count] / t["shards", 1], "flat")
          for count in shards[1:]),
        [f"A connection's memory after {counts[-1]:,} IDs, less that after 1",
         f"{used[1] - used[0]:,} bytes", "flat"],
        ["Shared memory", f"{int(shared) / 1e6:.1f} MB", "under 5 MB"]]
