"""A bag of JPEGs, and many short episodes of copied video, to LeRobot."""

import io
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import av
import cameras
import numpy as np
import pyarrow.parquet as pq
from cameras import EPISODES, FOOTAGE, FRAMES, NAMES
from harness import Command, Contender, compare, execute, megabytes
from inputs import FFMPEG, FPS
from PIL import Image
from to_lerobot import export, frame_count

# What ca3 tells x264 by default.
X264 = "-c:v libx264 -preset veryfast -crf 18 -g 2 -bf 0 -pix_fmt yuv420p"
# The quality of every so many frames is measured. It is odd, to meet keyframes and others alike.
PSNR_STEP = 15
TITLE = f"A bag of three 640x480 JPEG cameras, 20 s of {FOOTAGE} footage"


def videos(out: Path) -> list[Path]:
    """In the order of the cameras' names."""
    return sorted(out.rglob("*.mp4"))


def psnr(out: Path) -> float:
    """Of the videos' RGB against the JPEGs', which Pillow decodes and resizes."""
    errors = []
    for path, source in zip(videos(out), cameras.jpeg_files(), strict=True):
        with av.open(str(path)) as video:
            for number, (frame, image) in enumerate(zip(video.decode(video=0), cameras.packets(source), strict=True)):
                if number % PSNR_STEP == 0:
                    wanted = Image.open(io.BytesIO(image)).resize((frame.width, frame.height), Image.Resampling.BICUBIC)
                    # By default, PyAV's own conversion would be the larger part of the error.
                    found = frame.reformat(format="yuv444p16le", interpolation="BILINEAR").to_ndarray(format="rgb24")
                    errors.append(np.mean(np.square(found - np.asarray(wanted, np.float32))))
    return float(10 * np.log10(255**2 / np.mean(errors)))


class Quality:
    """Makes contenders whose videos are measured, once they are known to have every frame."""

    def __init__(self) -> None:
        self.found: dict[str, tuple[float, float]] = {}

    def of(self, name: str, work: Callable[[Path], object]) -> Contender:
        def samples(out: Path) -> str:
            self.found[name] = psnr(out), sum(map(megabytes, videos(out)))
            return str([frame_count(path) for path in videos(out)])

        return Contender(name, work, samples)

    def show(self) -> None:
        first_psnr, first_size = next(iter(self.found.values()))
        print("  The videos alone, and beside the first:")
        for name, (own, size) in self.found.items():
            print(f"  {name:44} {own:6.2f} dB ({own - first_psnr:+.2f}) {size:6.1f} MB ({size / first_size:.2f} x)")


def plain_ffmpeg(*filters: str) -> Callable[[Path], None]:
    """A process for each camera, all at once, on JPEGs that are already out of the bag."""
    sources = cameras.jpeg_files()

    def work(out: Path) -> None:
        out.mkdir()
        start = [*FFMPEG, "-framerate", str(FPS), "-i"]
        commands = [[*start, it, *filters, *X264.split(), out / f"{it.stem}.mp4"] for it in sources]
        with ThreadPoolExecutor(len(commands)) as pool:
            list(pool.map(execute, commands))

    return work


def rosbags_script(out: Path) -> None:
    """What a user writes: a row for each set of pictures, with the latest joints."""
    import cv2
    from lerobot.configs.video import RGBEncoderConfig
    from lerobot.datasets.lerobot_dataset import LeRobotDataset
    from rosbags.highlevel import AnyReader

    camera = {"dtype": "video", "shape": (480, 640, 3), "names": ["height", "width", "channels"]}
    features: dict[str, object] = {f"observation.images.{name}": camera for name in NAMES}
    features["observation.state"] = {"dtype": "float32", "shape": (7,), "names": None}
    encoder = RGBEncoderConfig(vcodec="h264", preset="veryfast", crf=18, g=2, extra_options={"bf": "0"})
    # The queue holds every frame, since the writer drops those that do not fit.
    options = {"streaming_encoding": True, "rgb_encoder": encoder, "encoder_queue_maxsize": FRAMES}
    dataset, row = LeRobotDataset.create("local/bench", FPS, features, root=out, **options), {}
    with AnyReader([cameras.jpeg_bag()]) as bag:
        for connection, _, data in bag.messages():
            message = bag.deserialize(data, connection.msgtype)
            if connection.topic == "/joint_states":
                row["observation.state"] = message.position[np.argsort(message.name)].astype(np.float32)
            else:
                picture = cv2.cvtColor(cv2.imdecode(message.data, cv2.IMREAD_COLOR), cv2.COLOR_BGR2RGB)
                row[f"observation.images.{connection.topic.split('/')[1]}"] = picture
            if len(row) == len(features):
                dataset.add_frame({**row, "task": "move"})
                row = {"observation.state": row["observation.state"]}
    dataset.save_episode()
    dataset.finalize()


def jpeg_bag(runs: int) -> None:
    quality, bag = Quality(), cameras.jpeg_bag()
    ours = [
        quality.of(" ".join(["ca3-export", *flags]) + ", verified", export(bag, *flags))
        for flags in [[], ["--preset", "fast"], ["--video", "copy"]]
    ]
    compare(f"{TITLE}, to LeRobot", quality.of("ffmpeg", plain_ffmpeg()), ours, runs)
    quality.show()


def jpeg_bag_beside_a_script(runs: int) -> None:
    from lerobot.datasets import lerobot_dataset  # noqa: F401  Importing it is not timed.

    def counts(out: Path) -> str:
        return str([frame_count(path) for path in videos(out)])

    ours = Contender("ca3-export, verified", export(cameras.jpeg_bag()), counts)
    compare(
        f"{TITLE}, to LeRobot",
        Contender("rosbags and LeRobot's streaming writer", rosbags_script, counts),
        [ours],
        runs,
    )


def resized_jpeg_bag(runs: int) -> None:
    quality = Quality()
    ours = quality.of("ca3-export --resize, verified", export(cameras.jpeg_bag(), "--resize", "224x224"))
    compare(f"{TITLE}, to 224x224", quality.of("ffmpeg", plain_ffmpeg("-vf", "scale=224:224")), [ours], runs)
    quality.show()


def short_episodes(runs: int, size: str) -> None:
    """The peer only decodes a tenth of the clips. `CA3_BENCH_BEFORE` may name another build's `ca3-export`."""
    clips, source, share = cameras.short_clips(size), cameras.short_episodes(size), 10

    def mean_of(clip: Path) -> np.ndarray:
        with av.open(str(clip)) as video:
            frames = (
                frame.reformat(format="yuv444p16le").to_ndarray(format="rgb24") for frame in video.decode(video=0)
            )
            return np.mean([frame.mean(axis=(0, 1)) for frame in frames], axis=0) / 255

    truth, errors = np.resize([mean_of(clip) for clip in clips], (EPISODES, 3)), {}

    def decode_each(_: Path) -> None:
        commands = [[*FFMPEG, "-i", clips[it % len(clips)], "-f", "null", "-"] for it in range(EPISODES // share)]
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            list(pool.map(execute, commands))

    def exporter(name: str, work: Callable[[Path], object]) -> Contender:
        def check(out: Path) -> str:
            means = pq.read_table(out / "meta" / "episodes")["stats/observation.images.front/mean"].to_pylist()
            errors[name] = np.abs(np.reshape(means, truth.shape) - truth).max()
            return "right" if errors[name] < 0.012 else f"a mean of {name} is off by {errors[name]}"

        return Contender(name, work, check)

    peer = Contender("an ffmpeg that decodes each clip, per 400", decode_each, lambda _: "right", share)
    ours = exporter("ca3-export, verified", export(source))
    title = f"{EPISODES} episodes of 2 s with copied {size} H.264 of {FOOTAGE} footage, to LeRobot"
    compare(title, peer, [ours], runs)
    if before := os.environ.get("CA3_BENCH_BEFORE"):
        command: Command = [before, source, "--to", "lerobot", "--task", "move", "-o"]
        compare(title, exporter("the other build", lambda out: execute([*command, out])), [ours], 1)
    for name, error in errors.items():
        print(f"  {name}: the worst episode's mean is {error:.4f} of full scale from that of all its pixels")
