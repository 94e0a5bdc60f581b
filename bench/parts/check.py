"""What snowflake_check() costs in a large schema."""

from harness import Database, Size, Table, progress

KEY = "id bigint PRIMARY KEY DEFAULT snowflake_nextval(1)"

# Each is a first statement, and one for every n.
PARTITIONS = (f"CREATE TABLE t0 ({KEY}) PARTITION BY RANGE (id)",
              "format('CREATE TABLE t%s PARTITION OF t0 FOR VALUES FROM (%1$s) TO (%s)', n, n + 1)")
# A chain, which is the deepest that foreign keys can be.
TABLES = (f"CREATE TABLE t0 ({KEY})",
          f"format('CREATE TABLE t%s ({KEY} REFERENCES t%s)', n, n - 1)")


def measure_schema(what: str, schema: tuple[str, str], count: int, rounds: int) -> list[str]:
    database = Database(f"check_{count}")
    database.create()
    database.sql(schema[0])
    seconds = []
    for first, last in (1, count // 2), (count // 2 + 1, count):
        progress(f"snowflake_check() with {last:,} {what}")
        database.sql("SET synchronous_commit = off",
                     f"SELECT {schema[1]} FROM generate_series({first}, {last}) n \\gexec")
        seconds.append(min(database.seconds("SELECT count(*) FROM snowflake_check()")
                           for _ in range(rounds)))
    Database("postgres").sql(f"DROP DATABASE {database.name}")
    return [f"`snowflake_check()` with {count:,} {what} (with half as many)",
            f"{seconds[1]:.2f} s ({seconds[0]:.2f})", "under 1 s"]


def measure(size: Size) -> Table:
    return [measure_schema("partitions", PARTITIONS, size.rows // 500, size.few_rounds),
            measure_schema("tables with foreign keys", TABLES, size.rows // 100, size.few_rounds)]
