"""EyeLink's text files. MNE reads the samples' columns, and the times and events come from the lines themselves.

MNE would drop messages between trials and a last trial that has no end, and move samples onto one even grid.
"""

from __future__ import annotations

import tempfile
from array import array
from dataclasses import dataclass, field
from fractions import Fraction
from pathlib import Path
from typing import TextIO

import mne
import numpy as np

from .._unpack import Array
from ..plugin import lost, progress
from ._streams import Channel, Signal, Streams, Timing, exact, pieces, text

_EYES = {"L": "left", "R": "right"}
_EVENTS = {"EFIX": "fixations", "ESACC": "saccades", "EBLINK": "blinks"}
_LAYOUT = ("**", "PUPIL", "SAMPLES", "EVENTS")


@dataclass
class _Lines:
    """What the lines say, with times in milliseconds on the tracker's clock."""

    stamps: array[float] = field(default_factory=lambda: array("d"))
    markers: list[tuple[float, str]] = field(default_factory=list)
    spans: dict[str, list[tuple[float, float, str]]] = field(default_factory=dict)


def read_eyelink(path: Path, streams: Streams) -> None:
    with tempfile.TemporaryDirectory() as folder:
        # Some lines are copied with their own ends, to which Windows would add a carriage return.
        with (Path(folder) / "samples.asc").open("w", encoding="ascii", errors="replace", newline="") as samples:
            lines = _split(path, samples)
        raw = mne.io.read_raw_eyelink(samples.name, create_annotations=False)
    if raw.n_times != len(lines.stamps):
        raise ValueError(f"it has {len(lines.stamps)} samples, of which {raw.n_times} were read")
    zero, timing = lines.stamps[0], Timing(Fraction(1, 10**6), exact(raw.info["sfreq"]))

    def ticks(milliseconds: object) -> Array:
        return np.rint((np.asarray(milliseconds) - zero) * 1000).astype(np.int64)

    streams.writer.add_metadata("eyelink.first_sample_ms", f"{zero:.12g}")
    if raw.info["meas_date"]:
        streams.writer.add_metadata("datetime", raw.info["meas_date"].replace(tzinfo=None).isoformat())
    signal = Signal(
        "eyes", [_channel(it["ch_name"], it["unit"]) for it in raw.info["chs"]], "float64", timing, maskable=True
    )
    for start, stop in pieces(raw.n_times, 8 * len(raw.ch_names)):
        values = raw.get_data(start=start, stop=stop).T
        absent = np.isnan(values)
        for at, name in enumerate(raw.ch_names):
            # The tracker writes 0 for a pupil that it does not see.
            absent[:, at] |= name.startswith("pupil") & (values[:, at] == 0)
        signal.append(streams, ticks(lines.stamps[start:stop]), np.ma.MaskedArray(values, absent))
    streams.labelled("markers", timing, ticks([it[0] for it in lines.markers]), [it[1] for it in lines.markers])
    for name, spans in lines.spans.items():
        starts, ends, eyes = zip(*spans, strict=True)
        streams.labelled(name, timing, ticks(starts), eyes, ticks(ends))


def _channel(name: str, unit: int) -> Channel:
    if name[1:4] != "pos":
        return Channel(name, field=name)
    is_angle = unit == mne.io.constants.FIFF.FIFF_UNIT_RAD
    return Channel(name, "rad" if is_angle else "px", field=f"gaze{name[4:]}", role="gaze")


def _split(path: Path, samples: TextIO) -> _Lines:
    """Writes the samples again with times that leave no gap, so that MNE gives one row for each."""
    lines, period, is_recording = _Lines(), 1.0, False
    with path.open("rb") as file:
        for number, line in enumerate(map(text, file), 1):
            word, *cells = line.split() or [""]
            if not line.endswith("\n") and is_recording and word != "END":
                lost(f"line {number} is cut off")
            elif line[0].isdigit() and is_recording:
                # At 2000 Hz, two samples share a time unless the file was converted with fractions.
                is_second = period < 1 and lines.stamps and float(word) == lines.stamps[-1]
                samples.write(f"{len(lines.stamps) * period}\t{' '.join(cells)}\n")
                lines.stamps.append(float(word) + (period if is_second else 0))
            elif word in ("START", "END"):
                samples.write("END 0\n" * is_recording + "START 0\n" * (word == "START"))
                is_recording = word == "START"
            elif word in _LAYOUT:
                samples.write(line)
                period = 1000 / float(cells[cells.index("RATE") + 1]) if word == "SAMPLES" else period
            elif word in _EVENTS:
                start = float(cells[1])
                lines.spans.setdefault(_EVENTS[word], []).append((start, start + float(cells[3]), _EYES[cells[0]]))
            elif word in ("MSG", "INPUT", "BUTTON"):
                lines.markers.append((float(cells[0]), " ".join(cells[1:] if word == "MSG" else [word, *cells[1:]])))
            if number % 100_000 == 0:
                progress()
    samples.write("END 0\n" * is_recording)
    return lines
