"""BrainVision. Neo puts markers one sample late, leaves floats unscaled, and reads only complete UTF-8 headers."""

from __future__ import annotations

import contextlib
import datetime
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from neo.rawio import brainvisionrawio

from ..._unpack import Array
from ...plugin import lost, warn
from .._streams import Channel, Streams, plain_micro, text
from .device import Device, Part, only_file


class BrainVision(Device):
    def open(self, reader: Any, path: Path, arguments: Mapping[str, Any]) -> list[Any]:
        self._path = only_file(path, ["vhdr"]).with_suffix(".vhdr")
        sections = _sections(self._path)
        common = sections["Common Infos"]
        if common["DataFormat"] != "BINARY" or sections["Binary Infos"].get("UseBigEndianOrder") == "YES":
            raise ValueError("its samples are not little-endian binary numbers; try --from mne")
        self._channels = [_channel(entry) for entry in sections["Channel Infos"].values()]
        self._markers = self._read_markers(common.get("MarkerFile"))
        # Neo is left the samples, with a header that it can read.
        plain = {f"Ch{at + 1}": f"{at},,1,uV" for at in range(len(self._channels))}
        shown = {
            "Common Infos": common | {"MarkerFile": self._path.name},
            "Binary Infos": sections["Binary Infos"],
            "Channel Infos": plain,
            "Marker Infos": {},
        }
        brainvisionrawio.read_brainvsion_soup = lambda _: shown
        return super().open(reader, self._path, arguments)

    def name(self, index: int) -> str:
        return "signals"

    def channels(self, index: int) -> list[Channel]:
        return self._channels

    def describe(self, streams: Streams) -> None:
        streams.writer.add_attachment(self._path.name, self._path.read_bytes(), media_type="text/plain")
        dates = [(at, date) for at, _, _, date in self._markers if date]
        if dates and dates[0][0] == 0:
            streams.writer.add_metadata("datetime", dates[0][1].isoformat())
        # The samples of a paused recording follow one another, and only the dates of its segments show the pause.
        starts, shifts = [0], [0]
        for at, date in dates[1:]:
            shift = round((date - dates[0][1]).total_seconds() * self.rate(0)) - (at - dates[0][0])
            if shift > shifts[-1]:
                starts.append(at)
                shifts.append(shift)
        if len(starts) > 1:
            warn(f"the recording was paused {len(starts) - 1} time(s); each part is placed by its date")
        self._starts, self._shifts = np.array(starts), np.array(shifts)

    def ticks(self, part: Part, index: int, start: int, stop: int) -> Array:
        return self._placed(np.arange(start, stop))

    def events(self, streams: Streams, part: Part) -> None:
        marks = [(int(self._placed(at)), size if size > 1 else 0, label) for at, size, label, _ in self._markers]
        streams.annotations(self.timings[0], [it for it in marks if (it[0], it[2]) != (0, "New Segment/")])

    def _placed(self, samples: Any) -> Array:
        return samples + self._shifts[np.maximum(np.searchsorted(self._starts, samples, "right") - 1, 0)]

    def _read_markers(self, name: str | None) -> list[tuple[int, int, str, datetime.datetime | None]]:
        """Each marker's sample, length, label and date."""
        # Files are often renamed without their header.
        places = [self._path.parent / Path(name or "").name, self._path.with_suffix(".vmrk")]
        path = next((place for place in places if place.is_file()), None)
        if name and not path:
            lost(f"the marker file {name} is missing")
        markers = []
        for entry in _sections(path).get("Marker Infos", {}).values() if path else ():
            kind, description, position, size, _, stamp, *_ = _cells(entry) + [""] * 3
            date = None
            with contextlib.suppress(ValueError):
                date = datetime.datetime.strptime(stamp.strip(), "%Y%m%d%H%M%S%f") if kind == "New Segment" else None
            markers.append((int(position) - 1, int(size or 1), f"{kind}/{description}", date))
        return markers


def _channel(entry: str) -> Channel:
    name, _, resolution, unit, *_ = _cells(entry) + [""] * 3
    return Channel(name, plain_micro(unit.strip()) or "uV", float(resolution or 1))


def _cells(entry: str) -> list[str]:
    return [cell.replace("\\1", ",") for cell in entry.split(",")]


def _sections(path: Path) -> dict[str, dict[str, str]]:
    sections: dict[str, dict[str, str]] = {}
    entries: dict[str, str] = {}
    for line in text(path.read_bytes()).splitlines():
        if line.startswith("["):
            entries = sections.setdefault(line.strip("[] ").title(), {})
        elif "=" in line and not line.startswith(";"):
            key, _, value = line.partition("=")
            entries[key.strip()] = value
    return sections
