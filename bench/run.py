"""The benchmark. scripts/bench starts its servers and explains its options."""

import argparse
import os
from datetime import date, timedelta
from importlib import import_module
from pathlib import Path
from pkgutil import iter_modules

import chart
import contenders
import parts
from harness import DEFAULT, LEASED, REGISTRY, WIDE, Size, Table

PARTS = {part.name: import_module(f"parts.{part.name}").measure
         for part in iter_modules(parts.__path__)}


def print_table(table: Table) -> None:
    widths = [max(map(len, column)) for column in zip(*table)]
    print()
    for row in [table[0], ["-" * width for width in widths], *table[1:]]:
        print("|", " | ".join(cell.ljust(width) for cell, width in zip(row, widths)), "|")
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(prog="scripts/bench")
    parser.add_argument("--contender")
    parser.add_argument("--chart", type=Path, default="benchmark.svg")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("parts", nargs="*", default=["table", *PARTS])
    options = parser.parse_args()
    if unknown := set(options.parts) - {"table", *PARTS}:
        parser.error(f"unknown part {unknown.pop()}")
    size = Size(100_000, 1, 1) if options.quick else Size(1_000_000, 21, 5)

    wide = f"time=30 shard=13 sequence=20 epoch={date.today() - timedelta(days=2)}"
    REGISTRY.create()
    DEFAULT.create()
    WIDE.create(wide)
    LEASED.create(wide)
    caption = f"PostgreSQL {DEFAULT.sql('SHOW server_version').split()[0]}, {os.cpu_count()} cores"

    print(f"\n{caption}")
    if "table" in options.parts:
        measured = contenders.measure(size, options.contender)
        options.chart.write_text(chart.draw(measured, caption))
        print_table(contenders.as_table(measured))
    for name, part in PARTS.items():
        if name in options.parts:
            print_table([["Measure", "Result", "Target"], *part(size)])


if __name__ == "__main__":
    main()
