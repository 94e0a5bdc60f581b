"""Talking to the benchmark's servers, and taking turns."""

import subprocess
import sys
import tempfile
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

Key = TypeVar("Key")
Table = list[list[str]]  # the first row is the heading


def quote(text: str) -> str:
    return "'" + text.replace("'", "''") + "'"


def calls(expression: str, rows: int) -> str:
    """A query that evaluates the expression once a row. It can refer to the row number, n."""
    return f"SELECT count({expression}) FROM (SELECT generate_series(1, {rows}) n) g"


@dataclass(frozen=True)
class PgbenchRun:
    per_second: float
    latencies_ms: list[float]


@dataclass(frozen=True)
class Database:
    name: str
    port: int = 5432

    def sql(self, *statements: str) -> str:
        """The last line that they print, all on one connection."""
        command = ["psql", "-XAtq", "-v", "ON_ERROR_STOP=1", "-p", str(self.port), self.name]
        output = subprocess.check_output(command, input=";\n".join(statements), text=True)
        return output.rstrip("\n").rpartition("\n")[2]

    def seconds(self, statement: str, repeats: int = 1, shard_id: str = "1") -> float:
        """Timed in the server, on a connection that has loaded the library."""
        timed = f"SELECT seconds({quote(statement)}, {repeats})"
        return float(self.sql(f"SET snowflake.shard_id = {quote(shard_id)}",
                              "SELECT snowflake_nextval()", timed))

    def create(self, layout: str = "default") -> None:
        Database("postgres", self.port).sql(f"CREATE DATABASE {self.name}")
        self.sql(Path(__file__).with_name("setup.sql").read_text(),
                 f"SELECT snowflake_set_layout({quote(layout)})")

    def pgbench(self, script: str, *options: str) -> PgbenchRun:
        return self.mixed([script], *options)[0]

    def mixed(self, scripts: Sequence[str], *options: str) -> list[PgbenchRun]:
        """Each transaction is one of the scripts, at random. The rate is that of all together."""
        with tempfile.TemporaryDirectory() as folder:
            for number, script in enumerate(scripts):
                Path(folder, str(number)).write_text(script)
            report = subprocess.check_output(
                ["pgbench", "-n", "-M", "prepared", "-l", "-p", str(self.port), *options,
                 *(f"-f{number}" for number in range(len(scripts))), self.name],
                cwd=folder, text=True)
            lines = [line.split() for log in Path(folder).glob("pgbench_log*")
                     for line in log.read_text().splitlines()]
        return [PgbenchRun(float(report.partition("tps = ")[2].split()[0]),
                           [int(line[2]) / 1000 for line in lines if int(line[3]) == number])
                for number in range(len(scripts))]


DEFAULT = Database("standard")
WIDE = Database("wide")  # a 20-bit sequence, so that the ceiling is out of the way
LEASED = Database("wide", 5433)
REGISTRY = Database("registry")


@dataclass(frozen=True)
class Size:
    rows: int
    rounds: int
    few_rounds: int  # for what is slow and steady

    def slow(self) -> "Size":
        return Size(self.rows, self.few_rounds, self.few_rounds)

    def in_turn(self, what: str, trials: Mapping[Key, Callable[[], float]]) -> dict[Key, float]:
        """The least result of each trial. They take turns, so that noise hits all alike."""
        results: dict[Key, list[float]] = {key: [] for key in trials}
        for done in range(self.rounds):
            progress(f"{what}, round {done + 1} of {self.rounds}")
            for key, trial in trials.items():
                results[key].append(trial())
        return {key: min(values) for key, values in results.items()}


def ratio(what: str, value: float, target: str = "") -> list[str]:
    return [what, f"{value:.2f}x", target]


def percentile(values: Sequence[float], fraction: float) -> float:
    return sorted(values)[int(fraction * (len(values) - 1))]


def progress(text: str) -> None:
    print(f"... {text}", file=sys.stderr, flush=True)
