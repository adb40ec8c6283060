"""An export on a Ray cluster. It needs the package's `ray` extra, on every node."""

import os
from collections.abc import Iterable
from typing import Any

import ray

from . import job
from ._commands import Path, Report
from ._errors import Error, UnfinishedError, UsageError

__all__ = ["export"]

# Every task reads the whole plan, so there are only enough of them to even out the load.
_SHARDS_PER_SLOT = 4


def export(
    inputs: Path | Iterable[Path],
    *,
    to: str,
    out: Path,
    shards: int | None = None,
    jobs: int = 1,
    retries: int = 3,
    **options: Any,
) -> Report:
    """Does what `ca3.export` does, on the cluster that `ray.init` has connected to.

    Every node must reach the inputs and `out` under the same paths or URLs. A task takes `jobs` cores. One that dies
    or cannot reach its files is run again, up to `retries` times, and skips the recordings that are done.
    """
    if not ray.is_initialized():
        raise UsageError("connect to a cluster with ray.init() first")
    if jobs < 1 or retries < 0 or (shards is not None and shards < 1):
        raise UsageError("jobs and shards must be at least 1, and retries at least 0")
    out = os.fspath(out) if "://" in os.fspath(out) else os.path.abspath(out)
    works = len(job.plan(inputs, to=to, out=out, **options)["works"])
    slots = max(1, int(ray.cluster_resources().get("CPU", 1)) // jobs)
    count = min(works, shards or _SHARDS_PER_SLOT * slots)
    task = ray.remote(job.run).options(num_cpus=jobs, max_retries=retries, retry_exceptions=[Error])

    def run_shards() -> None:
        waiting = list(range(count))
        # A recording may have failed through its node's fault, so its shard gets more turns.
        for _ in range(retries + 1):
            try:
                reports = ray.get([task.remote(out, shard=shard, shards=count, jobs=jobs) for shard in waiting])
            except ray.exceptions.RayError as error:
                raise Error(f"a shard failed {retries + 1} times; what is done is kept, so call this again") from error
            waiting = [shard for shard, report in zip(waiting, reports, strict=True) if report["failures"]]

    for _ in range(retries + 1):
        run_shards()
        try:
            return job.commit(out)
        except UnfinishedError:
            # `keep_going` has left a recording out, and those after it have new numbers.
            continue
    run_shards()
    return job.commit(out)
