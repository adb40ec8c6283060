"""Label diversity and throughput of four ways to draw batches from data recorded in sequence.

It needs Linux and the ca3 package. docs/training-reads.md has the method.
"""

import argparse
import itertools
import os
import re
import statistics
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path

import ca3
import numpy as np

Batch = dict[str, np.ndarray]

BATCH = 64
LABELS = 16
# As many samples as a fetch of block sampling holds, so that both use the same memory.
BUFFER = 16 * 256
SAMPLE_FLOATS = 256


def record(folder: Path, files: int, samples: int) -> None:
    """Each file is one session of one activity, as recordings tend to be."""
    random = np.random.default_rng(0)
    fields = [ca3.Field("x", "float32", SAMPLE_FLOATS), ca3.Field("label", "int32")]
    for file in range(files):
        values = {"x": random.random((samples, SAMPLE_FLOATS), np.float32), "label": np.full(samples, file % LABELS)}
        with ca3.Writer(folder / f"{file:05}.ca3") as writer:
            writer.add_stream("sensor", fields, tick="1/1000")
            writer.append("sensor", np.arange(samples), values)


def buffered(batches: Iterable[Batch], seed: int) -> Iterator[Batch]:
    """A shuffle buffer: each batch is drawn from random slots, which the next samples in order refill."""
    random, incoming = np.random.default_rng(seed), iter(batches)
    first = list(itertools.islice(incoming, BUFFER // BATCH))
    buffer = {key: np.concatenate([batch[key] for batch in first]) for key in first[0]}
    for batch in incoming:
        slots = random.choice(BUFFER, len(batch["index"]), replace=False)
        yield {key: values[slots] for key, values in buffer.items()}
        for key, values in buffer.items():
            values[slots] = batch[key]


def strategies(folder: Path) -> dict[str, Callable[[int], Iterable[Batch]]]:
    def dataset(seed: int, shuffle: bool = True, block: int = 16) -> ca3.BlockDataset:
        return ca3.BlockDataset(
            folder,
            "sensor",
            batch_size=BATCH,
            seed=seed,
            shuffle=shuffle,
            block_size=block,
            fetch_blocks=BUFFER // block,
        )

    return {
        "sequential": lambda seed: dataset(seed, shuffle=False),
        "shuffle buffer": lambda seed: buffered(dataset(seed, shuffle=False), seed),
        "blocks": dataset,
        "fully random": lambda seed: dataset(seed, block=1),
    }


def evict(folder: Path) -> None:
    for path in folder.iterdir():
        with path.open("rb") as file:
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def read_calls() -> int:
    return int(re.findall(r"syscr: (\d+)", Path("/proc/self/io").read_text())[0])


def draw(batches: Iterable[Batch], count: int) -> tuple[float, float, float, float]:
    """Samples per second, read calls per 1000 samples, and a batch's mean label entropy and number of labels."""
    calls, start = read_calls(), time.perf_counter()
    labels = [batch["sensor.label"] for batch in itertools.islice(batches, count)]
    seconds, calls, samples = time.perf_counter() - start, read_calls() - calls, sum(map(len, labels))
    shares = [np.unique(batch, return_counts=True)[1] / len(batch) for batch in labels]
    entropy = statistics.mean(float((share * np.log2(1 / share)).sum()) for share in shares)
    return samples / seconds, 1000 * calls / samples, entropy, statistics.mean(map(len, shares))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--folder", type=Path, help="the disk to test; the files are removed afterwards")
    parser.add_argument("--files", type=int, default=64)
    parser.add_argument("--samples-per-file", type=int, default=16_384)
    parser.add_argument("--batches", type=int, default=1024, help="drawn in each run")
    parser.add_argument("--runs", type=int, default=5)
    arguments = parser.parse_args()

    with tempfile.TemporaryDirectory(prefix="ca3-sampling-", dir=arguments.folder) as name:
        folder = Path(name)
        record(folder, arguments.files, arguments.samples_per_file)
        ways = strategies(folder)
        results: dict[str, list[tuple[float, ...]]] = {way: [] for way in ways}
        for seed, way in itertools.product(range(arguments.runs), ways):
            evict(folder)
            from_disk = draw(ways[way](seed), arguments.batches)[0]
            results[way].append((from_disk, *draw(ways[way](seed), arguments.batches)))

    print("| order | label entropy, bits | labels in a batch | reads per 1000 | samples/s, disk | samples/s, cached |")
    print("|---|---|---|---|---|---|")
    for way, runs in results.items():
        from_disk, cached, calls, entropy, labels = map(statistics.median, zip(*runs, strict=True))
        print(f"| {way} | {entropy:.2f} | {labels:.1f} | {calls:.0f} | {from_disk:,.0f} | {cached:,.0f} |")


if __name__ == "__main__":
    main()
