"""EDF has no timestamps. This gives each sample of a signal its slot on an even grid."""

from __future__ import annotations

from collections.abc import Iterator

import numpy as np

from ... import Stream, Table
from ..._unpack import Array
from ...plugin import progress
from .._streams import pieces

# Samples that come in bursts show only longer pauses.
_PAUSE_NS = 10**9


def tables(stream: Stream) -> Iterator[tuple[int, Table]]:
    """A stream in pieces, each with the number of its first sample."""
    numbers = sum(int(np.prod([length or 1 for length in field.shape])) for field in stream.fields.values())
    for start, stop in pieces(len(stream), 8 * numbers + 64):
        progress()
        yield start, stream[start:stop]


class Grid:
    """One line is fitted to each unbroken stretch. Times are in nanoseconds from `zero`, the first sample's."""

    def __init__(self, stream: Stream) -> None:
        self._stream = stream
        times = stream[:1000]["time_ns"]
        self.zero = int(times[0])
        nominal = 1e9 / float(stream.rate) if stream.rate else max(float(np.median(np.diff(times))), 1)
        self.firsts = self._stretches(nominal)
        self.lengths = np.diff(self.firsts, append=len(stream))
        starts, slopes = self._lines(nominal)
        weights = (self.lengths - 1.0) ** 3
        self.period = max(float(np.average(slopes, weights=weights)) if weights.any() else nominal, 1)
        self.start = float(starts[0])
        # A stretch never takes the slots of the one before.
        skipped = np.rint((starts - self.start) / self.period).astype(np.int64) - self.firsts
        self.slots = self.firsts + np.maximum.accumulate(skipped)
        self.size = int(self.slots[-1] + self.lengths[-1])
        self._knot_times = np.stack([starts, starts + slopes * (self.lengths - 1)], 1).ravel()
        self._knot_slots = np.stack([self.slots, self.slots + self.lengths - 1], 1).ravel()
        self.worst_ns = max(
            float(np.abs(time - self.start - self.slots_of(first, len(time)) * self.period).max())
            for first, time in self._times()
        )

    def slots_of(self, first: int, count: int) -> Array:
        samples = np.arange(first, first + count)
        return samples + (self.slots - self.firsts)[np.searchsorted(self.firsts, samples, "right") - 1]

    def place(self, times_ns: Array) -> Array:
        """The slots, with fractions, at which instants fall among the samples around them."""
        times = (times_ns - self.zero).astype(np.float64)
        known = np.maximum.accumulate(self._knot_times)
        return times / self.period + np.interp(times, known, self._knot_slots - known / self.period)

    def gaps(self) -> list[tuple[int, int]]:
        ends = self.slots + self.lengths
        return [(end, next_) for end, next_ in zip(ends.tolist(), self.slots[1:].tolist(), strict=False) if next_ > end]

    def _times(self) -> Iterator[tuple[int, Array]]:
        return ((first, table["time_ns"] - self.zero) for first, table in tables(self._stream))

    def _stretches(self, period: float) -> Array:
        drops, pauses, last, is_even = [np.zeros(1, np.int64)], [np.zeros(1, np.int64)], -period, True
        for first, times in self._times():
            steps, last = np.diff(times, prepend=last), times[-1]
            is_even = is_even and bool(steps.min() > period / 2)
            pauses.append(first + np.flatnonzero(np.abs(steps) > max(_PAUSE_NS, 10 * period)))
            if is_even:
                drops.append(first + np.flatnonzero(steps > 1.5 * period))
        return np.concatenate(drops if is_even else pauses)

    def _lines(self, period: float) -> tuple[Array, Array]:
        """Each stretch's first time and period, by least squares."""
        count, middles = len(self.firsts), (self.lengths - 1) / 2
        sums, moments = np.zeros(count), np.zeros(count)
        for first, times in self._times():
            samples = np.arange(first, first + len(times))
            stretch = np.searchsorted(self.firsts, samples, "right") - 1
            within = samples - self.firsts[stretch]
            rest = times - within * period
            sums += np.bincount(stretch, rest, count)
            moments += np.bincount(stretch, rest * (within - middles[stretch]), count)
        tilts = np.where(self.lengths > 1, moments / np.maximum(self.lengths * (self.lengths**2.0 - 1) / 12, 0.5), 0)
        return sums / self.lengths - tilts * middles, period + tilts
