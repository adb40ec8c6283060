"""The generated inputs. All are seeded, and made by other programs than ca3 before it imports them."""

import sys
from datetime import datetime, timezone
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
from harness import ROOT, ca3, cached, execute, remove

FPS = 30
CLIP_SECONDS = 20
JOINTS = 14
CHANNELS = 64
ELECTRODE_RATE = 30_000
ELECTRODE_SAMPLES = 200_000_000 // (2 * CHANNELS)
EPISODE_ROWS = 1000
FFMPEG: list[str | Path] = ["ffmpeg", "-nostdin", "-v", "error"]


def clip() -> Path:
    """A moving test picture with sensor noise: 640x480 H.264 at 3 Mbit/s, a keyframe every second, no B-frames."""
    source = f"testsrc2=size=640x480:rate={FPS}:duration={CLIP_SECONDS},noise=alls=8:allf=t"
    settings = f"-c:v libx264 -preset veryfast -b:v 3M -g {FPS} -sc_threshold 0 -bf 0 -pix_fmt yuv420p".split()
    return cached("clip.mp4", lambda path: execute([*FFMPEG, "-f", "lavfi", "-i", source, *settings, path]))


def waves(rows: int, columns: int, seed: int) -> np.ndarray:
    """Slow sines with noise, as float32."""
    random = np.random.default_rng(seed)
    phase = np.arange(rows)[:, None] * random.uniform(0.002, 0.02, columns)
    return (np.sin(phase) + random.normal(0, 0.01, (rows, columns))).astype(np.float32)


def write_table(path: Path, rate: float, rows: int, values: np.ndarray | None = None, jitter_ns: float = 0) -> None:
    times = np.arange(rows) * (1e9 / rate) + np.random.default_rng(rows).normal(0, jitter_ns, rows)
    columns = {"time_ns": np.round(times).astype(np.int64)}
    if values is not None:
        columns |= {f"c{index}": values[:, index] for index in range(values.shape[1])}
    pyarrow.csv.write_csv(pa.table(columns), path)


def write_camera(folder: Path, name: str, seconds: int, rate: float, jitter_ns: float) -> None:
    loops = str(seconds // CLIP_SECONDS - 1)
    execute([*FFMPEG, "-stream_loop", loops, "-i", clip(), "-c", "copy", folder / f"{name}.mp4"])
    write_table(folder / f"{name}.timestamps.csv", rate, seconds * FPS, jitter_ns=jitter_ns)


def joints(seconds: int) -> np.ndarray:
    return waves(100 * seconds, JOINTS, 1)


def write_arm(folder: Path, seconds: int) -> None:
    folder.mkdir()
    write_camera(folder, "front", seconds, FPS, 0)
    write_table(folder / "state.csv", 100, 100 * seconds, joints(seconds))


def write_rig(folder: Path, seconds: int) -> None:
    """The arm with a free-running second camera, gaze at 200 Hz and an IMU at 1 kHz."""
    write_arm(folder, seconds)
    write_camera(folder, "wrist", seconds, 30.02, 1e6)
    write_table(folder / "gaze.csv", 200, 200 * seconds, waves(200 * seconds, 2, 2), 1e5)
    write_table(folder / "imu.csv", 1000, 1000 * seconds, waves(1000 * seconds, 6, 3), 1e4)


def import_and_remove(source: Path, path: Path) -> None:
    execute(ca3("ca3-import", source, "-o", path))
    remove(source)


def arm_folder(seconds: int) -> Path:
    return cached(f"arm-{seconds}", lambda path: write_arm(path, seconds))


def arm(seconds: int) -> Path:
    return cached(f"arm-{seconds}.ca3", lambda path: execute(ca3("ca3-import", arm_folder(seconds), "-o", path)))


def rig(seconds: int) -> Path:
    def make(path: Path) -> None:
        remove(path.with_suffix(""))
        write_rig(path.with_suffix(""), seconds)
        import_and_remove(path.with_suffix(""), path)

    return cached(f"rig-{seconds}.ca3", make)


def episode(number: int) -> dict[str, np.ndarray]:
    return {name: waves(EPISODE_ROWS, JOINTS, 2 * number + side) for side, name in enumerate(["state", "action"])}


def episodes(count: int, rows: int = EPISODE_ROWS) -> Path:
    def make(path: Path) -> None:
        captures = path.with_name("captures")
        remove(captures)
        for number in range(count):
            folder = captures / f"episode_{number}"
            folder.mkdir(parents=True)
            for name, values in episode(number).items():
                write_table(folder / f"{name}.csv", FPS, rows, values[:rows])
        import_and_remove(captures, path)

    return cached(f"episodes-{count}x{rows}", make)


def voltages() -> np.ndarray:
    """200 MB of 64-channel int16: sines with noise."""

    def make(path: Path) -> None:
        random = np.random.default_rng(4)
        phase = np.arange(ELECTRODE_SAMPLES, dtype=np.float32)[:, None] * random.uniform(0.001, 0.05, CHANNELS).astype(
            "f4"
        )
        noise = 30 * random.standard_normal(phase.shape, dtype=np.float32)
        np.save(path, (500 * np.sin(phase) + noise).astype(np.int16))

    return np.load(cached("voltages.npy", make))


def write_nwb(path: Path, data: object) -> None:
    from pynwb import NWBHDF5IO, NWBFile
    from pynwb.ecephys import ElectricalSeries

    file = NWBFile("generated", "electrodes", datetime(2026, 1, 1, tzinfo=timezone.utc))
    group = file.create_electrode_group("shank", "generated", "unknown", file.create_device("probe"))
    for _ in range(CHANNELS):
        file.add_electrode(group=group, location="unknown")
    region = file.create_electrode_table_region(list(range(CHANNELS)), "all")
    rate = float(ELECTRODE_RATE)
    file.add_acquisition(ElectricalSeries(name="probe", data=data, electrodes=region, rate=rate, conversion=1.95e-7))
    with NWBHDF5IO(path, "w") as io:
        io.write(file)


def electrodes(times: int) -> Path:
    def make(path: Path) -> None:
        write_nwb(path.with_suffix(".nwb"), np.tile(voltages(), (times, 1)))
        import_and_remove(path.with_suffix(".nwb"), path)

    return cached(f"electrodes-{times}.ca3", make)


def numeric_csv() -> Path:
    """Two million rows of a time and nine floats."""
    return cached("imu.csv", lambda path: write_table(path, 1000, 2_000_000, waves(2_000_000, 9, 5)))


def bag(name: str, storage: str, *size: str) -> Path:
    script = [sys.executable, str(ROOT / "fixtures" / "robot_bag.py"), "--storage", storage]
    return cached(
        {"db3": f"{name}-db3", "bag": f"{name}.bag"}.get(storage, name), lambda path: execute([*script, path, *size])
    )


def sensor_bag(storage: str) -> Path:
    return bag("sensor-bag", storage, "--messages", "1000000")


def camera_bag(storage: str) -> Path:
    return bag("camera-bag", storage, "--megabytes", "2000", "--camera", "raw", "--width", "640", "--height", "480")


def rlds() -> Path:
    """One shard of 2 GB, of which each episode is more than the memory that its import may take."""
    script = [sys.executable, str(ROOT / "fixtures" / "rlds_dataset.py")]
    size = ["--episodes", "8", "--steps", "2800", "--width", "320", "--height", "240"]
    return cached("rlds", lambda path: execute([*script, path, *size]))
