"""Time and memory as the columns of a table, or the streams of a recording, grow tenfold."""

from collections.abc import Callable
from pathlib import Path

from harness import OUT, ca3, cached, observe
from inputs import FPS, waves, write_table

ROWS = 100
TARGETS = ["lerobot", "parquet", "hdf5", "nwb", "egoexo", "sds", "mcap"]


def columns(count: int) -> Path:
    """One CSV file, which becomes a stream with that many fields."""

    def make(folder: Path) -> None:
        folder.mkdir()
        write_table(folder / "table.csv", FPS, ROWS, waves(ROWS, count, count))

    return cached(f"columns-{count}x{ROWS}", make)


def streams(count: int) -> Path:
    """A capture folder of that many CSV files, each with three columns."""

    def make(folder: Path) -> None:
        folder.mkdir()
        for number in range(count):
            write_table(folder / f"sensor{number}.csv", FPS, ROWS, waves(ROWS, 3, number))

    return cached(f"streams-{count}x{ROWS}", make)


def tenfold(things: str, make: Callable[[int], Path], count: int) -> None:
    print(f"\n{count} and {10 * count} {things} of {ROWS} rows from CSV, verified (one run each, with peak memory)")
    for target in TARGETS:
        few, many = (observe(ca3("ca3-export", make(size), "--to", target, "-o", OUT)) for size in (count, 10 * count))
        figures = "   ".join(f"{use.seconds:6.2f} s {use.together:4.0f} MB" for use in (few, many))
        print(f"  {target:10} {figures}   {many.seconds / few.seconds:5.1f} times the time", flush=True)


def columns_and_streams(_runs: int) -> None:
    tenfold("columns", columns, 500)
    tenfold("streams", streams, 200)
