"""A `Writer` that starts as a copy of a recording."""

import ca3
import numpy as np
import pyarrow.parquet as pq
import pytest


def test_a_plain_copy_has_the_hash_of_every_kind_of_recording(demo, source, tmp_path, monkeypatch):
    monkeypatch.setenv("CA3_FFMPEG", str(tmp_path / "absent"))
    originals = [demo, *sorted((source / "fixtures/recordings").glob("*.ca3"))]
    assert len(originals) > 3
    for number, original in enumerate(originals):
        assert ca3.Writer(tmp_path / f"{number}.ca3", copy=original).seal() == ca3.open(original).hash, original


def test_an_export_is_copied_from_its_path(demo, exported, path):
    assert ca3.Writer(path, copy=exported).seal() == ca3.open(demo).hash
    assert list(path.parent.iterdir()) == [path]


def test_an_added_stream_is_aligned_with_the_copied_ones(demo, path, tmp_path):
    rec = ca3.open(demo)
    imu = rec["imu"][:]
    with ca3.Writer(path, copy=rec) as writer:
        writer.add_stream("twice", [ca3.Field("accel", "float64", 3)])
        writer.append("twice", imu["time_ns"], {"accel": 2.0 * imu["accel"]})
    more = ca3.open(path)
    assert list(more) == [*rec, "twice"]
    assert np.array_equal(more["wrist"].decode([5]), rec["wrist"].decode([5]))
    align = {"imu": "nearest", "twice": "nearest"}
    ca3.export(path, to="parquet", out=tmp_path / "out", align=align)
    rows = pq.read_table(tmp_path / "out/take/aligned.parquet").to_pydict()
    assert np.array_equal(rows["twice.accel"], 2 * np.array(rows["imu.accel"]))


def test_a_stream_and_the_task_are_replaced(demo, path):
    rec = ca3.open(demo)
    with ca3.Writer(path, copy=rec, exclude="imu", metadata={"task": "stir"}) as writer:
        writer.add_stream("imu", [ca3.Field("x", "int8")], clock=rec["imu"].clock)
        writer.append("imu", [1, 2], {"x": [3, 4]})
    new = ca3.open(path)
    assert new["imu"][:]["x"].tolist() == [3, 4] and new.clocks == rec.clocks
    assert [value for key, value in new.metadata if key == "task"] == ["stir"]


def test_a_refused_copy_leaves_no_file_and_spares_its_source(demo, path, tmp_path):
    for options, words in [
        ({"copy": demo, "exclude": ["imo"]}, "'imo'.*'imu'"),
        ({"copy": demo, "clock": "wall"}, "keeps the reference clock"),
        ({"exclude": ["imu"]}, "there is none"),
        ({"copy": tmp_path / "absent.mcap"}, "absent.mcap"),
    ]:
        with pytest.raises(ca3.Error, match=words):
            ca3.Writer(path, **options)
        assert not list(tmp_path.iterdir())
    content = bytearray(demo.read_bytes())
    content[len(content) // 2] ^= 1
    damaged = tmp_path / "damaged.ca3"
    damaged.write_bytes(content)
    with pytest.raises(ca3.FormatError):
        ca3.Writer(path, copy=damaged)
    with pytest.raises(FileExistsError):
        ca3.Writer(damaged, copy=damaged)
    assert not path.exists() and damaged.read_bytes() == content


def test_streams_are_described_by_keyword(demo, path):
    said = {"imu": {"frame": {"accel": "chest"}, "missing": {"accel": [-562]}}}
    ca3.import_recording(demo, out=path, stream=said)
    assert ca3.open(path)["imu"].frames["accel"] == "chest"
    absent = ca3.open(demo)["imu"][:]["accel"] == -562
    assert absent.any() and np.array_equal(ca3.open(path)["imu"][:]["accel"].mask, absent)
    with pytest.raises(ca3.UsageError, match="imu"):
        ca3.import_recording(demo, out=path, overwrite=True, stream={"imo": {"frame": "chest"}})
