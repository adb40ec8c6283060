"""200 MB of electrode data to HDF5, NWB and Parquet. The peers start with the array in memory."""

from collections.abc import Callable
from pathlib import Path

import h5py
import inputs
import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
from harness import Contender, ca3, compare, digest, execute, files_in
from inputs import CHANNELS, ELECTRODE_RATE

GZIP = {"compression": "gzip", "compression_opts": 4, "shuffle": True, "chunks": (8192, CHANNELS)}


def ours(target: str, samples: Callable[[Path], str]) -> list[Contender]:
    command = ca3("ca3-export", inputs.electrodes(1), "--to", target, "--no-verify", "-o")
    return [Contender("ca3-export --no-verify", lambda out: execute([*command, out]), samples)]


def largest_file(out: Path) -> Path:
    return max(files_in(out), key=lambda file: file.stat().st_size)


def largest_dataset(out: Path) -> str:
    datasets: list[h5py.Dataset] = []
    with h5py.File(largest_file(out)) as file:
        file.visititems(lambda _, item: datasets.append(item) if isinstance(item, h5py.Dataset) else None)
        return digest([max(datasets, key=lambda dataset: dataset.size or 0)[...]])


def to_hdf5(runs: int) -> None:
    voltages = inputs.voltages()

    def write(out: Path) -> None:
        with h5py.File(out, "w") as file:
            file.create_dataset("data", data=voltages, **GZIP)

    compare(
        "Electrodes to HDF5",
        Contender("h5py, gzip 4, shuffle", write, largest_dataset),
        ours("hdf5", largest_dataset),
        runs,
    )


def to_nwb(runs: int) -> None:
    from pynwb import H5DataIO

    voltages = inputs.voltages()

    def write(out: Path) -> None:
        out.mkdir()
        inputs.write_nwb(out / "peer.nwb", H5DataIO(voltages, **GZIP))

    compare(
        "Electrodes to NWB",
        Contender("PyNWB, gzip 4, shuffle", write, largest_dataset),
        ours("nwb", largest_dataset),
        runs,
    )


def to_parquet(runs: int) -> None:
    voltages = inputs.voltages()
    times = np.arange(len(voltages)) * 10**9 // ELECTRODE_RATE
    table = pa.table({"time_ns": times, "data": pa.FixedSizeListArray.from_arrays(voltages.ravel(), CHANNELS)})

    def samples(out: Path) -> str:
        return digest(
            [pq.read_table(largest_file(out), columns=["data"])["data"].combine_chunks().flatten().to_numpy()]
        )

    peer = Contender("pyarrow, zstd", lambda out: pq.write_table(table, out, compression="zstd"), samples)
    compare("Electrodes to Parquet", peer, ours("parquet", samples), runs)
