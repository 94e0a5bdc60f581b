"""Moving half of a server's rows under writers, at two sizes; and what a seal costs."""

import os
import re
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from statistics import mean

from harness import Database, Size, Table, progress, quote, ratio

TABLES = (Path(__file__).parents[2] / "test/move_tables.sql").read_text()
SOURCE, TARGET = Database("postgres", 5440), Database("postgres", 5441)
APPLICATION, BARE = Database("application", SOURCE.port), Database("bare", TARGET.port)
WRITES = {"INSERT": "INSERT INTO {0} VALUES (snowflake_nextval(1), 0);\n",
          "UPDATE": "\\set key random(1, 1000)\nUPDATE {0} SET n = n + 1 WHERE id = :key;\n"}
# Without a meta-command, pgbench logs no time at all for a reply that was there at its first look.
READ_CLOCK = "\\set done 1\n"

# Updates one user every 5 ms, on whichever server takes the write, until it is told to stop. Gives
# the longest time in ms from a refusal to a success, and the longest that any write took.
PROBE = """
CREATE EXTENSION dblink;
CREATE SEQUENCE stop;
CREATE FUNCTION probe(id bigint, servers text[], OUT refused_ms float8, OUT slowest_ms float8)
    LANGUAGE plpgsql AS $$
DECLARE
    server integer := 1;
    since timestamptz;
    refused_at timestamptz;
BEGIN
    PERFORM dblink_connect(n::text, servers[n] || ' options=-csynchronous_commit=off')
    FROM generate_series(1, 2) n;
    refused_ms := 0;
    WHILE NOT (SELECT is_called FROM stop) LOOP
        SELECT clock_timestamp(), NULL INTO since, refused_at;
        LOOP
            BEGIN
                PERFORM dblink_exec(server::text, 'UPDATE users SET name = name WHERE id = ' || id);
                EXIT;
            EXCEPTION WHEN SQLSTATE '55S03' THEN
                refused_at := coalesce(refused_at, clock_timestamp());
                server := 3 - server;
                PERFORM pg_sleep(0.001);
            END;
        END LOOP;
        refused_ms := greatest(refused_ms,
                               1000 * extract(epoch FROM clock_timestamp() - refused_at));
        slowest_ms := greatest(slowest_ms, 1000 * extract(epoch FROM clock_timestamp() - since));
        PERFORM pg_sleep(0.005);
    END LOOP;
END $$"""


def address(server: Database) -> str:
    return quote(f"host={os.environ['PGHOST']} port={server.port} dbname=postgres user=postgres")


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
              "max_wal_size = 8GB", "wal_retrieve_retry_interval = 100ms",
              f"snowflake.shards = '{shards}'", sep="\n", file=settings)
    run(["pg_ctl", "start", "-D", data, "-l", data / "log"])
    try:
        server.sql("CREATE EXTENSION snowflake", TABLES)
        yield
    finally:
        run(["pg_ctl", "stop", "-m", "immediate", "-D", data])
        shutil.rmtree(data)


@contextmanager
def probing(threads: ThreadPoolExecutor) -> Iterator[list[Future[str]]]:
    """One writer on a shard that moves, and one on a shard that stays."""
    APPLICATION.sql("ALTER SEQUENCE stop RESTART")
    users = [SOURCE.sql(f"SELECT id FROM users WHERE snowflake_shard(id) = {shard} LIMIT 1")
             for shard in (5, 1)]
    probes = [threads.submit(APPLICATION.sql, f"SELECT * FROM probe({user}, "
                             f"ARRAY[{address(SOURCE)}, {address(TARGET)}])") for user in users]
    try:
        yield probes
    finally:
        APPLICATION.sql("SELECT nextval('stop')")
        for probe in probes:
            probe.result()


def bare_copy_seconds() -> float:
    """A subscription of the same rows, into another database of the target."""
    TARGET.sql(f"CREATE DATABASE {BARE.name}")
    BARE.sql("CREATE EXTENSION snowflake", TABLES)
    users, photos = (SOURCE.sql(f"SELECT snowflake_shard_filter('{key}', '4-7')")
                     for key in ("id", "user_id"))
    SOURCE.sql(f"CREATE PUBLICATION bare FOR TABLE users WHERE ({users}), photos WHERE ({photos}) "
               "WITH (publish = 'insert')")
    start = time.monotonic()
    BARE.sql(f"CREATE SUBSCRIPTION bare CONNECTION {address(SOURCE)} PUBLICATION bare",
             "DO $$ BEGIN WHILE EXISTS (SELECT FROM pg_subscription_rel WHERE srsubstate <> 'r') "
             "LOOP PERFORM pg_sleep(0.05); END LOOP; END $$")
    seconds = time.monotonic() - start
    BARE.sql("SET client_min_messages = warning", "DROP SUBSCRIPTION bare")
    SOURCE.sql("DROP PUBLICATION bare")
    TARGET.sql(f"DROP DATABASE {BARE.name}", "CHECKPOINT")
    return seconds


def timed_call(threads: ThreadPoolExecutor, call: str) -> tuple[float, float]:
    """Its seconds, and the most private memory in MB that its backend was seen to have."""
    with tempfile.NamedTemporaryFile("r") as pid_file:
        start = time.monotonic()
        done = threads.submit(SOURCE.sql, f"SELECT pg_backend_pid() \\g {pid_file.name}\n"
                              "SET client_min_messages = warning", call)
        most_kb = 0
        while not done.done():
            with suppress(OSError):
                pid = Path(pid_file.name).read_text().strip()
                status = Path("/proc", pid, "status").read_text()
                most_kb = max([most_kb, *map(int, re.findall(r"RssAnon:\s*(\d+)", status))])
            time.sleep(0.02)
        done.result()
    return time.monotonic() - start, most_kb / 1024


def move(rows: int) -> Table:
    progress(f"moving half of {rows:,} rows")
    SOURCE.sql(f"INSERT INTO users SELECT snowflake_nextval(g % 8), 'user' "
               f"FROM generate_series(1, {rows // 10}) g",
               "SET session_replication_role = replica",
               "INSERT INTO photos SELECT snowflake_nextval(snowflake_shard(id)), id, 'photo' "
               "FROM users, generate_series(1, 9)",
               "VACUUM ANALYZE", "CHECKPOINT", f"CREATE DATABASE {APPLICATION.name}")
    APPLICATION.sql(PROBE)
    with ThreadPoolExecutor(3) as threads:
        with probing(threads):
            bare = bare_copy_seconds()
        with probing(threads) as probes:
            moving, memory = timed_call(
                threads, f"CALL snowflake_move('4-7', {address(SOURCE)}, {address(TARGET)}, "
                "'{users.id, photos.user_id}')")
        finishing, later_memory = timed_call(
            threads, f"CALL snowflake_finish_move('4-7', {address(TARGET)}, '0')")
    (refused, pause), (_, wait) = (map(float, probe.result().split("|")) for probe in probes)
    count = "SELECT (SELECT count(*) FROM users) + count(*) FROM photos"
    assert int(SOURCE.sql(count)) + int(TARGET.sql(count)) == rows // 10 * 10
    return [[f"Moving half of {rows:,} rows, and finishing",
             f"{moving:.1f} s, {finishing:.1f} s", ""],
            ratio("  the move / a bare subscription's copy", moving / bare, "<= 1.5x"),
            ["  the moving shards refused writes for", f"{refused:.0f} ms", "< 100 ms"],
            ["  their slowest write, with its retries", f"{pause:.0f} ms", ""],
            ["  the slowest write to another shard", f"{wait:.0f} ms", "< 100 ms"],
            ["  the backend's private memory in each call",
             f"{memory:.0f} MB, {later_memory:.0f} MB", "flat"]]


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
    with running(SOURCE, "0-7"):
        has_row_filters = int(SOURCE.sql("SHOW server_version_num")) >= 150000
        seals = seal_cost(size)
    moves = []
    for rows in (size.rows, 10 * size.rows) if has_row_filters else ():
        with running(SOURCE, "0-7"), running(TARGET, "none"):
            moves += move(rows)
    return moves + seals
