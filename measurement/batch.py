"""Many short recordings in one export: time, memory and open files as their number grows, and a second core."""

import os
import shutil
import statistics
from pathlib import Path

import inputs
from harness import OUT, Command, ca3, cached, observe

DISTINCT = 100
ROWS = 100
# Watching takes time from a run on two cores, and none from a run on one.
INTERVAL = 0.1


def recordings(count: int) -> Path:
    """Copies of a hundred short episodes."""

    def make(path: Path) -> None:
        episodes = sorted(inputs.episodes(DISTINCT, ROWS).iterdir())
        path.mkdir()
        for number in range(count):
            shutil.copy(episodes[number % DISTINCT], path / f"take{number}.ca3")

    return cached(f"batch-{count}", make)


def export(count: int, cores: int) -> Command:
    allowed = ",".join(map(str, sorted(os.sched_getaffinity(0))[:cores]))
    return ["taskset", "-c", allowed, *ca3("ca3-export", recordings(count), "--to", "lerobot", "-o", OUT)]


def many_recordings(runs: int) -> None:
    print(f"\nShort recordings to LeRobot, verified (median of {runs}, with the range)")
    cases = [(1000, 2), (10_000, 2), (10_000, 1)]
    turns = [[observe(export(*case), INTERVAL) for case in cases] for _ in range(runs)]
    medians = []
    for (count, cores), uses in zip(cases, zip(*turns, strict=True), strict=True):
        times = [use.seconds for use in uses]
        medians.append(statistics.median(times))
        print(
            f"  {count:6} recordings, {cores} cores {medians[-1]:7.1f} s ({min(times):.1f} to {max(times):.1f}),"
            f" {1000 * medians[-1] / count:.1f} ms each, peak {max(use.own for use in uses):.0f} MB,"
            f" {max(use.open_files for use in uses)} open files"
        )
    print(f"  from one core to two: {medians[2] / medians[1]:.2f} x")
