"""A CA3 file, open for reading."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator
from typing import Any

from . import _native
from ._commands import Path, options_json
from ._field import Descriptor, described
from ._handle import Handle
from ._stream import Stream
from ._table import Column, Table
from ._unpack import Packed

_native.load_numpy()


def open(path: Path, *, live: bool = False, checksums: bool = True) -> Recording:
    """Opens a CA3 file.

    With `live`, the file may be unfinished, and is seen as it stood at its last checkpoint.
    Without `checksums`, a slice reads only its own bytes instead of whole chunks, and damage goes unnoticed.
    """
    return Recording(Handle(path, live, checksums))


class Recording(_native.RecordingBase):
    """Named streams with their clocks. Threads and forked processes can share it, and it can be pickled."""

    @property
    def path(self) -> str:
        """The file's absolute path."""
        return self._handle.path

    @property
    def hash(self) -> str:
        """The content hash that the file's seal states, or else that of its samples. `ca3.verify` checks it."""
        return self._handle.file.sealed_hash() or self._handle.file.content_hash()

    @property
    def streams(self) -> dict[str, Stream]:
        """The streams by name."""
        return {name: self[name] for name in self}

    @property
    def clocks(self) -> dict[str, Descriptor]:
        """The clocks by name, with the keys of the file format. The first is the reference."""
        return {clock["name"]: clock for clock in self._declared("clocks")}

    @property
    def frames(self) -> dict[str, Descriptor]:
        """The coordinate frames by name, with the keys of the file format."""
        return {frame["name"]: frame for frame in self._declared("frames")}

    @property
    def metadata(self) -> list[tuple[str, str]]:
        """Keys and values in order. A key may repeat."""
        return [(key, value) for key, value in self._declared("metadata")]

    @property
    def attachments(self) -> list[tuple[str, str | None]]:
        """Each attachment's name, and its stream if it belongs to one."""
        return [(attachment["name"], attachment.get("stream")) for attachment in self._declared("attachments")]

    def attachment(self, name: str, stream: str | None = None) -> bytes:
        """The bytes of an attachment."""
        attachments = self.attachments
        if (name, stream) not in attachments:
            raise KeyError(f"{self.path} has no attachment {(name, stream)}; it has {attachments}")
        return self._handle.file.attachment(attachments.index((name, stream)))

    def __iter__(self) -> Iterator[str]:
        return iter(self._positions)

    def timesync(self, *, streams: Iterable[str] | None = None, **options: Any) -> Table:
        """The timesync table, which names the source sample behind every row.

        Options are the flags of `ca3-export` that decide the rows, such as `fps=30` or `align={"imu": "mean"}`.
        """
        return self._table(False, streams, options)

    def aligned(self, *, streams: Iterable[str] | None = None, **options: Any) -> Table:
        """The signals' values in the rows that `timesync` gives for the same arguments."""
        return self._table(True, streams, options)

    def close(self) -> None:
        """Closes the file now, instead of when the last reference to it goes."""
        self._handle.close()

    def __enter__(self) -> Recording:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __reduce__(self) -> tuple[Any, ...]:
        return Recording, (self._handle,)

    def __repr__(self) -> str:
        return f"<ca3.Recording {self.path!r}: {', '.join(self)}>"

    def _declared(self, key: str) -> list[Any]:
        return list(json.loads(self._handle.file.catalog()).get(key, ()))

    def _table(self, aligned: bool, streams: Iterable[str] | None, options: dict[str, Any]) -> Table:
        if streams is not None:
            options["streams"] = [self[name].name for name in ([streams] if isinstance(streams, str) else streams)]
        columns: dict[str, Column] = {}
        for descriptor, packed in self._handle.file.table(aligned, options_json(options)):
            field = described(json.loads(descriptor))
            columns[field.name] = field, Packed(*packed)
            if field.name == "row":
                rows = range(len(packed[0]) // 8)
        return Table(rows, columns)
