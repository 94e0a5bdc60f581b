"""Runs docs/tutorial-sharding.md under writers that use its router, and checks their ledger.

Usage: tutorial.py PAGE DB1 DB2 DB3, with the connection strings of three servers that are set up as
the page says. With only PAGE and the name of an example, it prints that example.
"""

import random
import re
import subprocess
import sys
import threading
import time
from collections import Counter
from collections.abc import Callable
from pathlib import Path
from typing import Any

import psycopg

Connection = psycopg.Connection[Any]
PAGE, *SERVERS = sys.argv[1:]
OLD_TENANTS = 1000
FILL = f"""
    INSERT INTO plans VALUES (1, 'free'), (2, 'paid');
    INSERT INTO tenants (plan_id) SELECT 1 + g % 2 FROM generate_series(1, {OLD_TENANTS}) g;
    INSERT INTO projects (tenant_id) SELECT id FROM tenants ORDER BY id;
    INSERT INTO tasks (tenant_id, project_id, title)
    SELECT tenant_id, id, 'old' FROM projects, generate_series(1, 10);
    INSERT INTO task_tags SELECT tenant_id, id, 'old' FROM tasks"""


def example(name: str) -> str:
    found = re.search(rf"<!-- example: tutorial-{name} -->\n```\w+\n(.*?)^```",
                      Path(PAGE).read_text(), re.M | re.S)
    return found[1] if found else sys.exit(f"the page has no example {name}")


def run_step(name: str, retried: str | None = None) -> None:
    """As a person would, it tries again after an error that says to wait."""
    print(example(name), flush=True)
    variables = [f"-vdb{number}={server}" for number, server in enumerate(SERVERS, 1)]
    deadline = time.monotonic() + 120
    while True:
        done = subprocess.run(["psql", "-Xq", "-vON_ERROR_STOP=1", *variables, SERVERS[0]],
                              input=example(name), text=True, stdout=subprocess.DEVNULL,
                              stderr=subprocess.PIPE)
        if done.returncode == 0:
            print(done.stderr, flush=True)
            return
        if not retried or retried not in done.stderr or time.monotonic() > deadline:
            sys.exit(done.stderr)
        time.sleep(0.5)


def column(server: str, query: str) -> list[Any]:
    with psycopg.connect(server) as connection:
        return [row[0] for row in connection.execute(query)]


class Writer(threading.Thread):
    """Adds tenants and tasks, and notes each one that was acknowledged."""

    def __init__(self, router_class: Any) -> None:
        super().__init__(daemon=True)
        self.router_class = router_class
        self.wanted: list[str] | None = []  # the router's servers; none before it is deployed
        self.using: list[str] | None = None
        self.tenants = list(range(1, OLD_TENANTS + 1))
        self.tasks: list[int] = []
        self.longest_s = 0.0

    def write(self, run: Callable[[int | None, Callable[[Connection], int]], int]) -> None:
        tenant = random.choice(self.tenants)

        def add_tenant(connection: Connection) -> int:
            query = "INSERT INTO tenants (plan_id) VALUES (1) RETURNING id"
            return int(connection.execute(query).fetchall()[0][0])

        def add_task(connection: Connection) -> int:
            query = "INSERT INTO tasks (tenant_id, title) VALUES (%s, 'new') RETURNING id"
            task = connection.execute(query, [tenant]).fetchall()[0][0]
            connection.execute("INSERT INTO task_tags VALUES (%s, %s, 'draft')", [tenant, task])
            connection.execute("UPDATE task_tags SET tag = 'new' WHERE task_id = %s", [task])
            return int(task)

        if random.random() < 0.1:
            self.tenants.append(run(None, add_tenant))
        else:
            self.tasks.append(run(tenant, add_task))

    def run(self) -> None:
        direct = psycopg.connect(SERVERS[0], autocommit=True)
        while (wanted := self.wanted) is not None:
            if wanted != self.using:
                run = self.router_class(wanted).run if wanted else lambda _, work: work(direct)
                self.using = wanted
            start = time.monotonic()
            self.write(run)
            self.longest_s = max(self.longest_s, time.monotonic() - start)
            time.sleep(0.02)
        self.using = None


def deploy(writers: list[Writer], servers: list[str] | None) -> None:
    for writer in writers:
        writer.wanted = servers
    while any(writer.using != servers for writer in writers):
        if any(not writer.is_alive() and writer.using != servers for writer in writers):
            sys.exit("a writer has failed")
        time.sleep(0.01)


def audit(writers: list[Writer]) -> None:
    def stored(query: str) -> Counter[int]:
        return Counter(value for server in SERVERS for value in column(server, query))

    tasks = Counter(task for writer in writers for task in writer.tasks)
    tenants = Counter(range(1, OLD_TENANTS + 1))
    tenants.update(tenant for writer in writers for tenant in writer.tenants[OLD_TENANTS:])
    old_tasks = Counter(range(1, 10 * OLD_TENANTS + 1))
    checks = {
        "each task is on one server": stored("SELECT id FROM tasks") == tasks + old_tasks,
        "with its tag": stored("SELECT task_id FROM task_tags WHERE tag <> 'draft'")
        == tasks + old_tasks,
        "each tenant is on one server": stored("SELECT id FROM tenants") == tenants,
        "which owns its shard": not stored(
            "SELECT id FROM tenants WHERE NOT snowflake_shard(id) <@ (SELECT snowflake_shards())"),
        "no ID is repeated": max((*tasks.values(), *tenants.values())) == 1}
    holdings = "SELECT format('shards %s and %s tenants', snowflake_shards(), count(*))"
    for number, server in enumerate(SERVERS, 1):
        print(f"db{number} has", *column(server, f"{holdings} FROM tenants"))
    print(f"{len(tasks)} tasks were added meanwhile. The slowest write took "
          f"{max(writer.longest_s for writer in writers) * 1000:.0f} ms.")
    for name, holds in checks.items():
        print("ok:" if holds else "FAILED:", name)
    sys.exit(not all(checks.values()))


def main() -> None:
    run_step("schema")
    with psycopg.connect(SERVERS[0]) as connection:
        connection.execute(FILL)
    router: dict[str, Any] = {}
    exec(example("router"), router)
    writers = [Writer(router["Router"]) for _ in range(3)]
    for writer in writers:
        writer.start()
    deploy(writers, [])
    run_step("place")
    deploy(writers, SERVERS[:1])
    for count, server, moves, finishes in ((2, "second-server", "first-move", "first-finish"),
                                           (3, "third-server", "more-moves", "more-finishes")):
        run_step(server)
        deploy(writers, SERVERS[:count])
        run_step(moves, retried="is empty on the target")
        time.sleep(3)
        run_step(finishes, retried="refused a write")
    deploy(writers, None)
    audit(writers)


if len(SERVERS) == 1:
    print(example(SERVERS[0]), end="")
else:
    main()
