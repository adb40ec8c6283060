"""Checks the H.264 repeats with a hardware decoder.

python measurement/hardware_repeats.py make FOLDER [VIDEO...]     needs the commands, ffmpeg and PyAV
python measurement/hardware_repeats.py check FOLDER DECODER       needs only PyAV; DECODER is h264_cuvid, cuda, ...

`make` exports videos at rates that repeat their frames, and notes a hash of the source frame that each row must show.
"""

import csv
import hashlib
import json
import shutil
import sys
from fractions import Fraction
from pathlib import Path

import av
from av.codec.hwaccel import HWAccel

ENCODINGS = {
    "baseline": "-profile:v baseline",
    "main": "-profile:v main -bf 0",
    "b-frames": "-profile:v high -bf 2 -b-pyramid none",
    "pyramid": "-profile:v high -bf 3 -b-pyramid normal -refs 4 -weightp 2",
    "slices": "-profile:v high -bf 0 -slices 4 -refs 3",
}
# No repeat as a control, every sixth frame again, each one twice, and runs of two repeats.
SPEEDS = [Fraction(1), Fraction(7, 6), Fraction(2), Fraction(3)]


def frame_hashes(path: Path, decoder: str) -> list[str]:
    """Of each frame's luma and chroma, which H.264 defines exactly."""
    device = None if decoder in av.codecs_available else HWAccel(decoder, allow_software_fallback=False)
    with av.open(str(path), hwaccel=device) as file:
        stream, hashes = file.streams.video[0], []
        context = stream.codec_context if device else av.VideoCodecContext.create(decoder, "r")
        if not device:
            context.extradata = stream.codec_context.extradata
        for packet in file.demux(stream):
            for frame in context.decode(packet):
                assert isinstance(frame, av.VideoFrame)
                hasher = hashlib.md5()
                for plane in frame.reformat(format="yuv420p").planes:
                    data = bytes(plane)
                    for row in range(plane.height):
                        hasher.update(data[row * plane.line_size :][: plane.width])
                hashes.append(hasher.hexdigest())
    return hashes


def make(folder: Path, videos: list[Path]) -> None:
    from harness import ca3, execute

    work, expected = folder / "work", {}
    work.mkdir(parents=True)
    for name, flags in ENCODINGS.items():
        videos.append(work / f"{name}.mp4")
        source = "-v error -f lavfi -i testsrc2=size=640x360:rate=30:duration=2 -c:v libx264 -g 24 -pix_fmt yuv420p"
        execute(["ffmpeg", *source.split(), *flags.split(), videos[-1]])
    for video in videos:
        with av.open(str(video)) as file:
            rate, frames = file.streams.video[0].guessed_rate or Fraction(30), frame_hashes(video, "h264")
        for number, speed in enumerate(SPEEDS):
            out, name = work / f"{video.stem}-{number}", f"{video.stem}-{number}.mp4"
            flags = f"--to parquet --video copy --json --fps {rate * speed}"
            [recording] = json.loads(execute(ca3("ca3-export", video, *flags.split(), "-o", out)))["recordings"]
            [camera] = recording["videos"]
            with open(next(out.rglob("timesync.csv"))) as table:
                rows = [frames[int(row[f"{camera['stream']}_frame_number"])] for row in csv.DictReader(table)]
            shutil.copy(next(out.rglob("*.mp4")), folder / name)
            expected[name] = {"rows": rows, "repeated": camera["repeated"]}
    shutil.rmtree(work)
    (folder / "expected.json").write_text(json.dumps(expected))


def check(folder: Path, decoder: str) -> bool:
    is_right = True
    for name, expected in json.loads((folder / "expected.json").read_text()).items():
        found, rows = frame_hashes(folder / name, decoder), expected["rows"]
        wrong = sum(one != other for one, other in zip(found, rows, strict=False))
        print(f"{name:24} {len(rows):5} rows, {expected['repeated']:5} repeats: {len(found):5} frames, {wrong} wrong")
        is_right &= found == rows
    return is_right


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["make", folder, *videos]:
            make(Path(folder), [Path(video) for video in videos])
        case ["check", folder, decoder]:
            sys.exit(not check(Path(folder), decoder))
        case _:
            sys.exit(__doc__)
