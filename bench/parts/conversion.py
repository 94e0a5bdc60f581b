"""Converting a parent and a child, in place and online, under writers that lock in both orders."""

import os
import signal
import subprocess
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

from harness import Database, Size, Table, progress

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
        sizes = [disk()]
        lsn, start = database.sql("SELECT pg_current_wal_lsn()"), time.monotonic()
        try:
            conversion = pool.submit(database.sql, "SET client_min_messages = error", WAYS[way])
            while not conversion.done():
                sizes.append(disk())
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
    return Run(seconds, wal / 2**20, (max(sizes) - sizes[0]) / 2**10, max(times), len(times),
               len(lines) - len(times) + complaints.count("aborted in command"))


def measure(size: Size) -> Table:
    rows = size.rows * size.few_rounds
    table = []
    for way in WAYS:
        small, full = convert(way, rows // 5), convert(way, rows)
        growth = [a / b / 5 for a, b in [(full.seconds, small.seconds), (full.wal_mb, small.wal_mb),
                                         (full.disk_mb, small.disk_mb)]]
        table += [
            [f"Converting 2 x {rows:,} rows {way}: time, WAL, extra disk",
             f"{full.seconds:.0f} s, {full.wal_mb:,.0f} MB, {full.disk_mb:,.0f} MB", ""],
            ["  the same per row / with a fifth of the rows",
             ", ".join(f"{each:.2f}x" for each in growth), "about 1"],
            ["  the writers' slowest transaction", f"{full.slowest_ms:,.0f} ms", ""],
            ["  those that failed" + (f", or waited {LONGEST_WAIT_MS} ms for a lock"
                                      if way == "online" else ""),
             f"{full.failures} of {full.transactions:,}", "0"]]
    return table
