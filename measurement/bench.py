"""Runs the benchmarks whose figures are in docs/performance.md. Inputs are generated once, into target/bench."""

import argparse
import os
import platform
from collections.abc import Callable
from functools import partial

os.environ.update(HF_HUB_OFFLINE="1", HF_HUB_DISABLE_TELEMETRY="1", HF_DATASETS_DISABLE_PROGRESS_BARS="1")

import batch
import checking
import finding_clocks
import footprint
import from_devices
import from_sources
import recipes
import to_archives
import to_lerobot
import to_mcap
import widths
import with_cameras

CASES: dict[str, Callable[[int], None]] = {
    "copy": to_lerobot.copied_video,
    "encode": to_lerobot.encoded_video,
    "resize": to_lerobot.resized_video,
    "jpeg": with_cameras.jpeg_bag,
    "jpeg-script": with_cameras.jpeg_bag_beside_a_script,
    "jpeg-resize": with_cameras.resized_jpeg_bag,
    "short": partial(with_cameras.short_episodes, size="640x480"),
    "short-small": partial(with_cameras.short_episodes, size="128x96"),
    "episodes": to_lerobot.many_episodes,
    "recipe": recipes.number_steps,
    "hdf5": to_archives.to_hdf5,
    "nwb": to_archives.to_nwb,
    "parquet": to_archives.to_parquet,
    "to-mcap": to_mcap.rewritten_bag,
    "csv": from_sources.from_csv,
    "bag": from_sources.from_bag,
    "sync-sound": finding_clocks.sound,
    "sync-camera": finding_clocks.camera,
    "db3": partial(from_sources.from_bag, storage="db3"),
    "ros1": partial(from_sources.from_bag, storage="bag"),
    "large-inputs": footprint.large_inputs,
    "neo": from_devices.from_neo,
    "content": checking.content,
    "touched": footprint.bytes_touched,
    "memory": footprint.memory,
    "scaling": footprint.scaling,
    "encode-scaling": footprint.encode_scaling,
    "batch": batch.many_recordings,
    "wide": widths.columns_and_streams,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", metavar="CASE", help=f"any of {', '.join(CASES)}; all by default")
    parser.add_argument("--runs", type=int, default=3, help="turns that each side of a comparison gets")
    given = parser.parse_args()
    if unknown := set(given.cases) - set(CASES):
        parser.error(f"there is no case {unknown.pop()}")
    print(f"{platform.system()} {platform.machine()}, {os.cpu_count()} cores")
    for name in given.cases or CASES:
        CASES[name](given.runs)


if __name__ == "__main__":
    main()
