"""Bulk loads into a table whose key is the generator's, beside the same with bigserial."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile

from harness import DEFAULT, Size, Table, quote, ratio

OURS = "bigint DEFAULT snowflake_id()"
# Each key's column, and its snowflake.shard_id.
KEYS = {"one shard": (OURS, "1"), "eight shards": (OURS, "8-15"), "bigserial": ("bigserial", "1")}


@dataclass(frozen=True)
class Shape:
    name: str
    constraint: str
    goal: str
    is_partitioned: bool = False
    is_copy: bool = True

    def statements(self, key: str) -> list[str]:
        table = f"CREATE TABLE loaded (id {key} {self.constraint}, n integer)"
        if not self.is_partitioned:
            return [table]
        # Every key goes to the last partition, as new rows do.
        return [f"{table} PARTITION BY RANGE (id)",
                "CREATE TABLE loaded_old PARTITION OF loaded FOR VALUES FROM (MINVALUE) TO (0)",
                "CREATE TABLE loaded_new PARTITION OF loaded FOR VALUES FROM (0) TO (MAXVALUE)"]


SHAPES = (Shape("`INSERT ... SELECT`, primary key", "PRIMARY KEY", "at most 0.9", is_copy=False),
          Shape("`COPY`, primary key", "PRIMARY KEY", "at most 0.9"),
          Shape("`COPY`, partitioned, primary key", "PRIMARY KEY", "", is_partitioned=True),
          Shape("`COPY`, no index", "", "at most 0.6"))


def measure(size: Size) -> Table:
    wal: dict[tuple[Shape, str], int] = {}

    def load(source: str, shape: Shape, key: str) -> float:
        column, shard_id = KEYS[key]
        start = DEFAULT.sql("SET client_min_messages = warning", "DROP TABLE IF EXISTS loaded",
                            *shape.statements(column), "CHECKPOINT",
                            "SELECT pg_current_wal_insert_lsn()")
        seconds = DEFAULT.seconds(
            f"COPY loaded (n) FROM {quote(source)}" if shape.is_copy
            else f"INSERT INTO loaded (n) SELECT generate_series(1, {size.rows})",
            shard_id=shard_id)
        wal[shape, key] = int(DEFAULT.sql(f"SELECT pg_current_wal_insert_lsn() - '{start}'"))
        return seconds

    with NamedTemporaryFile() as file:
        Path(file.name).write_text("".join(f"{n}\n" for n in range(size.rows)))
        Path(file.name).chmod(0o644)
        t = size.slow().in_turn("bulk loads", {
            (shape, key): partial(load, file.name, shape, key) for shape in SHAPES for key in KEYS})
    DEFAULT.sql("DROP TABLE loaded")

    return [row for s in SHAPES for row in (
        ratio(f"{s.name}: time on eight shards / `bigserial`'s",
              t[s, "eight shards"] / t[s, "bigserial"], s.goal),
        ratio("  on one shard", t[s, "one shard"] / t[s, "bigserial"]),
        ratio("  WAL", wal[s, "eight shards"] / wal[s, "bigserial"], "at most 1.0"))]
