"""The same samples in three formats: DLIO generates the HDF5 files, and the others are converted from them."""

import hashlib
import os
import shutil
from collections.abc import Iterable
from pathlib import Path

import ca3
import h5py
import numpy as np
from dlio_benchmark.common.enumerations import DatasetType
from dlio_benchmark.reader.reader_factory import ReaderFactory
from launch import READERS, Case, forked, start


def to_flat(records: h5py.Dataset, path: Path) -> None:
    with path.open("wb") as file:
        for record in records:
            file.write(record)


def to_ca3(records: h5py.Dataset, path: Path) -> None:
    with ca3.Writer(path) as writer:
        writer.add_stream("records", [ca3.Field("data", records.dtype, records.shape[1:])])
        for index, record in enumerate(records):
            writer.append("records", index, {"data": record})


def generate(case: Case) -> None:
    """Fills the case's folder, which must be empty."""
    needed, free = 3 * case.files * case.samples_per_file * case.sample_bytes, shutil.disk_usage(case.folder).free
    if needed > 0.95 * free:
        raise SystemExit(f"the three formats need {needed / 2**30:.0f} GiB, and {case.folder} has {free / 2**30:.0f}")
    forked(case, lambda: bool(start(case, "hdf5", generate=True)))
    for reader, convert in (("flat", to_flat), ("ca3", to_ca3)):
        folder, extension, _ = READERS[reader]
        for part in ("train", "valid"):
            (case.folder / folder / part).mkdir(parents=True)
        for source in case.paths("hdf5"):
            with h5py.File(source) as file:
                convert(file["records"], case.folder / folder / "train" / f"{source.stem}.{extension}")


def check_hashes(case: Case) -> None:
    """Fails unless every reader gives the same bytes for every sample. DLIO itself never looks at them."""

    def hashes(name: str) -> list[str]:
        arguments = start(case, name).args
        reader, found = ReaderFactory.get_reader(arguments.format, DatasetType.TRAIN, 0, 1), []
        for path in arguments.file_list_train:
            file = reader.open_file_map[path] = reader.open(path)
            for index in range(case.samples_per_file):
                # DLIO's HDF5 reader returns nothing, so this repeats the expression that it evaluates.
                sample = file["records"][index] if name == "hdf5" else reader.get_sample(path, index)
                found.append(f"{sample.shape} {hashlib.sha1(np.ascontiguousarray(sample).data).hexdigest()}")
            reader.close(path)
        return found

    found = {name: forked(case, lambda name=name: hashes(name)) for name in READERS}  # type: ignore[misc]
    count = case.files * case.samples_per_file
    if len(set(found["hdf5"])) != count:
        raise SystemExit(f"{case.folder} does not hold {count} different samples")
    for name, each in found.items():
        if each != found["hdf5"]:
            raise SystemExit(f"the {name} reader gives other bytes than the HDF5 files in {case.folder} hold")
    print(f"all {count} samples have the same hash through {', '.join(READERS)}", flush=True)


def evict(paths: Iterable[Path]) -> None:
    """Drops files from the page cache."""
    for path in paths:
        with path.open("rb") as file:
            os.fsync(file.fileno())
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def cache(case: Case) -> None:
    """Loads all formats into the page cache in one way, since how a file got there changes its pages' sizes."""
    for paths in zip(*(case.paths(reader) for reader in ("flat", "ca3", "hdf5")), strict=True):
        evict(paths)
        for path in paths:
            path.read_bytes()
