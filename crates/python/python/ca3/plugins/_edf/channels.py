"""The numbers of a signal as EDF's channels: whole numbers of 16 or 24 bits, with a scale in 8 characters."""

from __future__ import annotations

import decimal
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ... import Field, Stream, Table
from ..._unpack import Array
from .._streams import Changes
from .grid import Grid, tables

# MNE scales only uV, mV and V, and volts leave too few digits for EEG.
_TO_MICROVOLTS = {"nV": 1e-3, "V": 1e6}
# Of a stored step: the most that a scale's rounding may move a value that is called exact.
_EXACT = 0.02


@dataclass(frozen=True)
class Scale:
    low: str
    high: str
    least: int
    most: int
    is_exact: bool

    @property
    def step(self) -> float:
        return (float(self.high) - float(self.low)) / (self.most - self.least)


def is_numeric(field: Field) -> bool:
    return isinstance(field.dtype, str) and field.dtype not in ("text", "bytes") and None not in field.shape


class Channels:
    """A signal's numeric fields, side by side. Making it reads them once, for their ranges and absent values."""

    def __init__(self, stream: Stream, grid: Grid) -> None:
        self.stream, self.grid = stream, grid
        self._fields = {name: field for name, field in stream.fields.items() if is_numeric(field)}
        sizes = [int(np.prod(field.shape)) for field in self._fields.values()]
        fields = list(zip(self._fields.values(), sizes, strict=True))
        self._gains = np.concatenate([np.broadcast_to(field.conversion or 1.0, size) for field, size in fields])
        self._offsets = np.concatenate([np.broadcast_to(field.offset or 0.0, size) for field, size in fields])
        self.units = [field.unit or field.unknown_unit or "" for field, size in fields for _ in range(size)]
        self.labels = self._labels()
        self.absent = {name: Changes() for name in self._fields}
        count = len(self.units)
        self._least, self._most, self._is_whole = np.full(count, np.inf), np.full(count, -np.inf), np.ones(count, bool)
        for first, table in tables(stream):
            values, slots = self._stored(table), grid.slots_of(first, len(table))
            self._least = np.fmin(self._least, np.fmin.reduce(values))
            self._most = np.fmax(self._most, np.fmax.reduce(values))
            self._is_whole &= ~np.any(np.abs(values - np.rint(values)) > 0, axis=0)
            for changes, part in zip(self.absent.values(), np.split(values, np.cumsum(sizes)[:-1], 1), strict=True):
                changes.follow(slots, np.isnan(part).any(axis=1))
        never = self._least > self._most
        self._least[never] = self._most[never] = 0
        for at, unit in enumerate(self.units):
            factor = _TO_MICROVOLTS.get(unit)
            if factor and max(map(abs, self._ends(at, self._least[at], self._most[at]))) * factor < 1e6:
                self._gains[at], self._offsets[at] = self._gains[at] * factor, self._offsets[at] * factor
                self.units[at] = "uV"

    def scales(self, width: int) -> list[Scale]:
        return [self._exact(at, width) or self._rounded(at, width) for at in range(len(self.units))]

    def digital(self, scales: list[Scale]) -> Iterator[tuple[Array, Array]]:
        """Pieces of slots and of their values. An absent value is the nearest to zero that the scale has."""
        for first, table in tables(self.stream):
            values = np.nan_to_num(self._stored(table) * self._gains + self._offsets)
            yield self.grid.slots_of(first, len(table)), quantised(values, scales)

    def _stored(self, table: Table) -> Array:
        columns = [
            np.ma.filled(table[name].astype(np.float64), np.nan).reshape(len(table), -1) for name in self._fields
        ]
        values = np.concatenate(columns, axis=1)
        values[np.isinf(values)] = np.nan
        return values

    def _labels(self) -> list[str]:
        pairs = []
        for name, field in self._fields.items():
            size, own = int(np.prod(field.shape)), self.stream.name if name in ("data", "value") else name
            elements = field.element_names or ([own] if size == 1 else [f"{own}{at}" for at in range(size)])
            pairs += [(name, element) for element in elements]
        elements = [element for _, element in pairs]
        return [element if elements.count(element) == 1 else f"{name}_{element}" for name, element in pairs]

    def _ends(self, at: int, least: float, most: float) -> tuple[float, float]:
        return least * self._gains[at] + self._offsets[at], most * self._gains[at] + self._offsets[at]

    def _exact(self, at: int, width: int) -> Scale | None:
        """A scale with the stored numbers' own steps, if they are whole and 8 characters can state it."""
        half, least, most = 1 << (8 * width - 1), self._least[at], self._most[at]
        if not self._is_whole[at] or most - least >= 2 * half or not self._gains[at]:
            return None
        shift = 0 if least >= -half and most < half else half if least >= 0 and most < 2 * half else int(least) + half
        for first, last in (shift - half, shift + half - 1), (int(least), int(most) + (least == most)):
            ends = self._ends(at, first, last)
            low, high = (in_eight(end, decimal.ROUND_HALF_EVEN) for end in ends)
            error = max(abs(float(low) - ends[0]), abs(float(high) - ends[1]))
            if error <= _EXACT * abs(self._gains[at]) and last - shift < half:
                return Scale(low, high, first - shift, last - shift, True)
        return None

    def _rounded(self, at: int, width: int) -> Scale:
        half, (low, high) = 1 << (8 * width - 1), sorted(self._ends(at, self._least[at], self._most[at]))
        high = high if high > low else high + (abs(high) or 1)
        return Scale(in_eight(low, decimal.ROUND_FLOOR), in_eight(high, decimal.ROUND_CEILING), -half, half - 1, False)


def quantised(values: Array, scales: list[Scale]) -> Array:
    lows, steps, least, most = np.array([(float(it.low), it.step, it.least, it.most) for it in scales]).T
    return np.clip(np.rint((values - lows) / steps) + least, least, most).astype("<i4")


def in_eight(number: float, rounding: str) -> str:
    """The closest text of at most 8 characters, rounded in the given direction."""
    texts = []
    for digits in range(1, 9):
        rounded = decimal.Context(digits, rounding).create_decimal(repr(float(number))).normalize()
        texts += [text for text in (f"{rounded:f}", f"{rounded:E}") if len(text) <= 8]
    return min(texts, key=lambda text: (abs(float(text) - number), "E" in text))
