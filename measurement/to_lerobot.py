"""Exports to LeRobot, beside LeRobot's own writer and plain ffmpeg."""

from pathlib import Path
from typing import Any

import av
import inputs
import numpy as np
import pyarrow.parquet as pq
from harness import Contender, ca3, compare, digest, execute
from inputs import CLIP_SECONDS, FFMPEG, FPS, JOINTS

SECONDS = 300
VECTOR = {"dtype": "float32", "shape": (JOINTS,), "names": None}
ENCODE = ["--video", "encode", "--codec", "h264", "--crf", "23", "--gop", "2"]


def column(root: Path, name: str) -> np.ndarray:
    files = sorted(root.glob("data/*/*.parquet"))
    return np.concatenate([np.stack(pq.read_table(file)[name].to_numpy()) for file in files])


def frame_count(path: Path) -> int:
    with av.open(str(path)) as video:
        return sum(packet.size > 0 for packet in video.demux(video=0))


def export(source: Path, *flags: str) -> Any:
    return lambda out: execute(ca3("ca3-export", source, "--to", "lerobot", "--task", "move", "-o", out, *flags))


def write_with_lerobot(out: Path, episodes: list[dict[str, Any]], features: dict[str, Any], **options: Any) -> None:
    from lerobot.datasets.lerobot_dataset import LeRobotDataset

    dataset = LeRobotDataset.create("local/bench", FPS, features, root=out, **options)
    for columns in episodes:
        for row in zip(*columns.values(), strict=True):
            dataset.add_frame({**dict(zip(columns, row, strict=True)), "task": "move"})
        dataset.save_episode()
    dataset.finalize()


def copied_video(runs: int) -> None:
    """The peer encodes 20 s that are already decoded in memory, and its time is scaled to the 5 minutes."""
    from lerobot.configs.video import RGBEncoderConfig
    from lerobot.datasets import lerobot_dataset  # noqa: F401  Importing it is not timed.

    rows = CLIP_SECONDS * FPS
    with av.open(str(inputs.clip())) as video:
        pictures = [frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)]
    nearest = np.round(np.arange(rows) * 100 / FPS).astype(int)
    columns = {"observation.images.front": pictures, "observation.state": inputs.joints(SECONDS)[nearest]}
    camera = {"dtype": "video", "shape": (480, 640, 3), "names": ["height", "width", "channels"]}
    features = {"observation.images.front": camera, "observation.state": VECTOR}
    # The queue holds every frame, since the writer drops those that do not fit.
    options = {
        "streaming_encoding": True,
        "rgb_encoder": RGBEncoderConfig(vcodec="h264"),
        "encoder_queue_maxsize": rows,
    }

    def samples(out: Path) -> str:
        state = column(out, "observation.state")
        return digest([state[:rows], np.array(frame_count(next(out.rglob("*.mp4"))) - len(state))])

    def write(out: Path) -> None:
        write_with_lerobot(out, [columns], features, **options)

    peer = Contender("LeRobot, streaming H.264, per 9000 frames", write, samples, SECONDS / CLIP_SECONDS)
    ours = [
        Contender("ca3-export from a CA3 file, verified", export(inputs.arm(SECONDS)), samples),
        Contender("ca3-export from a capture folder, verified", export(inputs.arm_folder(SECONDS)), samples),
    ]
    compare("5 min of 640x480 H.264 and 100 Hz joints to LeRobot", peer, ours, runs)


def encoded_video(runs: int) -> None:
    beside_ffmpeg("The same, re-encoded at CRF 23 with a GOP of 2", [], [], runs)


def resized_video(runs: int) -> None:
    beside_ffmpeg("The same, resized to 224x224", ["-vf", "scale=224:224"], ["--resize", "224x224"], runs)


def beside_ffmpeg(title: str, filters: list[str], flags: list[str], runs: int) -> None:
    """Encoded pixels need not be equal, so the sides are compared by their frame counts."""
    source = inputs.arm_folder(SECONDS) / "front.mp4"
    settings = "-c:v libx264 -preset veryfast -crf 23 -g 2 -bf 0 -pix_fmt yuv420p -f mp4"
    command = [*FFMPEG, "-i", source, *filters, *settings.split()]
    peer = Contender("ffmpeg", lambda out: execute([*command, out]), lambda out: str(frame_count(out)))
    work = export(inputs.arm(SECONDS), *ENCODE, *flags)
    ours = Contender(
        "ca3-export --video encode, verified", work, lambda out: str(frame_count(next(out.rglob("*.mp4"))))
    )
    compare(title, peer, [ours], runs)


def many_episodes(runs: int) -> None:
    from lerobot.datasets import lerobot_dataset  # noqa: F401  Importing it is not timed.

    features = {"observation.state": VECTOR, "action": VECTOR}
    episodes = [dict(zip(features, inputs.episode(number).values(), strict=True)) for number in range(100)]

    def samples(out: Path) -> str:
        return digest(column(out, name) for name in features)

    peer = Contender("LeRobot's writer", lambda out: write_with_lerobot(out, episodes, features), samples)
    ours = Contender("ca3-export, verified", export(inputs.episodes(100)), samples)
    compare("100 episodes of 1000 rows to LeRobot, no camera", peer, [ours], runs)
