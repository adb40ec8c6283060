"""Follows docs/tutorials/eeg.md, and holds its result to what the made-up file is known to hold."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
from device_support import SOURCE

# isort: split
import manual
import tutorials
from numpy.testing import assert_allclose

PAGE = SOURCE / "docs/tutorials/eeg.md"
# Numba does not take the newest NumPy, which the wheel's environment has.
READERS = SOURCE / ".tools/readers/bin"
SAVE = """
start = file.nwb.session_start_time.isoformat()
np.savez("found", t=eeg.t, microvolts=eeg.d, channels=channels, targets=targets.t, start=start)
"""


def test_an_edf_file_reaches_pynapple_in_microvolts(tmp_path):
    printed = manual.follow(PAGE, tmp_path, [Path(sys.executable).parent, READERS])
    analysis = [READERS / "python", "-c", "\n".join([*manual.blocks(PAGE, "python"), SAVE])]
    tools = {**os.environ, "PYTHONPATH": str(SOURCE / ".tools/analysis"), "NUMBA_DISABLE_JIT": "1"}
    printed += subprocess.check_output(analysis, cwd=tmp_path, env=tools, text=True)
    manual.assert_printed(manual.blocks(PAGE, "text"), printed)

    found, true = np.load(tmp_path / "found.npz"), tutorials.microvolts()
    assert (found["channels"].tolist(), found["start"]) == (tutorials.CHANNELS, "2025-03-14T09:30:00+01:00")
    assert_allclose(found["t"], np.arange(len(true)) / tutorials.EEG_RATE, atol=1e-9, rtol=0)
    # Half a step of the file's 16 bits.
    assert_allclose(found["microvolts"], true, atol=200 / 65_535 + 1e-6, rtol=0)
    assert_allclose(found["targets"], [at for at, label in tutorials.TONES if label == "target"], atol=1e-9, rtol=0)
