"""Neo maps whole files, and each page that was read would stay in memory. This gives those pages back."""

from __future__ import annotations

import mmap
import weakref
from typing import Any

_open: weakref.WeakSet[mmap.mmap] = weakref.WeakSet()


class _Watched(mmap.mmap):
    def __new__(cls, *arguments: Any, **named: Any) -> _Watched:
        # Some readers pass over each file as they open it.
        release()
        mapping = super().__new__(cls, *arguments, **named)
        if named.get("access") == mmap.ACCESS_READ:
            _open.add(mapping)
        return mapping


def watch() -> None:
    if hasattr(mmap, "MADV_DONTNEED"):
        mmap.mmap = _Watched  # type: ignore[misc]


def release() -> None:
    for mapping in list(_open):
        if not mapping.closed:
            mapping.madvise(mmap.MADV_DONTNEED)
