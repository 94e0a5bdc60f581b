"""What a call costs."""

from functools import partial

from harness import DEFAULT, WIDE, Size, Table, calls, quote, ratio


def measure(size: Size) -> Table:
    WIDE.sql(f"CREATE TABLE ids AS SELECT snowflake_nextval_batch({size.rows}) id", "VACUUM ids")
    layout = quote(WIDE.sql("SELECT snowflake_current_layout()"))
    queries = {
        "ours": calls("snowflake_nextval()", size.rows),
        "in layout": calls(f"snowflake_id(layout => {layout})", size.rows),
        "clock": calls("clock_timestamp()", size.rows),
        "plain": calls("nextval('plain')", size.rows),
        "cached": calls("nextval('cached')", size.rows),
        "batch": f"SELECT count(id) FROM (SELECT snowflake_nextval_batch({size.rows}) id) g",
        "series": f"SELECT count(id) FROM (SELECT generate_series(1, {size.rows}::bigint) id) g",
        "decode": "SELECT count(snowflake_timestamp(id)) FROM ids",
        "scan": "SELECT count(id) FROM ids"}
    trials = {name: partial(WIDE.seconds, query) for name, query in queries.items()}
    trials["spread"] = partial(DEFAULT.seconds, calls("snowflake_nextval(n & 63)", size.rows))
    trials["range"] = partial(WIDE.seconds, queries["ours"], shard_id="8-15")
    t = size.in_turn("calls", trials)

    return [
        ratio("Call / `clock_timestamp()`", t["ours"] / t["clock"], "at most 1.15"),
        ratio("`snowflake_id(layout => ...)` / `snowflake_nextval()`", t["in layout"] / t["ours"]),
        ratio("Call with a range as the shard id / with one shard", t["range"] / t["ours"]),
        ratio("Call / `nextval`", t["ours"] / t["plain"], "at most 0.28"),
        ratio("Call / `nextval` with CACHE 1000", t["ours"] / t["cached"], "at most 0.6"),
        ratio("`clock_timestamp()` itself / `nextval` with CACHE 1000", t["clock"] / t["cached"]),
        ratio("Batch / `generate_series`", t["batch"] / t["series"], "at most 1.15"),
        ratio("Rate over 64 shards, default layout / `nextval`'s", t["plain"] / t["spread"],
              "at least 3"),
        ratio("Scan with `snowflake_timestamp` / bare scan", t["decode"] / t["scan"],
              "at most 1.3")]
