"""The recording that a target plug-in is given, whose times are those of the export's plan."""

from __future__ import annotations

import functools
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from . import _native
from ._commands import Path
from ._errors import UsageError
from ._handle import Handle
from ._recording import Recording
from ._stream import Runs, Stream
from ._table import Column, Table
from ._unpack import Array, Packed

_BLOCK = 1 << 20


class PlannedRecording(Recording):
    """`times` has the same streams, with `time_ns` as their ticks and `end_ns` as their only field."""

    def __new__(cls, source: Path, times: Path) -> PlannedRecording:
        return super().__new__(cls, Handle(source, False, True))

    def __init__(self, source: Path, times: Path) -> None:
        self._times = Recording(Handle(times, False, True))
        for name, at in self._positions.items():
            self._streams[name] = _Stream(self._handle, at, self._times[name])

    def close(self) -> None:
        super().close()
        self._times.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return PlannedRecording, (self.path, self._times.path)

    def _table(self, aligned: bool, streams: Iterable[str] | None, options: dict[str, Any]) -> Table:
        raise UsageError("rows made here would ignore --sync and --offset; a plug-in uses each stream's time_ns")


class _Stream(Stream):
    def __new__(cls, handle: Handle, position: int, times: Stream) -> _Stream:
        return super().__new__(cls, handle, position)

    def __init__(self, handle: Handle, position: int, times: Stream) -> None:
        self._times = times

    def between(self, start_ns: int | None = None, end_ns: int | None = None, *, own_clock: bool = False) -> Table:
        if own_clock:
            return super().between(start_ns, end_ns, own_clock=True)
        found, count = [np.zeros(0, np.int64)], len(self._times)
        for first in range(0, count, _BLOCK):
            times = self._planned([(first, min(first + _BLOCK, count))], 0).values.view(np.int64)
            inside = np.ones(len(times), bool) if start_ns is None else times >= start_ns
            found.append(first + np.flatnonzero(inside if end_ns is None else inside & (times < end_ns)))
        numbers = np.concatenate(found)
        return self[np.isin(self._samples_of_frames(), numbers) if self.kind == "frames" else numbers]

    def __reduce__(self) -> tuple[Any, ...]:
        return _Stream, (self._handle, self._position, self._times)

    def _planned(self, runs: Runs, at: int) -> Packed:
        ticks, fields = self._times._handle.file.read(self._times._position, runs)
        return Packed(*fields[0]) if at else Packed(ticks[0])

    def _derived(self, file: _native.File, runs: Runs, times: Sequence[Array]) -> dict[str, Column]:
        derived = self._layout.derived.items()
        return {name: (field, functools.partial(self._planned, runs, at)) for name, (field, at) in derived}
