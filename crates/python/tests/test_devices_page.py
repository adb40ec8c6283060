"""Runs the examples of docs/devices.md, and looks at the NWB file as a lab's tools do."""

import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from device_support import SOURCE, command

# isort: split
import ephys_rigs as rigs
import manual
from numpy.testing import assert_allclose, assert_array_equal
from nwbinspector import Importance, inspect_nwbfile, load_config
from pynwb import NWBHDF5IO, validate

PAGE = SOURCE / "docs/devices.md"
START = rigs.FIRST_SAMPLE / 30_000
STORED = rigs.noise(40 * 30_000, 4)
ANALYSIS = """
import json, sys, pynapple, spikeinterface.extractors as extractors
recording, file = extractors.read_nwb_recording(sys.argv[1]), pynapple.load_file(sys.argv[1])
microvolts = recording.get_traces(end_frame=100, return_in_uV=True).tolist()
spikes = [unit.t.tolist() for unit in file["units"].values()]
print(json.dumps([recording.get_sampling_frequency(), microvolts, spikes]))
"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("page")
    manual.follow(PAGE, folder, [Path(sys.executable).parent])
    return folder


def test_one_command_gives_a_valid_nwb_file_with_the_frames_on_time(folder):
    path = folder / "out/ephys/ephys.nwb"
    assert validate(path=path) == []
    found = inspect_nwbfile(path, config=load_config("dandi"), importance_threshold=Importance.BEST_PRACTICE_VIOLATION)
    assert [f"{it.check_function_name}: {it.message}" for it in found] == []
    with NWBHDF5IO(path) as io:
        nwb = io.read()
        series, camera = nwb.acquisition["Rhythm_Data"], nwb.acquisition["cam"]
        assert nwb.session_start_time.timestamp() == rigs.START_MS / 1000
        assert (series.neurodata_type, series.rate, series.starting_time) == ("ElectricalSeries", 30_000, 0)
        assert_array_equal(series.data[:], STORED)
        assert list(nwb.electrodes["location"][:]) == ["CA1"] * 4
        assert series.conversion == pytest.approx(0.195e-6)
        frames = camera.timestamps[:] if camera.timestamps else camera.starting_time + np.arange(900) / camera.rate
        # A tenth of a frame.
        assert_allclose(frames, rigs.CAMERA.true(np.arange(900) / 30) - START, atol=1 / 300, rtol=0)
    command("ca3", "verify", folder / "out")


def test_dandi_takes_it(folder, tmp_path):
    (tmp_path / "dandiset.yaml").write_text("identifier: '000000'\n")
    subject = shutil.copytree(folder / "out/ephys", tmp_path / "sub-m01")
    path = (subject / "ephys.nwb").rename(subject / "sub-m01_ecephys.nwb")
    homes = {f"XDG_{kind}_HOME": str(tmp_path / ".home") for kind in ("STATE", "CACHE", "DATA")}
    offline = {**os.environ, **homes, "DANDI_NO_ET": "1", "NO_ET": "1"}
    validator = [sys.executable, "-c", "from dandi.cli.command import main; main()", "validate", path]
    done = subprocess.run(validator, cwd=tmp_path, env=offline, capture_output=True, text=True)
    assert done.returncode == 0 and "No errors found" in done.stdout, done.stdout + done.stderr


def test_spikeinterface_finds_the_gains_and_pynapple_the_spikes(folder):
    tools = {**os.environ, "PYTHONPATH": str(SOURCE / ".tools/analysis")}
    # Numba does not take the newest NumPy, which the wheel's environment has.
    python = SOURCE / ".tools/readers/bin/python"
    printed = subprocess.check_output([python, "-c", ANALYSIS, folder / "out/ephys/ephys.nwb"], env=tools)
    rate, microvolts, spikes = json.loads(printed.splitlines()[-1])
    assert rate == 30_000
    assert_allclose(microvolts, STORED[:100] * 0.195, rtol=1e-6)
    peaks = np.arange(1000, len(STORED), 9973) / 30_000
    for found, true in zip(spikes, (peaks[::2], peaks[1::2]), strict=True):
        assert_allclose(found, true, atol=1e-8)


def test_mne_opens_the_edf(folder, monkeypatch):
    monkeypatch.chdir(folder)
    variables = {}
    exec(manual.blocks(PAGE, "python")[0], variables)
    assert_allclose(variables["raw"].get_data(units="uV").T, STORED * 0.195, atol=1e-9)
    events = variables["events"]
    assert events[events[:, 2] == variables["codes"]["reward"], 0].tolist() == [300_000]
