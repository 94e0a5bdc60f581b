"""COPY into a table whose key is the generator's, beside the same with bigserial."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from tempfile import NamedTemporaryFile

from harness import DEFAULT, Size, Table, quote, ratio
from parts.ceiling import set_max_lead

OURS = "bigint DEFAULT snowflake_id()"
SHARDED = "bigint DEFAULT snowflake_id(2, layout => 'default')"
SERIAL = "bigserial"


@dataclass(frozen=True)
class Shape:
    name: str
    constraint: str
    is_partitioned: bool = False

    def statements(self, key: str) -> list[str]:
        table = f"CREATE TABLE loaded (id {key} {self.constraint}, n integer)"
        if not self.is_partitioned:
            return [table]
        # Every key goes to the last partition, as new rows do.
        return [f"{table} PARTITION BY RANGE (id)",
                "CREATE TABLE loaded_old PARTITION OF loaded FOR VALUES FROM (MINVALUE) TO (0)",
                "CREATE TABLE loaded_new PARTITION OF loaded FOR VALUES FROM (0) TO (MAXVALUE)"]


KEYED = Shape("primary key", "PRIMARY KEY")
PARTITIONED = Shape("partitioned, primary key", "PRIMARY KEY", is_partitioned=True)
BARE = Shape("no index", "")


def measure(size: Size) -> Table:
    rows = size.rows // 2
    wal: dict[tuple[Shape, str], int] = {}

    def load(source: str, shape: Shape, key: str) -> float:
        start = DEFAULT.sql("SET client_min_messages = warning", "DROP TABLE IF EXISTS loaded",
                            *shape.statements(key), "CHECKPOINT",
                            "SELECT pg_current_wal_insert_lsn()")
        seconds = DEFAULT.seconds(f"COPY loaded (n) FROM {quote(source)}")
        wal[shape, key] = int(DEFAULT.sql(f"SELECT pg_current_wal_insert_lsn() - '{start}'"))
        return seconds

    shapes = (KEYED, PARTITIONED, BARE)
    pairs = [(shape, key) for shape in shapes for key in (OURS, SERIAL)]
    half = Size(size.rows, (size.rounds + 1) // 2, size.few_rounds)
    with NamedTemporaryFile() as file:
        Path(file.name).write_text("".join(f"{n}\n" for n in range(rows)))
        Path(file.name).chmod(0o644)
        plain = half.in_turn("COPY", {pair: partial(load, file.name, *pair) for pair in pairs})
        set_max_lead("10s")
        leading = half.in_turn("COPY with max_lead", {
            pair: partial(load, file.name, *pair) for pair in [*pairs, (BARE, SHARDED)]})
    set_max_lead("0")
    DEFAULT.sql("DROP TABLE loaded", "SELECT snowflake_reset_horizon()")

    return [
        *(ratio(f"`COPY`'s WAL / `bigserial`'s: {s.name}", wal[s, OURS] / wal[s, SERIAL],
                "at most 1.0") for s in shapes),
        *(ratio(f"`COPY`'s time / `bigserial`'s: {s.name}", plain[s, OURS] / plain[s, SERIAL],
                "" if s is BARE else "at most 1.05") for s in shapes),
        *([f"  its rate / 1,024,000 a second: {s.name}",
           f"{rows / plain[s, OURS] / 1_024_000:.1%}", ""] for s in shapes),
        *(ratio(f"`COPY`'s time with `max_lead = 10s` / `bigserial`'s: {s.name}",
                leading[s, OURS] / leading[s, SERIAL],
                "at most 0.6" if s is BARE else "at most 0.85") for s in shapes),
        ratio("The same with a shard and a layout: no index",
              leading[BARE, SHARDED] / leading[BARE, SERIAL], "at most 0.6")]
