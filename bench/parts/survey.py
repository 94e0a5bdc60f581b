"""A survey of a large schema, and of one a quarter of its size."""

from functools import partial

from harness import Database, Size, Table, progress, ratio


def build(tables: int) -> Database:
    """Every table refers to an earlier one, and every other table to two."""
    database = Database(f"survey_{tables}")
    database.create()
    database.sql(
        "SET synchronous_commit = off",
        "SELECT format('CREATE TABLE t%s (id serial PRIMARY KEY, a integer REFERENCES t%s, "
        "b integer %s)', n, n / 2, CASE n % 2 WHEN 0 THEN 'REFERENCES t' || n / 3 END) "
        f"FROM generate_series(0, {tables - 1}) n \\gexec\nANALYZE")
    return database


def measure(size: Size) -> Table:
    tables = size.rows // 500
    progress(f"making {tables:,} tables")
    trials = {count: partial(build(count).seconds, "SELECT count(*) FROM snowflake_survey()")
              for count in (tables // 4, tables)}
    t = Size(size.rows, size.few_rounds, size.few_rounds).in_turn("surveys", trials)
    return [
        [f"Survey of {tables:,} tables with {tables * 3 // 2:,} foreign keys", f"{t[tables]:.1f} s",
         "under 10 s"],
        ratio("Survey, per table / with a quarter of the tables", t[tables] / t[tables // 4] / 4,
              "about 1")]
