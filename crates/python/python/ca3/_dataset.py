"""Block sampling over many files, as a data set for PyTorch or for a plain loop."""

from __future__ import annotations

import importlib.util
import json
import pathlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from . import _native
from ._commands import Path, paths
from ._errors import UsageError
from ._field import Descriptor, Field, describe
from ._handle import Handle
from ._recording import Recording, open
from ._unpack import Array, Packed, codes_shape, unpack

torch: Any = importlib.import_module("torch") if importlib.util.find_spec("torch") else None

_Base: Any = torch.utils.data.IterableDataset if torch else object

_CHANNELS = (None, "field", "element")


@dataclass(frozen=True)
class _Plan:
    lengths: list[int]
    block_size: int
    fetch_blocks: int
    batch_size: int
    drop_last: bool
    seed: int | None
    epoch: int
    rank: int
    world_size: int


class BlockDataset(_Base):
    """Every sample of the chosen streams once per epoch, well mixed, with few reads.

    Blocks of `block_size` consecutive samples are shuffled, `fetch_blocks` of them are read together, and their
    samples are shuffled again. Ranks and `DataLoader` workers each get their own part.

    An item is a dict: `"<stream>.<field>"` for values, with `".validity"` added for their codes where there are
    any, `"<camera>"` for decoded pictures, and `"file"` and `"index"` for where the sample came from. It is one
    sample, or with `batch_size` a batch. Sample `i` of one stream goes with sample `i` of the others.
    """

    def __init__(
        self,
        files: Path | Iterable[Path],
        streams: str | Iterable[str],
        *,
        batch_size: int | None = None,
        block_size: int = 16,
        fetch_blocks: int = 256,
        shuffle: bool = True,
        seed: int = 0,
        drop_last: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        checksums: bool = False,
    ) -> None:
        if rank is None and world_size is None:
            is_distributed = torch and torch.distributed.is_available() and torch.distributed.is_initialized()
            rank, world_size = (
                (torch.distributed.get_rank(), torch.distributed.get_world_size()) if is_distributed else (0, 1)
            )
        if rank is None or world_size is None or not 0 <= rank < world_size:
            raise UsageError(f"there is no rank {rank} in a world of {world_size}")
        self._is_batched, batch_size = batch_size is not None, 1 if batch_size is None else batch_size
        if min(batch_size, block_size, fetch_blocks) < 1 or seed < 0:
            raise UsageError("batch_size, block_size and fetch_blocks must be positive, and seed not negative")
        self._names = [streams] if isinstance(streams, str) else list(streams)
        self._checksums = checksums
        self._listed: list[tuple[str, str | None]] = []
        self._signals: dict[str, list[Field]] = {}
        self._cameras: dict[str, Descriptor] = {}
        lengths = []
        for path in _expand(files):
            with open(path) as recording:
                lengths.append(self._add(recording))
        key = seed if shuffle else None
        self._plan = _Plan(lengths, block_size, fetch_blocks, batch_size, drop_last, key, 0, rank, world_size)
        keys = ["file", "index", *self._cameras]
        for name, fields in self._signals.items():
            keys += [f"{name}.{field.name}" for field in fields]
            keys += [f"{name}.{field.name}.validity" for field in fields if field.validity]
        if len(set(keys)) < len(keys):
            raise UsageError(f"two of an item's keys would be the same: {keys}")

    @property
    def files(self) -> list[str]:
        """The paths that an item's `"file"` counts in."""
        return [path for path, _ in self._listed]

    def set_epoch(self, epoch: int) -> None:
        """Chooses the order of the next pass. Persistent workers, which no call can reach, count on by themselves."""
        self._plan = replace(self._plan, epoch=epoch)

    def __len__(self) -> int:
        """The items that this rank gets in an epoch."""
        return -(-_native.rank_size(self._plan) // self._plan.batch_size)

    def __iter__(self) -> Iterator[dict[str, Any]]:
        plan, worker = self._plan, torch and torch.utils.data.get_worker_info()
        if worker:
            self.set_epoch(plan.epoch + 1)
        streams = [
            {"name": name, "kind": "signal", "clock": "", "tick": [1, 1], "fields": [*map(describe, fields)]}
            for name, fields in self._signals.items()
        ]
        share = (worker.id, worker.num_workers) if worker else (0, 1)
        return self._items(_native.Fetches(plan, share, self._listed, json.dumps(streams), self._checksums))

    def _items(self, fetches: _native.Fetches) -> Iterator[dict[str, Any]]:
        for files, indices, order, streams in fetches:
            columns = {"file": files, "index": indices}
            for (name, fields), packed in zip(self._signals.items(), streams, strict=True):
                for field, (values, lengths, codes) in zip(fields, packed, strict=True):
                    columns[f"{name}.{field.name}"] = unpack(field, Packed(values, lengths, codes))[0]
                    if codes is not None:
                        columns[f"{name}.{field.name}.validity"] = codes.reshape(-1, *codes_shape(field))
            columns.update({camera: self._decode(camera, files, indices) for camera in self._cameras})
            if self._is_batched:
                for start in range(0, len(order), self._plan.batch_size):
                    batch = order[start : start + self._plan.batch_size]
                    yield {key: values.take(batch, axis=0) for key, values in columns.items()}
            else:
                for position in order.tolist():
                    yield {key: values[position] for key, values in columns.items()}

    def _decode(self, camera: str, files: Array, indices: Array) -> Array:
        pictures = []
        for file in np.unique(files).tolist():
            path, sealed_hash = self._listed[file]
            pictures.append(Recording(Handle(path, False, True, sealed_hash))[camera].decode(indices[files == file]))
        return np.concatenate(pictures)

    def _add(self, recording: Recording) -> int:
        """Lists a file, whose streams must mean what those of the first file do, and gives its length."""
        lengths = {name: len(recording[name]) for name in self._names}
        if len(set(lengths.values())) != 1:
            raise UsageError(f"{recording.path}: choose streams with equally many samples; these have {lengths}")
        self._listed.append((recording.path, recording._handle.file.sealed_hash()))
        for name in self._names:
            stream = recording[name]
            found: Any
            expected: Any
            if stream.kind == "frames":
                picture, data = stream.descriptor["picture"], stream.fields["data"]
                size = (picture["width"], picture["height"])[:: -1 if picture["rotation"] % 180 else 1]
                found = {"size": size, "role": data.role, "unit": data.unit, "conversion": data.conversion}
                expected = None if name in self._signals else self._cameras.setdefault(name, found)
            else:
                fields = list(stream.fields.values())
                known = [] if name in self._cameras else self._signals.setdefault(name, fields)
                found, expected = ([replace(field, validity=None) for field in each] for each in (fields, known))
                if found == expected:
                    # A file in which nothing is absent often has no channel.
                    known[:] = [
                        max(both, key=lambda field: _CHANNELS.index(field.validity))
                        for both in zip(known, fields, strict=True)
                    ]
            if found != expected:
                raise UsageError(
                    f"{recording.path}: stream {name!r} has {found}, but in {self._listed[0][0]} it has {expected}"
                )
        return lengths[self._names[0]]


def _expand(files: Path | Iterable[Path]) -> list[Path]:
    found: list[Path] = []
    for path in map(pathlib.Path, paths(files)):
        inside = (file for file in path.rglob("*.ca3") if not any(p[0] == "." for p in file.relative_to(path).parts))
        found += sorted(inside) if path.is_dir() else [path]
    if not found:
        raise UsageError(f"there is no .ca3 file in {files}")
    return found
