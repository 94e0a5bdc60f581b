"""Queries on an ID's time, beside the same with bounds on the ID written by hand."""

from dataclasses import dataclass
from functools import partial

from harness import DEFAULT, Size, Table, progress, quote, ratio

PLANNING = """
CREATE FUNCTION planning_ms(query text, repeats integer) RETURNS float8 LANGUAGE plpgsql AS $$
DECLARE
    plan json;
    times float8[];
BEGIN
    FOR i IN 1..repeats LOOP
        EXECUTE 'EXPLAIN (SUMMARY, FORMAT JSON) ' || query INTO plan;
        times[i] := plan->0->'Planning Time';
    END LOOP;
    RETURN (SELECT avg(t) FROM (SELECT unnest(times) t ORDER BY 1 LIMIT repeats / 2) quicker_half);
END
$$"""


@dataclass(frozen=True)
class Query:
    name: str
    source: str
    by_time: str
    by_hand: str
    repeats: int

    def text(self, condition: str) -> str:
        return f"SELECT sum(n) FROM {self.source} WHERE {condition}"


def make_tables(rows: int) -> None:
    """100 days of rows up to now, in one table and in partitions of ten days."""
    progress(f"two tables of {rows:,} rows")

    def days_ago(days: int) -> str:
        return f"now() - interval '{days} days'"

    DEFAULT.sql(
        "CREATE UNLOGGED TABLE timed AS SELECT snowflake_compose("
        f"{days_ago(100)} + interval '100 days' * n / {rows}, 1, 0) AS id, n "
        f"FROM generate_series(1, {rows}) n",
        "CREATE TABLE parted (LIKE timed) PARTITION BY RANGE (id)", "BEGIN",
        *(f"CREATE UNLOGGED TABLE parted_{days} PARTITION OF parted FOR VALUES "
          f"FROM (snowflake_first_id({days_ago(days)})) "
          f"TO (snowflake_first_id({days_ago(days - 10)}))" for days in range(5, 115, 10)),
        "COMMIT", "INSERT INTO parted TABLE timed",
        "ALTER TABLE timed ADD PRIMARY KEY (id)", "ALTER TABLE parted ADD PRIMARY KEY (id)",
        "VACUUM ANALYZE timed, parted")


def compare(size: Size) -> Table:
    day = "now() - interval '1 day'"
    since, until = (f"timestamptz {quote(DEFAULT.sql(f'SELECT {day} + {quote(later)}'))}"
                    for later in ("0", "3 min"))
    last_day = f"snowflake_timestamp(id) >= {day}", f"id >= snowflake_first_id({day})"
    minutes = (f"snowflake_timestamp(id) >= {since} AND snowflake_timestamp(id) < {until}",
               f"id >= snowflake_first_id({since}) AND id < snowflake_first_id({until})")
    queries = [
        Query("the last day of 100", "timed", *last_day, 5),
        Query("the same, partitioned", "parted", *last_day, 5),
        Query("the same, by `snowflake_decode`", "timed, snowflake_decode(id)",
              f"created_at >= {day}", last_day[1], 1),
        Query("three minutes", "timed", *minutes, 300),
        Query("the first 99 days", "timed", f"snowflake_timestamp(id) < {since}",
              f"id < snowflake_first_id({since})", 1)]
    half = Size(size.rows, (size.rounds + 1) // 2, size.few_rounds)
    t = half.in_turn("time queries", {
        (q, condition): partial(DEFAULT.seconds, q.text(condition), q.repeats)
        for q in queries for condition in (q.by_time, q.by_hand)})

    first = queries[0]
    scan = min(float(DEFAULT.sql("SET snowflake.rewrite_time_queries = off",
                                 f"SELECT seconds({quote(first.text(first.by_time))})"))
               for _ in range(size.few_rounds))
    return [
        *(ratio(f"Query by time / by bounds on `id`: {q.name}", t[q, q.by_time] / t[q, q.by_hand],
                "at most 1.2") for q in queries),
        ratio("The last day without the rewrite / with it",
              scan / (t[first, first.by_time] / first.repeats))]


def planning(size: Size) -> Table:
    """The hook does its most in a connection that has planned a query by time."""
    def plan(first_query: str, query: str) -> float:
        return float(DEFAULT.sql(first_query, f"SELECT planning_ms({quote(query)}, 1000)"))

    DEFAULT.sql(PLANNING)
    queries = {"one table": "SELECT n FROM timed WHERE id = 5",
               "a join of three": "SELECT a.n FROM timed a JOIN timed b ON b.id = a.n "
                                  "LEFT JOIN timed c ON c.id = b.n WHERE a.id = 5 OR a.id = 6"}
    firsts = {True: "SELECT FROM timed WHERE snowflake_timestamp(id) > now()",
              False: "SELECT FROM timed WHERE id < 0"}
    t = size.in_turn("planning", {
        (name, is_loaded): partial(plan, first, query)
        for name, query in queries.items() for is_loaded, first in firsts.items()})
    return [[f"Planning with the library / without: {name}",
             f"{t[name, True] / t[name, False]:.3f}x", "under 1.01"] for name in queries]


def measure(size: Size) -> Table:
    make_tables(5 * size.rows)
    table = compare(size) + planning(size)
    DEFAULT.sql("DROP TABLE timed, parted", "DROP FUNCTION planning_ms")
    return table
