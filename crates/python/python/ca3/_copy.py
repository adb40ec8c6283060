"""Starting a new file as a copy of a recording."""

from __future__ import annotations

import json
import os
import tempfile
from collections.abc import Collection

from . import _native
from ._commands import Path, import_recording
from ._errors import UsageError
from ._recording import Recording, open


def copy_into(
    writer: _native.Writer, path: Path, source: Recording | Path, exclude: Collection[str], new_keys: Collection[str]
) -> str:
    """Copies to the empty file at `path`, without the metadata under `new_keys`. Gives the reference clock."""
    if isinstance(source, Recording):
        return _copy(writer, source, exclude, new_keys)
    if os.path.isfile(source) and os.fspath(source).endswith(".ca3"):
        with open(source) as recording:
            return _copy(writer, recording, exclude, new_keys)
    # Beside the new file, since the system's temporary folder may be too small for a recording.
    with tempfile.TemporaryDirectory(prefix=".ca3-copy-", dir=os.path.dirname(os.path.abspath(path))) as folder:
        found = import_recording(source, out=folder)["recordings"]
        if len(found) != 1:
            raise UsageError(f"{source} holds {len(found)} recordings; use `import_recording`, and copy each of them")
        with open(found[0]["path"]) as recording:
            return _copy(writer, recording, exclude, new_keys)


def _copy(writer: _native.Writer, source: Recording, exclude: Collection[str], new_keys: Collection[str]) -> str:
    names, file = list(source), source._handle.file
    for name in exclude:
        if name not in names:
            raise UsageError(f"`exclude` names the stream {name!r}, but {source.path} has only {names}")
    if not source.clocks:
        raise UsageError(f"{source.path} holds nothing to copy")
    for what, declared in (("clock", source.clocks), ("frame", source.frames)):
        for descriptor in declared.values():
            writer.declare(what, json.dumps(descriptor))
    for key, value in source.metadata:
        if key not in new_keys:
            writer.add_metadata(key, value)
    for position, name in enumerate(names):
        if name not in exclude:
            writer.copy_stream(file, position)
    for index, attachment in enumerate(source._declared("attachments")):
        if attachment.get("stream") not in exclude:
            writer.add_attachment(json.dumps(attachment), file.attachment(index))
    return next(iter(source.clocks))
