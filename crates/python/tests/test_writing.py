import io
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from fractions import Fraction

import av
import ca3
import numpy as np
import pyarrow as pa
import pytest
from ca3 import Field

POINT = [Field("id", "uint8"), Field("at", "float64", 2)]


@pytest.mark.parametrize(
    ("field", "values"),
    [
        (Field("v", bool), [True, False]),
        (Field("v", np.uint64), [2**64 - 1, 1]),
        (Field("v", "int64", validity="field"), [2**63 - 1, None, 0]),
        (Field("v", "float32", (2, 2), validity="element"), [[[1.5, None], [0.0, -2.0]], [[None] * 2] * 2]),
        (Field("v", "text", validity="field"), ["é\0", None, ""]),
        (Field("v", bytes), [b"\0\xff\0", b""]),
        (Field("v", "text", 2), [["a", "bc"], ["", "d"]]),
        (Field("v", "int16", (None, 2), validity="field"), [[[1, 2], [3, 4]], [], None]),
        (Field("v", POINT, validity="field"), [{"id": 1, "at": [0.5, 2.0]}, None]),
        (Field("v", [*POINT, Field("tag", str)], [None]), [[{"id": 1, "at": [0.5, 2.0], "tag": "x"}], []]),
    ],
)
def test_values_come_back_however_they_are_appended(tmp_path, field, values):
    def write(name, append):
        with ca3.Writer(tmp_path / name) as writer:
            writer.add_stream("s", [field])
            append(writer)
        return ca3.open(tmp_path / name)

    whole = write("a", lambda writer: writer.append("s", range(len(values)), {"v": values}))
    assert pa.table(whole["s"][:])["v"].to_pylist() == values
    assert whole["s"].fields == {"v": field}
    singly = write("b", lambda writer: [writer.append("s", at, {"v": value}) for at, value in enumerate(values)])
    table = whole["s"][:]
    copied = write("c", lambda writer: writer.append("s", table["tick"], {"v": table["v"]}))
    by_row = write("d", lambda writer: [writer.append("s", row["tick"], {"v": row["v"]}) for row in whole["s"]])
    assert whole.hash == singly.hash == copied.hash == by_row.hash


def test_zero_nan_and_absent_stay_three_things(path):
    with ca3.Writer(path) as writer:
        writer.add_stream("s", [Field("v", "float64", validity="field")])
        values = np.ma.array([0.0, np.nan, 7.0, 8.0, 9.0], mask=[0, 0, 1, 0, 0])
        writer.append("s", np.arange(5), {"v": values}, validity={"v": [0, 0, 0, 3, 128]})
    table = ca3.open(path)["s"][:]
    assert repr(table["v"].tolist()) == "[0.0, nan, None, None, 9.0]"
    assert table["v.validity"].tolist() == [0, 0, 1, 3, 128]
    assert values.data[3] == 8.0


@pytest.mark.parametrize(
    ("field", "tick", "value", "words"),
    [
        (Field("v", "int8"), 0, 128, "does not fit int8"),
        (Field("v", "uint8", 2), 0, np.array([1, -1], np.int8), "-1 does not fit"),
        (Field("v", "int64", 1), 0, np.array([2**63], np.uint64), "does not fit"),
        (Field("v", "int32"), 0, 1.5, "1.5 does not fit"),
        (Field("v", "int32"), 0, float("nan"), "does not fit"),
        (Field("v", "float16"), 0, 1e6, "does not fit"),
        (Field("v", bool), 0, 2, "does not fit"),
        (Field("v", "float32"), 0, "1.5", "not all numbers"),
        (Field("v", "float32", 3), 0, [1, 2], "shape"),
        (Field("v", "float32"), 0, None, "no validity channel"),
        (Field("v", "float32", 2, validity="field"), 0, [1, None], "only in part"),
        (Field("v", "text"), 0, b"x", "is not text"),
        (Field("v", "text"), [0, 1], "ab", "each of 2 ticks"),
        (Field("v", POINT), 0, {"id": 1}, "members"),
        (Field("v", "float32"), 1.7e9, 0, "integers"),
    ],
)
def test_a_value_that_would_change_is_refused(path, field, tick, value, words):
    with ca3.Writer(path) as writer:
        writer.add_stream("s", [field])
        with pytest.raises(ca3.UsageError, match=f"stream 's'.*{words}"):
            writer.append("s", tick, {"v": value})
    assert len(ca3.open(path)["s"]) == 0


def test_wrong_declarations_are_refused(path):
    with ca3.Writer(path) as writer:
        writer.add_camera("cam", "h264")
        for words, call in {
            "not one of": lambda: Field("v", "i8"),
            "not declared": lambda: writer.add_camera("other", "jpeg", clock="nothing"),
            "taken": lambda: writer.add_stream("cam", []),
            "exact": lambda: writer.add_stream("s", [], tick=1 / 30),
            "hand": lambda: writer.add_frame("f", handedness="left", axes=["forward", "left", "up"]),
        }.items():
            with pytest.raises(ca3.UsageError, match=words):
                call()
    with pytest.raises(ca3.UsageError, match="sealed"):
        writer.checkpoint()
    with pytest.raises(FileExistsError):
        ca3.Writer(path)


def test_fixed_words_may_be_in_any_letter_case(tmp_path):
    def written(spelt):
        with ca3.Writer(tmp_path / f"{spelt.__name__}.ca3") as writer:
            writer.add_frame("body", handedness=spelt("right"), axes=[spelt(it) for it in ("forward", "left", "up")])
            place = Field("place", spelt("float32"), 2, validity=spelt("element"), role=spelt("position"))
            writer.add_stream("stays", [place, Field("label", spelt("text"))], kind=spelt("intervals"))
            writer.append("stays", 1, {"place": [0.5, None], "label": "Home"}, end=2)
            writer.add_camera("top", spelt("raw"), width=2, height=2, pixel_format="gray")
            writer.append_packet("top", 1, bytes(4))
            return writer.seal()

    assert written(str.upper) == written(str.title) == written(str.lower)


def test_clocks_units_and_the_rest_are_kept(path):
    with ca3.Writer(path, utc_epoch_ns=0, metadata={"task": "wave"}, compress=True) as writer:
        writer.add_clock("device", wander_ppm=2)
        writer.add_frame("body", handedness="right", axes=("forward", "left", "up"))
        accel = Field("accel", "int16", 2, unit="m/s^2", conversion=[0.5, 2], offset=1, frame="body")
        writer.add_stream("imu", [accel, Field("tick", "uint8", unit="bogons")], clock="device", tick=1e-3, rate=29.97)
        writer.add_stream("takes", [], kind="intervals")
        for second in range(10):
            writer.add_sync_pair("device", second * 10**9, second * 10**9 + 5000, round_trip_ns=100)
        writer.append("imu", [1000, 2000], {"accel": np.array([[2, 4], [6, 8]], ">i4").T, "tick": [7, 8]})
        writer.append("takes", 3, {}, end=9)
        writer.add_attachment("notes", b"hello", stream="imu")
    recording = ca3.open(path)
    imu, table = recording["imu"], recording["imu"][:]
    assert (imu.tick, imu.rate) == (Fraction(1, 1000), Fraction(2997, 100))
    assert imu.units == {"accel": "m/s2", "tick_": None} and imu.fields["tick_"].unknown_unit == "bogons"
    assert table["time_ns"].tolist() == [10**9 + 5000, 2 * 10**9 + 5000]
    assert table.physical("accel").tolist() == [[2, 13], [3, 17]]
    assert recording["takes"][0] == {"time_ns": 3, "end_ns": 9, "tick": 3, "end": 9}
    assert recording.attachment("notes", "imu") == b"hello" and recording.metadata == [("task", "wave")]


def grey(level):
    return np.full((48, 64, 3), level, np.uint8)


def test_video_packets_are_shown_in_order(path):
    encoder = av.CodecContext.create("libx264", "w")
    encoder.width, encoder.height, encoder.pix_fmt, encoder.time_base = 64, 48, "yuv420p", Fraction(1, 30)
    encoder.options = {"x264-params": "bframes=2:b-adapt=0:keyint=10:scenecut=0", "crf": "5"}
    frames = [av.VideoFrame.from_ndarray(grey(8 * number), "rgb24") for number in range(30)]
    for number, frame in enumerate(frames):
        frame.pts = number
    packets = [packet for frame in [*frames, None] for packet in encoder.encode(frame)]
    assert [packet.pts for packet in packets] != list(range(30))
    with ca3.Writer(path) as writer:
        writer.add_camera("cam", "h264", tick="1/30")
        for packet in packets[3:]:
            writer.append_packet("cam", packet.pts, packet)
    camera = ca3.open(path)["cam"]
    assert (len(camera), len(camera.packets())) == (20, 27)
    assert camera[:]["tick"].tolist() == list(range(10, 30))
    assert np.round(camera.decode(slice(None)).mean(axis=(1, 2, 3)) / 8).tolist() == list(range(10, 30))

    with pytest.warns(ca3.LossWarning, match="keyframe"), ca3.Writer(path.with_name("none.ca3")) as writer:
        writer.add_camera("cam", "h264")
        writer.append_packet("cam", 0, packets[1])


def test_images_and_depth_are_decoded_upright(path):
    from PIL import Image

    picture = np.random.default_rng(0).integers(0, 256, (4, 6, 3), np.uint8)
    depth = np.arange(24, dtype=np.uint16).reshape(4, 6) * 1000
    png = io.BytesIO()
    Image.fromarray(picture).save(png, "png")
    with ca3.Writer(path) as writer:
        calibration = {"width": 6, "height": 4, "intrinsics": np.eye(3)}
        writer.add_camera("png", "png", calibration=calibration)
        writer.add_camera("raw", "raw", width=6, height=4, pixel_format="rgb24", rotation=90)
        writer.add_camera("depth", "raw", width=6, height=4, pixel_format="16UC1", rotation=90)
        for camera, data in [("png", png.getvalue()), ("raw", picture), ("depth", depth)]:
            writer.append_packet(camera, 0, data)
        for camera, data in [("png", b"no picture"), ("raw", picture.swapaxes(0, 1))]:
            with pytest.raises(ca3.UsageError, match=camera):
                writer.append_packet(camera, 1, data)
    recording = ca3.open(path)
    assert np.array_equal(recording["png"].decode(0), picture)
    assert np.array_equal(recording["raw"].decode(0), np.rot90(picture, -1))
    assert np.array_equal(recording["depth"].decode(0), np.rot90(depth, -1))


def test_float_depth_without_a_unit_is_decoded_as_it_is(tmp_path):
    import h5py

    depth = np.random.default_rng(0).random((2, 16, 20), np.float32)
    with h5py.File(tmp_path / "in.h5", "w") as file:
        file["depth"], file["time_s"] = depth, [0.0, 0.1]
    ca3.import_recording(tmp_path / "in.h5", out=tmp_path / "in.ca3")
    assert np.array_equal(ca3.open(tmp_path / "in.ca3")["depth"].decode([0, 1]), depth)


RECORDER = """
import sys, ca3
writer = ca3.Writer(sys.argv[1], chunk_samples=10)
writer.add_stream("s", [ca3.Field("v", "int64")])
for tick in range(57):
    writer.append("s", tick, {"v": tick * 3})
    if tick == 24:
        writer.checkpoint()
print("appended", flush=True)
sys.stdin.read()
"""


@pytest.mark.parametrize(("killed", "checkpointed", "saved"), [(True, 25, 55), (False, 57, 57)])
def test_a_writer_that_never_seals_keeps_its_whole_chunks(path, killed, checkpointed, saved):
    with subprocess.Popen(
        [sys.executable, "-c", RECORDER, path], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as child:
        assert child.stdout.readline() == b"appended\n"
        assert len(ca3.open(path, live=True)["s"]) == 25
        if killed:
            child.kill()
    assert child.returncode == (-signal.SIGKILL if killed else 0)
    with pytest.raises(ca3.FormatError, match="recover"):
        ca3.open(path)
    assert len(ca3.open(path, live=True)["s"]) == checkpointed
    with pytest.warns(ca3.LossWarning):
        ca3.recover(path, out=path.with_name("saved.ca3"))
    assert ca3.open(path.with_name("saved.ca3"))["s"][:]["v"].tolist() == [tick * 3 for tick in range(saved)]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_threads_may_write_and_a_forked_process_may_not(path):
    with ca3.Writer(path, chunk_samples=7) as writer:

        def record(name):
            writer.add_stream(name, [Field("v", "int64")])
            for tick in range(200):
                writer.append(name, tick, {"v": tick})

        with ThreadPoolExecutor(3) as pool:
            list(pool.map(record, "abc"))
        if (child := os.fork()) == 0:
            try:
                writer.checkpoint()
            finally:
                os._exit(7 if isinstance(sys.exc_info()[1], ca3.UsageError) else 0)
        assert os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]) == 7
    ca3.verify(path)
    assert [stream[:]["v"].tolist() for stream in ca3.open(path).streams.values()] == [list(range(200))] * 3
