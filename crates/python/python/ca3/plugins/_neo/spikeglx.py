"""SpikeGLX. Each probe and card has a clock of its own, which the common sync wave links to the first."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from ..._unpack import Array
from ...plugin import warn
from .._streams import Channel, Streams, Timing, nanoseconds, pieces
from .device import Device, Part

_SYNC_BIT = 6
# The files of a run start within milliseconds of each other, and the sync wave has a period of 1 s.
_SAME_EDGE_S = 0.1
# The types of probe that have a gain for each channel.
_GAINS_IN_TABLE = {"0", "1020", "1030", "1100", "1120", "1121", "1122", "1123", "1200", "1300"}


class SpikeGLX(Device):
    def open(self, reader: Any, path: Path, arguments: Mapping[str, Any]) -> list[Any]:
        (raw,) = super().open(reader, path, arguments)
        channels = raw.header["signal_channels"]
        # Neo takes a probe to have one sync word, and some have four.
        for stream in raw.header["signal_streams"]:
            at = np.flatnonzero(channels["stream_id"][channels["buffer_id"] == stream["buffer_id"]] == stream["id"])
            raw._stream_buffer_slice[stream["id"]] = slice(at[0], at[-1] + 1)
        return [raw]

    def channels(self, index: int) -> list[Channel]:
        return [Channel(it.name, field=it.name) if _is_word(it) else self._scaled(it, index) for it in self._all(index)]

    def timing(self, index: int) -> Timing:
        device = self._device(index)
        return Timing.counted(self.rate(index), None if device == min(map(self._device, self.indices)) else device)

    def lines(self, index: int) -> dict[str, tuple[int, int]]:
        device = self._device(index)
        lines: dict[str, tuple[int, int]] = {}
        words = [(at, it.name) for at, it in enumerate(self._all(index)) if _is_word(it)]
        for number, (at, name) in enumerate(it for it in words if it[1].startswith("XD")):
            lines |= {f"{device}_{name[:2]}{16 * number + bit}": (at, bit) for bit in range(16)}
        sync = next((at for at, name in words if name.startswith("SY")), None)
        # A probe's bands both have the word, and the faster shows its edges better.
        if sync is not None and not (".lf" in self.name(index) and f"{device}.ap-SYNC" in self.names):
            lines[f"{device}_sync"] = sync, _SYNC_BIT
        return lines

    def describe(self, streams: Streams) -> None:
        raw = self.parts[0].raw
        if start := self._meta(self.parts[0], 0).get("fileCreateTime"):
            streams.writer.add_metadata("datetime", start)
        for path in sorted(Path(info["meta_file"]) for info in raw.signals_info_list):
            streams.writer.add_attachment(path.name, path.read_bytes(), media_type="text/plain")

    def events(self, streams: Streams, part: Part) -> None:
        """The digital lines are found with the samples. Neo's events have only 8 lines of one file."""

    def link(self, streams: Streams, part: Part) -> None:
        devices = {self._device(index): index for index in reversed(self.indices)}
        starts = {it: float(self.span(part, index)[0] * self.timings[index].tick) for it, index in devices.items()}
        main, *others = sorted(devices)
        edges = self._sync_edges(part, main) if others else np.zeros(0)
        for device in others:
            pairs = _paired(self._sync_edges(part, device), edges, starts[main] - starts[device])
            if not pairs:
                warn(
                    f"{device} and {main} share no sync pulse, so they are taken to start together, and may drift "
                    "apart; --sync can link them by another line"
                )
            for own, other in nanoseconds(pairs or [(starts[device], starts[main])]).tolist():
                streams.writer.add_sync_pair(device, own, other, segment=streams.segment)

    def _all(self, index: int) -> list[Channel]:
        return super().channels(index)

    def _device(self, index: int) -> str:
        return re.split(r"[.-]", self.name(index))[0]

    def _meta(self, part: Part, index: int) -> dict[str, Any]:
        return part.raw.signals_info_dict[part.segment, self.header["signal_streams"][index]["buffer_id"]]["meta"]

    def _scaled(self, channel: Channel, index: int) -> Channel:
        """Neo finds a Neuropixels 1.0 gain by the channel's place in the file, which is wrong if some are not saved."""
        meta, named = self._meta(self.parts[0], index), re.fullmatch(r"(AP|LF)(\d+)", channel.name)
        if not named or self._device(index)[:4] != "imec" or meta.get("imDatPrb_type", "0") not in _GAINS_IN_TABLE:
            return channel
        gain = float(meta["imroTbl"][int(named[2])].split()[3 if named[1] == "AP" else 4])
        return replace(channel, gain=float(meta["imAiRangeMax"]) / int(meta.get("imMaxInt", 512)) / gain * 1e6)

    def _sync_edges(self, part: Part, device: str) -> Array:
        """When the sync wave rises, in seconds on a device's clock."""
        for index in (index for index in self.indices if self._device(index) == device):
            meta, lines = self._meta(part, index), self.lines(index)
            line = lines.get(f"{device}_sync")
            if device == "nidq" and meta.get("syncNiChanType") == "1":
                return self._analog_edges(part, index, int(meta["syncNiChan"]), float(meta["syncNiThresh"]))
            if device == "nidq":
                line = lines.get(f"nidq_XD{meta.get('syncNiChan')}")
            if line:
                ticks, words = self.changes[index, line[0]].all()
                return ticks[1:][np.diff(words >> line[1] & 1) > 0] * float(self.timings[index].tick)
        return np.zeros(0)

    def _analog_edges(self, part: Part, index: int, number: int, volts: float) -> Array:
        # The number counts all of the card's channels, and the map has it after each saved one's name.
        numbers = [int(re.split(r"[;:]", entry)[1]) for entry in self._meta(part, index)["snsChanMap"]]
        if number not in numbers:
            return np.zeros(0)
        column, edges = numbers.index(number), [np.zeros(0)]
        for start, stop in pieces(self.size(part, index), 2 * len(numbers)):
            start = max(start - 1, 0)
            high = self.values(part, index, start, stop)[:, column] * self._all(index)[column].gain > volts
            edges.append(self.ticks(part, index, start, stop)[1:][high[1:] & ~high[:-1]])
        return np.concatenate(edges) * float(self.timings[index].tick)


def _is_word(channel: Channel) -> bool:
    return channel.name.startswith(("XD", "SY"))


def _paired(own: Array, other: Array, offset: float) -> list[tuple[float, float]]:
    """Each edge with the other clock's nearest, following the drift from one to the next."""
    pairs = []
    for edge in own.tolist() if len(other) else ():
        at = np.searchsorted(other, edge + offset - _SAME_EDGE_S)
        if at < len(other) and other[at] < edge + offset + _SAME_EDGE_S:
            pairs.append((edge, float(other[at])))
            offset = other[at] - edge
    return pairs
