"""Makes a plug-in, a program called `ca3-from-NAME` or `ca3-to-NAME`, from one function."""

from __future__ import annotations

import contextlib
import json
import os
import sys
import threading
import traceback
import warnings
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any, TextIO, TypeAlias

from . import _writer
from ._copy import copy_into
from ._errors import Error, LossWarning, UsageError
from ._planned import PlannedRecording
from ._recording import Recording

__all__ = ["PROTOCOL", "Writer", "exporter", "importer", "lost", "progress", "warn"]

PROTOCOL = 1
_MOST_CHARACTERS = 4000

Read: TypeAlias = Callable[[Path, "Writer", Mapping[str, str]], None]
Write: TypeAlias = Callable[[Recording, Path, Mapping[str, str]], None]
Main: TypeAlias = Callable[[], int | None]

_replies: TextIO | None = None
_replying = threading.Lock()


class Writer(_writer.Writer):
    """The `ca3.Writer` that a plug-in fills. Its reference clock can be chosen until something needs it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._undeclared: dict[str, Any] | None = None
        super().__init__(path)

    def set_reference(self, name: str = "host", *, utc_epoch_ns: int | None = None) -> None:
        """Names the reference clock, and gives the Unix time of its zero. Call it before adding clocks or streams."""
        self._take_reference("set_reference")
        self._reference = name
        self._declare("clock", name=name, is_reference=True, utc_epoch_ns=utc_epoch_ns)

    def copy(self, source: Recording | Path) -> None:
        """Starts as all of another recording, with its clocks. Call it before adding anything."""
        self._take_reference("copy")
        self._reference = copy_into(self._native, self._path, source, (), ())

    def seal(self) -> str:
        self._declare_reference()
        return super().seal()

    def _take_reference(self, method: str) -> None:
        if self._undeclared is None:
            raise UsageError(f"`{method}` must come before any clock, frame or stream")
        self._undeclared = None

    def _declare(self, what: str, **descriptor: Any) -> None:
        if descriptor.get("is_reference"):
            self._undeclared = descriptor
        else:
            self._declare_reference()
            super()._declare(what, **descriptor)

    def _declare_reference(self) -> None:
        reference, self._undeclared = self._undeclared, None
        if reference is not None:
            super()._declare("clock", **reference)


def importer(
    read: Read, *, version: str = "1", needs: str | None = None, extensions: Iterable[str] = (), takes_fps: bool = False
) -> Main:
    """The `main` of `ca3-from-NAME`. `read(path, writer, options)` writes the recording at `path`.

    `version` is a whole number, raised whenever some input reads differently. `needs` is the extra of this package
    that mends an `ImportError`. In a folder, each file or folder with one of the `extensions` is a recording.
    With `takes_fps`, `--fps` arrives as the option `fps`, such as "30" or "30000/1001".
    """
    listed = [extensions] if isinstance(extensions, str) else extensions
    suffixes = [it.removeprefix(".").lower() for it in listed]
    description = {"version": _whole(version), "extensions": suffixes, "takes_fps": takes_fps}
    return lambda: _serve(description, {"read": _reading(read)}, needs)


def exporter(write: Write, *, read: Read | None = None, version: str = "1", needs: str | None = None) -> Main:
    """The `main` of `ca3-to-NAME`. `write(recording, folder, options)` fills an empty folder, named as the recording.

    The columns `time_ns` and `end_ns` of its streams are the export's, after `--sync`, `--offset` and the like.
    `read(folder, writer, options)` gives the recording back exactly. Without it, exports are marked as unverified.
    """

    def writing(options: Mapping[str, str], source: Path, times: Path, folder: Path) -> None:
        with PlannedRecording(source, times) as recording:
            write(recording, folder, options)

    description = {"version": _whole(version), "reads": read is not None}
    return lambda: _serve(description, {"write": writing, **({"read": _reading(read)} if read else {})}, needs)


def warn(text: str) -> None:
    """Tells the user something. Outside a plug-in's run, it is a `UserWarning`."""
    if not _reply(warning=_fitting(text)):
        warnings.warn(text, stacklevel=2)


def lost(text: str) -> None:
    """Names something that is left behind, which makes the command exit with 3. Outside a run, a `LossWarning`."""
    if not _reply(lost=_fitting(text)):
        warnings.warn(text, LossWarning, stacklevel=2)


def progress() -> None:
    """Shows that work goes on. Only a step that writes nothing for minutes needs it."""
    _reply(progress=True)


def _whole(version: str) -> int:
    if not str(version).isdecimal() or int(version) < 1:
        raise UsageError(f"a plug-in's version is a whole number from 1, not {version!r}")
    return int(version)


def _reading(read: Read) -> Callable[..., None]:
    def reading(options: Mapping[str, str], path: Path, out: Path) -> None:
        writer = Writer(out)
        read(path, writer, options)
        # Not a `with` block, which would seal half a recording after an error.
        if writer._unsealed.alive:
            writer.seal()

    return reading


def _fitting(text: object) -> str:
    """A reply has room for so much, and only for Unicode, which a path need not be."""
    return str(text).encode(errors="backslashreplace").decode()[:_MOST_CHARACTERS]


def _reply(**message: object) -> bool:
    if _replies is not None:
        with _replying:
            print(json.dumps(message), file=_replies, flush=True)
    return _replies is not None


def _serve(description: dict[str, Any], verbs: Mapping[str, Callable[..., None]], needs: str | None) -> int:
    global _replies
    verb, *paths = sys.argv[1:] or [""]
    if len(paths) != {"describe": 0, "read": 2, "write": 3}.get(verb) or verb not in ("describe", *verbs):
        flag = "--to" if "write" in verbs else "--from"
        name = Path(sys.argv[0]).stem.split("-", 2)[-1]
        print(f"This is a plug-in of CA3. Run it as: ca3-export INPUT {flag} {name} ...", file=sys.stderr)
        return 2
    # Libraries print, from C too, and only replies may reach the standard output.
    sys.stdout.flush()
    _replies = os.fdopen(os.dup(1), "w", encoding="ascii")
    os.dup2(2, 1)
    if verb == "describe":
        _reply(protocol=PROTOCOL, **description)
        return 0
    try:
        options = json.loads(sys.stdin.buffer.readline() or "{}").get("options", {})
        with warnings.catch_warnings():
            warnings.showwarning = _with_losses(warnings.showwarning)
            verbs[verb](options, *map(Path, paths))
    except ImportError as error:
        # Not by its bare name, which is not ours on any package index.
        remedy = f"; install the extra {needs!r} from the wheel of ca3, as in pip install './ca3-....whl[{needs}]'"
        _reply(error=_fitting(error) + (remedy if needs else ""))
    except (ValueError, OSError, Error) as error:
        with contextlib.suppress(BrokenPipeError):
            _reply(error=_fitting(error) or type(error).__name__)
    except Exception:
        # Only the end of what is printed is shown, so the outer frames are left out.
        traceback.print_exc(limit=-3)
    else:
        _reply(done=True)
        return 0
    return 1


def _with_losses(show: Callable[..., None]) -> Callable[..., None]:
    def shown(message: Warning | str, category: type[Warning], *place: Any) -> None:
        if issubclass(category, LossWarning):
            lost(str(message))
        else:
            show(message, category, *place)

    return shown
