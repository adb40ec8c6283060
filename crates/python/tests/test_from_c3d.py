"""C3D files that ezc3d and py-c3d wrote, against what they were given and what ezc3d reads."""

import json
from fractions import Fraction

import c3d
import ezc3d
import numpy as np
import pytest
from device_support import annotations, channels, imported, seconds
from numpy.testing import assert_allclose, assert_array_equal


def walk(path, rate=100, markers=3, frames=50):
    random, made = np.random.default_rng(0), ezc3d.c3d()
    points, analogs = random.normal(0, 500, (4, markers, frames)), random.normal(size=(1, 3, 10 * frames))
    points[3], points[:3, 1, 10:13], points[:3, 0, 5] = 1, np.nan, 0
    labels = ["LASI", "Sam:RKNE", "LKneeAngles", *(f"M{at}" for at in range(3, markers))]
    for key, value in dict(RATE=[rate], LABELS=labels, UNITS=["mm"]).items():
        made["parameters"]["POINT"][key]["value"] = value
    made.add_parameter("POINT", "ANGLES", ["LKneeAngles"])
    made.add_parameter("POINT", "ANGLE_UNITS", ["deg"])
    for key, value in dict(RATE=[10 * rate], LABELS=["Fz1", "EMG", "Fx1"], UNITS=["N", "V", "N"]).items():
        made["parameters"]["ANALOG"][key]["value"] = value
    made["header"]["points"]["first_frame"] = 200
    made["data"]["points"], made["data"]["analogs"] = points, analogs
    made.add_event([0, 2.13], context="Left", label="Foot Strike")
    made.add_event([1, 0.5], label="Stop")
    made.write(str(path))
    return points[:3].astype(np.float32), analogs[0].astype(np.float32)


@pytest.mark.parametrize(("rate", "markers"), [(100, 3), (59.94, 300)])
def test_points_analogs_and_events(rate, markers, tmp_path):
    points, analogs = walk(tmp_path / "walk.c3d", rate, markers)
    recording, reference = imported(tmp_path / "walk.c3d", "c3d", tmp_path)[0], ezc3d.c3d(str(tmp_path / "walk.c3d"))
    stream, table = recording["points"], recording["points"][:]
    ours = np.ma.stack([table[name] for name in stream.fields], 1).T
    assert_array_equal(ours.filled(np.nan), points)
    assert_array_equal(ours.filled(np.nan), reference["data"]["points"][:3])
    assert ours.mask.sum() == 9 and list(stream.fields)[-1] == ("LKneeAngles" if markers == 3 else "M299")
    assert [(it.unit, it.role) for it in stream.fields.values()][1:3] == [("mm", "position"), ("deg", None)]
    assert (stream.rate, recording["analog"].rate) == (Fraction(str(rate)), 10 * Fraction(str(rate)))
    assert_allclose(seconds(stream), (200 + np.arange(50)) / rate, atol=1e-9)
    assert_allclose(seconds(recording["analog"]), (2000 + np.arange(500)) / rate / 10, atol=1e-9)
    for at, (name, unit) in enumerate([("Fz1", "N"), ("EMG", "V"), ("Fx1", "N")]):
        assert_array_equal(channels(recording["analog"])[name][0], analogs[at])
        assert channels(recording["analog"])[name][1] == unit
    assert annotations(recording) == [(2.13, 0, "Left Foot Strike"), (60.5, 0, "Stop")]
    assert json.loads(recording.attachment("parameters.json"))["POINT:ANGLE_UNITS"] == ["deg"]


@pytest.mark.filterwarnings("ignore")
def test_a_file_of_integers_is_scaled(tmp_path):
    made = c3d.Writer(point_rate=50, analog_rate=100, point_scale=0.5)
    points = np.array([[10, -20.5, 30, 1, 3], [0, 0, 0, -1, 0]], np.float32)
    made.add_frames([(points + [at, 0, 0, 0, 0], np.array([[2.0 * at, 2 * at + 0.5]])) for at in range(4)])
    made.set_point_labels(["A", "A"])
    made.set_analog_labels(["Fz"])
    made.set_analog_scales([0.25])
    made.set_analog_offsets([100])
    with (tmp_path / "a.c3d").open("wb") as file:
        made.write(file)
    recording, _ = imported(tmp_path / "a.c3d", "c3d", tmp_path)
    assert recording["points"][:]["A"].tolist() == [[10 + at, -20.5, 30] for at in range(4)]
    assert recording["points"][:]["A_2"].mask.all()
    assert channels(recording["analog"])["Fz"][0].tolist() == [0, 0.5, 2, 2.5, 4, 4.5, 6, 6.5]


def test_frames_beyond_what_the_header_can_count(tmp_path):
    made = ezc3d.c3d()
    made["parameters"]["POINT"]["RATE"]["value"], made["parameters"]["POINT"]["LABELS"]["value"] = [100], ["A"]
    made["data"]["points"] = np.ones((4, 1, 66_001))
    made.write(str(tmp_path / "long.c3d"))
    assert imported(tmp_path / "long.c3d", "c3d", tmp_path)[0]["points"][:]["A"].tolist() == [[1, 1, 1]] * 66_001


def test_damage_is_named(tmp_path):
    path = tmp_path / "walk.c3d"
    walk(path)
    whole = path.read_bytes()
    path.write_bytes(whole[:-2000])
    recording, told = imported(path, "c3d", tmp_path, code=3)
    assert 30 < len(recording["points"]) < 50 and "cut off" in told
    for damaged in whole[:514], b"Frame,X\n":
        path.write_bytes(damaged)
        assert "walk.c3d" in imported(path, "c3d", tmp_path, code=1)[1]
