"""The portable edition beside Instagram's function."""

from functools import partial
from pathlib import Path
from statistics import median

from harness import Database, Size, Table, calls, progress, quote, ratio

PORTABLE = Database("portable")
KEYS = OURS, INSTAGRAM = "snowflake_id()", "plpgsql_id()"


def make_table(key: str) -> None:
    PORTABLE.sql("SET client_min_messages = warning", "DROP TABLE IF EXISTS t",
                 f"CREATE TABLE t (id bigint PRIMARY KEY DEFAULT {key}, n integer)", "CHECKPOINT")


def seconds(statement: str) -> float:
    return float(PORTABLE.sql(f"SELECT {OURS}, {INSTAGRAM}",
                              f"SELECT seconds({quote(statement)})"))


def bulk_insert(key: str, rows: int) -> float:
    make_table(key)
    return seconds(f"INSERT INTO t (n) SELECT generate_series(1, {rows})")


def single_inserts(key: str, duration: int) -> float:
    make_table(key)
    return PORTABLE.pgbench("INSERT INTO t (n) VALUES (1)",
                            "-c", "16", "-T", str(duration)).per_second


def measure(size: Size) -> Table:
    bench = Path(__file__).parents[1]
    Database("postgres").sql("CREATE DATABASE portable",
                             "ALTER DATABASE portable SET snowflake.shard_id = ''")
    PORTABLE.sql((bench.parent / "src/portable/snowflake.sql").read_text(),
                 (bench / "setup.sql").read_text().replace("CREATE EXTENSION snowflake;", ""),
                 "SELECT snowflake_set_shard(1)")
    rows = size.rows // 20
    call = size.in_turn("calls", {key: partial(seconds, calls(key, rows)) for key in KEYS})
    bulk = size.in_turn("bulk inserts", {key: partial(bulk_insert, key, rows) for key in KEYS})
    progress("single-row inserts")
    # Each pair is measured back to back, and the two take turns at going first.
    pairs = [{key: single_inserts(key, size.few_rounds) for key in KEYS[::1 if turn % 2 else -1]}
             for turn in range(2 * size.few_rounds)]
    return [
        ratio("Portable edition: call / Instagram's function", call[OURS] / call[INSTAGRAM],
              "at most 0.5"),
        ratio("Bulk insert: rate / that function's", bulk[INSTAGRAM] / bulk[OURS], "at least 1.5"),
        ratio("Single-row inserts from 16 clients: rate / that function's",
              median(pair[OURS] / pair[INSTAGRAM] for pair in pairs), "at least 1")]
