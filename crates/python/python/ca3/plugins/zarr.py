"""`--from zarr`: the replay buffers of Diffusion Policy and UMI."""

from __future__ import annotations

import contextlib
import json
import math
import zipfile
from collections.abc import Callable, Iterator, Mapping
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from .. import Field, plugin
from .._unpack import Array
from ._streams import PIECE_BYTES, Streams, Timing, nanoseconds, only_options

_ENDS = "meta/episode_ends"
_TIMES = ("timestamp", "timestamps")
_PIXELS = {1: "gray", 3: "rgb24", 4: "rgba"}
_DEPTHS = {"uint16": ("16UC1", "millimetres"), "float32": ("32FC1", "metres")}
_SMALLEST_SIDE = 8


def read(path: Path, writer: plugin.Writer, options: Mapping[str, str]) -> None:
    """The option `fps` is the rate of a buffer that has no timestamps."""
    only_options(options, "fps")
    root = _open(path)
    arrays = dict(sorted(_arrays(root["data"])))
    ends = np.asarray(root[_ENDS][:], np.int64)
    if not len(ends) or ends[-1] <= 0 or np.any(np.diff(ends, prepend=0) < 0):
        raise ValueError(f"{path}: meta/episode_ends is empty or does not rise")
    stamps = next((arrays.pop(name) for name in _TIMES if name in arrays and arrays[name].ndim == 1), None)
    if stamps is None:
        timing, ticks = _counted(path, options, ends)
    else:
        timing, ticks = Timing(), _stamped(path, stamps[: ends[-1]], ends)
    writer.set_reference(utc_epoch_ns=0 if stamps is not None and ticks[0] > 10**18 else None)
    streams = Streams(writer)
    for name, array in arrays.items():
        if not array.ndim or array.shape[0] < ends[-1] or array.dtype.kind not in "biuf" or 0 in array.shape:
            plugin.lost(f"data/{name}: it does not have numbers for each of the {ends[-1]} steps")
            continue
        if array.shape[0] > ends[-1]:
            plugin.lost(f"data/{name}: the {array.shape[0] - ends[-1]} rows after the last episode")
        _copy(streams, name.replace("/", "."), array, timing, ticks)
    starts = np.append(0, ends[:-1])
    kept = np.flatnonzero(ends > starts)
    period = 1 if stamps is None else max(1, int(np.median(np.diff(ticks)))) if len(ticks) > 1 else 1
    stops = np.minimum(ticks[ends[kept] - 1] + period, np.append(ticks[starts[kept[1:]]], 2**63 - 1))
    fields = [Field("episode", "int64")]
    streams.append("episodes", "intervals", fields, timing, ticks[starts[kept]], {"episode": kept}, end=stops)
    _describe(path, root, writer)


def _open(path: Path) -> Any:
    import zarr
    from imagecodecs.numcodecs import register_codecs

    register_codecs(verbose=False)
    try:
        if path.is_dir():
            root = zarr.open_group(path, mode="r")
        else:
            root = zarr.open_group(zarr.storage.ZipStore(path, mode="r"), path=_folder_in(path), mode="r")
        if "data" in root and _ENDS in root:
            return root
    except Exception as error:
        raise ValueError(f"{path}: Zarr cannot open it: {type(error).__name__}: {error}") from error
    raise ValueError(f"{path} is not a replay buffer, which has data/ and meta/episode_ends")


def _folder_in(archive: Path) -> str:
    """A zipped folder has its own name before each entry."""
    with zipfile.ZipFile(archive) as file:
        names = (name for name in file.namelist() if not name.startswith("__MACOSX"))
        folders = {name.partition(_ENDS)[0] for name in names if _ENDS in name}
    if len(folders) > 1:
        raise ValueError("it holds several replay buffers; unpack it")
    return "".join(folders)


def _arrays(group: Any) -> Iterator[tuple[str, Any]]:
    return ((name, member) for name, member in group.members(max_depth=None) if hasattr(member, "dtype"))


def _counted(path: Path, options: Mapping[str, str], ends: Array) -> tuple[Timing, Array]:
    rate = Fraction(0)
    with contextlib.suppress(ValueError, ZeroDivisionError):
        rate = Fraction(options.get("fps", ""))
    if rate <= 0:
        raise ValueError(f"{path} has no timestamps; give the rate of its steps, as in --fps 10")
    # An export starts a new episode after a pause of more than 2 s and 10 steps.
    pause, steps = max(math.ceil(3 * rate), 15), np.arange(ends[-1])
    return Timing.counted(rate), steps + pause * np.searchsorted(ends, steps, "right")


def _stamped(path: Path, stamps: Array, ends: Array) -> Array:
    if len(stamps) < ends[-1] or not np.all(np.abs(stamps) < 9e9):
        raise ValueError(f"{path}: its timestamps are not a number of seconds for each step")
    ticks = nanoseconds(stamps)
    firsts = np.unique(ends[(ends > 0) & (ends < ends[-1])])
    pause = max(2 * 10**9, 10 * int(np.median(np.diff(ticks)))) if len(ticks) > 1 else 0
    gaps = ticks[firsts] - ticks[firsts - 1]
    if np.any(gaps <= 0):
        plugin.warn("the timestamps start again with an episode, so such episodes are put after the one before")
        shifts = np.zeros(len(ticks), np.int64)
        shifts[firsts] = np.where(gaps <= 0, pause * 3 // 2 - gaps, 0)
        ticks += np.cumsum(shifts)
    if np.any((gaps > 0) & (gaps <= pause)):
        plugin.warn(
            "some episodes follow one another with no pause; export with --episodes episodes to keep them apart"
        )
    return ticks


def _pieces(array: Any, count: int) -> Iterator[tuple[slice, Array]]:
    """Whole chunks, so that each is decoded once."""
    rows = array.chunks[0]
    step = rows * max(1, PIECE_BYTES // (rows * array.dtype.itemsize * math.prod(array.shape[1:])))
    for start in range(0, count, step):
        part = slice(start, min(start + step, count))
        try:
            yield part, array[part]
        except (RuntimeError, ValueError) as error:
            raise ValueError(f"{array.path}: rows {part.start} to {part.stop} cannot be decoded: {error}") from error


def _copy(streams: Streams, name: str, array: Any, timing: Timing, ticks: Array) -> None:
    camera = _camera(name, array, len(ticks))
    if camera is None:
        fields = [Field("value", array.dtype, array.shape[1:])]
        for part, values in _pieces(array, len(ticks)):
            streams.append(name, "signal", fields, timing, ticks[part], {"value": values})
        return
    pixel_format, as_pictures = camera
    height, width = as_pictures(np.zeros((0, *array.shape[1:]), array.dtype)).shape[1:3]
    streams.writer.add_camera(
        name,
        "raw",
        tick=timing.tick,
        rate=timing.rate,
        nominal_times=timing.nominal,
        width=width,
        height=height,
        pixel_format=pixel_format,
    )
    for part, values in _pieces(array, len(ticks)):
        for tick, picture in zip(ticks[part].tolist(), np.ascontiguousarray(as_pictures(values)), strict=True):
            streams.writer.append_packet(name, tick, picture)


def _camera(name: str, array: Any, count: int) -> tuple[str, Callable[[Array], Array]] | None:
    """If an array holds pictures, their pixel format, and what turns its rows into them without loss."""
    sides = [length for length in array.shape[1:] if length >= _SMALLEST_SIDE]
    if array.ndim not in (3, 4) or len(sides) != 2:
        return None
    if "depth" in name and array.dtype.name in _DEPTHS and math.prod(array.shape[1:]) == math.prod(sides):
        pixel_format, unit = _DEPTHS[array.dtype.name]
        plugin.warn(f"data/{name} states no unit, and is taken for depth in {unit}")
        return pixel_format, lambda rows: rows.reshape(-1, *sides)
    # PyTorch has the colours first.
    axis = 1 if array.shape[1] in _PIXELS else -1
    if array.shape[axis] not in _PIXELS:
        return None
    pixel_format = _PIXELS[array.shape[axis]]
    if array.dtype == np.uint8:
        return pixel_format, lambda rows: np.moveaxis(rows, axis, -1)
    # Push-T keeps its bytes as floats.
    scales = (255, 1) if array.dtype.kind == "f" else ()
    scale = next((it for it in scales if all(_are_bytes(rows * it) for _, rows in _pieces(array, count))), None)
    if scale is None:
        plugin.warn(f"data/{name} does not hold 8-bit pictures, so it is a signal and not a camera")
        return None
    return pixel_format, lambda rows: np.rint(np.moveaxis(rows, axis, -1) * scale).astype(np.uint8)


def _are_bytes(values: Array) -> bool:
    plugin.progress()
    return bool(np.all(np.abs(values - np.clip(np.rint(values), 0, 255)) < 1e-4))


def _describe(path: Path, root: Any, writer: plugin.Writer) -> None:
    for key, value in sorted(root.attrs.items()):
        writer.add_metadata(key, value if isinstance(value, str) else json.dumps(value))
    for name, array in sorted(_arrays(root["meta"])):
        if name != "episode_ends":
            writer.add_attachment(f"meta/{name}.json", json.dumps(array[...].tolist(), default=str).encode())
    for name in sorted(set(root.keys()) - {"data", "meta"}):
        plugin.lost(f"{name}: it is outside data/ and meta/")
    if path.name == "replay_buffer.zarr" and (path.parent / "videos").is_dir():
        plugin.lost("the videos beside the replay buffer")


main = plugin.importer(read, needs="zarr", takes_fps=True)
