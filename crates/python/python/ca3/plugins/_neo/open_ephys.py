"""Open Ephys binary. Neo gives the samples. It skips their numbers, spikes, and edges that have no partner."""

from __future__ import annotations

import datetime
import functools
import json
import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..._unpack import Array
from ...plugin import lost, warn
from .._streams import Channel, Streams, Timing, nanoseconds, pieces, tidy
from . import mappings
from .device import Device, Part, append_spikes

_PAIR_EVERY_S = 5


class OpenEphys(Device):
    def open(self, reader: Any, path: Path, arguments: Mapping[str, Any]) -> list[Any]:
        # Neo would let a session replace another whose folders have the same names.
        places = [it.parent.parts[-3:] for it in path.glob("**/structure.oebin")]
        if len({(node * node.startswith("Record"), *rest) for node, *rest in places}) < len(places):
            raise ValueError("it holds several sessions; give each session's folder as an input")
        return super().open(reader, path, arguments)

    def name(self, index: int) -> str:
        folder, whole = self._folder(self.parts[0], index), super().name(index)
        name = _source(folder).get("stream_name") or folder.name
        return name + next((f"_{kind}" for kind in ("ADC", "SYNC") if whole.endswith(kind) and kind not in name), "")

    def channels(self, index: int) -> list[Channel]:
        stated = {it["channel_name"]: it["units"] for it in _source(self._folder(self.parts[0], index))["channels"]}
        channels = []
        for channel in super().channels(index):
            if "SYNC" in channel.name:
                channel = Channel(channel.name)
            elif "AUX" in channel.name and not stated.get(channel.name):
                channel = replace(channel, unit="V")
            channels.append(channel)
        return channels

    def timing(self, index: int) -> Timing:
        clock = self._clock(index)
        return Timing.counted(self.rate(index), None if clock == self._clock(self._main) else clock, nominal=False)

    def ticks(self, part: Part, index: int, start: int, stop: int) -> Array:
        folder = self._folder(part, index)
        numbers = _sample_numbers(folder)
        if stop <= len(numbers):
            return np.array(numbers[start:stop], np.int64)
        warn(f"{folder.name} has fewer sample numbers than samples, so the last samples are taken to have no gap")
        last = int(numbers[-1]) if len(numbers) else -1
        return np.append(numbers[start:], last + 1 - len(numbers) + np.arange(max(start, len(numbers)), stop))

    def describe(self, streams: Streams) -> None:
        recording = self._folder(self.parts[0], self._main).parents[1]
        messages = recording / "sync_messages.txt"
        if messages.is_file() and (found := re.search(rb"1970 UTC\): *(\d+)", messages.read_bytes())):
            start = datetime.datetime.fromtimestamp(int(found[1]) / 1000, datetime.timezone.utc)
            streams.writer.add_metadata("datetime", start.isoformat())
        for path, kind in (recording / "structure.oebin", "json"), (recording.parents[1] / "settings.xml", "xml"):
            if path.is_file():
                streams.writer.add_attachment(path.name, path.read_bytes(), media_type=f"application/{kind}")

    def link(self, streams: Streams, part: Part) -> None:
        clocks = {self.timings[index].clock: index for index in reversed(self.indices)}
        main_own, main_common = self._synchronised(part, self._main)
        node = self._folder(part, self._main).parents[3]
        for clock, index in clocks.items():
            if clock is None:
                continue
            own, common = self._synchronised(part, index)
            if len(own) < 2 or len(main_own) < 2 or self._folder(part, index).parents[3] != node:
                warn(
                    f"Open Ephys did not synchronise {self.names[index]} with {self.names[self._main]}, so they are "
                    "taken to count from one start, and may drift apart; --sync can link them by a common line"
                )
                own = other = np.array([float(self.span(part, index)[0] * self.timings[index].tick)])
            else:
                other = common + np.interp(common, main_common, main_own - main_common)
            for pair in zip(nanoseconds(own).tolist(), nanoseconds(other).tolist(), strict=True):
                streams.writer.add_sync_pair(clock, *pair, segment=streams.segment)

    def events(self, streams: Streams, part: Part) -> None:
        for recording in self._recordings(part):
            for entry in _structure(recording).get("events", ()):
                place = Path(entry["folder_name"])
                folder, index = recording / "events" / place, self._stream_of(part, recording, place, entry)
                ticks = np.array(_sample_numbers(folder), np.int64)
                if len(states := _column(folder, "states", "channel_states")[: len(ticks)]):
                    is_own = self._folder(part, index).name == place.parts[0]
                    name = self.names[index] if is_own else tidy(place.parts[0])
                    group = "" if place.name in ("TTL", "TTL_1") else f"_{tidy(place.name)}"
                    for line in np.unique(np.abs(states)):
                        mine, span = np.flatnonzero(np.abs(states) == line), self.span(part, index)
                        line_name = f"{name}{group}_ttl{line}"
                        streams.pulses(line_name, self.timings[index], ticks[mine], states[mine] > 0, span)
                elif len(texts := _column(folder, "text")[: len(ticks)]):
                    name = "messages" if index == self._main else f"{self.names[index]}_messages"
                    streams.labelled(name, self.timings[index], ticks[: len(texts)], texts.tolist())
                elif len(ticks):
                    lost(f"{folder}: events that are neither TTL nor text")

    def spikes(self, streams: Streams, part: Part, **window: float) -> None:
        for recording in self._recordings(part):
            for entry in _structure(recording).get("spikes", ()):
                place = Path(entry.get("folder") or entry["folder_name"])
                folder, index = recording / "spikes" / place, self._stream_of(part, recording, place, entry)
                if any(folder.glob("spike_times.npy")):
                    lost(f"{folder}: spikes in the layout of Open Ephys 0.5")
                    continue
                ticks, units, shapes = (_column(folder, it) for it in ("sample_numbers", "clusters", "waveforms"))
                gains = {channel.get("bit_volts") for channel in entry.get("source_channels", ())}
                scale = Channel("", "uV", gains.pop() or 0) if len(gains) == 1 else Channel("")
                for start, stop in pieces(min(len(ticks), len(units), len(shapes)), shapes[:1].nbytes):
                    for unit in np.unique(units[start:stop]):
                        mine = start + np.flatnonzero(units[start:stop] == unit)
                        name = f"spikes/{self.names[index]}_{tidy(place.name)}_{unit}"
                        append_spikes(streams, name, self.timings[index], ticks[mine], shapes[mine], scale, [])
                    mappings.release()

    @functools.cached_property
    def _main(self) -> int:
        """The stream whose clock is the reference: the one with the most samples a second."""
        return max(self.indices, key=lambda index: len(self.columns(index)) * self.rate(index))

    def _folder(self, part: Part, index: int) -> Path:
        buffer = self.header["signal_streams"][index]["buffer_id"]
        return Path(part.raw.get_analogsignal_buffer_description(part.block, part.segment, buffer)["file_path"]).parent

    def _clock(self, index: int) -> str:
        return tidy(re.sub(r"-(AP|LFP)$", "", self._folder(self.parts[0], index).name))

    def _recordings(self, part: Part) -> list[Path]:
        """A part's folder in each record node."""
        return sorted({self._folder(part, index).parents[1] for index in self.indices})

    def _stream_of(self, part: Part, recording: Path, place: Path, entry: dict[str, Any]) -> int:
        """The stream whose sample numbers some events or spikes have."""

        def likeness(index: int) -> tuple[bool, ...]:
            folder = self._folder(part, index)
            return (
                folder.parents[1] == recording,
                folder.name == place.parts[0],
                _source(folder).get("stream_name") == entry.get("stream_name", ""),
                float(self.rate(index)) == entry.get("sample_rate"),
                index == self._main,
            )

        return max(self.indices, key=likeness)

    def _synchronised(self, part: Part, index: int) -> tuple[Array, Array]:
        """Some of a stream's own times, and the same instants on the recorder's common clock, in seconds."""
        folder = self._folder(part, index)
        numbers = _sample_numbers(folder)
        stamps = _column(
            folder, "timestamps" if (folder / "sample_numbers.npy").exists() else "synchronized_timestamps"
        )
        count = min(len(numbers), len(stamps))
        rows = np.unique(
            np.linspace(0, count - 1, min(count, 20 + int(count / self.rate(index) / _PAIR_EVERY_S))).round()
        )
        own, common = np.zeros((2, len(rows)))
        for at, row in enumerate(rows.astype(np.int64)):
            own[at], common[at] = numbers[row] / float(self.rate(index)), stamps[row]
            mappings.release()
        # Until a stream is synchronised, its timestamps are -1 or 0.
        return own[common > 0], common[common > 0]


@functools.cache
def _structure(recording: Path) -> dict[str, Any]:
    return json.loads((recording / "structure.oebin").read_bytes())


def _source(folder: Path) -> dict[str, Any]:
    return next(it for it in _structure(folder.parents[1])["continuous"] if Path(it["folder_name"]).name == folder.name)


def _sample_numbers(folder: Path) -> Array:
    return _column(folder, "sample_numbers", "timestamps")


def _column(folder: Path, *names: str) -> Array:
    """The first of these NumPy files that exists. Its length is the file's, since a crash leaves the header at 0."""
    path = next((folder / f"{name}.npy" for name in names if (folder / f"{name}.npy").is_file()), None)
    if path is None:
        return np.zeros(0, np.int64)
    with path.open("rb") as file:
        is_first = np.lib.format.read_magic(file) == (1, 0)
        shape, _, dtype = (np.lib.format.read_array_header_1_0 if is_first else np.lib.format.read_array_header_2_0)(
            file
        )
        start = file.tell()
    row = tuple(shape[1:]) if len(shape) > 2 else ()
    count = (path.stat().st_size - start) // max(dtype.itemsize * int(np.prod(row)), 1)
    return np.memmap(path, dtype, "r", start, (count, *row)) if count else np.zeros(0, dtype)
