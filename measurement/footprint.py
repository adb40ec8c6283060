"""What ca3 needs besides time: memory as inputs grow tenfold, and the bytes that a read touches."""

import json
import re
from pathlib import Path

import inputs
from harness import OUT, ca3, execute, megabytes, remove, watch
from to_lerobot import ENCODE


def watch_export(title: str, source: Path, target: str, *flags: str) -> None:
    watch(f"{title} to {target}", ca3("ca3-export", source, "--to", target, "-o", OUT, *flags))


def memory(_runs: int) -> None:
    print("\nTwo cameras, joints, gaze and a 1 kHz IMU, verified")
    for target in ["lerobot", "parquet", "hdf5", "nwb", "egoexo", "sds", "mcap"]:
        for minutes in [10, 100]:
            source = inputs.rig(60 * minutes)
            watch_export(f"{minutes} min ({megabytes(source):.0f} MB)", source, target)


def scaling(_runs: int) -> None:
    print("\nEach comparison's input, and ten times as much")
    for times in [1, 10]:
        watch_export(f"{5 * times} min of video", inputs.arm(300 * times), "lerobot")
    for times in [1, 10]:
        watch_export(f"{100 * times} episodes", inputs.episodes(100 * times), "lerobot")
    for target in ["hdf5", "nwb", "parquet"]:
        for times in [1, 10]:
            watch_export(f"{200 * times} MB of electrodes", inputs.electrodes(times), target, "--no-verify")
    watch("2 GB bag of raw images, imported", ca3("ca3-import", inputs.camera_bag("mcap"), "-o", OUT))


def large_inputs(_runs: int) -> None:
    print("\nImporting a file of 2 GB")
    sources = {"db3": inputs.camera_bag("db3"), "bag": inputs.camera_bag("bag"), "rlds": inputs.rlds()}
    for name, source in sources.items():
        rate = ["--fps", "30"] if name == "rlds" else []
        watch(f"{name} ({megabytes(source):.0f} MB)", ca3("ca3-import", source, *rate, "-o", OUT))


def encode_scaling(_runs: int) -> None:
    print("\nRe-encoding, and ten times as much")
    for times in [1, 10]:
        watch_export(f"{5 * times} min of video, encoded,", inputs.arm(300 * times), "lerobot", *ENCODE)


def bytes_touched(_runs: int) -> None:
    """Counts the distinct bytes of the file that an export of two streams reads, as strace sees them."""
    source, log = inputs.rig(600), OUT.with_name("reads.log")
    remove(OUT)
    strace = ["strace", "-f", "-s0", "-qq", "-e", "trace=pread64,read,mmap", "-P", str(source), "-o", str(log)]
    execute([*strace, *ca3("ca3-export", source, "--to", "parquet", "--streams", "gaze,imu", "--jobs", "1", "-o", OUT)])
    calls = [re.search(r"pread64\(.*, (\d+), (\d+)\)", line) for line in log.read_text().splitlines()]
    if not calls or not all(calls):
        raise RuntimeError(f"{log} has calls that are not whole positioned reads")
    touched = end = 0
    for offset, length in sorted((int(call[2]), int(call[1])) for call in calls if call):
        touched += max(0, offset + length - max(offset, end))
        end = max(end, offset + length)
    info = json.loads(execute(ca3("ca3", "info", source, "--json")))["recordings"][0]
    # A tick and each field take 8 bytes.
    sizes = {
        stream["name"]: 8 * (1 + len(stream["fields"])) * extent["samples"]
        for stream, extent in zip(info["catalog"]["streams"], info["streams"], strict=True)
    }
    own, video = (
        sizes["gaze"] + sizes["imu"],
        1 - (sizes["gaze"] + sizes["imu"] + sizes["state"]) / source.stat().st_size,
    )
    print(f"\nGaze and IMU from a recording that is {video:.0%} video")
    print(f"  their own size {own} bytes, touched {touched}: {touched / own - 1:+.3%}")
