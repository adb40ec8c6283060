import multiprocessing
import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import av
import ca3
import duckdb
import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest


def frame_numbers(pictures):
    """The numbers in the strip of 16 squares along the top of the demo's frames."""
    side = pictures.shape[2] // 16
    return ((pictures[:, side // 2, side // 2 :: side].mean(axis=2) > 127) @ (1 << np.arange(15, -1, -1))).tolist()


def cells(table, names):
    return {name: repr(table[name].to_pylist()) for name in names}


def test_a_recording_describes_itself(demo):
    recording = ca3.open(demo)
    assert recording.hash == ca3.verify(demo)["recordings"][0]["hash"]
    assert {"front", "imu", "gaze"} < set(recording.streams)
    assert ("task", "move the cube") in recording.metadata
    imu = recording["imu"]
    assert (len(imu), imu.kind, imu.clock) == (12_000, "signal", "imu")
    assert imu.units == {"accel": "m/s2", "gyro": "rad/s"}
    assert recording.frames[imu.frames["accel"]]["axes"] == ["forward", "left", "up"]
    assert np.linalg.norm(imu[:].physical("accel").mean(axis=0)) == pytest.approx(9.81, abs=0.5)
    with pytest.raises(KeyError, match="gaze"):
        recording["nothing"]


@pytest.mark.parametrize("checksums", [True, False])
def test_streams_are_those_of_the_parquet_export(demo, exported, checksums):
    for name, stream in ca3.open(demo, checksums=checksums).streams.items():
        expected = pq.read_table(exported / "demo" / "streams" / f"{name}.parquet")
        found = pa.table(stream.packets() if stream.kind == "frames" else stream[:])
        names = [column for column in found.column_names if column != "data"]
        assert "time_ns" in names and cells(found, names) == cells(expected, names)


def test_the_tables_are_those_of_the_parquet_export(demo, exported):
    recording = ca3.open(demo)
    for name, table in [("timesync", recording.timesync()), ("aligned", recording.aligned())]:
        expected = pq.read_table(exported / "demo" / f"{name}.parquet")
        assert list(table) == expected.column_names
        assert cells(pa.table(table), table) == cells(expected, table)


def test_the_tables_take_the_options_that_decide_the_rows(demo):
    recording = ca3.open(demo)
    table = recording.aligned(fps=10, streams=["imu"], align={"imu": "mean"})
    assert list(table) == ["row", "time_ns", "imu.accel", "imu.gyro"]
    assert set(np.diff(table["time_ns"])) == {100_000_000}
    for wrong in [{"crf": 20}, {"reference": "nothing"}, {"span": "most"}]:
        with pytest.raises(ca3.UsageError, match=next(iter(wrong))):
            recording.timesync(**wrong)


@pytest.mark.parametrize("shift", [np.timedelta64(40, "ms"), np.timedelta64(40_000_000, "ns")])
def test_a_length_of_time_from_numpy_keeps_its_unit(demo, shift):
    def samples(**options):
        return ca3.open(demo).timesync(reference="front", **options)["imu_frame_number"].tolist()

    assert samples(offset={"imu": shift}) == samples(offset={"imu": "40ms"}) != samples()


def test_other_libraries_take_a_table_as_it_is(demo):
    gaze = ca3.open(demo)["gaze"][:]
    blinks = np.ma.count_masked(gaze["pupil"])
    assert blinks > 0 and np.isnan(np.asarray(gaze["pupil"])).sum() == blinks
    assert pl.DataFrame(gaze)["pupil"].null_count() == blinks
    assert duckdb.sql("select count(*) from gaze where pupil is null").fetchall() == [(blinks,)]
    assert pa.table(gaze).schema.field("pupil").metadata[b"unit"] == b"mm"


@pytest.mark.parametrize(
    "key",
    [slice(5, 900), slice(-9, None), slice(None, None, -70), slice(9, 3), slice(10**9, None), [7, 7, 8, -1, 0], []],
)
def test_indexing_is_that_of_numpy(demo, key):
    state = ca3.open(demo)["state"]
    assert np.array_equal(state[key]["joints"], state[:]["joints"][key])
    assert np.array_equal(state[key]["time_ns"], state[:]["time_ns"][key])
    assert np.array_equal(state[key].index, np.arange(len(state))[key])


def test_single_samples_and_wrong_indices(demo):
    events = ca3.open(demo)["events"]
    assert [sample["label"] for sample in events] == events[:]["label"].tolist()
    assert events[-1]["label"] == next(reversed(events))["label"] == events[:]["label"][-1]
    for key in [len(events), [0, -len(events) - 1], np.ma.array([0, 1], mask=[False, True])]:
        with pytest.raises(IndexError):
            events[key]
    for key in ["label", 1.5, [True]]:
        with pytest.raises(TypeError):
            events[key]


@pytest.mark.parametrize("name", ["imu", "state", "front"])
def test_slicing_by_time_is_on_the_reference_clock(demo, name):
    stream = ca3.open(demo)[name]
    times = stream[:]["time_ns"]
    assert stream.between(times[100], times[200]).index.tolist() == list(range(100, 200))
    assert len(stream.between()) == len(stream) and len(stream.between(times[-1] + 1)) == 0
    with pytest.raises(TypeError):
        stream.between(1.0, 2.0)


def test_a_clock_with_no_link_is_not_taken_for_the_reference(path):
    with ca3.Writer(path, chunk_samples=2) as writer:
        writer.add_clock("device")
        writer.add_stream("x", [], clock="device", tick="1/1000")
        writer.append("x", [5, 9, 2, 2, 7], {})
    stream = ca3.open(path)["x"]
    assert list(stream[:]) == ["tick"]
    with pytest.raises(ca3.UsageError, match="own_clock"):
        stream.between(0, 10)
    assert stream.between(2_000_000, 7_000_000, own_clock=True)["tick"].tolist() == [5, 2, 2]


def test_decoded_frames_are_those_of_the_exported_video(demo, exported):
    recording = ca3.open(demo)
    with av.open(exported / "demo" / "frame_aligned_videos" / "wrist.mp4") as video:
        shown = np.stack([frame.to_ndarray(format="rgb24") for frame in video.decode(video=0)])
    wanted = recording.timesync()["wrist_frame_number"]
    rows = np.flatnonzero(~wanted.mask)[[200, 3, 3, 77, -1]]
    assert frame_numbers(recording["wrist"].decode(wanted[rows])) == frame_numbers(shown[rows])
    assert recording["wrist"].decode(0).shape == (240, 320, 3)
    with pytest.raises(ca3.UsageError, match="no frames"):
        recording["imu"].decode(0)


def summary(recording):
    return recording["imu"][5000:5010]["time_ns"].tolist(), len(recording.aligned(streams="state"))


def test_a_recording_works_in_threads_and_after_a_fork(demo):
    recording = ca3.open(demo)
    expected = summary(recording)
    with ThreadPoolExecutor(3) as pool:
        assert list(pool.map(summary, [recording] * 3)) == [expected] * 3
    context = multiprocessing.get_context("fork")
    queue = context.Queue()
    child = context.Process(target=lambda: queue.put(summary(recording)), daemon=True)
    child.start()
    assert queue.get(timeout=120) == expected
    child.join()


def test_a_pickle_is_of_one_recording(demo, path, monkeypatch):
    shutil.copy(demo, path)
    monkeypatch.chdir(path.parent)
    with ca3.open(path.name) as recording:
        expected, table = summary(recording), recording["imu"][:3]
        pickled = pickle.dumps((recording, recording["imu"]))
    with pytest.raises(ca3.UsageError, match="closed"):
        recording["imu"][0]
    monkeypatch.chdir("/")
    again, imu = pickle.loads(pickled)
    assert summary(again) == expected
    assert np.array_equal(pickle.loads(pickle.dumps(table))["time_ns"], imu[:3]["time_ns"])
    path.unlink()
    ca3.Writer(path).seal()
    with pytest.raises(ca3.Error, match="replaced"):
        pickle.loads(pickled)


def test_a_file_that_changes_between_openings_is_seen_as_it_is(path, tmp_path):
    def content(name, value):
        with ca3.Writer(tmp_path / f"{name}{value}.ca3") as writer:
            writer.add_stream(name, [ca3.Field("v", "uint8")])
            writer.append(name, 0, {"v": value})
        return (tmp_path / f"{name}{value}.ca3").read_bytes()

    # Neither the inode, nor the size, nor the time tells these apart.
    contents = {(name, value): content(name, value) for name, value in [("a", 1), ("b", 1), ("b", 2)]}
    assert len(set(map(len, contents.values()))) == 1
    for (name, value), data in contents.items():
        path.write_bytes(data)
        os.utime(path, ns=(0, 0))
        for _ in range(2):
            with ca3.open(path, checksums=False) as recording:
                assert list(recording) == [name] and recording[name][0:1]["v"].tolist() == [value]
                assert recording.hash == ca3.verify(path)["recordings"][0]["hash"]
    for damaged in [data + bytes(8), data[:-8], b"x" + data[1:], data[:-40] + b"x" + data[-39:]]:
        path.write_bytes(damaged)
        with pytest.raises(ca3.FormatError):
            ca3.open(path)


@pytest.mark.parametrize("checksums", [True, False])
def test_a_slice_is_the_list_of_its_samples_in_every_fixture(source, checksums):
    files = sorted((source / "fixtures" / "recordings").glob("*.ca3"))
    assert files
    for stream in (stream for file in files for stream in ca3.open(file, checksums=checksums).streams.values()):
        found, expected = stream[1:], stream[np.arange(1, len(stream))]
        for name in expected:
            assert (found[name].dtype, found[name].shape) == (expected[name].dtype, expected[name].shape)
            for part in np.ma.getdata, np.ma.getmaskarray:
                assert repr(part(found[name]).tolist()) == repr(part(expected[name]).tolist()), (stream, name)
        assert list(found) == list(expected) and found.index.tolist() == expected.index.tolist()


def test_a_table_outlives_its_recording(demo):
    expected = pa.table(ca3.open(demo)["imu"][np.arange(5, 9)])
    with ca3.open(demo) as recording:
        table = recording["imu"][5:9]
    assert pa.table(table) == expected


def test_bad_files_raise_typed_errors(path):
    with pytest.raises(FileNotFoundError):
        ca3.open(path)
    with ca3.Writer(path) as writer:
        writer.add_stream("x", [ca3.Field("v", "uint8", 4)])
        writer.append("x", 0, {"v": list(b"good")})
    data = path.read_bytes()
    path.write_bytes(data.replace(b"good", b"evil"))
    with pytest.raises(ca3.FormatError, match="damaged"):
        ca3.open(path)["x"][:]
    for content, words in [(data[:-9], "no seal"), (b"time,x\n" * 9, "not a CA3 file")]:
        path.write_bytes(content)
        with pytest.raises(ca3.FormatError, match=words):
            ca3.open(path)


def test_numpy_and_arrow_agree_on_every_fixture(source):
    def plain(value):
        if getattr(getattr(value, "dtype", None), "names", None) and value.ndim == 0:
            is_absent = np.ma.is_masked(value[value.dtype.names[0]])
            return None if is_absent else {name: plain(value[name]) for name in value.dtype.names}
        if isinstance(value, dict):
            return {name: plain(member) for name, member in value.items()}
        if isinstance(value, list) or np.ndim(value) > 0:
            # An absent value of a fixed shape is a list of nulls in Arrow.
            items = [plain(item) for item in value]
            return None if items and all(item is None for item in items) else items
        return None if value is np.ma.masked else value.item() if isinstance(value, np.generic) else value

    files = sorted((source / "fixtures" / "recordings").glob("*.ca3"))
    assert files
    for stream in (stream for file in files for stream in ca3.open(file).streams.values()):
        table = stream[:]
        for name, column in zip(table, pa.table(table).columns, strict=True):
            assert repr(plain(table[name])) == repr(plain(column.to_pylist())), (stream, name)
