"""The portable edition beside Instagram's function."""

from functools import partial
from pathlib import Path

from harness import Database, Size, Table, calls, progress, quote, ratio

PORTABLE = Database("portable")
KEYS = OURS, INSTAGRAM = "snowflake_id()", "plpgsql_id()"


def make_table(key: str, name: str = "t") -> None:
    PORTABLE.sql("SET client_min_messages = warning", f"DROP TABLE IF EXISTS {name}",
                 f"CREATE TABLE {name} (id bigint PRIMARY KEY DEFAULT {key}, n integer)",
                 "CHECKPOINT")


def seconds(statement: str) -> float:
    return float(PORTABLE.sql(f"SELECT {OURS}, {INSTAGRAM}",
                              f"SELECT seconds({quote(statement)})"))


def bulk_insert(key: str, rows: int) -> float:
    make_table(key)
    return seconds(f"INSERT INTO t (n) SELECT generate_series(1, {rows})")


def single_inserts(duration: int) -> float:
    """Our rate over theirs. All clients change keys every 100 ms, so that noise hits both alike."""
    make_table(OURS, "ours")
    make_table(INSTAGRAM, "theirs")
    row = "(n) VALUES (1) RETURNING (date_part('epoch', now()) * 10)::bigint % 2 AS turn \\gset"
    PORTABLE.pgbench(f"\\if :turn\nINSERT INTO ours {row}\n"
                     f"\\else\nINSERT INTO theirs {row}\n\\endif\n",
                     "-c", "16", "-T", str(duration), "-Dturn=0")
    return float(PORTABLE.sql("SELECT count(*)::float8 / (SELECT count(*) FROM theirs) FROM ours"))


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
    return [
        ratio("Portable edition: call / Instagram's function", call[OURS] / call[INSTAGRAM],
              "at most 0.5"),
        ratio("Bulk insert: rate / that function's", bulk[INSTAGRAM] / bulk[OURS], "at least 1.5"),
        ratio("Single-row inserts from 16 clients: rate / that function's",
              single_inserts(3 * size.rounds), "at least 1")]
