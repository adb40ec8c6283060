"""Copies what any of Neo's raw readers gives."""

from __future__ import annotations

import datetime
from collections.abc import Iterator, Mapping
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from ... import Field
from ..._unpack import Array
from ...plugin import warn
from .._streams import NANOSECOND, Changes, Channel, Signal, Streams, Timing, distinct, exact, nanoseconds, pieces, tidy
from . import mappings


class Part(NamedTuple):
    """One unbroken stretch of a recording, which Neo calls a segment."""

    raw: Any
    block: int
    segment: int


class Device:
    """A stream is known by its place in Neo's list. A device's class replaces the steps that Neo gets wrong."""

    def __init__(self, reader: Any, path: Path, arguments: Mapping[str, Any]) -> None:
        self.parts = [
            Part(raw, block, segment)
            for raw in self.open(reader, path, arguments)
            for block in range(raw.block_count())
            for segment in range(raw.segment_count(block))
        ]
        if not self.parts:
            raise ValueError("it holds no data")
        self.header = self.parts[0].raw.header
        self.indices = list(range(len(self.header["signal_streams"])))
        self.names = distinct(tidy(self.name(index)) for index in self.indices)
        self.timings = [self.timing(index) for index in self.indices]
        # The changes of the digital columns in the part that is being copied.
        self.changes: dict[tuple[int, int], Changes] = {}

    def open(self, reader: Any, path: Path, arguments: Mapping[str, Any]) -> list[Any]:
        if reader.rawmode == "one-dir":
            raw = reader(dirname=str(path if path.is_dir() else path.parent), **arguments)
        else:
            raw = reader(filename=str(only_file(path, reader.extensions)), **arguments)
        raw.parse_header()
        return [raw]

    def name(self, index: int) -> str:
        return str(self.header["signal_streams"][index]["name"]) or "signals"

    def columns(self, index: int) -> Array:
        channels = self.header["signal_channels"]
        return channels[channels["stream_id"] == self.header["signal_streams"][index]["id"]]

    def channels(self, index: int) -> list[Channel]:
        return [
            Channel(str(it["name"]), str(it["units"]), float(it["gain"]), float(it["offset"]))
            for it in self.columns(index)
        ]

    def rate(self, index: int) -> Fraction:
        return exact(float(self.columns(index)[0]["sampling_rate"]))

    def timing(self, index: int) -> Timing:
        rate = self.rate(index)
        starts = np.array([self._start(part, index) for part in self.parts]) * float(rate)
        is_on_grid = np.all(np.abs(starts - np.rint(starts)) < 1e-5) and np.all(np.abs(starts) < 1e10)
        return Timing.counted(rate) if is_on_grid else Timing(NANOSECOND, rate, nominal=True)

    def size(self, part: Part, index: int) -> int:
        return int(part.raw.get_signal_size(part.block, part.segment, index))

    def ticks(self, part: Part, index: int, start: int, stop: int) -> Array:
        first, rate = self._start(part, index), float(self.rate(index))
        if self.timings[index].tick == NANOSECOND:
            return nanoseconds(first) + nanoseconds(np.arange(start, stop) / rate)
        return round(first * rate) + np.arange(start, stop)

    def values(self, part: Part, index: int, start: int, stop: int) -> Array:
        return part.raw.get_analogsignal_chunk(part.block, part.segment, start, stop, index)

    def lines(self, index: int) -> dict[str, tuple[int, int]]:
        """The digital lines in a stream, by name: each one's column and bit."""
        return {}

    def span(self, part: Part, index: int) -> tuple[int, int]:
        """The tick of a stream's first sample, and the one at which its last is over."""
        size, timing = self.size(part, index), self.timings[index]
        if not size:
            return 0, 0
        first, last = (int(self.ticks(part, index, at, at + 1)[0]) for at in (0, size - 1))
        return first, last + round(1 / (self.rate(index) * timing.tick))

    def describe(self, streams: Streams) -> None:
        block = self.parts[0].raw.raw_annotations["blocks"][0]
        start = block.get("rec_datetime") or block["segments"][0].get("rec_datetime")
        if isinstance(start, datetime.datetime):
            streams.writer.add_metadata("datetime", start.isoformat())

    def link(self, streams: Streams, part: Part) -> None:
        """Adds the sync pairs of the clocks other than the reference."""

    def events(self, streams: Streams, part: Part) -> None:
        raw, channels = part.raw, self.header["event_channels"]
        for index, name in enumerate(distinct(f"events/{tidy(str(it['name']))}" for it in channels)):
            stamps, lengths, labels = raw.get_event_timestamps(part.block, part.segment, index)
            if len(stamps):
                ticks, ends = nanoseconds(raw.rescale_event_timestamp(stamps, "float64", index)), None
                if lengths is not None and channels[index]["type"] == b"epoch":
                    ends = ticks + nanoseconds(raw.rescale_epoch_duration(lengths, "float64", index))
                streams.labelled(name, Timing(), ticks, [""] * len(ticks) if labels is None else labels, ends)

    def spikes(self, streams: Streams, part: Part, **window: float) -> None:
        raw, units = part.raw, self.header["spike_channels"]
        notes = raw.raw_annotations["blocks"][part.block]["segments"][part.segment]["spikes"]
        for index, name in enumerate(distinct(f"spikes/{tidy(str(unit['name']))}" for unit in units)):
            stamps = raw.get_spike_timestamps(part.block, part.segment, index, **window)
            if stamps is None or not len(stamps):
                continue
            ticks = nanoseconds(raw.rescale_spike_timestamp(np.ravel(stamps), "float64"))
            shapes, unit = raw.get_spike_raw_waveforms(part.block, part.segment, index, **window), units[index]
            scale = Channel("", str(unit["wf_units"]), float(unit["wf_gain"]), float(unit["wf_offset"]))
            facts = [
                (key, str(value))
                for key, value in notes[index].items()
                if isinstance(value, str | int | float | np.number) and key not in ("name", "id", "file_origin")
            ]
            append_spikes(streams, name, Timing(), ticks, shapes, scale, facts)

    def copy(self, streams: Streams, location: str = "") -> None:
        """`location` says where the electrodes are, which are the channels in microvolts."""
        self.describe(streams)
        for clock in dict.fromkeys(timing.clock for timing in self.timings):
            if clock:
                streams.writer.add_clock(clock)
        last_end = None
        for part in self.parts:
            start, end = self._extent(part)
            # Rounding may put a part's start just before the end of the one that it continues.
            if last_end is not None and start < last_end - 1000:
                streams.segment += 1
            last_end = end
            self.changes.clear()
            for index in self.indices:
                self._copy_signal(streams, part, index, location)
            self.link(streams, part)
            self.events(streams, part)
            self.spikes(streams, part)
            if len(self.parts) > 1 and end > start:
                streams.append("segments", "intervals", [], Timing(), [start], {}, end=[end])
        if streams.segment:
            warn(
                f"the device's clock starts again {streams.segment} time(s), and the file does not say how long it "
                "stood; exports put each part right after the one before"
            )

    def _start(self, part: Part, index: int) -> float:
        return float(part.raw.get_signal_t_start(part.block, part.segment, index))

    def _extent(self, part: Part) -> tuple[int, int]:
        """A part's start and end in nanoseconds on the reference clock."""
        for index in self.indices:
            if not self.timings[index].clock and self.size(part, index):
                start, end = (round(tick * self.timings[index].tick / NANOSECOND) for tick in self.span(part, index))
                return start, end
        bounds = (bound(part.block, part.segment) for bound in (part.raw.segment_t_start, part.raw.segment_t_stop))
        start, end = nanoseconds(list(bounds)).tolist()
        return start, end

    def _copy_signal(self, streams: Streams, part: Part, index: int, location: str) -> None:
        channels = [replace(it, location=location) if it.unit == "uV" else it for it in self.channels(index)]
        timing, lines = self.timings[index], self.lines(index)
        changes = {column: Changes() for column, _ in lines.values()}
        signal = None
        for ticks, values in self._pieces(part, index):
            signal = signal or Signal(self.names[index], channels, values.dtype, timing)
            signal.append(streams, ticks, values)
            for column, seen in changes.items():
                seen.follow(ticks, values[:, column])
        self.changes |= {(index, column): seen for column, seen in changes.items()}
        for name, (column, bit) in lines.items():
            ticks, words = changes[column].all()
            high = (words >> bit) & 1 == 1
            if high.any() and not high.all():
                streams.pulses(name, timing, ticks, high, self.span(part, index))

    def _pieces(self, part: Part, index: int) -> Iterator[tuple[Array, Array]]:
        # A narrow stream may lie between the samples of all the others, whose pages then come with it.
        row_bytes = sum(np.dtype(str(dtype)).itemsize for dtype in self.header["signal_channels"]["dtype"])
        for start, stop in pieces(self.size(part, index), row_bytes):
            yield self.ticks(part, index, start, stop), self.values(part, index, start, stop)
            mappings.release()


def only_file(path: Path, extensions: list[str]) -> Path:
    """The file itself, or in a folder one file of its only recording."""
    if not path.is_dir():
        return path
    files = sorted(file for file in path.iterdir() if file.suffix[1:].lower() in map(str.lower, extensions))
    if len({file.stem for file in files}) != 1:
        raise ValueError(f"it holds {len(files)} files for this reader; give each recording's file as an input")
    return files[0]


def append_spikes(
    streams: Streams,
    name: str,
    timing: Timing,
    ticks: Array,
    shapes: Array | None,
    scale: Channel,
    facts: list[tuple[str, str]],
) -> None:
    fields, values = [], {}
    if shapes is not None and shapes.size:
        conversion, offset = scale.gain or (), scale.offset or ()
        unit = scale.unit or None
        fields = [Field("waveform", shapes.dtype, shapes.shape[1:], unit=unit, conversion=conversion, offset=offset)]
        values = {"waveform": shapes}
    streams.append(name, "events", fields, timing, ticks, values, metadata=facts)
