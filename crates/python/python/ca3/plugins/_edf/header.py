"""The header that EDF and BDF share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import BinaryIO

from .._streams import text

VERSIONS = {2: b"0       ", 3: b"\xffBIOSEMI"}
ANNOTATIONS = {2: "EDF Annotations", 3: "BDF Annotations"}
_FILE = dict(patient=80, recording=80, date=8, time=8, size=8, kind=44, records=8, duration=8, signals=4)
_SIGNAL = dict(
    label=16,
    transducer=80,
    unit=8,
    physical_min=8,
    physical_max=8,
    digital_min=8,
    digital_max=8,
    filters=80,
    samples=8,
    reserved=32,
)


def read_header(file: BinaryIO) -> tuple[int, dict[str, str], list[dict[str, str]]]:
    """The bytes in a sample, the file's entries, and each signal's."""

    def entry(size: int) -> str:
        data = file.read(size)
        if len(data) < size:
            raise ValueError("its header is cut off")
        return text(data.split(b"\0")[0]).strip()

    version = file.read(8)
    if version.startswith(b"SR_RESEA"):
        raise ValueError("it is an EyeLink recording; convert it with edf2asc, and read that with --from mne")
    if version != VERSIONS[3] and version.strip(b" \0") != b"0":
        raise ValueError("it starts as neither EDF nor BDF")
    header = {key: entry(size) for key, size in _FILE.items()}
    signals: list[dict[str, str]] = [{} for _ in range(int(header["signals"]))]
    for key, size in _SIGNAL.items():
        for signal in signals:
            signal[key] = entry(size)
    return 3 if version == VERSIONS[3] else 2, header, signals


def header_bytes(width: int, header: Mapping[str, object], signals: Sequence[Mapping[str, object]]) -> bytes:
    def entry(value: object, size: int) -> bytes:
        if len(str(value)) > size:
            raise ValueError(f"{value} does not fit the {size} characters that EDF has for it")
        return str(value).ljust(size).encode("ascii")

    whole = {**header, "size": 256 * (len(signals) + 1), "signals": len(signals)}
    parts = [VERSIONS[width], *(entry(whole[key], size) for key, size in _FILE.items())]
    parts += [entry(signal.get(key, ""), size) for key, size in _SIGNAL.items() for signal in signals]
    return b"".join(parts)
