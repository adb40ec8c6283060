"""DLIO readers for CA3 and for flat files. Like DLIO's HDF5 reader, each reads a sample into a new NumPy array."""

import os
from typing import Any

import ca3
import numpy as np
from dlio_benchmark.reader.reader_handler import FormatReader


class Reader(FormatReader):
    def __init__(self, dataset_type: Any, thread_index: int, epoch: int) -> None:
        super().__init__(dataset_type, thread_index)

    def next(self) -> Any:
        return super().next()

    def read_index(self, global_sample_idx: int, step: int) -> Any:
        return super().read_index(global_sample_idx, step)

    def finalize(self) -> None:
        super().finalize()

    def is_index_based(self) -> bool:
        return True

    def is_iterator_based(self) -> bool:
        return True


class FlatReader(Reader):
    """The ceiling: samples end to end with no header, one positioned read each."""

    def open(self, filename: str) -> int:
        return os.open(filename, os.O_RDONLY)

    def close(self, filename: str) -> None:
        os.close(self.open_file_map[filename])

    def get_sample(self, filename: str, sample_index: int) -> np.ndarray:
        sample = np.empty((self._args.dimension, self._args.dimension), np.uint8)
        if os.preadv(self.open_file_map[filename], [sample], sample_index * sample.nbytes) != sample.nbytes:
            raise EOFError(f"{filename} has no sample {sample_index}")
        return sample


class Ca3Reader(Reader):
    """Checks no checksum, as neither of the other formats does."""

    checksums = False

    def open(self, filename: str) -> ca3.Recording:
        return ca3.open(filename, checksums=self.checksums)

    def close(self, filename: str) -> None:
        self.open_file_map[filename].close()

    def get_sample(self, filename: str, sample_index: int) -> np.ndarray:
        return self.open_file_map[filename]["records"][sample_index : sample_index + 1]["data"][0]


class CheckedCa3Reader(Ca3Reader):
    """What `ca3.open` does by default."""

    checksums = True
