"""Blackrock. Hubs that follow PTP stamp each sample, and Neo would count from the first at the nominal rate."""

from __future__ import annotations

from ..._unpack import Array
from .._streams import NANOSECOND, Timing, nanoseconds
from .device import Device, Part


class Blackrock(Device):
    def timing(self, index: int) -> Timing:
        return Timing(NANOSECOND, self.rate(index)) if self._is_stamped(index) else super().timing(index)

    def ticks(self, part: Part, index: int, start: int, stop: int) -> Array:
        if not self._is_stamped(index):
            return super().ticks(part, index, start, stop)
        return nanoseconds(part.raw._get_blackrock_timestamps(part.block, part.segment, start, stop, index))

    def _is_stamped(self, index: int) -> bool:
        number = int(self.header["signal_streams"][index]["id"])
        return "timestamps_memmap_kwargs" in self.parts[0].raw._nsx_data_header[number][0]
