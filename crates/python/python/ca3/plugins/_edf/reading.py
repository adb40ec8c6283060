"""Reads EDF and BDF for `neo` and `mne`, whose own readers would change the data.

Neo's gains are one step short, and it refuses EDF+D. MNE resamples slower channels, and closes the pauses of EDF+D.
"""

from __future__ import annotations

import contextlib
import datetime
import re
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import BinaryIO

import numpy as np

from ..._unpack import Array
from ...plugin import lost, warn
from .._streams import NANOSECOND, Changes, Channel, Signal, Streams, Timing, pieces, plain_micro, text
from .header import ANNOTATIONS, read_header

_TRIGGERS = ("status", "trigger")
_ANNOTATION = re.compile(rb"([+-]\d+\.?\d*)(?:\x15(\d*\.?\d*))?\x14([^\0]*)")


def read_edf(path: Path, streams: Streams) -> None:
    with path.open("rb") as file:
        try:
            records = _Records(file, path.stat().st_size)
        except (ValueError, ZeroDivisionError) as error:
            raise ValueError(f"{path}: {error}") from None
        records.describe(streams)
        records.copy(streams)


class _Records:
    def __init__(self, file: BinaryIO, size: int) -> None:
        self._file = file
        self._width, self._header, self._signals = read_header(file)
        self._start, self._duration = file.tell(), _number(self._header["duration"])
        self._lengths = [int(signal["samples"]) for signal in self._signals]
        if min(self._lengths, default=0) < 0 or not sum(self._lengths):
            raise ValueError("its header gives no valid number of samples in a record")
        self._places = np.cumsum([0, *self._lengths]) * self._width
        self._notes = [at for at, signal in enumerate(self._signals) if signal["label"] in ANNOTATIONS.values()]
        self._channels = {
            at: self._channel(signal)
            for at, signal in enumerate(self._signals)
            if at not in self._notes and self._lengths[at]
        }
        if self._channels and self._duration <= 0:
            raise ValueError("its header gives its records no duration")
        self._count, rest = divmod(size - self._start, int(self._places[-1]))
        stated = int(self._header["records"])
        if self._count < stated or rest:
            lost(f"the file is cut off after {self._count} whole records")
        elif self._count > stated >= 0:
            warn(f"the header counts {stated} records, and all {self._count} in the file are read")

    def describe(self, streams: Streams) -> None:
        for key in "patient", "recording":
            if self._header[key].strip("X "):
                streams.writer.add_metadata(f"edf.{key}", self._header[key])
        for key in "transducer", "filters":
            values = {self._signals[at]["label"]: self._signals[at][key] for at in self._channels}
            for value in filter(None, dict.fromkeys(values.values())):
                labels = ", ".join(label for label in values if values[label] == value)
                streams.writer.add_metadata(f"edf.{key}", f"{value}: {labels}")
        # An anonymised file has an X for its date.
        if not self._header["recording"].startswith("Startdate X"):
            with contextlib.suppress(ValueError):
                day, month, year, *time = map(
                    int, re.findall(r"\d+", self._header["date"] + " " + self._header["time"])
                )
                start = datetime.datetime(year + (1900 if year >= 85 else 2000), month, day)
                start += datetime.timedelta(seconds=int(np.dot(time, [3600, 60, 1])))
                streams.writer.add_metadata("datetime", start.isoformat())

    def copy(self, streams: Streams) -> None:
        onsets, annotations = self._annotations()
        groups: dict[int, list[int]] = {}
        for at in self._channels:
            groups.setdefault(self._lengths[at], []).append(at)
        triggers = {at: Changes() for at, channel in self._channels.items() if channel.field}
        signals = {length: self._signal(length, group, onsets, len(groups) == 1) for length, group in groups.items()}
        for first, records in self._pieces():
            for length, group in groups.items():
                ticks = self._ticks(signals[length].timing, length, onsets, first, len(records))
                values = np.stack([self._samples(records, at) for at in group], axis=1)
                signals[length].append(streams, ticks, values)
                for at in triggers.keys() & group:
                    triggers[at].follow(ticks, self._codes(values[:, group.index(at)], at))
        for length, group in groups.items():
            mine = {self._channels[at].name: changes for at, changes in triggers.items() if at in group}
            streams.triggers(signals[length].timing, mine, named=len(triggers) > 1)
        streams.annotations(Timing(), annotations)

    def _channel(self, signal: dict[str, str]) -> Channel:
        label = signal["label"]
        low, high, least, most = (_number(signal[f"{a}_{b}"]) for a in ("physical", "digital") for b in ("min", "max"))
        is_trigger = label.lower() in _TRIGGERS
        if is_trigger and self._width == 3:
            return Channel(label, field=label)
        if most == least or high == low:
            warn(f"the channel {label!r} states no scale, so it keeps its stored numbers and has no unit")
            return Channel(label)
        gain = (high - low) / (most - least)
        unit = "" if is_trigger else plain_micro(signal["unit"])
        return Channel(label, unit, float(gain), float(low - least * gain), label if is_trigger else "")

    def _codes(self, stored: Array, at: int) -> Array:
        # The upper byte of BioSemi's status is the amplifier's own state.
        if self._width == 3:
            return stored & 0xFFFF
        return np.rint(stored * self._channels[at].gain + self._channels[at].offset)

    def _annotations(self) -> tuple[Array | None, list[tuple[int, int, str]]]:
        """The start of each record in nanoseconds, unless they follow one another from zero, and the annotations."""
        onsets, annotations = [], []
        is_broken = self._header["kind"][3:5] == "+D"
        for first, records in self._pieces() if self._notes else ():
            for number, record in enumerate(records, first):
                parts = (record[self._places[at] : self._places[at + 1]].tobytes() for at in self._notes)
                found = _ANNOTATION.findall(b"\0".join(parts))
                if is_broken and not found:
                    raise ValueError(f"record {number} of a discontinuous file does not say when it starts")
                if is_broken or not number:
                    onsets.append(_nanoseconds(found[0][0]) if found and found[0][2][:1] in b"\x14" else 0)
                for onset, length, labels in found:
                    for label in filter(None, labels.split(b"\x14")):
                        annotations.append((_nanoseconds(onset) - onsets[0], _nanoseconds(length), text(label)))
        starts = np.array(onsets or [0], np.int64)
        starts -= starts[0]
        # Many recorders write EDF+D that has no pause, with starts in a few decimals.
        slack = self._duration * 1e9 / max(self._lengths) / 2
        is_even = np.all(np.abs(starts - np.arange(len(starts)) * float(self._duration) * 1e9) <= slack)
        return None if is_even else starts, annotations

    def _signal(self, length: int, group: list[int], onsets: Array | None, is_alone: bool) -> Signal:
        rate = length / self._duration
        timing = Timing.counted(rate) if onsets is None else Timing(NANOSECOND, rate, nominal=True)
        name = "signals" if is_alone else f"signals_{float(rate):.9g}Hz"
        return Signal(name, [self._channels[at] for at in group], "int16" if self._width == 2 else "int32", timing)

    def _ticks(self, timing: Timing, length: int, onsets: Array | None, first: int, count: int) -> Array:
        if onsets is None:
            return np.arange(first * length, (first + count) * length)
        within = np.rint(np.arange(length) * float(self._duration / length / timing.tick)).astype(np.int64)
        return (onsets[first : first + count, None] + within).ravel()

    def _pieces(self) -> Iterator[tuple[int, Array]]:
        size = int(self._places[-1])
        for start, stop in pieces(self._count, size):
            self._file.seek(self._start + start * size)
            yield start, np.frombuffer(self._file.read((stop - start) * size), np.uint8).reshape(-1, size)

    def _samples(self, records: Array, at: int) -> Array:
        stored = records[:, self._places[at] : self._places[at + 1]].reshape(-1, self._width)
        if self._width == 2:
            return np.ascontiguousarray(stored).view("<i2").ravel()
        wide = np.zeros((len(stored), 4), np.uint8)
        wide[:, 1:] = stored
        return wide.view("<i4").ravel() >> 8


def _number(entry: str) -> Fraction:
    return Fraction(entry.replace(",", "."))


def _nanoseconds(seconds: bytes) -> int:
    return round(Fraction(seconds.decode().rstrip(".") or 0) * 10**9)
