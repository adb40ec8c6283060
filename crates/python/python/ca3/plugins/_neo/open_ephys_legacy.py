"""The first Open Ephys format. Neo fills its pauses with zeros, and does not say whether an edge rises or falls."""

from __future__ import annotations

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from neo.rawio.openephysrawio import HEADER_SIZE, RECORD_SIZE, events_dtype

from ..._unpack import Array
from .._streams import Streams, Timing, text
from .device import Device, Part

_TTL = 3
_FOREVER_S = 1e9


class OpenEphysLegacy(Device):
    def open(self, reader: Any, path: Path, arguments: Mapping[str, Any]) -> list[Any]:
        # Neo would put their channels side by side.
        folders = {file.parent for file in path.glob("**/*.continuous")}
        if len(folders) > 1:
            raise ValueError("it holds several sessions or record nodes; give the folder of each as an input")
        return super().open(reader, folders.pop() if folders else path, arguments)

    def name(self, index: int) -> str:
        return str(self.header["signal_streams"][index]["id"])

    def timing(self, index: int) -> Timing:
        return Timing.counted(self.rate(index), nominal=False)

    def size(self, part: Part, index: int) -> int:
        return min(map(len, self._records(part, index))) * RECORD_SIZE

    def ticks(self, part: Part, index: int, start: int, stop: int) -> Array:
        stamps = [_covering(records, start, stop)["timestamp"] for records in self._records(part, index)]
        if any(np.any(other != stamps[0]) for other in stamps):
            raise ValueError(f"the files of the {self.name(index)} channels have their gaps in different places")
        return _cut(stamps[0][:, None] + np.arange(RECORD_SIZE), start, stop)

    def values(self, part: Part, index: int, start: int, stop: int) -> Array:
        columns = [_cut(_covering(it, start, stop)["samples"], start, stop) for it in self._records(part, index)]
        return np.stack(columns, axis=1).astype(np.int16)

    def events(self, streams: Streams, part: Part) -> None:
        notes = part.raw.raw_annotations["blocks"][0]["segments"][part.segment]
        number, timing = notes["openephys_segment_index"], self.timings[0]
        for path in sorted(Path(part.raw.dirname).glob("**/*.events")):
            ending = re.search(r"_(\d+)$", path.stem)
            if (int(ending[1]) if ending else 1) != number:
                continue
            if path.stem.startswith("messages"):
                found = re.findall(r"^(\d+),? (.*?)[\0\r]*$", text(path.read_bytes()), re.MULTILINE)
                # The recorder's notes of its own start count on other clocks.
                kept = [(int(tick), it) for tick, it in found if not re.search("software time|start time", it, re.I)]
                streams.labelled("messages", timing, [tick for tick, _ in kept], [it for _, it in kept])
                continue
            events = np.fromfile(path, events_dtype, offset=HEADER_SIZE)
            events = events[events["event_type"] == _TTL]
            first = events["processor_id"].min(initial=255)
            for source, line in np.unique(events[["processor_id", "chan_id"]]).tolist():
                mine = events[(events["processor_id"] == source) & (events["chan_id"] == line)]
                name = f"ttl{line + 1}" if source == first else f"ttl{line + 1}_{source}"
                streams.pulses(name, timing, mine["timestamp"], mine["event_id"] > 0, self.span(part, 0))

    def spikes(self, streams: Streams, part: Part, **window: float) -> None:
        # Without bounds, Neo takes sample numbers for seconds and finds no spike.
        super().spikes(streams, part, t_start=0, t_stop=_FOREVER_S)

    def _records(self, part: Part, index: int) -> list[Array]:
        mine = self.header["signal_channels"]["stream_id"] == self.header["signal_streams"][index]["id"]
        return [part.raw._sigs_memmap[part.segment][at] for at in np.flatnonzero(mine)]


def _covering(records: Array, start: int, stop: int) -> Array:
    return records[start // RECORD_SIZE : -(-stop // RECORD_SIZE)]


def _cut(rows: Array, start: int, stop: int) -> Array:
    return np.ravel(rows)[start % RECORD_SIZE :][: stop - start]
