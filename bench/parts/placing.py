"""Inserts through snowflake_colocate, beside the same with a plain default."""

from functools import partial
from statistics import median

from harness import Database, Size, Table, progress, ratio

PLACED = Database("placed")
TABLES = ("colocated", "defaulted")


def make_tables() -> None:
    PLACED.sql("SET client_min_messages = warning", "DROP TABLE IF EXISTS colocated, defaulted",
               *(f"CREATE TABLE {table} (id bigint PRIMARY KEY DEFAULT snowflake_id(), "
                 "tenant_id bigint)" for table in TABLES),
               "SELECT snowflake_colocate('colocated', 'tenant_id')", "CHECKPOINT")


def measure(size: Size) -> Table:
    PLACED.create()
    PLACED.sql("SELECT snowflake_spread_old_keys('0-63')")

    def load(table: str) -> float:
        make_tables()
        return PLACED.seconds(f"INSERT INTO {table} (tenant_id) "
                              f"SELECT n % 1000 FROM generate_series(1, {size.rows}) n")

    def single_rows() -> float:
        progress("single rows with and without snowflake_colocate")
        make_tables()
        runs = PLACED.mixed([f"\\set tenant random(1, 1000)\nINSERT INTO {table} (tenant_id) "
                             "VALUES (:tenant)" for table in TABLES], "-T", str(size.few_rounds))
        return median(runs[0].latencies_ms) / median(runs[1].latencies_ms)

    bulk = size.slow().in_turn("colocated loads", {table: partial(load, table) for table in TABLES})
    flushed = single_rows()
    PLACED.sql(f"ALTER DATABASE {PLACED.name} SET synchronous_commit = off")
    return [
        ratio("A single-row insert through `snowflake_colocate` / with a plain default", flushed,
              "at most 1.15"),
        ratio("  with `synchronous_commit = off`", single_rows(), "at most 1.15"),
        ratio("  a bulk insert for 1,000 tenants", bulk["colocated"] / bulk["defaulted"])]
