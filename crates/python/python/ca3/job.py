"""An export in three steps, as `ca3 job` does it. Each can be repeated, and returns what its command prints."""

import json
from collections.abc import Iterable
from typing import Any

from . import _native
from ._commands import Path, Report, options_json, run_command

__all__ = ["commit", "plan", "run"]


def plan(inputs: Path | Iterable[Path], *, to: str, out: Path, config: Path | None = None, **options: Any) -> Report:
    """Freezes the inputs, the options and the dataset's schema in `out`. The options are those of `ca3.export`."""
    return run_command("plan", inputs, out, {"to": to, **options}, config)


def run(out: Path, *, shard: int = 0, shards: int = 1, **options: Any) -> Report:
    """Writes and verifies one of `shards` parts, counted from 0. Recordings that fail are the report's `failures`."""
    report: Report = json.loads(_native.run_shard(out, f"{shard}/{shards}", options_json(options)))
    return report


def commit(out: Path, **options: Any) -> Report:
    """Publishes the job. It raises `UnfinishedError` while a recording has not reported."""
    return run_command("commit", [out], "", options, None)
