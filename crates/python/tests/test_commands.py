import datetime
import json
import os
import re
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import ca3
import numpy as np
import pyarrow.parquet as pq
import pytest


def run(program, *arguments):
    return subprocess.run([Path(sys.executable).with_name(program), *arguments], capture_output=True, text=True)


def test_the_wheel_brings_the_commands(demo, tmp_path):
    assert run("ca3-export", demo, "--to", "hdf5", "--streams", "gaze", "-o", tmp_path / "out").returncode == 0
    done = run("ca3-import", tmp_path / "out", "-o", tmp_path / "é.ca3", "--json")
    assert json.loads(done.stdout)["recordings"][0]["hash"] == ca3.open(tmp_path / "é.ca3").hash
    assert run("ca3", "hash", demo).stdout[:64] == ca3.open(demo).hash
    assert [run("ca3", *arguments).returncode for arguments in (["hash", tmp_path / "none"], ["--spam"])] == [1, 2]


def test_a_drafted_recipe_runs(demo, tmp_path):
    recipe = ca3.init(demo, to="parquet", exclude=["front", "wrist"])
    assert recipe == run("ca3", "init", demo, "--to", "parquet", "--exclude", "front,wrist").stdout
    (tmp_path / "recipe.toml").write_text(recipe)
    ca3.export(demo, to="parquet", out=tmp_path / "out", config=tmp_path / "recipe.toml")
    assert any("observation.state" in name for name in pq.read_schema(tmp_path / "out/demo/aligned.parquet").names)


def test_times_are_evened_out_and_a_host_name_is_dropped(path, tmp_path):
    steps = np.arange(4000)
    with ca3.Writer(path, metadata={"hostname": "lab-pc-17", "task": "rest"}) as writer:
        writer.add_stream("eeg", [ca3.Field("fz", "float32")], tick="1/1000000", rate=200)
        writer.append("eeg", steps // 10 * 50_000 + steps % 10, {"fz": np.sin(steps, dtype=np.float32)})
    ca3.export(path, to="parquet", out=tmp_path / "out", regular="eeg", drop_metadata="hostname")
    times = pq.read_table(tmp_path / "out/take/streams/eeg.parquet")["time_ns"].to_numpy()
    np.testing.assert_allclose(np.diff(times), 5e6, rtol=1e-4)
    ca3.import_recording(tmp_path / "out", out=tmp_path / "back.ca3")
    assert dict(ca3.open(tmp_path / "back.ca3").metadata) == {"task": "rest"}


def test_an_export_comes_back_with_its_hash(demo, exported, path):
    report = ca3.import_recording(exported, out=path)
    assert report["recordings"][0]["verified"] and ca3.open(path).hash == ca3.open(demo).hash
    with pytest.raises(ca3.Error, match="exists"):
        ca3.import_recording([demo], out=path)
    ca3.import_recording([demo], out=path, overwrite=True, compress=True)


def test_clocks_are_found_from_the_signals(source, tmp_path):
    folder = tmp_path / "take"
    subprocess.run([sys.executable, source / "fixtures/sync_rigs.py", "rotation", folder], check=True)
    [link] = ca3.sync(folder, sync="imu=mocap")["links"]
    assert link["offset_ns"] == pytest.approx(5.4321e9, abs=2e6)
    assert not ca3.check(folder, sync={"imu": "mocap"}, max_lag=datetime.timedelta(milliseconds=10))["passed"]
    ca3.export(folder, to="parquet", sync=["imu=mocap"], out=tmp_path / "out")
    exported = pq.read_table(tmp_path / "out/take/timesync.parquet")["imu_frame_number"].drop_null().to_pylist()
    ca3.import_recording(folder, out=tmp_path / "take.ca3")
    table = ca3.open(tmp_path / "take.ca3").timesync(sync="imu=mocap")
    assert table["imu_frame_number"].compressed().tolist() == exported
    with pytest.raises(ca3.Error, match="too little in common"):
        ca3.sync(folder, sync="imu.accel_x=mocap.x")


def test_timing_is_checked_and_reported(demo, tmp_path):
    checked = ca3.check(demo, max_gaps="1%", max_offset=datetime.timedelta(milliseconds=30))
    errors = [one for one in checked["recordings"][0]["findings"] if one["severity"] == "error"]
    assert not checked["passed"] and [(one["kind"], one["stream"]) for one in errors] == [("max-gaps", "front")]
    assert ca3.report(demo, out=tmp_path / "report.html", thumbnails=[7])["passed"]
    assert "front dropped 4 frames" in (tmp_path / "report.html").read_text()


def test_options_are_the_flags_and_win_over_the_file(demo, tmp_path):
    (tmp_path / "job.toml").write_text('fps = 5\nstreams = ["state", "action"]\nout = "elsewhere"\n')
    tolerance = {"state": datetime.timedelta(milliseconds=20)}
    ca3.export(demo, to="parquet", out=tmp_path / "out", config=tmp_path / "job.toml", fps=20, tolerance=tolerance)
    table = pq.read_table(tmp_path / "out" / "demo" / "aligned.parquet")
    assert table.column_names == ["row", "time_ns", "action.joints", "state.joints"]
    assert table["time_ns"][1].as_py() - table["time_ns"][0].as_py() == 50_000_000
    for wrong, words in [({"spam": 1}, "spam"), ({"from_": "tape"}, "tape"), ({"fps": object()}, "option")]:
        with pytest.raises(ca3.UsageError, match=words):
            ca3.export(demo, to="parquet", out=tmp_path / "never", **wrong)


def test_a_changed_export_is_a_mismatch(exported, tmp_path):
    copy = shutil.copytree(exported, tmp_path / "copy")
    table = copy / "demo" / "timesync.csv"
    table.write_text(table.read_text().replace(",ok", ",gap", 1))
    with pytest.raises(ca3.MismatchError, match="timesync.csv"):
        ca3.verify(copy)


@pytest.mark.parametrize("command", ["export", "import_recording"])
def test_ctrl_c_stops_ffmpeg_and_leaves_nothing(demo, exported, tmp_path, monkeypatch, command):
    # An ffmpeg that stands still at its first real job, so that the signal always finds it at work.
    started, ffmpeg = tmp_path / "started", tmp_path / "ffmpeg"
    os.mkfifo(started)
    ffmpeg.write_text(
        f'#!/bin/sh\ncase "$*" in *-encoders*) exec ffmpeg "$@";; esac\necho $$ > "{started}"\nexec sleep 600\n'
    )
    ffmpeg.chmod(0o755)
    monkeypatch.setenv("CA3_FFMPEG", str(ffmpeg))
    processes = []

    def interrupt():
        # This thread can run only if the command has released the GIL.
        processes.append(int(started.read_text()))
        os.kill(os.getpid(), signal.SIGINT)

    threading.Thread(target=interrupt, daemon=True).start()
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    with pytest.raises(KeyboardInterrupt):
        if command == "export":
            ca3.export(demo, to="parquet", out=tmp_path / "out", streams=["front"], video="encode", jobs=1)
        else:
            ca3.import_recording(exported, out=tmp_path / "out.ca3", deep=True, jobs=1)
    signal.signal(signal.SIGINT, before)
    with pytest.raises(ProcessLookupError):
        os.kill(processes[0], 0)
    assert set(tmp_path.iterdir()) == {started, ffmpeg}


def test_the_stubs_match_the_compiled_module():
    from ca3 import _native

    stub = Path(_native.__file__).with_name("_native.pyi")
    declared = set(re.findall(r"^(?:def |class | {4}def )?(\w+)[(:]", stub.read_text(), re.MULTILINE))
    items = [_native, *(item for item in vars(_native).values() if isinstance(item, type))]
    compiled = {name for item in items for name in vars(item)}
    assert {name for name in declared if name[0] != "_"} == {name for name in compiled if name[0] != "_"}
    assert stub.with_name("py.typed").exists()


def test_the_examples_of_the_manual_run(demo, source, tmp_path):
    shutil.copy(demo, tmp_path / "demo.ca3")
    examples = re.findall(r"```python\n(.*?)```", (source / "docs" / "python.md").read_text(), re.DOTALL)
    assert len(examples) >= 4
    subprocess.run([sys.executable, "-c", "\n".join(examples)], cwd=tmp_path, check=True)


def test_an_hdf5_file_is_tried_in_a_helper(tmp_path):
    import h5py

    with h5py.File(tmp_path / "a.h5", "w") as file:
        file["time_ns"], file["label"] = [0, 1, 2], ["open", "shut", "open"]
    ca3.import_recording(tmp_path / "a.h5", out=tmp_path / "a.ca3")
    # The library never leaves a heap whose first object has no size.
    data = bytearray((tmp_path / "a.h5").read_bytes())
    first_object = data.index(b"GCOL") + 16
    data[first_object : first_object + 16] = bytes(16)
    (tmp_path / "b.h5").write_bytes(data)
    with pytest.raises(ca3.Error, match="it is damaged"):
        ca3.import_recording(tmp_path / "b.h5", out=tmp_path / "b.ca3")


def test_a_recipe_is_a_file_or_arguments_or_both(demo, tmp_path):
    (tmp_path / "episodes.csv").write_text(f"recording,start_s,end_s\n{demo.stem},1,2\n")
    (tmp_path / "recipe.toml").write_text('to = "parquet"\n[episode]\ntable = "episodes.csv"\n')
    parts = [{"select": "state[elbow]", "unit": "deg", "clip": (None, 1000)}, "state[elbow]"]
    options = dict(config=tmp_path / "recipe.toml", feature={"elbow": {"from_": parts}})
    done = ca3.export(demo, to="parquet", out=tmp_path / "out", stream={"state": {"on_gap": "hold"}}, **options)
    times = ca3.open(demo)["state"][:]["time_ns"]
    within = np.count_nonzero((times >= 10**9) & (times < 2 * 10**9))
    assert [episode["rows"] for episode in done["recordings"][0]["recipe"]["episodes"]] == [within]
    degrees, radians = np.array(pq.read_table(next(tmp_path.glob("out/*/aligned.parquet")))["elbow"].to_pylist()).T
    np.testing.assert_allclose(degrees, np.degrees(radians))
    (tmp_path / "recipe.toml").write_text('to = "parquet"\n[feature.a]\nfrom = "state[elbo]"\n')
    with pytest.raises(ca3.UsageError, match=r'line 3: .* did you mean "elbow"'):
        ca3.export(demo, to="parquet", out=tmp_path / "wrong", config=tmp_path / "recipe.toml")
