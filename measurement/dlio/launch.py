"""Runs DLIO. It takes far longer to import than a run lasts, so it is imported once and each run is a fork."""

import gc
import importlib
import multiprocessing
import os
import signal
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

os.environ.update(DFTRACER_ENABLE="0", TF_CPP_MIN_LOG_LEVEL="3", CUDA_VISIBLE_DEVICES="")

from dlio_benchmark.main import DLIOBenchmark  # noqa: E402
from dlio_benchmark.utils.config import ConfigArguments  # noqa: E402
from dlio_benchmark.utils.utility import DLIOMPI  # noqa: E402

for module in ("framework.torch_framework", "data_loader.torch_data_loader", "reader.hdf5_reader"):
    importlib.import_module(f"dlio_benchmark.{module}")
importlib.import_module("plugins")
gc.freeze()

T = TypeVar("T")

# Each reader's folder, the extension that its files borrow from DLIO's closed list, and its plug-in.
READERS = {
    "flat": ("flat", "npy", "plugins.FlatReader"),
    "ca3": ("ca3", "npy", "plugins.Ca3Reader"),
    "ca3+crc": ("ca3", "npy", "plugins.CheckedCa3Reader"),
    "hdf5": ("hdf5", "hdf5", None),
}
LONGEST_RUN_SECONDS = 4 * 3600


@dataclass(frozen=True)
class Case:
    folder: Path
    files: int
    samples_per_file: int
    sample_bytes: int
    batch: int
    epochs: int
    read_threads: int = 4
    compute_seconds: float = 0.001
    # DLIO throws away what it reads, and sends an array of this size to the training loop instead.
    stand_in_bytes: int = 1024

    def paths(self, reader: str) -> list[Path]:
        return sorted((self.folder / READERS[reader][0] / "train").iterdir())


class QuietIndex(dict[int, Any]):
    """DLIO formats its whole index for a debug message at every sample, which would outweigh small reads."""

    def __repr__(self) -> str:
        return f"<{len(self)} samples>"


def start(case: Case, reader: str, generate: bool = False) -> DLIOBenchmark:
    """Sets DLIO up in this process, which can be done only once."""
    folder, extension, plugin = READERS[reader]
    build_index = ConfigArguments.get_global_map_index
    ConfigArguments.get_global_map_index = lambda *arguments: QuietIndex(build_index(*arguments))
    DLIOMPI.get_instance().initialize()
    benchmark = DLIOBenchmark(
        {
            "framework": "pytorch",
            "workflow": {"generate_data": generate, "train": not generate},
            "output": {"folder": str(case.folder / "output")},
            "checkpoint": {"checkpoint_folder": str(case.folder / "output")},
            "dataset": {
                "data_folder": str(case.folder / folder),
                "format": extension,
                "num_files_train": case.files,
                "num_samples_per_file": case.samples_per_file,
                "record_length": case.sample_bytes,
                "record_length_resize": case.stand_in_bytes,
                # Exactly one file's worth: with less, its samples would repeat.
                "generation_buffer_size": case.sample_bytes * case.samples_per_file,
            },
            "reader": {
                "data_loader": "pytorch",
                "batch_size": case.batch,
                "read_threads": case.read_threads,
                "sample_shuffle": "seed",
                **({"reader_classname": plugin} if plugin else {}),
            },
            "train": {"epochs": case.epochs, "computation_time": case.compute_seconds},
        }
    )
    benchmark.initialize()
    return benchmark


def forked(case: Case, work: Callable[[], T]) -> T:
    """Does `work` in a new process. Its output goes to a file, since a stuck worker would hold a pipe open."""
    log = case.folder / "last-run.log"
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)

    def child() -> None:
        with log.open("w") as file:
            os.dup2(file.fileno(), 1)
            os.dup2(file.fileno(), 2)
        signal.alarm(LONGEST_RUN_SECONDS)
        sender.send(work())

    process = context.Process(target=child)
    process.start()
    while process.is_alive() and not receiver.poll(0.5):
        pass
    if not receiver.poll():
        raise SystemExit(f"{log.read_text()[-3000:]}\nDLIO failed; all its output is in {log}")
    result: T = receiver.recv()
    process.join()
    return result


def train(case: Case, reader: str) -> tuple[float, float]:
    """Samples per second and per cent accelerator utilisation, from DLIO's figures for the epochs after the first."""

    def work() -> tuple[list[float], list[float]]:
        benchmark = start(case, reader)
        benchmark.run()
        steps = {len(benchmark.stats.output[epoch]["proc"]["block1"]) for epoch in range(1, case.epochs + 1)}
        if steps != {case.files * case.samples_per_file // case.batch}:
            raise RuntimeError(f"the epochs had {steps} steps")
        return benchmark.stats.train_throughput[1:], benchmark.stats.train_au[1:]

    throughputs, utilisations = forked(case, work)
    return len(throughputs) / sum(1 / each for each in throughputs), sum(utilisations) / len(utilisations)
