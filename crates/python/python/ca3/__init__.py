"""Read, record, convert and train from timed sensor recordings."""

from typing import TYPE_CHECKING

from . import job, plugin
from ._commands import check, export, import_recording, init, recover, report, sync, verify
from ._errors import Error, FormatError, LossWarning, MismatchError, UnfinishedError, UsageError
from ._field import Field
from ._native import VERSION
from ._recording import Recording, open
from ._stream import Stream
from ._table import Table
from ._writer import Writer

__version__ = VERSION
__all__ = [
    "BlockDataset",
    "Error",
    "Field",
    "FormatError",
    "LossWarning",
    "MismatchError",
    "Recording",
    "Stream",
    "Table",
    "UnfinishedError",
    "UsageError",
    "Writer",
    "check",
    "export",
    "import_recording",
    "init",
    "job",
    "open",
    "plugin",
    "recover",
    "report",
    "sync",
    "verify",
]

if TYPE_CHECKING:
    from ._dataset import BlockDataset
else:

    def __getattr__(name: str) -> object:
        # It imports PyTorch where that is installed, which takes seconds.
        if name == "BlockDataset":
            from ._dataset import BlockDataset

            return BlockDataset
        raise AttributeError(f"module 'ca3' has no attribute {name!r}")
