"""What a connection pays once: for its first call, and for the first after a pause."""

from statistics import median

from harness import Database, Size, Table, progress, ratio

PLAIN = Database("first_calls")
CROWDED = Database("first_calls_crowded")
INSERTS = [f"INSERT INTO {table} (n) VALUES (1)" for table in ("ours", "serial")]
READ = "SELECT snowflake_timestamp(524121071650083840)"


def first_ms(database: Database, statements: list[str], count: int) -> list[float]:
    """The median time of each statement on a new connection, without the time to connect."""
    runs = database.mixed(statements, "-M", "simple", "-C", "-t", str(count * len(statements)))
    return [median(run.latencies_ms) for run in runs]


def measure(size: Size) -> Table:
    for database in (PLAIN, CROWDED):
        database.create()
    PLAIN.sql("CREATE TABLE ours (id bigint PRIMARY KEY DEFAULT snowflake_id(), n integer)",
              "CREATE TABLE serial (id bigserial PRIMARY KEY, n integer)")
    tables = size.rows // 200
    CROWDED.sql(*(f"CREATE TABLE t{n} (id serial)" for n in range(tables)))

    progress("inserts after an idle second")
    idle = [median(float(PLAIN.sql(insert, "SELECT pg_sleep(1.1)",
                                   "SELECT clock_timestamp() AS since \\gset\n" + insert,
                                   "SELECT extract(epoch FROM clock_timestamp() - :'since')"))
                   for _ in range(2 * size.few_rounds - 1)) for insert in INSERTS]

    progress("first calls")
    count = 50 * size.rounds
    flushed = first_ms(PLAIN, INSERTS, count)
    # The commit's wait for the disk would hide the difference.
    PLAIN.sql(f"ALTER DATABASE {PLAIN.name} SET synchronous_commit = off")
    ours, serial = first_ms(PLAIN, INSERTS, count)
    reads = size.slow().in_turn("first reads", {
        PLAIN: lambda: first_ms(PLAIN, [READ], count // 5)[0],
        CROWDED: lambda: first_ms(CROWDED, [READ], count // 5)[0]})
    return [
        ratio("A new connection's first insert / `bigserial`'s", flushed[0] / flushed[1],
              "at most 2.0"),
        ratio("  with `synchronous_commit = off`", ours / serial, "at most 2.0"),
        ["  its time (`bigserial`'s)", f"{ours:.2f} ms ({serial:.2f})", ""],
        ratio("An insert after an idle second / `bigserial`'s", idle[0] / idle[1]),
        ratio(f"A first `snowflake_timestamp()` with {tables:,} serial tables / with none",
              reads[CROWDED] / reads[PLAIN], "about 1")]
