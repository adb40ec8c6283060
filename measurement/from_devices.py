"""Peak memory of `--from neo` on 10 GB. It needs the Python package's `ca3-from-neo` on PATH."""

import os
import shutil
import sys
from collections.abc import Callable
from pathlib import Path

import numpy as np
from harness import DATA, OUT, ROOT, ca3, megabytes, observe, remove

sys.path.append(str(ROOT / "fixtures"))
import ephys_rigs  # noqa: E402

SIZE = int(float(os.environ.get("CA3_BENCH_GB", 10)) * 1e9)


def open_ephys(folder: Path) -> None:
    """64 channels, with a sample number for each sample."""
    recording, numbers = ephys_rigs.OpenEphys(folder / "experiment1/recording1"), np.arange(SIZE // 128)
    channels = {f"CH{at}": (0.195, "uV") for at in range(64)}
    recording.signal(ephys_rigs.BOARD, 30_000, numbers, ephys_rigs.noise(1000, 64), channels)
    os.truncate(next(folder.rglob("continuous.dat")), 128 * len(numbers))


def spikeglx(folder: Path) -> None:
    """One probe: 384 channels, and the sync word."""
    path, names = folder / "run_g0_t0.imec0.ap.bin", [*(f"AP{at}" for at in range(384)), "SY0"]
    probe = ephys_rigs.neuropixels([500] * 384, "384,0,1")
    ephys_rigs.spikeglx(path, "30000.271", 0, ephys_rigs.noise(1000, 385), names, **probe)
    os.truncate(path, SIZE // 770 * 770)


def intan(folder: Path) -> None:
    """64 channels in one file, which Neo maps whole."""
    path, sizes = folder / "session.rhd", []
    folder.mkdir(parents=True)
    for count in 128, 256:
        ephys_rigs.intan(path, np.arange(count), np.zeros((count, 64)), np.zeros(count // 4), np.zeros(count))
        sizes.append(path.stat().st_size)
    block = sizes[1] - sizes[0]
    os.truncate(path, sizes[0] + SIZE // block * block)


def from_neo(_runs: int) -> None:
    if not shutil.which("ca3-from-neo"):
        print("\nca3-from-neo is not on PATH, so the case `neo` is skipped")
        return
    print("\nImporting with --from neo; the samples are the zeros of a sparse file")
    makers: list[Callable[[Path], None]] = [open_ephys, spikeglx, intan]
    for make in makers:
        folder = DATA / "device"
        remove(folder)
        make(folder)
        title = f"{make.__name__} ({megabytes(folder):.0f} MB)"
        use = observe(ca3("ca3-import", folder, "--from", "neo", "-o", OUT))
        print(f"  {title:44} {use.seconds:8.2f} s   peak {use.together:4.0f} MB with the plug-in", flush=True)
        remove(folder)
