"""One stream of an open recording."""

from __future__ import annotations

import functools
import json
import operator
from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import TYPE_CHECKING, Any, SupportsIndex, TypeAlias, overload

import numpy as np
from numpy.typing import NDArray

from . import _native
from ._errors import UsageError
from ._field import Descriptor, Field
from ._table import Column, Table
from ._unpack import Array, Packed

Selection: TypeAlias = slice | Sequence[int] | NDArray[Any]
Numbers: TypeAlias = range | NDArray[np.int64]
Runs: TypeAlias = list[tuple[int, int]]

_TIME_RANGE = np.iinfo(np.int64)
_ITERATION_BYTES = 4 << 20


def _runs(numbers: Numbers) -> Runs:
    if isinstance(numbers, range) and numbers.step == 1:
        return [(numbers.start, numbers.stop)]
    array = np.asarray(numbers, np.int64)
    if not len(array):
        return []
    breaks = np.flatnonzero(np.diff(array) != 1)
    starts, lasts = array[np.append(0, breaks + 1)], array[np.append(breaks, -1)]
    return list(zip(starts.tolist(), (lasts + 1).tolist(), strict=True))


def _cell(values: Array, row: int) -> Any:
    value = values[row]
    # NumPy's masked constant would reach a tensor as 0.0, where this keeps the type and the NaN.
    return values[row : row + 1].reshape(()) if value is np.ma.masked else value


class Stream(_native.StreamBase):
    """A sequence of samples. Those of a camera are its frames, in the order in which they are shown.

    `stream[a:b]` and `stream[[i, j]]` give a `Table`, and `stream[i]` a dict of one row's values.
    """

    # Replaced when first needed. No lock guards them, so that a fork can come at any moment.
    _frame_samples: NDArray[np.int64] | None = None
    _timelines: Mapping[bool, _native.Timeline] = {}

    @property
    def name(self) -> str:
        return self._layout.name

    @property
    def kind(self) -> str:
        """`signal`, `events`, `intervals`, `frames` or `packets`."""
        return self._layout.kind

    @property
    def clock(self) -> str:
        """The clock that its ticks count on."""
        return self._layout.clock

    @property
    def tick(self) -> Fraction:
        """Seconds per tick."""
        return Fraction(*self.descriptor["tick"])

    @property
    def rate(self) -> Fraction | None:
        """The rate that its source declares, in hertz."""
        rate = self.descriptor.get("rate")
        return Fraction(*rate) if rate else None

    @property
    def fields(self) -> dict[str, Field]:
        """The fields, by the names of their columns."""
        return dict(self._layout.fields)

    @property
    def units(self) -> dict[str, str | None]:
        """Each field's UCUM code. It is that of `Table.physical`, where the field has a conversion."""
        return {name: field.unit for name, field in self._layout.fields.items()}

    @property
    def frames(self) -> dict[str, str | None]:
        """Each field's coordinate frame, which `Recording.frames` describes."""
        return {name: field.frame for name, field in self._layout.fields.items()}

    @property
    def descriptor(self) -> Descriptor:
        """All that the file declares of it, with the keys of the file format."""
        return dict(json.loads(self._handle.file.stream(self._position)))

    def __len__(self) -> int:
        return (
            len(self._samples_of_frames()) if self.kind == "frames" else self._handle.file.sample_count(self._position)
        )

    if TYPE_CHECKING:

        @overload
        def __getitem__(self, key: SupportsIndex) -> dict[str, Any]: ...
        @overload
        def __getitem__(self, key: Selection) -> Table: ...
        def __getitem__(self, key: Any) -> Any: ...

    def _get(self, key: Any) -> Any:
        """`self[key]`, unless the base class has read it as `_Rows`."""
        numbers, is_one = self._select(key)
        table = self._read(numbers, self._samples(numbers))
        return {name: _cell(table[name], 0) for name in table} if is_one else table

    def __iter__(self) -> Iterator[dict[str, Any]]:
        start, step = 0, 1
        while len(table := self[start : start + step]):
            columns = {name: table[name] for name in table}
            yield from ({name: _cell(values, row) for name, values in columns.items()} for row in range(len(table)))
            size = sum(table._column(name)[1].values.nbytes for name in table)
            start, step = start + step, step * 2 if size < _ITERATION_BYTES else step

    def between(self, start_ns: int | None = None, end_ns: int | None = None, *, own_clock: bool = False) -> Table:
        """The samples with `start_ns <= time_ns < end_ns` on the reference clock, in the stream's order."""
        if not own_clock and not self._is_linked:
            raise UsageError(
                f"stream {self.name!r} counts on the clock {self.clock!r}, which nothing links to the reference; "
                "pass own_clock=True to give times on that clock"
            )
        first = max(_TIME_RANGE.min, _TIME_RANGE.min if start_ns is None else operator.index(start_ns))
        last = min(_TIME_RANGE.max, _TIME_RANGE.max if end_ns is None else operator.index(end_ns) - 1)
        timeline = self._timeline(self._handle.file, own_clock)
        found = timeline.find(first, last) if first <= last else np.zeros(0, np.int64)
        return self[np.isin(self._samples_of_frames(), found) if self.kind == "frames" else found]

    def decode(self, frames: SupportsIndex | Selection) -> Array:
        """A camera's pictures, turned upright: frames × height × width × RGB bytes, or 16-bit depth values.

        Floating-point depth becomes millimetres, unless it has no unit: then it stays as it is.
        One frame number gives one picture. Each call starts ffmpeg, so ask for many frames at once.
        """
        self._samples_of_frames()
        numbers, is_one = self._select(frames)
        picture = self.descriptor["picture"]
        mirrored, turns = picture.get("mirrored"), picture["rotation"] // 90
        shape = (picture["height"], picture["width"])
        pixels: Array
        data = self._layout.fields["data"]
        if data.role == "depth":
            floats = {"grayf32le": "<f4", "grayf32be": ">f4"}.get(picture.get("pixel_format"))
            if floats and data.unit is None:
                packets = self._read(numbers, self._samples(numbers))["data"]
                pixels = np.frombuffer(b"".join(packets), floats).astype(np.float32).reshape(-1, *shape)
            else:
                pixels = self._handle.file.depth(self._position, list(self._samples(numbers))).reshape(-1, *shape)
            pixels = np.ascontiguousarray(np.rot90(pixels[:, :, ::-1] if mirrored else pixels, -turns, (1, 2)))
        else:
            pixels = self._handle.file.decode(self._position, list(numbers))
            pixels = pixels.reshape(-1, *(shape[::-1] if turns % 2 else shape), 3)
        return pixels[0] if is_one else pixels

    def packets(self, start: int | None = None, end: int | None = None) -> Table:
        """A camera's packets in decode order, hidden ones included, for a decoder of your own."""
        samples = range(self._handle.file.sample_count(self._position))[start:end]
        return self._read(samples, samples)

    def __reduce__(self) -> tuple[Any, ...]:
        return Stream, (self._handle, self._position)

    def __repr__(self) -> str:
        return f"<ca3.Stream {self.name!r}: {self.kind} with {', '.join(self._layout.fields) or 'no field'}>"

    def _samples_of_frames(self) -> NDArray[np.int64]:
        if self._frame_samples is None:
            self._frame_samples = self._handle.file.frame_samples(self._position)
        return self._frame_samples

    def _samples(self, numbers: Numbers) -> Numbers:
        return self._samples_of_frames()[np.asarray(numbers, np.int64)] if self.kind == "frames" else numbers

    def _select(self, key: Any) -> tuple[Numbers, bool]:
        """The numbers that an index stands for, as in NumPy, and whether it is a single one."""
        count = len(self)
        if isinstance(key, slice):
            return range(count)[key] or range(0), False
        if np.ma.is_masked(key):
            raise IndexError("an index is masked, as in a gap of the timesync table; use .compressed()")
        array = np.asarray(key)
        if array.dtype.kind == "b" and array.shape == (count,):
            return np.flatnonzero(array), False
        if array.ndim > 1 or (array.dtype.kind not in "iu" and array.size):
            raise TypeError("a stream takes an index, a slice, or a list of indices; a column is stream[:][name]")
        outside = (array < -count) | (array >= count)
        if outside.any():
            raise IndexError(f"stream {self.name!r} has {count} samples, so there is no {array[outside].flat[0]}")
        return array.astype(np.int64).reshape(-1) % max(count, 1), array.ndim == 0

    def _timeline(self, file: _native.File, own_clock: bool) -> _native.Timeline:
        if own_clock not in self._timelines:
            timeline = _native.Timeline(file, self._position, own_clock)
            self._timelines = {**self._timelines, own_clock: timeline}
            return timeline
        return self._timelines[own_clock]

    def _derived(self, file: _native.File, runs: Runs, times: Sequence[Array]) -> dict[str, Column]:
        """The columns on the reference clock, which are computed when they are first used."""

        def on_reference_clock(ticks: Array) -> Packed:
            return Packed(self._timeline(file, False).times(runs, ticks.view(np.int64)).view(np.uint8))

        derived = self._layout.derived.items() if self._is_linked else ()
        return {name: (field, functools.partial(on_reference_clock, times[at])) for name, (field, at) in derived}

    def _read(self, numbers: Numbers, samples: Numbers) -> Table:
        file, runs = self._handle.file, _runs(samples)
        times, fields = file.read(self._position, runs)
        return Table(numbers, self._columns(file, runs, times, [Packed(*packed) for packed in fields]))

    def _columns(self, file: _native.File, runs: Runs, times: list[Array], fields: list[Packed]) -> dict[str, Column]:
        layout, columns = self._layout, self._derived(file, runs, times)
        for (name, field), ticks in zip(layout.times.items(), times, strict=True):
            columns[name] = field, Packed(ticks)
        for (name, field), packed in zip(layout.fields.items(), fields, strict=True):
            columns[name] = field, packed
        for name, (field, at) in layout.codes.items():
            columns[name] = field, Packed(np.asarray(fields[at].codes))
        return columns


class _Rows(_native.RowsBase, Table):
    """A slice of plain fields. It has been read, and is put into columns only when more than a field is wanted."""

    # Table's would cost a call into Python.
    __init__ = object.__init__

    @property
    def _index(self) -> range:
        return range(*self._run)

    @property
    def _columns(self) -> dict[str, Column]:
        if source := self._source():
            stream, file, times = source
            fields = [Packed(array.reshape(-1).view(np.uint8)) for array in self._arrays]
            self._made = stream._columns(file, [self._run], times, fields)
            self._drop_source()
        return self._made

    def _unpack(self, name: str) -> Array:
        return Table.__getitem__(self, name)
