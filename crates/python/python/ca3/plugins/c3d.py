"""`--from c3d`: motion capture, with its analog channels and events."""

from __future__ import annotations

import itertools
import json
import math
import os
import warnings
from collections.abc import Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np

from .. import Field, plugin
from .._unpack import Array
from ._streams import PIECE_BYTES, Channel, Signal, Streams, Timing, distinct, nanoseconds, only_options

# Models write their results as further points. Each kind has a list of labels, and a unit.
_KINDS = {"ANGLES": "ANGLE", "FORCES": "FORCE", "MOMENTS": "MOMENT", "POWERS": "POWER", "SCALARS": "SCALAR"}


def read(path: Path, writer: plugin.Writer, options: Mapping[str, str]) -> None:
    only_options(options)
    writer.set_reference("device")
    with path.open("rb") as file, warnings.catch_warnings(record=True) as raised:
        warnings.simplefilter("always")
        if file.read(2)[1:] != b"\x50":
            raise ValueError(f"{path} does not start as a C3D file")
        try:
            reader = _open(file)
        except ImportError:
            raise
        except Exception as error:
            raise ValueError(f"{path}: its parameters cannot be read: {type(error).__name__}: {error}") from error
        streams = Streams(writer)
        _copy_frames(reader, streams)
        _copy_events(reader, streams)
    if any("end of file" in str(it.message) for it in raised):
        plugin.lost("the file is cut off before its last frame")
    if np.any(_numbers(reader, "ROTATION:USED")):
        plugin.lost("the rotations of segments")
    elif any("incomplete reading" in str(it.message) for it in raised):
        plugin.warn("the file goes on after the last frame that it declares")
    # Force plates cannot be used without their corners and calibration.
    parameters = {
        f"{group}:{name}": _texts(reader, f"{group}:{name}")
        if parameter.bytes_per_element == -1
        else _numbers(reader, f"{group}:{name}").tolist()
        for group, members in reader.group_items()
        for name, parameter in members.param_items()
    }
    writer.add_attachment("parameters.json", json.dumps(parameters).encode(), media_type="application/json")


def _open(file: BinaryIO) -> Any:
    import c3d

    class Reader(c3d.Reader):
        """Its counts are Python's integers, since the library's 16 bits overflow in long or wide files."""

        point_used = property(lambda self: int(self._header.point_count))
        analog_per_frame = property(lambda self: int(self._header.analog_per_frame))
        analog_used = property(lambda self: int(self._header.analog_count) // max(self.analog_per_frame, 1))
        first_frame = property(lambda self: _frame(self, "START") or int(self._header.first_frame))
        last_frame = property(lambda self: _frame(self, "END") or _last(self, int(c3d.Reader.last_frame.fget(self))))

        def _check_metadata(self) -> None:
            """The library would refuse rates such as 59.94 Hz, whose multiples differ in the last bit."""

    return Reader(file)


def _frame(reader: Any, which: str) -> int:
    parameter = reader.get(f"TRIAL:ACTUAL_{which}_FIELD")
    return int(np.dot(parameter.uint16_array.ravel()[:2], [1, 65536])) if parameter and parameter.dimensions else 0


def _last(reader: Any, stated: int) -> int:
    """Some writers stop counting at 65535. Their frames go on to the zeros that fill the file's last block."""
    if stated != 65535 or np.any(_numbers(reader, "ROTATION:USED")):
        return stated
    file, place = reader._handle, reader._handle.tell()
    end = file.seek(-512, os.SEEK_END) + len(file.read().rstrip(b"\0"))
    file.seek(place)
    numbers = 4 * reader.point_used + reader.analog_used * reader.analog_per_frame
    frames = (end - 512 * (int(reader.header.data_block) - 1)) / max(numbers * (4 if reader.point_scale < 0 else 2), 1)
    return max(stated, reader.first_frame + math.ceil(frames) - 1)


def _copy_frames(reader: Any, streams: Streams) -> None:
    # By its shortest decimal, so that a float32 of 59.94 is 59.94.
    rate = Fraction(str(np.float32(reader.point_rate)))
    if rate <= 0:
        raise ValueError("the file states no frame rate")
    labels, each = _labels(reader, "POINT", reader.point_used), reader.analog_per_frame
    points, timing = [_point(reader, label) for label in labels], Timing.counted(rate)
    unit = next(iter(_texts(reader, "POINT:UNITS")), None) or None
    quality = [
        Field("residual", "float32", len(labels), unit=unit, validity="element", element_names=labels),
        Field("cameras", "uint8", len(labels), element_names=labels),
    ]
    names = _labels(reader, "ANALOG", reader.analog_used)
    channels = [Channel(*it) for it in zip(names, _texts(reader, "ANALOG:UNITS") + [""] * len(names), strict=False)]
    analog = Signal("analog", channels, "float64", Timing.counted(rate * each)) if channels else None
    frames, step = reader.read_frames(), max(1, PIECE_BYTES // (200 + 20 * len(labels) + 8 * each * len(names)))
    while piece := list(itertools.islice(frames, step)):
        # Frame 1 is at time 0, as it is for events.
        ticks = np.array([number for number, _, _ in piece]) - 1
        if points:
            stored = np.stack([values for _, values, _ in piece])
            seen = np.ma.MaskedArray(stored, np.broadcast_to(stored[..., 3:4] < 0, stored.shape))
            positions = {label: seen[:, at, :3] for at, label in enumerate(labels)}
            streams.append("points", "signal", points, timing, ticks, positions)
            measures = {"residual": seen[..., 3], "cameras": stored[..., 4]}
            streams.append("point_quality", "signal", quality, timing, ticks, measures)
        if analog:
            values = np.concatenate([values.T for _, _, values in piece])
            analog.append(streams, ticks[0] * each + np.arange(len(values)), values)


def _point(reader: Any, label: str) -> Field:
    kind = next((kind for group, kind in _KINDS.items() if label in _texts(reader, f"POINT:{group}")), None)
    unit = next(iter(_texts(reader, f"POINT:{kind}_UNITS" if kind else "POINT:UNITS")), "")
    unit, role = unit.replace("Nmm", "N.mm"), None if kind else "position"
    return Field(label, "float32", 3, unit=unit or None, validity="field", element_names="xyz", role=role)


def _copy_events(reader: Any, streams: Streams) -> None:
    # A time is minutes and seconds, each in 32 bits.
    times = _decimals(_numbers(reader, "EVENT:TIMES")).reshape(-1, 2) @ [60, 1]
    times = times[: next(iter(_numbers(reader, "EVENT:USED").ravel()), None)]
    labels, contexts = (_texts(reader, f"EVENT:{key}") + [""] * len(times) for key in ("LABELS", "CONTEXTS"))
    events = [(time, f"{contexts[at]} {labels[at]}".strip()) for at, time in enumerate(times)]
    if not events:
        header = reader.header
        events = [
            (time, it.strip(" \0"))
            for time, it in zip(_decimals(header.event_timings), header.event_labels, strict=True)
        ]
    streams.labelled("markers", Timing(), nanoseconds([time for time, _ in events]), [label for _, label in events])


def _labels(reader: Any, group: str, count: int) -> list[str]:
    given = _texts(reader, f"{group}:LABELS") + [""] * count
    return distinct(label or f"{group.lower()}{at + 1}" for at, label in enumerate(given[:count]))


def _texts(reader: Any, name: str) -> list[str]:
    """A parameter holds up to 255 texts, and goes on in NAME2, NAME3 and so on."""
    parts = (reader.get(f"{name}{number if number > 1 else ''}") for number in itertools.count(1))
    found = [it for it in itertools.takewhile(lambda part: part is not None, parts) if it.bytes_per_element == -1]
    arrays = (np.ravel(it.string_array if it.dimensions else it.string_value) for it in found)
    return [str(entry).strip(" \0") for entries in arrays for entry in entries]


def _numbers(reader: Any, name: str) -> Array:
    parameter = reader.get(name)
    if parameter is None or parameter.bytes_per_element < 0 or not parameter.total_bytes:
        return np.zeros(0)
    if not parameter.dimensions:
        kind = {1: "int8", 2: "int16", 4: "float"}[parameter.bytes_per_element]
        return np.array([getattr(parameter, f"{kind}_value")])
    return parameter.float_array if parameter.bytes_per_element == 4 else parameter.int_array


def _decimals(floats: Array) -> Array:
    return np.asarray(floats, np.float32).astype(str).astype(np.float64)


main = plugin.importer(read, needs="c3d")
