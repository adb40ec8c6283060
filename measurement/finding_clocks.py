"""`ca3 sync`, beside SciPy's correlation and beside decoding alone. Each side runs as a process of its own."""

import json
import statistics
import sys
import wave
from pathlib import Path

import numpy as np
from harness import Command, Use, ca3, cached, execute, observe
from inputs import FFMPEG, FPS

RATE = 48_000
SOUND_OFFSET = 12.345
CAMERA_OFFSET = 0.0421
CORRELATE = """
import sys, numpy as np, scipy.io.wavfile, scipy.signal
(rate, a), (_, b) = (scipy.io.wavfile.read(path) for path in sys.argv[1:])
peak = scipy.signal.correlate(b.astype(np.float32), a.astype(np.float32), method="fft").argmax()
print((peak - (len(a) - 1)) / rate)
"""
# Pixels, hertz and phase of the sines by which the picture shakes along each axis.
SHAKES = {
    "x": [(60, 0.173, 0), (30, 0.619, 1), (14, 1.371, 2), (7, 2.113, 3)],
    "y": [(50, 0.241, 4), (25, 0.787, 5), (12, 1.093, 6), (6, 2.531, 7)],
}


def microphones(folder: Path, seconds: int) -> None:
    """Bursts of noise at two gains. `a` starts later, and has an echo."""
    folder.mkdir()

    def room(second: int) -> np.ndarray:
        random = np.random.default_rng(second)
        return np.convolve(random.normal(size=RATE), np.hanning(12), "same") * np.repeat(
            random.random(10) ** 4, RATE // 10
        )

    whole, part = divmod(round(SOUND_OFFSET * RATE), RATE)
    noise = np.random.default_rng(0)
    with wave.open(str(folder / "a.wav"), "wb") as a, wave.open(str(folder / "b.wav"), "wb") as b:
        for file in a, b:
            file.setparams((1, 2, RATE, 0, "NONE", ""))
        for second in range(seconds):
            later = np.concatenate([room(second + whole), room(second + whole + 1)])
            heard = 0.3 * (later[part:][:RATE] + 0.4 * later[part - 1100 :][:RATE])
            for file, samples in (a, heard), (b, room(second)):
                file.writeframes((3000 * samples + noise.normal(0, 50, RATE)).astype("<i2").tobytes())


def shaking_camera(folder: Path, seconds: int) -> None:
    """1280x720 H.264 at 8 Mbit/s, and a gyroscope that feels its shaking."""
    folder.mkdir()
    wall = folder.parent / "wall.png"
    pattern = "nullsrc=size=200x125,geq=random(1)*255:128:128,scale=1600:1000:flags=bicubic"
    execute([*FFMPEG, "-y", "-f", "lavfi", "-i", pattern, "-frames:v", "1", wall])
    x, y = ("+".join(f"{size}*sin(2*PI*{hertz}*t+{phase})" for size, hertz, phase in it) for it in SHAKES.values())
    filters = f"crop=1280:720:160+{x}:140+{y}:exact=1,format=yuv420p,noise=alls=6:allf=t"
    coding = f"-t {seconds} -c:v libx264 -preset veryfast -b:v 8M -g {FPS}".split()
    execute([*FFMPEG, "-loop", "1", "-framerate", str(FPS), "-i", wall, "-vf", filters, *coding, folder / "cam.mp4"])
    wall.unlink()
    own = np.arange(0, seconds, 0.005)
    rates = [
        np.sum(
            [size * hertz * np.cos(2 * np.pi * hertz * (own + CAMERA_OFFSET) + phase) for size, hertz, phase in it], 0
        )
        for it in SHAKES.values()
    ]
    values = np.column_stack([*rates, 0 * own]) / 150 + np.random.default_rng(0).normal(0, 0.005, (len(own), 3))
    np.savetxt(folder / "imu.csv", np.column_stack([own, values]), "%.6f", ",", header="time_s,gx,gy,gz", comments="")


def check_offset(side: str, found: float, true: float, limit: float) -> None:
    if abs(found - true) > limit:
        raise RuntimeError(f"{side} found {found} s, and the offset is {true} s")


def checked_sync(folder: Path, link: str, true: float, limit: float) -> Command:
    command = ca3("ca3", "sync", folder, "--sync", link, "--json")
    check_offset("ca3", json.loads(execute(command))["links"][0]["offset_ns"] / 1e9, true, limit)
    return command


def take_turns(title: str, sides: dict[str, Command], runs: int) -> None:
    uses: dict[str, list[Use]] = {name: [] for name in sides}
    for _ in range(runs):
        for name, command in sides.items():
            uses[name].append(observe(command))
    medians = {name: statistics.median(use.seconds for use in each) for name, each in uses.items()}
    print(f"\n{title} (median of {runs})")
    for name, each in uses.items():
        share = medians[name] / next(iter(medians.values()))
        peak = max(use.together for use in each)
        print(f"  {name:44} {medians[name]:8.2f} s, {share:5.2f} of the peer's time, peak {peak:5.0f} MB", flush=True)


def sound(runs: int, seconds: int = 3600) -> None:
    """SciPy needs about 8 GB for the hour."""
    folder = cached(f"microphones-{seconds}", lambda path: microphones(path, seconds))
    peer: Command = [sys.executable, "-c", CORRELATE, folder / "a.wav", folder / "b.wav"]
    check_offset("SciPy", float(execute(peer)), SOUND_OFFSET, 1e-3)
    sides = {"scipy.signal.correlate": peer, "ca3 sync": checked_sync(folder, "a=b", SOUND_OFFSET, 1e-3)}
    take_turns(f"Two WAV files of {seconds} s at 48 kHz", sides, runs)


def camera(runs: int, seconds: int = 120) -> None:
    folder = cached(f"shaking-{seconds}", lambda path: shaking_camera(path, seconds))
    peer: Command = [*FFMPEG, "-i", folder / "cam.mp4", "-f", "null", "-"]
    sides = {"ffmpeg, decoding only": peer, "ca3 sync": checked_sync(folder, "imu=cam", CAMERA_OFFSET, 1 / FPS / 4)}
    take_turns(f"{seconds} s of 720p H.264 against a gyroscope", sides, runs)
