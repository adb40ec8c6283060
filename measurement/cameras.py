"""Inputs whose cameras show real footage if the folder `CA3_CORPUS` has it, and else generated pictures."""

import io
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import av
import inputs
import numpy as np
from harness import ROOT, cached, execute, remove
from inputs import CLIP_SECONDS, FFMPEG, FPS

sys.path.append(str(ROOT / "fixtures"))

NAMES = ["high", "left_wrist", "right_wrist"]
FRAMES = CLIP_SECONDS * FPS
EPISODES, EPISODE_FRAMES = 400, 2 * FPS
VIDEOS = Path(os.environ.get("CA3_CORPUS", "")) / "lerobot/eva-agilex-v21/videos/chunk-000"
FOOTAGE = "real" if os.environ.get("CA3_CORPUS") and VIDEOS.is_dir() else "generated"


def footage(name: str) -> Path:
    """640x480 at 30 fps."""
    return VIDEOS / f"observation.images.cam_{name}" / "episode_000000.mp4" if FOOTAGE == "real" else inputs.clip()


def jpegs(name: str) -> list[bytes]:
    """A camera's frames at quality 90. Footage that is too short goes on backwards."""
    images = []
    with av.open(str(footage(name))) as video:
        for frame in video.decode(video=0):
            file = io.BytesIO()
            frame.to_image().save(file, "JPEG", quality=90)
            images.append(file.getvalue())
    return (images + images[-2::-1])[:FRAMES]


def jpeg_files() -> list[Path]:
    """Each camera's JPEGs back to back, as ffmpeg reads them."""
    return [cached(f"{FOOTAGE}-{it}.mjpeg", lambda path, it=it: path.write_bytes(b"".join(jpegs(it)))) for it in NAMES]  # type: ignore[misc]


def packets(path: Path) -> Iterator[bytes]:
    with av.open(str(path)) as video:
        yield from (bytes(packet) for packet in video.demux(video=0) if packet.size)


def jpeg_bag() -> Path:
    """An MCAP bag of the same JPEGs, with joints at 100 Hz."""
    from robot_bag import Topic, header, joint_state, message, write_bag

    def camera(name: str, path: Path) -> Any:
        images = [np.frombuffer(image, np.uint8) for image in packets(path)]

        def make(number: int, time_ns: int) -> Any:
            return message("sensor_msgs/CompressedImage", header=header(time_ns), format="jpeg", data=images[number])

        return Topic(f"/{name}/compressed", "sensor_msgs/msg/CompressedImage", FPS, make)

    def write(path: Path) -> None:
        joints = Topic("/joint_states", "sensor_msgs/msg/JointState", 100, joint_state)
        write_bag(path, [*map(camera, NAMES, jpeg_files()), joints], seconds=CLIP_SECONDS)

    return cached(f"{FOOTAGE}-jpeg-bag", write)


def short_clips(size: str) -> list[Path]:
    """The first camera in pieces of 2 s, as H.264 with a keyframe every second and no B-frames."""

    def make(path: Path) -> None:
        path.mkdir()
        encoder = f"-frames:v {6 * EPISODE_FRAMES} -s {size} -c:v libx264 -preset veryfast -crf 20 -bf 0"
        pieces = f"-g {FPS} -sc_threshold 0 -f segment -segment_time 2 -reset_timestamps 1"
        execute([*FFMPEG, "-i", footage(NAMES[0]), *encoder.split(), *pieces.split(), path / "%d.mp4"])

    return sorted(cached(f"{FOOTAGE}-clips-{size}", make).iterdir())


def short_episodes(size: str) -> Path:
    """A CA3 file for each episode, with joints of its own and one of the clips."""

    def make(path: Path) -> None:
        captures, clips = path.with_name("captures"), short_clips(size)
        remove(captures)
        for number in range(EPISODES):
            folder = captures / f"episode_{number:03}"
            folder.mkdir(parents=True)
            os.link(clips[number % len(clips)], folder / "front.mp4")
            inputs.write_table(folder / "front.timestamps.csv", FPS, EPISODE_FRAMES)
            joints = inputs.waves(EPISODE_FRAMES, inputs.JOINTS, number)
            inputs.write_table(folder / "state.csv", FPS, EPISODE_FRAMES, joints)
        inputs.import_and_remove(captures, path)

    return cached(f"{FOOTAGE}-episodes-{size}", make)
