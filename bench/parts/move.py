"""Moving half of a server's rows by the manual's steps, under writers; and what a seal costs."""

import os
import re
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import mean

from harness import Database, Size, Table, progress, quote, ratio

ROOT = Path(__file__).parents[2]
SOURCE, TARGET = Database("postgres", 5440), Database("postgres", 5441)
APPLICATION = Database("application", SOURCE.port)
WRITES = {"INSERT": "INSERT INTO {0} VALUES (snowflake_nextval(1), 0);\n",
          "UPDATE": "\\set key random(1, 1000)\nUPDATE {0} SET n = n + 1 WHERE id = :key;\n"}
# Without a meta-command, pgbench logs no time at all for a reply that was there at its first look.
READ_CLOCK = "\\set done 1\n"


def manual(heading: str) -> list[str]:
    page = (ROOT / "docs/clusters.md").read_text()
    section = page.partition(f"# {heading}\n")[2].partition("\n#")[0]
    return re.findall(r"^```p?sql\n(.*?)^```", section, re.M | re.S)


def address(server: Database) -> str:
    return quote(f"host={os.environ['PGHOST']} port={server.port} dbname=postgres user=postgres")


def steps(*headings: str) -> list[float]:
    """Runs them as one script, and returns the seconds of each."""
    note_time = "SELECT :'times' || extract(epoch FROM clock_timestamp()) || ' ' AS times \\gset\n"
    script = [*manual("Moving a shard"), f"\\set source {address(SOURCE)}\n",
              f"\\set target {address(TARGET)}\n", "\\set times ''\n", note_time]
    for heading in headings:
        script += [*manual(heading), note_time]
    times = list(map(float, SOURCE.sql("".join([*script, "\\echo :times"])).split()))
    return [end - start for start, end in zip(times, times[1:])]


@contextmanager
def running(server: Database, shards: str) -> Iterator[None]:
    """The other parts' servers have no logical WAL, and their settings must stay as they are."""
    user = "nobody" if os.geteuid() == 0 else None
    run = partial(subprocess.run, check=True, user=user, cwd="/", stdout=subprocess.DEVNULL)
    data = Path(tempfile.gettempdir(), f"move-{server.port}")
    run(["initdb", "-N", "-A", "trust", "-U", "postgres", "-E", "UTF8", data])
    with (data / "postgresql.conf").open("a") as settings:
        print(f"port = {server.port}", "listen_addresses = ''", "wal_level = logical",
              f"unix_socket_directories = '{os.environ['PGHOST']}'", "shared_buffers = 512MB",
              "max_wal_size = 8GB", f"snowflake.shards = '{shards}'", sep="\n", file=settings)
    run(["pg_ctl", "start", "-D", data, "-l", data / "log"])
    try:
        server.sql("CREATE EXTENSION snowflake", manual("A child lives with its parent")[0])
        yield
    finally:
        run(["pg_ctl", "stop", "-m", "immediate", "-D", data])


def move(rows: int) -> Table:
    progress(f"moving half of {rows:,} rows")
    SOURCE.sql(f"INSERT INTO users SELECT snowflake_nextval(g % 8), 'user' "
               f"FROM generate_series(1, {rows // 10}) g",
               "SET session_replication_role = replica",
               "INSERT INTO photos SELECT snowflake_nextval(snowflake_shard(id)), id, 'photo' "
               "FROM users, generate_series(1, 9)",
               "VACUUM ANALYZE", "CHECKPOINT", f"CREATE DATABASE {APPLICATION.name}")
    APPLICATION.sql((ROOT / "scripts/demo-sql/ledger.sql").read_text(),
                    f"CALL open_accounts({address(SOURCE)}, {address(TARGET)}, 10000)")
    with tempfile.NamedTemporaryFile("w") as script:
        print("CALL write()", file=script, flush=True)
        writers = subprocess.Popen(["pgbench", "-n", "-c4", "-R200", "-T86400", "-f", script.name,
                                    f"-p{SOURCE.port}", APPLICATION.name],
                                   stdout=subprocess.DEVNULL)
        try:
            copying = sum(steps("1. Check", "2. Copy", "4. Wait"))
            sealed = steps("3. Seal", "4. Wait", "5. Compare", "6. Hand over")
            removing = sum(steps("8. Remove"))
        finally:
            writers.send_signal(signal.SIGALRM)  # which it takes for the end of its time
            writers.wait()
    pause, wait = APPLICATION.sql("TABLE waits").split("|")
    acknowledged, *faults = map(int, APPLICATION.sql("TABLE audit").split("|"))
    return [[f"Moving half of {rows:,} rows: copying, removing",
             f"{copying:.1f} s, {removing:.1f} s", ""],
            ["  the longest that the moving shards took no write", f"{pause} ms", "< 1,000 ms"],
            ["  the steps seal, wait, compare and hand over",
             ", ".join(f"{seconds * 1000:.0f}" for seconds in sealed) + " ms", ""],
            ["  the slowest write to another shard", f"{wait} ms", "<= 250 ms"],
            ["  writes lost, repeated or failed", f"{sum(faults)} of {acknowledged:,}", "0"]]


def middle_mean(values: list[float]) -> float:
    """As steady as the median, and finer than pgbench's whole microseconds."""
    return mean(sorted(values)[len(values) // 4:-len(values) // 4])


def seal_cost(size: Size) -> Table:
    """One client writes to the three tables at random, so that noise hits all alike."""
    tables = ["open", "sealed", "unsealed"]
    for table in tables:
        SOURCE.sql(f"CREATE TABLE {table} (id bigint PRIMARY KEY, n integer)",
                   f"INSERT INTO {table} SELECT generate_series(1, 1000), 0")
    SOURCE.sql("SELECT snowflake_seal('4-7', '{sealed.id, unsealed.id}')",
               "SELECT snowflake_unseal('4-7', '{unsealed.id}')", "VACUUM ANALYZE", "CHECKPOINT")
    result = []
    for name, write in WRITES.items():
        progress(f"an {name} beside a seal")
        for commit, target in ("on", "<= 1.1x"), ("off", ""):
            SOURCE.sql(f"ALTER DATABASE postgres SET synchronous_commit = {commit}")
            plain, sealed, unsealed = (middle_mean(run.latencies_ms) for run in SOURCE.mixed(
                [write.format(table) + READ_CLOCK for table in tables],
                "-t", str(size.rows // 30)))
            result += [ratio(f"A single-row {name} beside a seal / with none, synchronous_commit = "
                             f"{commit}", sealed / plain, target),
                       ["  the time that it adds", f"{(sealed - plain) * 1000:.1f} us", ""],
                       ratio("  after the seal is taken back", unsealed / plain, "1x")]
    return result


def measure(size: Size) -> Table:
    with running(SOURCE, "0-7"), running(TARGET, "none"):
        has_row_filters = int(SOURCE.sql("SHOW server_version_num")) >= 150000
        moved = move(2 * size.rows) if has_row_filters else []
        return moved + seal_cost(size)
