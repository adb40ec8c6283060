"""Recording to a CA3 file."""

from __future__ import annotations

import json
import operator
import os
import warnings
import weakref
from collections.abc import Iterable, Mapping, Sequence
from fractions import Fraction
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from . import _native
from ._commands import Path
from ._copy import copy_into
from ._errors import LossWarning, UsageError
from ._field import Descriptor, Field, Metadata, describe, pairs, without_none, word
from ._pack import as_bytes, numbers, pack
from ._recording import Recording

Ratio: TypeAlias = Fraction | int | float | str

_NANOSECOND = Fraction(1, 10**9)


class Writer:
    """Writes a new CA3 file, from any number of threads. Leaving a `with` block seals it, even on an error.

    `clock` names the reference clock, and `utc_epoch_ns` is the Unix time of its zero: 0 for `time.time_ns()`.
    A stream's samples reach the file when they fill a chunk, and at each `checkpoint`.

    With `copy`, the file starts as all of that recording but the streams in `exclude`, and has its clocks.
    It is an open recording, or the path of anything importable. No video is decoded.
    """

    def __init__(
        self,
        path: Path,
        *,
        copy: Recording | Path | None = None,
        exclude: Iterable[str] = (),
        clock: str = "host",
        utc_epoch_ns: int | None = None,
        metadata: Metadata = (),
        chunk_bytes: int = 1 << 20,
        chunk_samples: int | None = None,
        compress: bool = False,
    ) -> None:
        excluded, given = [exclude] if isinstance(exclude, str) else list(exclude), pairs(metadata)
        if copy is None and excluded:
            raise UsageError("`exclude` names streams of the recording to `copy`, and there is none")
        if copy is not None and (clock != "host" or utc_epoch_ns is not None):
            raise UsageError("a copy keeps the reference clock of its recording; leave out `clock` and `utc_epoch_ns`")
        self._native = _native.Writer(path, chunk_bytes, chunk_samples, compress)
        self._reference = clock
        self._streams: dict[str, tuple[list[Field], bool]] = {}
        self._raw_widths: dict[str, int] = {}
        try:
            if copy is None:
                self._declare("clock", name=clock, is_reference=True, utc_epoch_ns=utc_epoch_ns)
            else:
                self._reference = copy_into(self._native, path, copy, excluded, {key for key, _ in given})
            for key, value in given:
                self.add_metadata(key, value)
        except BaseException:
            del self._native
            os.remove(path)
            raise
        self._unsealed = weakref.finalize(self, _save_unsealed, self._native, os.getpid())

    def add_clock(
        self,
        name: str,
        *,
        against: str | None = None,
        asymmetry_ns: float | None = None,
        wander_ppm: float | None = None,
    ) -> None:
        """Declares a clock, whose sync pairs compare it with `against`, by default the reference."""
        self._declare(
            "clock",
            name=name,
            against=against or self._reference,
            asymmetry_ns=None if asymmetry_ns is None else float(asymmetry_ns),
            wander_ppm=None if wander_ppm is None else float(wander_ppm),
        )

    def add_sync_pair(
        self, clock: str, time_ns: int, other_ns: int, *, round_trip_ns: int | None = None, segment: int = 0
    ) -> None:
        """Notes that `clock` read `time_ns` when the clock that it is against read `other_ns`."""
        self._native.add_sync_pair(clock, (segment, time_ns, other_ns, round_trip_ns))

    def start_segment(self, stream: str, segment: int) -> None:
        """Notes a reset of the stream's clock: its next sample is the first of this segment."""
        self._native.start_segment(stream, segment)

    def add_frame(
        self,
        name: str,
        *,
        handedness: Literal["right", "left"],
        axes: Sequence[str] | None = None,
        origin: str = "",
        parent: str | None = None,
        translation: Iterable[float] | None = None,
        rotation_xyzw: Iterable[float] | None = None,
        pose_stream: str | None = None,
    ) -> None:
        """Declares a coordinate frame. `axes` says where x, y and z point, such as `("forward", "left", "up")`."""
        transform = None
        if translation is not None or rotation_xyzw is not None:
            transform = {
                "translation": _floats((0, 0, 0) if translation is None else translation),
                "rotation": _floats((0, 0, 0, 1) if rotation_xyzw is None else rotation_xyzw),
            }
        self._declare(
            "frame",
            name=name,
            handedness=word(handedness),
            axes=None if axes is None else [word(axis) for axis in axes],
            origin=origin,
            parent=parent,
            transform=transform,
            pose_stream=pose_stream,
        )

    def add_stream(
        self,
        name: str,
        fields: Iterable[Field],
        *,
        kind: Literal["signal", "events", "intervals", "packets"] = "signal",
        clock: str | None = None,
        tick: Ratio = _NANOSECOND,
        rate: Ratio | None = None,
        on_change: bool = False,
        nominal_times: bool = False,
        metadata: Metadata = (),
    ) -> None:
        """Declares a stream. `tick` is in seconds, and `rate` in hertz. Nominal times were computed from a rate."""
        fields, kind, clock = list(fields), word(kind), clock or self._reference
        end = {"name": "end", "kind": "i64", "tick": _ratio(tick), "clock": clock}
        self._declare(
            "stream",
            name=name,
            kind=kind,
            clock=clock,
            tick=_ratio(tick),
            rate=None if rate is None else _ratio(rate),
            on_change=on_change,
            nominal_times=nominal_times,
            times=[end] if kind == "intervals" else [],
            fields=[describe(_with_ucum(field)) for field in fields],
            metadata=pairs(metadata),
        )
        self._streams[name] = fields, kind == "intervals"

    def append(
        self,
        stream: str,
        ticks: ArrayLike,
        values: Mapping[str, Any],
        *,
        validity: Mapping[str, ArrayLike] | None = None,
        end: ArrayLike | None = None,
    ) -> None:
        """Appends one sample if `ticks` is an integer, or else one for each tick. A refused call appends nothing.

        Values that are masked or `None` are absent. `validity` gives reason codes by field, and `end` the tick
        at which each interval ends.
        """
        if stream not in self._streams:
            raise UsageError(f"there is no stream {stream!r} with fields; there are {list(self._streams)}")
        fields, is_intervals = self._streams[stream]
        names, codes = {field.name for field in fields}, dict(validity or {})
        if set(values) != names or not names.issuperset(codes):
            raise UsageError(f"stream {stream!r} has the fields {sorted(names)}, not {sorted({*values, *codes})}")
        if is_intervals != (end is not None):
            raise UsageError(f"stream {stream!r}: intervals, and only they, need `end`")
        is_one, count = np.ndim(ticks) == 0, np.size(ticks)
        place = "ticks"
        try:
            times, packed = [_ticks(given, is_one, count) for given in (ticks, end)[: 1 + is_intervals]], []
            for field in fields:
                place, given, reasons = f"field {field.name!r}", values[field.name], codes.get(field.name)
                if is_one:
                    given, reasons = _as_one(given), None if reasons is None else [reasons]
                packed.append(pack(field, given, reasons, count))
        except ValueError as error:
            raise UsageError(f"stream {stream!r}: {place}: {error}") from None
        self._native.append(stream, times, packed)

    def add_camera(
        self,
        name: str,
        codec: Literal["h264", "hevc", "av1", "vp9", "jpeg", "png", "raw"],
        *,
        clock: str | None = None,
        tick: Ratio = _NANOSECOND,
        rate: Ratio | None = None,
        nominal_times: bool = False,
        width: int | None = None,
        height: int | None = None,
        pixel_format: str | None = None,
        rotation: Literal[0, 90, 180, 270] = 0,
        frame: str | None = None,
        calibration: Mapping[str, Any] | None = None,
        metadata: Metadata = (),
    ) -> None:
        """Declares a camera. Raw pictures need `width`, `height` and a `pixel_format` such as `rgb24` or `16UC1`."""
        codec, raw = word(codec), (width, height, pixel_format)
        if any((codec == "raw") == (given is None) for given in raw):
            raise UsageError(f"camera {name!r}: raw pictures, and only they, need width, height and pixel_format")
        if calibration is not None:
            as_given = ("width", "height", "distortion_model")
            calibration = {key: value if key in as_given else _floats(value) for key, value in calibration.items()}
        self._declare(
            "camera",
            name=name,
            codec=codec,
            clock=clock or self._reference,
            tick=_ratio(tick),
            rate=None if rate is None else _ratio(rate),
            nominal_times=nominal_times,
            raw=raw if codec == "raw" else None,
            rotation=rotation,
            frame=frame,
            calibration=calibration,
            metadata=pairs(metadata),
        )
        if width is not None:
            self._raw_widths[name] = width

    def append_packet(self, camera: str, tick: int, data: bytes | bytearray | memoryview | NDArray[Any]) -> None:
        """Appends one picture with its capture time: an image, or a video packet as the encoder gives it.

        Video packets come in decode order; those of H.264 and HEVC in Annex B form.
        """
        if isinstance(data, np.ndarray) and data.ndim > 1 and data.shape[1] != self._raw_widths.get(camera):
            raise UsageError(f"camera {camera!r} is not declared as raw pictures {data.shape[1]} pixels wide")
        self._native.append_packet(camera, tick, data if isinstance(data, bytes) else memoryview(data).tobytes())  # type: ignore[arg-type]

    def add_metadata(self, key: str, value: str) -> None:
        """Adds a key and a value to the recording."""
        self._native.add_metadata(key, value)

    def add_attachment(self, name: str, data: bytes, *, media_type: str = "", stream: str | None = None) -> None:
        """Adds a named blob to the recording, or to one stream."""
        self._native.add_attachment(json.dumps(without_none(name=name, media_type=media_type, stream=stream)), data)

    def checkpoint(self) -> None:
        """Puts everything appended so far on the disk, where it survives a crash and live readers see it."""
        self._native.checkpoint()

    def seal(self) -> str:
        """Finishes the file, and gives its content hash."""
        self._unsealed.detach()
        content_hash, lost = self._native.seal()
        for camera in lost:
            warnings.warn(f"camera {camera!r} never had a keyframe, so it is not in the file", LossWarning, 2)
        return content_hash

    def __enter__(self) -> Writer:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._unsealed.alive:
            self.seal()

    def _declare(self, what: str, **descriptor: Any) -> None:
        self._native.declare(what, json.dumps(without_none(**descriptor), default=operator.index))


def _save_unsealed(writer: _native.Writer, process: int) -> None:
    """A writer that is forgotten keeps its samples, but does not claim to be finished."""
    if os.getpid() == process:
        writer.checkpoint()


def _as_one(value: Any) -> Any:
    return value[np.newaxis] if type(value) is np.ndarray and value.dtype.kind != "O" else [value]


def _ticks(given: Any, is_one: bool, count: int) -> NDArray[np.uint8]:
    array = np.asarray(given)
    # A float has already lost the last digits of a time in nanoseconds.
    if np.ma.is_masked(given) or (array.dtype.kind not in "iu" and array.size):
        raise UsageError("they must be 64-bit integers, such as time.monotonic_ns() gives")
    return as_bytes(numbers(array, "int64", () if is_one else (count,)))


def _floats(values: Any) -> list[float]:
    return [float(value) for value in np.ravel(values)]


def _ratio(value: Ratio) -> tuple[int, int]:
    try:
        # By its decimal text, so that 29.97 is 2997/100.
        fraction = Fraction(str(value))
    except (ValueError, ZeroDivisionError):
        fraction = Fraction(0)
    if fraction <= 0 or (isinstance(value, float) and len(str(fraction.numerator)) > 12):
        raise UsageError(f'{value!r} is not an exact positive number; write a fraction as text, like "1/30"')
    return fraction.numerator, fraction.denominator


def _with_ucum(field: Field) -> Field:
    unit: Descriptor = json.loads(_native.parse_unit(field.unit or "", field.name) or "{}")
    changed = {"unit": unit.get("ucum"), "unknown_unit": unit.get("unknown", field.unknown_unit)}
    if isinstance(field.dtype, tuple):
        changed["dtype"] = [_with_ucum(member) for member in field.dtype]
    return Field(**{**vars(field), **changed})
