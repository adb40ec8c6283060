"""`--from neo`: electrophysiology through Neo's raw readers."""

from __future__ import annotations

from collections.abc import Mapping
from pathlib import Path

from .. import plugin
from ._edf.reading import read_edf
from ._streams import Streams, only_options


def read(path: Path, writer: plugin.Writer, options: Mapping[str, str]) -> None:
    """The option `reader` names one of Neo's readers, `location` the electrodes' place, and others go to the reader."""
    writer.set_reference("device")
    arguments = dict(options)
    reader = arguments.pop("reader", "").lower().removesuffix("rawio")
    if reader == "edf" or (not reader and path.suffix.lower() in (".edf", ".bdf", ".rec") and _is_edf(path)):
        only_options(options, "reader")
        read_edf(path, Streams(writer))
    else:
        from ._neo import open_device

        location = arguments.pop("location", "")
        open_device(path, reader, arguments).copy(Streams(writer), location)


def _is_edf(path: Path) -> bool:
    # SpikeGadgets' files end in .rec too, and start with XML.
    with path.open("rb") as file:
        return file.read(1) != b"<"


main = plugin.importer(read, needs="neo", extensions=["bdf"])
