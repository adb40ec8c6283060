"""Runs the shipped plug-ins through the installed commands."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import ca3
import numpy as np
import pytest

SOURCE = Path(os.environ["CA3_SOURCE"])
sys.path.append(str(SOURCE / "fixtures"))
# Each run of a plug-in would otherwise compile MNE or Zarr again, if they were installed without bytecode.
BYTECODE = tempfile.TemporaryDirectory()
ENVIRONMENT = {"PYTHONPYCACHEPREFIX": BYTECODE.name, **os.environ, "PYTHONDONTWRITEBYTECODE": ""}


def command(program, *arguments, code=0):
    done = subprocess.run(
        [Path(sys.executable).with_name(program), *map(str, arguments)], capture_output=True, text=True, env=ENVIRONMENT
    )
    assert done.returncode == code, done.stdout + done.stderr
    return done


def imported(path, plugin, tmp_path, *options, code=0):
    """The recording, or None if there is none, and what the user was told."""
    out = Path(tempfile.mkdtemp(dir=tmp_path)) / "imported.ca3"
    flags = [word for option in options for word in ("--from-option", option)]
    told = command("ca3-import", path, "--from", plugin, *flags, "-o", out, code=code).stderr
    return ca3.open(out) if out.exists() else None, told


def real_file(name):
    if not os.environ.get("CA3_CORPUS"):
        pytest.skip("CA3_CORPUS is not set")
    return Path(os.environ["CA3_CORPUS"]) / "more" / name


def seconds(stream, column="time_ns"):
    return stream[:][column] / 1e9


def ticks(stream):
    """The ticks of events, or the first and last of each interval."""
    table = stream[:]
    return (np.stack([table["tick"], table["end"]], 1) if stream.kind == "intervals" else table["tick"]).tolist()


def channels(stream):
    """Each channel's values in its unit, and that unit, by its name."""
    table, found = stream[:], {}
    for name, field in stream.fields.items():
        columns = table.physical(name).reshape(len(table), -1).T
        for label, values in zip(field.element_names or [name], columns, strict=True):
            found[label] = values, field.unit or field.unknown_unit
    return found


def annotations(recording):
    """The onset, length and label of all markers and annotations, in order."""
    rows = []
    for stream in (recording[name] for name in ("markers", "annotations") if name in recording.streams):
        starts = seconds(stream)
        ends = seconds(stream, "end_ns") if stream.kind == "intervals" else starts
        rows += zip(starts.round(7).tolist(), (ends - starts).round(7).tolist(), stream[:]["label"], strict=True)
    return sorted(rows)
