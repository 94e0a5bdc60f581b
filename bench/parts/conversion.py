"""Converting a parent and a child, in place and online, under writers that lock in both orders."""

import os
import signal
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import Database, Size, Table, progress, ratio

CLIENTS = 8
LONGEST_WAIT_MS = 250
WAYS = {"in place": "SELECT snowflake_convert_all('{parent.id}')",
        "online": "SELECT statement FROM snowflake_convert_online('{parent.id}') \\gexec"}
# Each client has rows of its own, so that any wait for a lock is the conversion's doing.
WRITER = f"""
\\set n {CLIENTS} * random(1, :rows / {CLIENTS} - 1) + :client_id
\\set order random(0, 1)
BEGIN;
\\if :order
UPDATE parent SET n = n + 1 WHERE id = :n;
INSERT INTO child (parent_id, n) VALUES (:n, 0);
\\else
UPDATE child SET n = n + 1 WHERE parent_id = :n;
INSERT INTO parent (n) VALUES (0);
\\endif
COMMIT;
"""


@dataclass(frozen=True)
class Run:
    seconds: float
    wal_mb: float
    disk_mb: float  # at its peak, above the start
    memory_mb: float  # the converting process's own, at its peak
    size_mb: float  # of the tables and their indexes, afterwards
    slowest_ms: float
    transactions: int
    failures: int


def build(rows: int) -> Database:
    database = Database("conversion")
    Database("postgres").sql("SET client_min_messages = error",
                             "DROP DATABASE IF EXISTS conversion")
    database.create()
    database.sql("CREATE TABLE parent (id serial, n integer)",
                 f"INSERT INTO parent (n) SELECT generate_series(1, {rows})",
                 "CREATE TABLE child AS SELECT id AS parent_id, n FROM parent",
                 "ALTER TABLE parent ADD PRIMARY KEY (id)",
                 "ALTER TABLE child ADD FOREIGN KEY (parent_id) REFERENCES parent",
                 "CREATE INDEX ON child (parent_id)", "VACUUM ANALYZE", "CHECKPOINT")
    return database


def memory_kb(pid: str) -> int:
    try:
        return int(Path("/proc", pid, "status").read_text().partition("RssAnon:")[2].split()[0])
    except (OSError, IndexError):  # It has ended.
        return 0


def convert(way: str, rows: int) -> Run:
    progress(f"converting {rows:,} rows {way}")
    database = build(rows)
    files = Path(database.sql("SELECT current_setting('data_directory') || '/base/' || oid "
                              "FROM pg_database WHERE datname = current_database()"))

    def disk() -> int:
        sizes = subprocess.run(["du", "-sk", files], capture_output=True, text=True, check=False)
        return int(sizes.stdout.split()[0])

    timeout = LONGEST_WAIT_MS if way == "online" else 0
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        Path(folder, "script").write_text(WRITER)
        writers = subprocess.Popen(
            ["pgbench", "-n", "-l", "-f", "script", f"-c{CLIENTS}", "-R500", "-T86400",
             f"-Drows={rows}", database.name], cwd=folder, text=True, stdout=subprocess.DEVNULL,
            stderr=subprocess.PIPE, env={**os.environ, "PGOPTIONS": f"-c lock_timeout={timeout}"})
        sizes, memory, pid = [disk()], [0], Path(folder, "pid")
        pid.touch()
        lsn, start = database.sql("SELECT pg_current_wal_lsn()"), time.monotonic()
        try:
            conversion = pool.submit(database.sql, "SET client_min_messages = error",
                                     f"SELECT pg_backend_pid() \\g {pid}\n", WAYS[way])
            while not conversion.done():
                sizes.append(disk())
                memory.append(memory_kb(pid.read_text().strip()))
                time.sleep(0.05)
            conversion.result()
            seconds = time.monotonic() - start
            wal = float(database.sql(f"SELECT pg_current_wal_lsn() - '{lsn}'"))
        finally:
            writers.send_signal(signal.SIGALRM)  # which it takes for the end of its time
            complaints = writers.communicate()[1]
        lines = [line.split() for log in Path(folder).glob("pgbench_log*")
                 for line in log.read_text().splitlines()]
    # The seventh field is how late the transaction started.
    times = [(int(line[2]) - int(line[6])) / 1000 for line in lines if line[2].isdigit()]
    size = database.sql("SELECT pg_total_relation_size('parent') + pg_total_relation_size('child')")
    return Run(seconds, wal / 2**20, (max(sizes) - sizes[0]) / 2**10, max(memory) / 2**10,
               int(size) / 2**20, max(times), len(times),
               len(lines) - len(times) + complaints.count("aborted in command"))


def describe(way: str, rows: int, run: Run) -> Table:
    waited = f", or waited {LONGEST_WAIT_MS} ms for a lock" if way == "online" else ""
    return [[f"Converting 2 x {rows:,} rows {way}: time, WAL, extra disk, memory",
             f"{run.seconds:.1f} s, {run.wal_mb:,.0f} MB, {run.disk_mb:,.0f} MB, "
             f"{run.memory_mb:,.0f} MB", ""],
            ["  the writers' slowest transaction", f"{run.slowest_ms:,.0f} ms", ""],
            [f"  those that failed{waited}", f"{run.failures} of {run.transactions:,}", "0"]]


def measure(size: Size) -> Table:
    rows = size.rows * size.few_rounds
    in_place, online = convert("in place", rows), convert("online", rows)
    few, many = convert("online", rows // 5), convert("online", rows * 2)
    return [
        *describe("in place", rows, in_place),
        *describe("online", rows, online),
        ratio("Online / in place: time", online.seconds / in_place.seconds, "at most 1"),
        ratio("  WAL", online.wal_mb / in_place.wal_mb, "at most 1"),
        ratio("  size afterwards", online.size_mb / in_place.size_mb, "at most 1.1"),
        *describe("online", rows // 5, few),
        *describe("online", rows * 2, many),
        ratio("Online, ten times the rows: time per row", many.seconds / few.seconds / 10,
              "about 1"),
        ratio("  WAL per row", many.wal_mb / few.wal_mb / 10, "about 1"),
        ratio("  memory per row", many.memory_mb / max(few.memory_mb, 1) / 10, "at most 1")]
