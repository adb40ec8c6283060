"""Chooses Neo's reader for a path. `device` copies what any reader gives, and the other modules correct one each."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from neo import rawio

from . import mappings
from .blackrock import Blackrock
from .brainvision import BrainVision
from .device import Device
from .intan import Intan
from .open_ephys import OpenEphys
from .open_ephys_legacy import OpenEphysLegacy
from .spikeglx import SpikeGLX

_READERS = {reader.__name__.lower().removesuffix("rawio"): reader for reader in rawio.rawiolist}
_DEVICES: dict[str, type[Device]] = {
    "blackrock": Blackrock,
    "brainvision": BrainVision,
    "intan": Intan,
    "openephys": OpenEphysLegacy,
    "openephysbinary": OpenEphys,
    "spikeglx": SpikeGLX,
}
# Neo guesses by extensions, which many readers share.
_FOLDERS = {
    "**/structure.oebin": "openephysbinary",
    "**/*.continuous": "openephys",
    "**/*.meta": "spikeglx",
    "*.rh[ds]": "intan",
    "spike_times.npy": "phy",
    "*.ncs": "neuralynx",
    "*.ns[1-6]": "blackrock",
}
_FILES = {"*.oebin": "openephysbinary", "*.continuous": "openephys", "*.meta": "spikeglx", "*.*.bin": "spikeglx"}
_FILES |= {"*.ncs": "neuralynx", "*.nev": "blackrock", "*.vmrk": "brainvision", "*.eeg": "brainvision"}


def open_device(path: Path, name: str, arguments: Mapping[str, str]) -> Device:
    name = name or _guess(path)
    if name not in _READERS:
        raise ValueError(f"Neo has no reader {name!r}; it has {', '.join(_READERS)}")
    mappings.watch()
    try:
        return _DEVICES.get(name, Device)(_READERS[name], path, {key: _value(it) for key, it in arguments.items()})
    except ImportError:
        raise
    except Exception as error:
        # The readers raise whatever a strange header happens to cause.
        raise ValueError(f"{path}: Neo's reader {name!r} cannot read it: {type(error).__name__}: {error}") from error


def _guess(path: Path) -> str:
    if path.is_dir():
        names = [name for pattern, name in _FOLDERS.items() if any(path.glob(pattern))][:1]
    else:
        names = [name for pattern, name in _FILES.items() if path.match(pattern)][:1]
    if not names:
        possible = rawio.get_rawio(path, exclusive_rawio=False)
        names = [name for name, reader in _READERS.items() if reader in possible and name != "rawbinarysignal"]
    if len(names) != 1:
        raise ValueError(
            f"{path}: {'several' if names else 'none'} of Neo's readers fit its name; "
            f"choose one with --from-option reader=NAME: {', '.join(names or _READERS)}"
        )
    return names[0]


def _value(given: str) -> Any:
    with contextlib.suppress(ValueError):
        return json.loads(given.lower() if given.lower() in ("true", "false", "null") else given)
    return given
