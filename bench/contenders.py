"""Snowflake IDs beside the other ways to make a key."""

from dataclasses import dataclass, field
from functools import partial
from random import sample
from statistics import median

from harness import DEFAULT, WIDE, Size, Table, calls, percentile, progress


@dataclass
class Contender:
    name: str
    expression: str
    call_ns: float = 0
    bulk_rate: float = 0
    index_bytes: float = 0
    wal_bytes: float = 0
    copy_wal_bytes: float = 0
    single_rates: list[float] = field(default_factory=list)
    latencies_ms: list[float] = field(default_factory=list)

    def make_table(self) -> None:
        key_type = DEFAULT.sql(f"SELECT pg_typeof({self.expression})")
        DEFAULT.sql("SET client_min_messages = warning", "DROP TABLE IF EXISTS t",
                    f"CREATE TABLE t (id {key_type} PRIMARY KEY DEFAULT ({self.expression}), "
                    "n integer)",
                    "CHECKPOINT")

    def fill(self, statement: str, rows: int) -> tuple[float, float]:
        """Seconds, and WAL bytes a row."""
        self.make_table()
        start = DEFAULT.sql("SELECT pg_current_wal_insert_lsn()")
        seconds = DEFAULT.seconds(statement)
        return seconds, int(DEFAULT.sql(f"SELECT pg_current_wal_insert_lsn() - '{start}'")) / rows

    def bulk_insert(self, rows: int) -> float:
        seconds, self.wal_bytes = self.fill(
            f"INSERT INTO t (n) SELECT generate_series(1, {rows})", rows)
        self.index_bytes = int(DEFAULT.sql("SELECT pg_relation_size('t_pkey')")) / rows
        return seconds

    def single_inserts(self) -> None:
        self.make_table()
        run = DEFAULT.pgbench("INSERT INTO t (n) VALUES (1)", "-c", "2", "-T", "1")
        self.single_rates.append(run.per_second)
        self.latencies_ms += run.latencies_ms


def measure(size: Size, extra: str | None) -> list[Contender]:
    contenders = [Contender("snowflake_nextval()", "snowflake_nextval()"),
                  Contender("bigserial", "nextval('plain')"),
                  Contender("PL/pgSQL function", "plpgsql_id()"),
                  Contender("gen_random_uuid()", "gen_random_uuid()")]
    if int(DEFAULT.sql("SHOW server_version_num")) >= 180000:
        contenders.append(Contender("uuidv7()", "uuidv7()"))
    if extra:
        contenders.append(Contender(extra, extra))

    rows = size.rows // 5
    call = size.in_turn("call cost", {
        c.name: partial(WIDE.seconds, calls(c.expression, rows)) for c in contenders})
    bulk = size.slow().in_turn("bulk inserts", {
        c.name: partial(c.bulk_insert, size.rows) for c in contenders})
    for done in range(size.rounds):
        progress(f"single-row inserts, round {done + 1} of {size.rounds}")
        for c in sample(contenders, len(contenders)):
            c.single_inserts()
    progress("COPY")
    for c in contenders:
        c.call_ns = call[c.name] / rows * 1e9
        c.bulk_rate = size.rows / bulk[c.name]
        c.copy_wal_bytes = c.fill(f"COPY t (n) FROM PROGRAM 'seq {rows}'", rows)[1]
    return contenders


def as_table(contenders: list[Contender]) -> Table:
    serial = contenders[1]
    table = [["Key", "Call, ns", "Bulk insert, rows/s", "Single-row inserts/s", "99.9%, ms",
              "Index, B/row", "WAL, B/row", "COPY's WAL, B/row"]]
    for c in contenders:
        single = median(c.single_rates)
        table.append([
            c.name, f"{c.call_ns:,.0f} ({c.call_ns / serial.call_ns:.2f}x)",
            f"{c.bulk_rate:,.0f} ({c.bulk_rate / serial.bulk_rate:.2f}x)",
            f"{single:,.0f} ({single / median(serial.single_rates):.2f}x)",
            f"{percentile(c.latencies_ms, 0.999):.2f}", f"{c.index_bytes:.1f}",
            f"{c.wal_bytes:.0f}", f"{c.copy_wal_bytes:.0f}"])
    return table
