"""What snowflake_check() costs in a large schema."""

from harness import Database, Size, Table, progress, quote

KEY = "id bigint PRIMARY KEY DEFAULT snowflake_nextval(1)"
ID = 1 << 56  # from the default layout's first year

# Each is a first statement, one that makes table n, and one that gives it a row.
PARTITIONS = (f"CREATE TABLE t0 ({KEY}) PARTITION BY RANGE (id)",
              "format('CREATE TABLE t%s PARTITION OF t0 FOR VALUES FROM (%1$s) TO (%s)', n, n + 1)",
              "format('INSERT INTO t0 VALUES (%s)', n)")
# A chain, which is the deepest that foreign keys can be.
TABLES = (f"CREATE TABLE t0 ({KEY}); INSERT INTO t0 VALUES ({ID})",
          f"format('CREATE TABLE t%s ({KEY} REFERENCES t%s)', n, n - 1)",
          f"format('INSERT INTO t%s VALUES ({ID})', n)")
CHECK = "SELECT count(*) FROM snowflake_check()"


def measure_schema(what: str, schema: tuple[str, str, str], count: int, rounds: int) -> Table:
    database = Database(f"check_{count}")
    database.create()
    database.sql(schema[0])

    def on_new_connection() -> float:
        return min(database.seconds(CHECK) for _ in range(rounds))

    seconds = []
    for first, last in (1, count // 2), (count // 2 + 1, count):
        progress(f"snowflake_check() with {last:,} {what}")
        database.sql("SET synchronous_commit = off",
                     f"SELECT {schema[1]} FROM generate_series({first}, {last}) n \\gexec")
        seconds.append(on_new_connection())
    # Only a table that has rows has its index read.
    database.sql("SET synchronous_commit = off",
                 f"SELECT {schema[2]} FROM generate_series(1, {count}) n \\gexec")
    filled = on_new_connection()
    again = min(float(database.sql(CHECK, f"SELECT seconds({quote(CHECK)})"))
                for _ in range(rounds))
    Database("postgres").sql(f"DROP DATABASE {database.name}")
    return [[f"`snowflake_check()` with {count:,} {what} (with half as many)",
             f"{seconds[1]:.2f} s ({seconds[0]:.2f})", "under 1 s"],
            ["The same with a row in each (a connection's second call)",
             f"{filled:.2f} s ({again:.2f})", "under 1 s"]]


def measure(size: Size) -> Table:
    return [*measure_schema("partitions", PARTITIONS, size.rows // 500, size.few_rounds),
            *measure_schema("tables with foreign keys", TABLES, size.rows // 100, size.few_rounds)]
