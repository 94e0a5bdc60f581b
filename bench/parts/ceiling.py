"""One shard at its highest rate."""

import os

from harness import DEFAULT, Size, Table, calls, progress, quote, ratio


def set_max_lead(value: str) -> None:
    # Before PostgreSQL 17, ALTER SYSTEM refuses the settings of a library that is not loaded.
    DEFAULT.sql("LOAD 'snowflake'", f"ALTER SYSTEM SET snowflake.max_lead = {quote(value)}",
                "SELECT pg_reload_conf()")


def measure(size: Size) -> Table:
    rows = 3 * size.rows
    query = calls("snowflake_nextval(100)", rows)
    cpu_ticks = ("(SELECT f[14]::int + f[15]::int "
                 "FROM string_to_array(pg_read_file('/proc/self/stat'), ' ') f)")
    runs = []
    for _ in range(size.few_rounds):
        progress("one saturated shard")
        wall, ticks = DEFAULT.sql(
            f"SELECT snowflake_nextval(100), {cpu_ticks} AS before \\gset\n"
            f"SELECT seconds({quote(query)}) AS wall \\gset\n"
            f"SELECT :wall, {cpu_ticks} - :before").split("|")
        runs.append((float(wall), int(ticks) / os.sysconf("SC_CLK_TCK")))
    seconds, cpu = min(runs)

    set_max_lead("10s")
    leading = DEFAULT.seconds(query)
    set_max_lead("0")
    DEFAULT.sql("SELECT snowflake_reset_horizon()")
    return [
        ["One shard's rate / 1,024,000 a second", f"{rows / seconds / 1_024_000:.1%}",
         "at least 98%"],
        ["Its use of a core", f"{cpu / seconds:.0%}", "under 30%"],
        ratio("A burst's rate with `max_lead = 10s` / without", seconds / leading)]
