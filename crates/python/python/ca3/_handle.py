"""The open file that a recording and its streams share."""

from __future__ import annotations

import os
from typing import Any

from . import _native
from ._commands import Path
from ._errors import Error, UsageError


class Handle:
    """It pickles as its path, and refuses to become another recording than it was."""

    def __init__(self, path: Path, live: bool, checksums: bool, expected_hash: str | None = None) -> None:
        self._file: _native.File | None = _native.File(path, live, checksums)
        # Not normalised, since ".." after a link is not the folder before it.
        self.path = os.fspath(path) if os.path.isabs(path) else os.path.join(os.getcwd(), path)
        self.live, self.checksums = live, checksums
        if expected_hash is not None and self.file.sealed_hash() != expected_hash:
            raise Error(f"{self.path} has been replaced since it was opened")

    @property
    def file(self) -> _native.File:
        if self._file is None:
            raise UsageError(f"{self.path} has been closed")
        return self._file

    def close(self) -> None:
        self._file = None

    def __reduce__(self) -> tuple[Any, ...]:
        return Handle, (self.path, self.live, self.checksums, self.file.sealed_hash())
