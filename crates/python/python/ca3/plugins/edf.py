"""`--to edf`: signals and markers as EDF+ or BDF+."""

from __future__ import annotations

import contextlib
import datetime
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from .. import Field, Recording, Stream, plugin
from ._edf.channels import Channels, is_numeric
from ._edf.grid import Grid, tables
from ._edf.writing import UNDATED, EdfFile, Marks
from ._streams import distinct, only_options, tidy

_WIDTHS = {None: None, "edf": 2, "bdf": 3}
_MOST_CHANNELS = 9998
_MOST_FILLED = 1 << 30


def write(recording: Recording, folder: Path, options: Mapping[str, str]) -> None:
    """The option `format` is `edf` or `bdf`. By default it is EDF where 16 bits change no value."""
    only_options(options, "format")
    chosen = options["format"].lower() if "format" in options else None
    if chosen not in _WIDTHS:
        raise ValueError(f"the format is edf or bdf, not {options['format']!r}")
    streams = [stream for stream in recording.streams.values() if len(stream)]
    marks = _marks([stream for stream in streams if stream.kind in ("events", "intervals")])
    signals = [_channels(stream) for stream in streams if stream.kind not in ("events", "intervals")]
    files: list[EdfFile] = []
    for signal in sorted(filter(None, signals), key=lambda it: (-len(it.units) * len(it.stream), it.stream.name)):
        if not any(file.join(signal) for file in files):
            files.append(EdfFile(signal))
    if not files:
        raise ValueError("EDF needs an evenly sampled signal of numbers, and the recording has none")
    starts = [file.main.grid.zero + round(file.main.grid.start) for file in files]
    date = _date(recording, min(starts))
    names = distinct([folder.name, *(f"{folder.name}_{tidy(file.main.stream.name)}" for file in files[1:])])
    for file, start, name in zip(files, starts, names, strict=True):
        if file is not files[0]:
            plugin.warn(
                f"{file.main.stream.name!r} does not fit the records of the other signals, and gets its own file"
            )
        moment = (date or UNDATED) + datetime.timedelta(microseconds=(start - min(starts)) / 1000)
        file.write(folder / name, _WIDTHS[chosen], moment, date is not None, marks)
    if recording.metadata or recording.attachments or recording.frames:
        plugin.warn("EDF has no place for the recording's metadata, attachments and coordinate frames")


def _channels(stream: Stream) -> Channels | None:
    numeric = [field for field in stream.fields.values() if is_numeric(field)]
    count = sum(int(np.prod(field.shape)) for field in numeric)
    if stream.kind != "signal" or not count:
        plugin.lost(f"{stream.name!r}: EDF holds no pictures, packets or signals of text")
        return None
    if count > _MOST_CHANNELS:
        plugin.lost(f"{stream.name!r}: it has {count} channels, and EDF holds {_MOST_CHANNELS}")
        return None
    grid = Grid(stream) if len(stream) > 1 and not stream.descriptor.get("on_change") else None
    if grid is None or (not stream.rate and grid.worst_ns > 5 * grid.period):
        plugin.lost(f"{stream.name!r}: it is not evenly sampled; --regular helps if it only came in bursts")
        return None
    if grid.size > 10 * len(stream) and grid.size * count > _MOST_FILLED:
        plugin.lost(f"{stream.name!r}: its pauses are too long to be filled")
        return None
    if grid.worst_ns > 0.6 * grid.period:
        plugin.warn(f"EDF's even spacing moves samples of {stream.name!r} by up to {grid.worst_ns / 1e6:.3g} ms")
    _name_left_out(stream, numeric)
    return Channels(stream, grid)


def _marks(streams: list[Stream]) -> Marks:
    starts, ends, labels = [np.zeros(0, np.int64)], [np.zeros(0, np.int64)], []
    for stream in streams:
        fields = {name: field for name, field in stream.fields.items() if _is_label(field)}
        _name_left_out(stream, list(fields.values()))
        # A marker's text stands alone. Other values mean little without their stream's name.
        has_text = any(field.dtype == "text" for field in fields.values())
        is_plain = len(streams) == 1 or (has_text and (stream.kind == "events" or stream.name == "annotations"))
        for _, table in tables(stream):
            starts.append(table["time_ns"])
            ends.append(table["end_ns" if stream.kind == "intervals" else "time_ns"])
            columns = [
                (table.physical(name) if field.conversion or field.offset else table[name]).reshape(len(table), -1)
                for name, field in fields.items()
            ]
            for row in range(len(table)):
                words = [_word(value) for column in columns for value in column[row].tolist()]
                labels.append("/".join(filter(None, words if is_plain else [stream.name, *words])) or stream.name)
    return Marks(np.concatenate(starts), np.concatenate(ends), labels)


def _is_label(field: Field) -> bool:
    is_small = None not in field.shape and np.prod([length or 1 for length in field.shape]) <= 8
    return bool(is_small and (field.dtype == "text" or is_numeric(field)))


def _word(value: object) -> str:
    return "" if value is None else str(value).removesuffix(".0") if isinstance(value, float) else str(value)


def _name_left_out(stream: Stream, kept: list[Field]) -> None:
    for name, field in stream.fields.items():
        if field not in kept:
            plugin.lost(f"{stream.name}.{name}: EDF has no place for values of its type")


def _date(recording: Recording, first_ns: int) -> datetime.datetime | None:
    """The date of the first sample: in UTC if the clock is tied to that, and else as the recorder wrote it."""
    epoch, date = next(iter(recording.clocks.values())).get("utc_epoch_ns"), None
    with contextlib.suppress(ValueError, KeyError, OverflowError):
        if epoch is None:
            date = datetime.datetime.fromisoformat(dict(recording.metadata)["datetime"]).replace(tzinfo=None)
        else:
            date = datetime.datetime(1970, 1, 1) + datetime.timedelta(microseconds=(epoch + first_ns) // 1000)
    return date if date and UNDATED.year <= date.year < UNDATED.year + 100 else None


main = plugin.exporter(write)
