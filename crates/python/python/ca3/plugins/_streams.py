"""The streams that a device's file becomes: signals, markers, pulses and trigger codes."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from .. import Field, Writer
from .._unpack import Array

NANOSECOND = Fraction(1, 10**9)
PIECE_BYTES = 8 << 20


@dataclass(frozen=True)
class Channel:
    """One column of a signal. Channels with the same unit and `field` share a field."""

    name: str
    unit: str = ""
    gain: float = 1.0
    offset: float = 0.0
    field: str = ""
    role: str | None = None
    location: str = ""


@dataclass(frozen=True)
class Timing:
    """What a stream's ticks count. No `clock` is the reference clock."""

    tick: Fraction = NANOSECOND
    rate: Fraction | None = None
    clock: str | None = None
    nominal: bool = False

    @classmethod
    def counted(cls, rate: Fraction, clock: str | None = None, *, nominal: bool = True) -> Timing:
        """Ticks that are sample numbers."""
        return cls(1 / rate, rate, clock, nominal)


class Streams:
    """Declares each stream when it first gets samples, and follows the resets of the device's clock."""

    def __init__(self, writer: Writer) -> None:
        self.writer = writer
        self.segment = 0
        self._segments: dict[str, int] = {}

    def append(
        self,
        name: str,
        kind: Literal["signal", "events", "intervals"],
        fields: Sequence[Field],
        timing: Timing,
        ticks: ArrayLike,
        values: Mapping[str, Any],
        *,
        end: ArrayLike | None = None,
        metadata: Iterable[tuple[str, str]] = (),
    ) -> None:
        if not np.size(ticks):
            return
        if name not in self._segments:
            is_signal = kind == "signal"
            self.writer.add_stream(
                name,
                fields,
                kind=kind,
                clock=timing.clock,
                tick=timing.tick,
                rate=timing.rate if is_signal else None,
                nominal_times=timing.nominal and is_signal,
                metadata=metadata,
            )
        if self._segments.get(name, 0) != self.segment:
            self.writer.start_segment(name, self.segment)
        self._segments[name] = self.segment
        self.writer.append(name, ticks, values, end=end)

    def labelled(
        self, name: str, timing: Timing, ticks: ArrayLike, labels: Iterable[Any], ends: ArrayLike | None = None
    ) -> None:
        """Events with a label each, in order of time, or intervals if they have `ends`."""
        order, texts = np.argsort(ticks, kind="stable"), [text(label) for label in labels]
        self.append(
            name,
            "events" if ends is None else "intervals",
            [Field("label", "text")],
            timing,
            np.asarray(ticks, np.int64)[order],
            {"label": [texts[at] for at in order]},
            end=None if ends is None else np.asarray(ends, np.int64)[order],
        )

    def annotations(self, timing: Timing, annotations: Sequence[tuple[int, int, str]]) -> None:
        """Each is a tick, a length and a label. Instants become `markers`, and what lasts `annotations`."""
        instants = [(tick, label) for tick, length, label in annotations if length <= 0]
        spans = [(tick, label, tick + length) for tick, length, label in annotations if length > 0]
        for name, rows in ("markers", instants), ("annotations", spans):
            if rows:
                self.labelled(name, timing, *zip(*rows, strict=True))

    def pulses(self, name: str, timing: Timing, ticks: Array, high: Array, span: tuple[int, int]) -> None:
        """The intervals in which a line is high, from its changes. `span` bounds those that the recording cuts."""
        if not len(ticks):
            return
        changed = np.append(True, high[1:] != high[:-1])
        starts, ends = ticks[changed & high], ticks[changed & ~high]
        if not high[0]:
            starts, ends = (np.append(span[0], starts), ends) if span[0] < ends[0] else (starts, ends[1:])
        if high[-1]:
            ends = np.append(ends, max(span[1], starts[-1]))
        self.append(name, "intervals", [], timing, starts, {}, end=ends)

    def triggers(self, timing: Timing, channels: Mapping[str, Changes], *, named: bool) -> None:
        """An event for each step of a trigger channel to a code other than its lowest, at which it rests."""
        for channel, changes in channels.items():
            ticks, codes = changes.all()
            onsets = np.flatnonzero(codes[1:] != codes.min(initial=2**62)) + 1
            name = f"triggers_{tidy(channel)}" if named else "triggers"
            self.append(name, "events", [Field("code", "int64")], timing, ticks[onsets], {"code": codes[onsets]})


class Signal:
    """A stream of channels, with a field for each unit. The largest that has no name of its own is `data`."""

    def __init__(
        self, name: str, channels: Sequence[Channel], dtype: DTypeLike, timing: Timing, *, maskable: bool = False
    ) -> None:
        self.name, self.timing = name, timing
        groups: dict[tuple[str, str], list[int]] = {}
        for at, channel in enumerate(channels):
            groups.setdefault((channel.field, channel.unit), []).append(at)
        largest = max((key for key in groups if not key[0]), key=lambda key: len(groups[key]), default=None)
        wanted = [
            "data" if key == largest else tidy(key[0] or (channels[at[0]].name if len(at) == 1 else key[1]))
            for key, at in groups.items()
        ]
        labels = distinct(channel.name for channel in channels)
        self._fields, self._columns = [], []
        for field, columns in zip(distinct(wanted), groups.values(), strict=True):
            first = channels[columns[0]]
            is_scalar = len(columns) == 1 and field == first.name
            self._fields.append(
                Field(
                    field,
                    np.dtype(dtype),
                    () if is_scalar else len(columns),
                    unit=first.unit or None,
                    conversion=_one_or_each([channels[at].gain for at in columns], 1),
                    offset=_one_or_each([channels[at].offset for at in columns], 0),
                    validity=None if not maskable else "field" if is_scalar else "element",
                    element_names=() if is_scalar else [labels[at] for at in columns],
                    role=first.role,
                    attributes={"location": [channels[at].location for at in columns]} if first.location else (),
                )
            )
            is_run = columns[-1] - columns[0] + 1 == len(columns)
            self._columns.append(columns[0] if is_scalar else slice(columns[0], columns[-1] + 1) if is_run else columns)

    def append(self, streams: Streams, ticks: Array, values: Array) -> None:
        """`values` has a row for each tick, and a column for each channel."""
        split = {field.name: values[:, at] for field, at in zip(self._fields, self._columns, strict=True)}
        streams.append(self.name, "signal", self._fields, self.timing, ticks, split)


class Changes:
    """The first sample of a digital word, and each at which it changes."""

    def __init__(self) -> None:
        self._ticks: list[Array] = [np.zeros(0, np.int64)]
        self._words: list[Array] = [np.zeros(0, np.int64)]
        self._last = None

    def follow(self, ticks: Array, words: Array) -> None:
        if len(words):
            changed = np.append(self._last is None or words[0] != self._last, words[1:] != words[:-1])
            self._ticks.append(ticks[changed])
            self._words.append(words[changed].astype(np.int64))
            self._last = words[-1]

    def all(self) -> tuple[Array, Array]:
        return np.concatenate(self._ticks), np.concatenate(self._words)


def pieces(count: int, row_bytes: int) -> Iterator[tuple[int, int]]:
    """The starts and stops that cut `count` rows into pieces of a few megabytes."""
    step = max(1, PIECE_BYTES // max(row_bytes, 32))
    return ((start, min(start + step, count)) for start in range(0, count, step))


def exact(rate: float) -> Fraction:
    """A simple fraction that rounds to this float, so that 1e6 / 3000 is a third of 1000."""
    if not 0 < rate < 1e12:
        raise ValueError(f"the sampling rate is {rate}")
    fractions = (Fraction(rate).limit_denominator(10**digits) for digits in range(9))
    return next((it for it in fractions if float(it) == rate), Fraction(rate).limit_denominator(10**9))


def nanoseconds(seconds: ArrayLike) -> Array:
    # In two parts, since a Unix time in nanoseconds has more digits than a float.
    part, whole = np.modf(np.asarray(seconds, np.float64))
    return whole.astype(np.int64) * 10**9 + np.rint(part * 1e9).astype(np.int64)


def text(value: Any) -> str:
    """Text from a header or a marker, which older recorders write in a Windows code page."""
    if not isinstance(value, bytes):
        return str(value)
    try:
        return value.decode("utf-8-sig")
    except UnicodeDecodeError:
        return value.decode("cp1252", "replace")


def plain_micro(unit: str) -> str:
    """A unit with `u` for the micro sign or the Greek letter."""
    return unit.replace("µ", "u").replace("μ", "u")


def tidy(name: str) -> str:
    """A name that needs no quotes in a selector."""
    return re.sub(r"[^\w.-]+", "_", name).strip("_") or "unnamed"


def distinct(names: Iterable[str]) -> list[str]:
    """The names, with `_2` and so on after those that repeat."""
    taken: dict[str, None] = {}
    uses: Counter[str] = Counter()
    for name in names:
        candidate = name = name or "unnamed"
        while candidate in taken:
            uses[name] += 1
            candidate = f"{name}_{uses[name] + 1}"
        taken[candidate] = None
    return list(taken)


def only_options(options: Mapping[str, str], *known: str) -> None:
    if unknown := sorted(set(options) - set(known)):
        raise ValueError(f"there is no option {unknown[0]!r}; the options are: {', '.join(known) or 'none'}")


def _one_or_each(numbers: list[float], usual: float) -> list[float]:
    return numbers if len(set(numbers)) > 1 else [] if numbers[0] == usual else numbers[:1]
