"""`--from mne`: FIF, EEGLAB, EyeLink, BDF and whatever else `mne.io.read_raw` opens."""

from __future__ import annotations

import datetime
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from .. import plugin
from .._unpack import Array
from ._edf.reading import read_edf
from ._streams import Changes, Channel, Signal, Streams, Timing, exact, nanoseconds, only_options, pieces

# By FIFF's codes.
_UNITS = {1: "m", 3: "s", 6: "mol/L", 101: "Hz", 102: "rad", 107: "V", 110: "siemens", 112: "T", 114: "Cel"}
_UNITS |= {201: "T/m", 210: "px"}


def read(path: Path, writer: plugin.Writer, options: Mapping[str, str]) -> None:
    only_options(options)
    writer.set_reference("device")
    streams = Streams(writer)
    if path.suffix.lower() in (".edf", ".bdf"):
        return read_edf(path, streams)
    import mne

    from ._eyelink import read_eyelink

    mne.set_log_level("ERROR")
    try:
        if path.suffix.lower() == ".asc":
            return read_eyelink(path, streams)
        # Elekta's files are refused without this if they were recorded with active shielding.
        raw = mne.io.read_raw(path, **({"allow_maxshield": "yes"} if ".fif" in path.suffixes else {}))
    except ImportError:
        raise
    except Exception as error:
        # The readers raise whatever a strange header happens to cause.
        raise ValueError(f"{path}: MNE cannot read it: {type(error).__name__}: {error}") from error
    _describe(raw, writer)
    _copy_samples(raw, streams)
    _copy_annotations(raw, streams)


def _describe(raw: Any, writer: plugin.Writer) -> None:
    import mne

    if raw.info["meas_date"]:
        start = raw.info["meas_date"] + datetime.timedelta(seconds=raw.first_time)
        # MNE calls every date UTC, and only FIF says that it is.
        writer.add_metadata("datetime", (start if type(raw) is mne.io.Raw else start.replace(tzinfo=None)).isoformat())
    for key in "description", "highpass", "lowpass", "line_freq":
        if raw.info[key] is not None:
            writer.add_metadata(f"mne.{key}", str(raw.info[key]))
    for name in raw.info["bads"]:
        writer.add_metadata("mne.bad_channel", name)
    for channel in raw.info["chs"]:
        if np.isfinite(place := channel["loc"][:3]).all() and place.any():
            writer.add_metadata(f"mne.position_m.{channel['ch_name']}", " ".join(f"{it:.7g}" for it in place))
    if raw.info["projs"] or raw.info["comps"] or raw.info["dev_head_t"]:
        plugin.warn("projectors, compensation and the head's position are not imported; the samples are as stored")


def _copy_samples(raw: Any, streams: Streams) -> None:
    kinds = raw.get_channel_types()
    channels = [
        Channel(it["ch_name"], "" if kind == "stim" else _UNITS.get(it["unit"], ""), 10.0 ** it["unit_mul"], field=kind)
        for it, kind in zip(raw.info["chs"], kinds, strict=True)
    ]
    timing = Timing.counted(exact(raw.info["sfreq"]))
    maskable = any(np.isnan(values).any() for _, values in _pieces(raw))
    signal = Signal("signals", channels, "float64", timing, maskable=maskable)
    triggers = {at: Changes() for at, kind in enumerate(kinds) if kind == "stim"}
    for ticks, values in _pieces(raw):
        signal.append(streams, ticks, np.ma.MaskedArray(values, np.isnan(values)) if maskable else values)
        for at, changes in triggers.items():
            known = np.isfinite(values[:, at])
            changes.follow(ticks[known], np.rint(values[known, at]))
    streams.triggers(timing, {raw.ch_names[at]: it for at, it in triggers.items()}, named=len(triggers) > 1)


def _pieces(raw: Any) -> Iterator[tuple[Array, Array]]:
    """Sample numbers and values, with NaN where MNE has put zeros for what was not recorded."""
    notes = raw.annotations[raw.annotations.description == "BAD_ACQ_SKIP"]
    skips = np.rint(np.stack([notes.onset, notes.onset + notes.duration], 1) * raw.info["sfreq"])
    for start, stop in pieces(raw.n_times, 8 * len(raw.ch_names)):
        ticks, values = raw.first_samp + np.arange(start, stop), raw.get_data(start=start, stop=stop).T
        if np.iscomplexobj(values):
            raise ValueError("its samples are complex numbers")
        for first, end in skips:
            values[(ticks >= first) & (ticks < end) & ~values.any(axis=1)] = np.nan
        plugin.progress()
        yield ticks, values


def _copy_annotations(raw: Any, streams: Streams) -> None:
    notes, rate = raw.annotations, raw.info["sfreq"]
    # FIF keeps onsets in 32 bits, so those within that rounding of a sample are put back on it.
    onsets = np.rint(notes.onset * rate) / rate
    onsets = np.where(np.abs(onsets - notes.onset) <= np.abs(notes.onset) * 2.0**-23, onsets, notes.onset)
    # Many recorders give an instant the length of one sample.
    lengths = np.where(notes.duration * rate > 1.001, notes.duration, 0)
    labels = [
        f"{label}@@{','.join(names)}" if names else label
        for label, names in zip(notes.description, notes.ch_names, strict=True)
    ]
    rows = zip(nanoseconds(onsets), nanoseconds(lengths), labels, strict=True)
    streams.annotations(Timing(), list(rows))
    if any("boundary" in label or label.startswith("New Segment") for label in labels):
        plugin.warn("the recording was cut or joined at some markers, so times after those are not the real ones")


main = plugin.importer(read, needs="mne", extensions=["ds", "mff"])
