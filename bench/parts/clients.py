"""The clients: a call beside its rivals, the first ID, and whether a call waits for a renewal.

Each program in bench/clients takes a mode, a URL and a count, and prints lines of a name and
seconds. In `calls` it times that many of each contender, in turn. In `steady` it times that many
single calls, a millisecond apart.
"""

import os
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from urllib.parse import quote

from harness import WIDE, Database, Size, Table, progress, ratio

POOLED = Database("clients")
TOP = Path(__file__).parents[2]


def run(program: list[str], mode: str, count: int, query: str = "") -> dict[str, list[float]]:
    url = f"postgresql://postgres@{quote(os.environ['PGHOST'], safe='')}/{POOLED.name}{query}"
    results: dict[str, list[float]] = {}
    for line in subprocess.check_output([*program, mode, url, str(count)], text=True).splitlines():
        name, seconds = line.split()
        results.setdefault(name, []).append(float(seconds))
    return results


def measure(size: Size) -> Table:
    POOLED.create(WIDE.sql("SELECT snowflake_current_layout()"))
    POOLED.sql("SELECT snowflake_set_pool('8100-8191', '6 s')")
    with TemporaryDirectory() as folder:
        progress("building the clients")
        subprocess.check_call(["bash", TOP / "bench/clients/prepare.sh", folder])
        programs = {"C++": [f"{folder}/cpp/calls"], "Node": ["node", f"{folder}/node/calls.mjs"],
                    "Python": ["env", f"PYTHONPATH={TOP}/clients/python", "/usr/bin/python3", "-B",
                               f"{TOP}/bench/clients/calls.py"]}
        # Rounds of about a millisecond, so that some of each are not interrupted.
        progress("the clients' calls")
        cpp, node, python = (
            {name: min(times) for name, times in run(program, "calls", size.rows // fewer).items()}
            for program, fewer in zip(programs.values(), (40, 2000, 4000)))
        firsts = [median(run(program, "steady", 0)["first"][0] for _ in range(size.few_rounds))
                  for program in programs.values()]
        # The server takes a second over each connection, and so would a call that waited for one.
        progress("calls through renewals")
        with ThreadPoolExecutor() as threads:
            slowest = list(threads.map(
                lambda program: max(run(program, "steady", 1500 * size.few_rounds,
                                        "?options=-c%20post_auth_delay%3D1")["call"]),
                programs.values()))
    POOLED.sql("SELECT snowflake_set_pool('none')")

    def each(values: list[float], scale: float, unit: str) -> str:
        return ", ".join(f"{value * scale:.1f}" for value in values) + f" {unit}"

    return [
        ratio("C++ next_id / the monotonic clock", cpp["ours"] / cpp["clock"], "at most 1.3"),
        ratio("Node nextSync / @sapphire/snowflake", node["ours"] / node["sapphire"], "under 1"),
        ratio("Node nextSync / uuid's v7", node["ours"] / node["uuid"], "under 1"),
        ratio("Python next_id / uuid.uuid4", python["ours"] / python["uuid"], "at most 0.5"),
        ["A call in C++, Node, Python", each([t["ours"] for t in (cpp, node, python)], 1e9, "ns"),
         ""],
        ["From connect to the first ID", each(firsts, 1e3, "ms"), ""],
        ["The slowest call, while each renewal takes 1,000 ms", each(slowest, 1e3, "ms"),
         "no wait"]]
