"""Intan RHD and RHS. Neo reads one file, counts from zero whatever its timestamps say, and refuses gaps."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import replace
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np

from ..._unpack import Array
from .._streams import Channel, Timing, exact, tidy
from .device import Device, Part, only_file

_NAMES = {
    "amplifier": "amplifier",
    "auxiliary input": "auxiliary",
    "supply voltage": "supply",
    "ADC input": "analog_in",
    "ADC output": "analog_out",
    "digital input": "digital_in",
    "digital output": "digital_out",
    "DC Amplifier": "dc_amplifier",
    "Stim": "stimulation",
}


class Intan(Device):
    def open(self, reader: Any, path: Path, arguments: Mapping[str, Any]) -> list[Any]:
        # The recorder starts a new file every few minutes, and names it by the time.
        first, others = only_file(path, ["rhd", "rhs"]), dict(arguments)
        following = others.pop("following", False)
        if following not in (True, False):
            raise ValueError(f"the option following is true or false, not {following!r}")
        beside = first.parent.glob(f"*{first.suffix}") if following else ()
        raws = [reader(filename=file, **others) for file in [first, *sorted(it for it in beside if it > first)]]
        for raw in raws:
            # It would load every timestamp at once.
            raw._assert_timestamp_continuity = lambda: None
            raw.parse_header()
            if not np.array_equal(raw.header["signal_channels"], raws[0].header["signal_channels"]):
                raise ValueError(f"{raw.filename.name} has other channels than the first file")
        return raws

    def name(self, index: int) -> str:
        name = re.sub(r"^(RH[DS]2000|USB board) | channel$", "", super().name(index))
        return _NAMES.get(name, name)

    def channels(self, index: int) -> list[Channel]:
        return [replace(it, unit="") if self._is_digital(index) else it for it in super().channels(index)]

    def rate(self, index: int) -> Fraction:
        return self._main_rate() / self._step(self.parts[0], index)

    def timing(self, index: int) -> Timing:
        return Timing(1 / self._main_rate(), self.rate(index))

    def ticks(self, part: Part, index: int, start: int, stop: int) -> Array:
        step = self._step(part, index)
        return _run(self._stamps(part), start * step, stop * step)[::step].astype(np.int64)

    def values(self, part: Part, index: int, start: int, stop: int) -> Array:
        if not self._is_digital(index):
            return super().values(part, index, start, stop)
        if part.raw.file_format == "one-file-per-channel":
            return super().values(part, index, start, stop).astype(np.uint8)
        # Neo would copy the whole line for each piece.
        words = _run(part.raw._raw_data[super().name(index)], start, stop)
        bits = np.array([part.raw.native_channel_order[it] for it in self.columns(index)["id"]], np.uint16)
        return (words[:, None] >> bits & 1).astype(np.uint8)

    def lines(self, index: int) -> dict[str, tuple[int, int]]:
        return {tidy(it.name): (at, 0) for at, it in enumerate(self.channels(index)) if self._is_digital(index)}

    def _is_digital(self, index: int) -> bool:
        return self.name(index).startswith("digital")

    def _main_rate(self) -> Fraction:
        return exact(float(self.parts[0].raw._global_info["sampling_rate"]))

    def _stamps(self, part: Part) -> Array:
        stamps = part.raw._raw_data["timestamp"]
        return stamps[0] if isinstance(stamps, list) else stamps

    def _step(self, part: Part, index: int) -> int:
        """Timestamps for each sample. In files of their own, slow channels are repeated at the full rate."""
        return max(1, round(self._stamps(part).size / max(self.size(part, index), 1)))


def _run(blocks: Array, start: int, stop: int) -> Array:
    """Some values of an array whose rows are the file's blocks."""
    length = blocks.shape[1] if blocks.ndim > 1 else 1
    return np.ravel(blocks[start // length : -(-stop // length)])[start % length :][: stop - start]
