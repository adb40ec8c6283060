"""One EDF+ or BDF+ file: its records, and the annotations in them."""

from __future__ import annotations

import datetime
import decimal
import math
import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import NamedTuple

import numpy as np

from ..._unpack import Array
from ...plugin import warn
from .._streams import distinct, pieces
from .channels import Channels, Scale, in_eight, quantised
from .header import ANNOTATIONS, header_bytes

_RECORD_BYTES = 4 << 20
# In samples, over a whole recording.
_DRIFT = 0.02
_MONTHS = ("JAN", "FEB", "MAR", "APR", "MAY", "JUN", "JUL", "AUG", "SEP", "OCT", "NOV", "DEC")
UNDATED = datetime.datetime(1985, 1, 1)


class Marks(NamedTuple):
    """Annotations, with times on the reference clock."""

    starts: Array
    ends: Array
    labels: list[str]


class EdfFile:
    """Its first signal fixes the length of a record. Others can join it if they fit the same records."""

    def __init__(self, main: Channels) -> None:
        self.main, (length, self._duration) = main, _record(main)
        self._signals = {main: length}
        self._records = -(-main.grid.size // length)

    def join(self, other: Channels) -> bool:
        ours, theirs = self.main.grid, other.grid
        exact = float(self._duration) * 1e9 / theirs.period
        late = (theirs.zero - ours.zero + theirs.start - ours.start) / theirs.period
        fits = (
            round(exact) > 0
            and abs(late) + abs(exact - round(exact)) * self._records < 2 * _DRIFT
            and -(-theirs.size // round(exact)) == self._records
        )
        if fits:
            self._signals[other] = round(exact)
        return fits

    def write(self, stem: Path, width: int | None, start: datetime.datetime, is_dated: bool, marks: Marks) -> None:
        """`width` is the bytes in a sample; by default 2 if that changes no value. `start` is the first sample's."""
        width = width or (2 if all(it.is_exact for signal in self._signals for it in signal.scales(2)) else 3)
        scales, kind = {signal: signal.scales(width) for signal in self._signals}, ANNOTATIONS[width][:3]
        late = Decimal(start.microsecond) / 10**6
        notes = _packed(self._annotations(marks, late), self._records)
        longest = max(map(len, notes), default=0) + len(f"+{self._records * self._duration + 1:.0f}.000000\x14\x14\0")
        notes_length, half = -(-longest // width), 1 << (8 * width - 1)
        entries = [*self._entries(scales), _entry(ANNOTATIONS[width], "", Scale("-1", "1", -half, half - 1, True))]
        entries[-1]["samples"] = notes_length
        date = f"{start:%d}-{_MONTHS[start.month - 1]}-{start:%Y}" if is_dated else "X"
        header = dict(patient="X X X X", recording=f"Startdate {date} X X X", date=f"{start:%d.%m.%y}")
        header |= dict(time=f"{start:%H.%M.%S}", kind=f"{kind}+C", records=str(self._records))
        with stem.with_name(f"{stem.name}.{kind.lower()}").open("wb") as file:
            file.write(header_bytes(width, header | dict(duration=f"{self._duration:f}"), entries))
            step = next(pieces(self._records, sum(4 * len(it.units) * n for it, n in self._signals.items())))[1]
            sources = [self._blocks(signal, scales[signal], step, width) for signal in self._signals]
            for first, blocks in zip(range(0, self._records, step), zip(*sources, strict=True), strict=True):
                for number, record in enumerate(np.concatenate(blocks, axis=1), first):
                    onset = f"+{late + number * self._duration:f}\x14\x14\0".encode()
                    mine = notes[number] if number < len(notes) else b""
                    file.write(record.tobytes() + (onset + mine).ljust(notes_length * width, b"\0"))

    def _entries(self, scales: dict[Channels, list[Scale]]) -> Iterator[dict[str, object]]:
        wanted = [label for signal in self._signals for label in signal.labels]
        labels = [_ascii(label, 16).replace("DF Annotations", "DF_Annotations") for label in wanted]
        # Cut names that are alike get room for a number.
        labels = distinct(label if labels.count(label) == 1 else label[:11] for label in labels)
        if changed := [f"{old!r} is {new!r}" for old, new in zip(wanted, labels, strict=True) if old != new]:
            warn(f"EDF's labels are distinct and have 16 ASCII characters, so {_some(changed)}")
        given = iter(labels)
        for signal, length in self._signals.items():
            if cut := sorted({unit for unit in signal.units if _ascii(unit, 8) != unit}):
                warn(f"EDF has no room for these units of {signal.stream.name!r}, so they are left out: {_some(cut)}")
            for unit, scale in zip(signal.units, scales[signal], strict=True):
                yield _entry(next(given), "" if unit in cut else unit, scale) | {"samples": length}
            errors: dict[str, float] = {}
            for unit, scale in zip(signal.units, scales[signal], strict=True):
                if not scale.is_exact:
                    errors[unit] = max(errors.get(unit, 0), scale.step / 2)
            if errors:
                worst = _some([f"{error:.2g} {unit}".strip() for unit, error in errors.items()])
                warn(f"EDF holds whole numbers, so the values of {signal.stream.name!r} are rounded by up to {worst}")

    def _annotations(self, marks: Marks, late: Decimal) -> list[bytes]:
        period, grid = float(self._duration) / self._signals[self.main], self.main.grid
        starts, ends = (grid.place(times) * period for times in (marks.starts, marks.ends))
        rows = list(zip(starts.tolist(), ends.tolist(), marks.labels, strict=True))
        if outside := int(np.sum((ends < 0) | (starts > self._records * float(self._duration)))):
            warn(f"{outside} markers lie outside {self.main.stream.name!r}; they are written, and MNE leaves them out")
        bad = set()
        for signal, length in self._signals.items():
            spans = [
                (*gap, "BAD_ACQ_SKIP") for gap in [*signal.grid.gaps(), (signal.grid.size, self._records * length)]
            ]
            for name, changes in signal.absent.items():
                slots, is_absent = changes.all()
                runs = zip(slots.tolist(), [*slots[1:].tolist(), signal.grid.size], is_absent, strict=True)
                spans += [(first, end, f"BAD_absent/{name}") for first, end, absent in runs if absent]
            step = float(self._duration) / length
            bad |= {(first * step, end * step, label) for first, end, label in spans if end > first}
        return [_annotation(start + float(late), end - start, label) for start, end, label in sorted([*rows, *bad])]

    def _blocks(self, signal: Channels, scales: list[Scale], step: int, width: int) -> Iterator[Array]:
        """A signal's bytes in each of `step` records at a time. Empty slots are filled as absent values are."""
        length, blank = self._signals[signal], quantised(np.zeros(len(scales)), scales)
        source = signal.digital(scales)
        waiting = next(source, None)
        for first in range(0, self._records * length, step * length):
            block = np.tile(blank, (min(step * length, self._records * length - first), 1))
            while waiting is not None:
                slots, values = waiting
                taken = np.searchsorted(slots, first + len(block))
                block[slots[:taken] - first] = values[:taken]
                if taken < len(slots):
                    waiting = slots[taken:], values[taken:]
                    break
                waiting = next(source, None)
            by_record = np.ascontiguousarray(block.reshape(-1, length, len(scales)).transpose(0, 2, 1))
            yield by_record.view(np.uint8).reshape(len(by_record), -1, 4)[:, :, :width].reshape(len(by_record), -1)


def _record(signal: Channels) -> tuple[int, Decimal]:
    """The samples and the seconds of a record, near to one second, whose ratio is the signal's rate."""
    period = signal.grid.period / 1e9
    most = max(1, min(_RECORD_BYTES // (3 * len(signal.units)), max(100, int(9.9 / period))))
    lengths = np.arange(1, most + 1)
    seconds = lengths * period
    scale = 10.0 ** (6 - np.floor(np.log10(np.maximum(seconds, 1))))
    drift = np.abs(np.rint(seconds * scale) / scale / seconds - 1) * signal.grid.size
    # A rate that some record states exactly is kept exactly.
    limit = next((it for it in (1e-5, _DRIFT) if drift.min() < it), drift.min())
    length = int(lengths[np.argmin(np.where(drift <= limit, np.abs(np.log(seconds)), np.inf))])
    return length, Decimal(in_eight(round(length * period, 6), decimal.ROUND_HALF_EVEN))


def _entry(label: str, unit: str, scale: Scale) -> dict[str, object]:
    ends = dict(physical_min=scale.low, physical_max=scale.high, digital_min=scale.least, digital_max=scale.most)
    return {"label": label, "unit": unit, **ends}


def _annotation(start: float, length: float, label: str) -> bytes:
    lasting = f"\x15{length:.7f}" if length >= 5e-8 else ""
    plain = re.sub("[\x00-\x1f]", " ", label)
    return f"{start:+.7f}{lasting}\x14{plain}\x14\0".encode()


def _packed(annotations: list[bytes], records: int) -> list[bytes]:
    """An annotation may be in any record, and all have the size of the fullest, so they are dealt out evenly."""
    share = math.ceil(sum(map(len, annotations)) / records)
    packed: list[bytearray] = []
    for annotation in annotations:
        if not packed or len(packed[-1]) >= share:
            packed.append(bytearray())
        packed[-1] += annotation
    return list(map(bytes, packed))


def _ascii(text: str, most: int) -> str:
    plain = unicodedata.normalize("NFKD", text).encode("ascii", "ignore").decode()
    return re.sub("[^ -~]", " ", plain)[:most].strip()


def _some(items: list[str]) -> str:
    return ", ".join(items[:5]) + (f" and {len(items) - 5} more" if len(items) > 5 else "")
