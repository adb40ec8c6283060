"""The commands as functions. Each releases the GIL, and returns what its command prints with `--json`."""

import datetime
import json
import os
import sys
import warnings
from collections.abc import Iterable, Mapping
from fractions import Fraction
from typing import Any, TypeAlias

import numpy as np

from . import _native
from ._errors import LossWarning, UsageError

Path: TypeAlias = str | os.PathLike[str]
Report: TypeAlias = dict[str, Any]

# HDF5 files are tried first in a second interpreter, which loads the compiled module alone and so starts quickly.
_HELPER = "import sys; sys.path[:1] = sys.argv[1:]; import _native; _native.use_helper('', [])"
if sys.executable and not getattr(sys, "frozen", False):
    _native.use_helper(sys.executable, ["-S", "-c", _HELPER, os.path.dirname(_native.__file__)])


def export(inputs: Path | Iterable[Path], *, to: str, out: Path, config: Path | None = None, **options: Any) -> Report:
    """Exports recordings to the folder `out` and verifies them, as `ca3-export` does.

    Options are its flags: `fps=30`, `align={"imu": "mean"}`, `overwrite=True`, and `from_` for `--from`.
    A recipe is the file `config`, or its tables as `feature={...}`, `episode={...}` and `stream={...}`.
    """
    return run_command("export", inputs, out, {"to": to, **options}, config)


def init(inputs: Path | Iterable[Path], *, to: str, **options: Any) -> str:
    """The text of a first recipe, as `ca3 init` prints it. If the export would fail even so, a warning says why."""
    result = run_command("init", inputs, "", {"to": to, **options}, None)
    if result["problem"]:
        warnings.warn(result["problem"], stacklevel=2)
    return str(result["recipe"])


def import_recording(inputs: Path | Iterable[Path], *, out: Path, config: Path | None = None, **options: Any) -> Report:
    """Reads anything importable into the `.ca3` file or the folder `out`, as `ca3-import` does."""
    return run_command("import", inputs, out, options, config)


def verify(path: Path, **options: Any) -> Report:
    """Checks a CA3 file, a folder of them or an export, and raises an error that names any change."""
    return run_command("verify", [path], "", options, None)


def recover(path: Path, *, out: Path, **options: Any) -> Report:
    """Saves every whole chunk of a cut or damaged CA3 file to a new one."""
    return run_command("recover", [path], out, options, None)


def report(inputs: Path | Iterable[Path], *, out: Path, config: Path | None = None, **options: Any) -> Report:
    """Writes the page of `ca3 report` to `out`, and returns what `check` does."""
    return run_command("report", inputs, out, options, config)


def check(inputs: Path | Iterable[Path], *, config: Path | None = None, **options: Any) -> Report:
    """The findings of `ca3 check`. A broken limit, like `max_gaps="1%"`, raises nothing but makes `passed` false."""
    return run_command("check", inputs, "", options, config)


def sync(inputs: Path | Iterable[Path], *, config: Path | None = None, **options: Any) -> Report:
    """The `links` of `ca3 sync`, for `sync="imu=wrist"`, a list of such, or with none for the plausible pairs.

    It raises an error where the signals do not settle one.
    """
    return run_command("sync", inputs, "", options, config)


def run_command(
    name: str, inputs: Path | Iterable[Path], out: Path, options: dict[str, Any], config: Path | None
) -> Report:
    result: Report = json.loads(_native.command(name, paths(inputs), out, options_json(options), config))
    for part in (result, *result.get("recordings", ())):
        prefix = f"{part['name']}: " if "name" in part else ""
        for key, category in (("warnings", UserWarning), ("losses", LossWarning)):
            for note in part.get(key, ()):
                warnings.warn(prefix + note, category, stacklevel=3)
    return result


def paths(given: Path | Iterable[Path]) -> list[Path]:
    return [given] if isinstance(given, str | os.PathLike) else list(given)


def options_json(options: Mapping[str, Any]) -> str:
    def plain(value: object) -> object:
        match value:
            case datetime.timedelta():
                return f"{value // datetime.timedelta(microseconds=1)}us"
            # With nanoseconds, NumPy's `item` would give a bare number.
            case np.timedelta64():
                return f"{value // np.timedelta64(1, 'ns')}ns"
            case datetime.date():
                return value.isoformat()
            case Fraction():
                return str(value)
            case os.PathLike():
                return os.fspath(value)
            case np.generic():
                return value.item()
            case Mapping():
                return dict(value)
            case Iterable() if not isinstance(value, bytes):
                return list(value)
        raise UsageError(f"{value!r} cannot be the value of an option")

    return json.dumps({key.removesuffix("_"): value for key, value in options.items()}, default=plain)
