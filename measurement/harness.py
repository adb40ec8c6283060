"""Timing a peer and ca3 in turn, watching memory, and keeping generated inputs."""

import contextlib
import hashlib
import os
import select
import shutil
import statistics
import subprocess
import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

ROOT = Path(__file__).resolve().parents[1]
BINARIES = Path(os.environ.get("CA3_BIN", ROOT / "target" / "release"))
DATA = Path(os.environ.get("CA3_BENCH_DATA", ROOT / "target" / "bench"))
OUT = DATA / "out"

Command = list[str | Path]


def ca3(program: str, *arguments: str | Path) -> Command:
    return [BINARIES / program, *arguments]


def execute(command: Command) -> str:
    done = subprocess.run(command, capture_output=True, text=True)
    if done.returncode != 0:
        raise RuntimeError(f"{command} exited with {done.returncode}: {done.stderr}")
    return done.stdout


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def cached(name: str, make: Callable[[Path], object]) -> Path:
    """An input that is generated once. It takes its name only when it is whole."""
    path = DATA / name
    if not path.exists():
        partial = DATA / "partial" / name
        remove(partial)
        partial.parent.mkdir(parents=True, exist_ok=True)
        make(partial)
        partial.rename(path)
    return path


def files_in(path: Path) -> list[Path]:
    return [path] if path.is_file() else [file for file in path.rglob("*") if file.is_file()]


def megabytes(path: Path) -> float:
    return sum(file.stat().st_size for file in files_in(path)) / 1e6


def digest(arrays: Iterable[np.ndarray]) -> str:
    hasher = hashlib.sha256()
    for array in arrays:
        hasher.update(np.ascontiguousarray(array).tobytes())
    return hasher.hexdigest()


@dataclass
class Contender:
    """One side of a comparison: `work` writes to the path given, and `samples` hashes what it then holds."""

    name: str
    work: Callable[[Path], object]
    samples: Callable[[Path], str]
    # Its time is multiplied by this, where it is given a shorter input.
    scale: float = 1.0


def compare(title: str, peer: Contender, ours: list[Contender], runs: int) -> None:
    """Runs all sides in turn. Nothing is timed twice, or reported, unless they all hold the same samples."""
    sides = [peer, *ours]
    seconds: list[list[float]] = [[] for _ in sides]
    sizes, hashes = [], []
    for turn in range(runs):
        for side, times in zip(sides, seconds, strict=True):
            remove(OUT)
            # Otherwise one side would wait for the other's writes.
            os.sync()
            start = time.perf_counter()
            side.work(OUT)
            times.append((time.perf_counter() - start) * side.scale)
            if turn == 0:
                hashes.append(side.samples(OUT))
                sizes.append(megabytes(OUT) if OUT.exists() else 0.0)
        if len(set(hashes)) != 1:
            raise RuntimeError(f"{title}: the sides hold different samples: {hashes}")
    remove(OUT)
    print(f"\n{title} (median of {runs}, with the range)")
    for side, times, size in zip(sides, seconds, sizes, strict=True):
        median = statistics.median(times)
        ratio = "" if side is peer else f"{statistics.median(seconds[0]) / median:7.2f} x"
        print(
            f"  {side.name:44} {median:8.3f} s ({min(times):.3f} to {max(times):.3f}) {size:8.1f} MB {ratio}",
            flush=True,
        )


def resident_megabytes(pid: str, key: str) -> float:
    with contextlib.suppress(OSError):
        for line in Path(f"/proc/{pid}/status").read_text().splitlines():
            if line.startswith(key):
                return int(line.split()[1]) * 1024 / 1e6
    return 0.0


def children_of(pid: str) -> list[str]:
    with contextlib.suppress(OSError):
        return [child for task in Path(f"/proc/{pid}/task").glob("*/children") for child in task.read_text().split()]
    return []


def open_files(pid: str) -> int:
    with contextlib.suppress(OSError):
        return len(os.listdir(f"/proc/{pid}/fd"))
    return 0


@dataclass
class Use:
    """What one run took. Memory is in MB, alone and together with the ffmpeg that it starts."""

    seconds: float = 0.0
    own: float = 0.0
    together: float = 0.0
    open_files: int = 0


def observe(command: Command, interval: float = 0.01) -> Use:
    """Runs a command once, and looks at it every `interval` seconds. Linux only."""
    remove(OUT)
    os.sync()
    use, start = Use(), time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        pid, ended = str(process.pid), os.pidfd_open(process.pid)
        while not select.select([ended], [], [], interval)[0]:
            use.own = max(use.own, resident_megabytes(pid, "VmHWM"))
            resident = sum(resident_megabytes(each, "VmRSS") for each in [pid, *children_of(pid)])
            use.together, use.open_files = max(use.together, use.own, resident), max(use.open_files, open_files(pid))
        os.close(ended)
    if process.returncode != 0:
        raise RuntimeError(f"{command} exited with {process.returncode}")
    use.seconds = time.perf_counter() - start
    remove(OUT)
    return use


def watch(title: str, command: Command) -> None:
    use = observe(command)
    print(f"  {title:44} {use.seconds:8.2f} s   peak {use.own:4.0f} MB, with ffmpeg {use.together:4.0f} MB", flush=True)
