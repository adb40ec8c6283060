"""Jobs from Python, and on a real Ray cluster that listens on loopback alone."""

import os
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import ca3
import pytest

OPTIONS = {
    "to": "lerobot",
    "streams": ["front", "state", "action"],
    "feature": {"observation.images.front": {"from": "front"}, "action": {"from": {"select": "state", "shift": 1}}},
    "episode": {"trim_idle": True},
    # So that every recording starts an ffmpeg.
    "video": "encode",
    "preset": "fast",
}

DRIVER = """
import sys, ray, ca3.ray
ray.init(address="local", num_cpus=2, include_dashboard=False, object_store_memory=100_000_000, _temp_dir=sys.argv[1])
assert [node["NodeManagerAddress"] for node in ray.nodes()] == ["127.0.0.1"]
"""

EXPORT = """
report = ca3.ray.export("takes", out="cluster", shards=2, **{options})
assert len(report["recordings"]) == 6 and all(one["verified"] for one in report["recordings"])
"""

# The first worker to need ffmpeg after a recording is done dies in the middle of its next one.
ASSASSIN = """#!/bin/sh
if [ -n "$(ls "{out}/.ca3-work/receipts" 2>/dev/null)" ] && mkdir "{mark}" 2>/dev/null; then
    tr -d '\\0' < /proc/$PPID/cmdline > "{mark}/victim"
    kill -KILL $PPID
    exit 1
fi
exec ffmpeg "$@"
"""


def tree(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def on_ray(code, folder, home, **variables):
    """Runs some code in a process that has started a cluster."""
    # Without this file Ray asks the clouds' metadata services where it is, even with usage statistics off.
    (home / "ray_bootstrap_config.yaml").write_text("provider:\n  type: local\n")
    env = {
        **{name: value for name, value in os.environ.items() if not name.startswith("RAY_")},
        "HOME": str(home),
        **variables,
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
    }
    # Its sockets need a short path.
    with tempfile.TemporaryDirectory(prefix="ray") as sockets:
        driver = [sys.executable, "-c", DRIVER + code, sockets]
        done = subprocess.run(driver, cwd=folder, env=env, capture_output=True, text=True, timeout=600)
    assert done.returncode == 0, done.stderr


@pytest.fixture(scope="module")
def batch(demo, tmp_path_factory):
    """A folder with six recordings in `takes`, and their export by one process in `alone`."""
    folder = tmp_path_factory.mktemp("batch")
    (folder / "takes").mkdir()
    for number in range(6):
        shutil.copy(demo, folder / "takes" / f"take{number}.ca3")
    ca3.export(folder / "takes", out=folder / "alone", **OPTIONS)
    return folder


def test_a_job_is_committed_only_when_every_shard_has_run(batch, tmp_path):
    out = tmp_path / "out"
    assert len(ca3.job.plan(batch / "takes", out=out, **OPTIONS)["works"]) == 6
    assert [work["name"] for work in ca3.job.run(out, shard=1, shards=2)["works"]] == ["take1", "take3", "take5"]
    with pytest.raises(ca3.UnfinishedError, match="take0; take2; take4"):
        ca3.job.commit(out)
    with pytest.raises(ca3.UsageError, match="shard"):
        ca3.job.run(out, shard=2, shards=2)
    ca3.job.run(out, shard=0, shards=2)
    ca3.job.commit(out)
    assert tree(out) == tree(batch / "alone")


def test_an_archive_goes_through_the_plan(batch, tmp_path):
    out, archive = tmp_path / "out", tmp_path / "archive"
    ca3.job.plan(batch / "takes", out=out, archive=archive, **OPTIONS)
    ca3.job.run(out)
    ca3.job.commit(out)
    with pytest.warns(UserWarning, match="--archive"):
        assert not any(one["verified"] for one in ca3.verify(out)["recordings"])
    assert [one["verified"] for one in ca3.verify(out, archive=[archive])["recordings"]] == [True] * 6
    assert tree(out / "data") == tree(batch / "alone" / "data") and not (out / "ca3").exists()


@pytest.mark.skipif(sys.platform != "linux", reason="it names the killed process through /proc")
def test_ray_survives_a_killed_worker_and_gives_the_same_bytes(batch, tmp_path):
    ffmpeg, mark = tmp_path / "ffmpeg", tmp_path / "killed"
    ffmpeg.write_text(ASSASSIN.format(out=batch / "cluster", mark=mark))
    ffmpeg.chmod(0o755)
    on_ray(EXPORT.format(options=OPTIONS), batch, tmp_path, CA3_FFMPEG=str(ffmpeg))
    assert Path(mark / "victim").read_text().startswith("ray::")
    assert tree(batch / "cluster") == tree(batch / "alone")
