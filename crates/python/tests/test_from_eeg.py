"""EDF, BDF, BrainVision, FIF, EEGLAB and EyeLink, against MNE, pyEDFlib and what their writers were given."""

import datetime

import edfio
import mne
import numpy as np
import pyedflib
import pytest
from device_support import annotations, channels, imported, real_file, seconds, ticks
from numpy.testing import assert_allclose, assert_array_equal

mne.set_log_level("ERROR")
TO_SI = {"uV": 1e-6, "mV": 1e-3, "uS": 1e-6}


def assert_as_mne_reads(stream, raw, *, leaving=()):
    ours = channels(stream)
    assert sorted(ours) == sorted(raw.ch_names)
    for name in set(raw.ch_names) - set(leaving):
        values, unit = ours[name]
        assert_allclose(
            np.ma.filled(values, np.nan) * TO_SI.get(unit, 1), raw.get_data([name])[0], rtol=1e-9, atol=1e-18
        )
    assert_allclose(seconds(stream), raw.first_time + raw.times, atol=1e-9, rtol=0)


def mne_annotations(raw):
    return sorted((round(it["onset"], 7), round(it["duration"], 7), it["description"]) for it in raw.annotations)


@pytest.mark.parametrize("plugin", ["neo", "mne"])
@pytest.mark.parametrize("name", ["test.edf", "test_bdf_stim_channel.bdf"])
def test_real_edf_and_bdf(name, plugin, tmp_path):
    path = real_file(f"edf/{name}")
    recording, raw = imported(path, plugin, tmp_path)[0], mne.io.read_raw(path)
    assert_as_mne_reads(recording["signals"], raw, leaving=["Status"])
    assert annotations(recording) == mne_annotations(raw)
    assert dict(recording.metadata)["datetime"] == raw.info["meas_date"].replace(tzinfo=None).isoformat()
    events = mne.find_events(raw, mask=0xFFFF, consecutive=True, shortest_event=1)
    triggers = recording["triggers"][:] if len(events) else {"tick": [], "code": []}
    assert [list(it) for it in zip(triggers["tick"], triggers["code"], strict=True)] == events[:, [0, 2]].tolist()
    reference = edfio.read_bdf(path) if name.endswith("bdf") else edfio.read_edf(path)
    stored = np.column_stack([recording["signals"][:][field] for field in ("data", "Status")])
    assert_array_equal(stored.T, [signal.digital for signal in reference.signals])


@pytest.fixture
def sleep(tmp_path):
    random = np.random.default_rng(0)
    signals = [
        edfio.EdfSignal(random.normal(0, 40, 4 * rate), rate, label=label, physical_dimension=unit)
        for label, rate, unit in [("C3", 200, "uV"), ("SpO2", 1, "%"), ("C4", 200, "uV"), ("ECG", 200, "mV")]
    ]
    notes = [edfio.EdfAnnotation(0, None, "lights off"), edfio.EdfAnnotation(1.25, 2, "Schläft")]
    start = datetime.time(22, 0, 0, 500_000)
    edfio.Edf(signals, annotations=notes, starttime=start).write(tmp_path / "sleep.edf")
    return tmp_path / "sleep.edf"


def test_edf_channels_keep_their_rates_and_units(sleep, tmp_path):
    recording, _ = imported(sleep, "neo", tmp_path)
    assert (recording["signals_200Hz"].rate, recording["signals_1Hz"].rate) == (200, 1)
    ours = channels(recording["signals_200Hz"]) | channels(recording["signals_1Hz"])
    with pyedflib.EdfReader(str(sleep)) as reference:
        for at, label in enumerate(reference.getSignalLabels()):
            assert_allclose(ours[label][0], reference.readSignal(at), atol=1e-9)
            assert ours[label][1] == reference.getPhysicalDimension(at)
    assert annotations(recording) == [(0, 0, "lights off"), (1.25, 2, "Schläft")]
    assert "datetime" not in dict(recording.metadata)


def test_a_discontinuous_edf_keeps_its_pause(sleep, tmp_path):
    sleep.write_bytes(sleep.read_bytes().replace(b"EDF+C", b"EDF+D"))
    assert imported(sleep, "mne", tmp_path)[0]["signals_1Hz"].tick == 1
    sleep.write_bytes(sleep.read_bytes().replace(b"+3.5\x14\x14", b"+9.7\x14\x14"))
    recording, _ = imported(sleep, "mne", tmp_path)
    assert_allclose(seconds(recording["signals_1Hz"]), [0, 1, 2, 9.2])
    assert_allclose(seconds(recording["signals_200Hz"])[599:602], [2.995, 9.2, 9.205])


def test_a_damaged_edf_is_named(sleep, tmp_path):
    whole = sleep.read_bytes()
    sleep.write_bytes(whole[:-10])
    recording, told = imported(sleep, "neo", tmp_path, code=3)
    assert len(recording["signals_1Hz"]) == 3 and "cut off after 3 whole records" in told
    for damaged, words in (whole[:300], "header is cut off"), (b"SR_RESEARCH_1000FILE\n" + whole, "edf2asc"):
        sleep.write_bytes(damaged)
        recording, told = imported(sleep, "neo", tmp_path, code=1)
        assert recording is None and words in told and "sleep.edf" in told


@pytest.mark.parametrize("plugin", ["neo", "mne"])
def test_real_brainvision(plugin, tmp_path):
    path = real_file("brainvision/mne-test/test.vhdr")
    recording, raw = imported(path, plugin, tmp_path)[0], mne.io.read_raw(path)
    assert_as_mne_reads(recording["signals"], raw)
    assert annotations(recording) == [(onset, 0, label) for onset, _, label in mne_annotations(raw)]
    assert dict(recording.metadata)["datetime"] == "2013-11-13T16:14:03.794232"
    assert (
        recording["signals"].fields["data" if plugin == "neo" else "eeg"].dtype == ("int16", "float64")[plugin == "mne"]
    )


@pytest.mark.parametrize("order", ["MULTIPLEXED", "VECTORIZED"])
def test_brainvision_of_floats_in_a_windows_code_page_with_a_pause(order, tmp_path):
    values = np.random.default_rng(0).normal(size=(100, 2)).astype("<f4")
    (values if order == "MULTIPLEXED" else values.T).tofile(tmp_path / "a.eeg")
    header = (
        "Brain Vision Data Exchange Header File Version 1.0\n[Common Infos]\nDataFile=a.eeg\nMarkerFile=a.vmrk\n"
        f"DataFormat=BINARY\nDataOrientation={order}\nNumberOfChannels=2\nSamplingInterval=2000\n[Binary Infos]\n"
        "BinaryFormat=IEEE_FLOAT_32\n[Channel Infos]\nCh1=Fz,,0.1,µV\nCh2=C\\1z,,\n"
    )
    markers = (
        "[Marker Infos]\nMk1=New Segment,,1,1,0,20240501093000000000\nMk2=Comment,a=b,11,5,0\n"
        "Mk3=New Segment,,51,1,0,20240501093010000000\nMk4=Stimulus,S  1,61,1,0\n"
    )
    for name, text in ("a.vhdr", header), ("a.vmrk", markers):
        (tmp_path / name).write_text(text, "cp1252", newline="\r\n")
    recording, told = imported(tmp_path / "a.vhdr", "neo", tmp_path)
    signal = recording["signals"]
    assert signal.units == {"data": "uV"} and signal.fields["data"].element_names == ("Fz", "C,z")
    assert_allclose(signal[:].physical("data"), values * [0.1, 1])
    assert ticks(signal) == [*range(50), *range(5000, 5050)] and "paused 1 time" in told
    assert annotations(recording) == [(0.02, 0.01, "Comment/a=b"), (10, 0, "New Segment/"), (10.02, 0, "Stimulus/S  1")]


@pytest.fixture
def raw():
    info = mne.create_info(["Cz", "MEG 1", "MEG 2", "Pz", "STI 014"], 250, ["eeg", "mag", "grad", "eeg", "stim"])
    values = np.random.default_rng(0).normal(size=(5, 1000)) * [[1e-5], [1e-13], [1e-11], [1e-5], [0]]
    values[4, 100:110], values[4, 110:120], values[4, 700] = 5, 3, 5
    made = mne.io.RawArray(values, info, first_samp=2500)
    made.set_meas_date(datetime.datetime(2024, 5, 1, 9, 30, tzinfo=datetime.timezone.utc))
    return made.set_annotations(mne.Annotations([0.5, 1.204], [0.25, 0], ["BAD_move", "go"]))


def test_fif_keeps_its_first_sample_units_triggers_and_skips(raw, tmp_path):
    raw.annotations.append(12, 1, "BAD_ACQ_SKIP")
    raw.save(tmp_path / "a_raw.fif", buffer_size_sec=1)
    recording, reference = imported(tmp_path / "a_raw.fif", "mne", tmp_path)[0], mne.io.read_raw(tmp_path / "a_raw.fif")
    reference.load_data()[:, 500:750] = np.nan
    assert_as_mne_reads(recording["signals"], reference)
    assert recording["signals"].units == {"eeg": "V", "mag": "T", "grad": "T/m", "stim": None}
    assert recording["signals"][500:750]["eeg"].mask.all()
    assert set(annotations(recording)) == {(10.5, 0.25, "BAD_move"), (11.204, 0, "go"), (12, 1, "BAD_ACQ_SKIP")}
    assert len(annotations(recording)) == len(reference.annotations)
    assert (ticks(recording["triggers"]), list(recording["triggers"][:]["code"])) == ([2600, 2610], [5, 3])
    assert dict(recording.metadata)["datetime"] == "2024-05-01T09:30:10+00:00"


def test_eeglab(raw, tmp_path):
    mne.io.RawArray(raw.pick("eeg").get_data(), raw.info).set_annotations(mne.Annotations(1.204, 0, "go")).export(
        tmp_path / "a.set"
    )
    recording, _ = imported(tmp_path / "a.set", "mne", tmp_path)
    assert_as_mne_reads(recording["signals"], mne.io.read_raw(tmp_path / "a.set"))
    assert_allclose(recording["signals"][:].physical("eeg").T, raw.get_data(), rtol=1e-6)
    assert annotations(recording) == [(1.204, 0, "go")]
    (tmp_path / "a.set").write_bytes(b"no matrix")
    assert "a.set: MNE cannot read it" in imported(tmp_path / "a.set", "mne", tmp_path, code=1)[1]


def test_real_eyelink(tmp_path):
    path = real_file("eyelink/eyelink_binocular_example.asc")
    recording, raw = imported(path, "mne", tmp_path)[0], mne.io.read_raw_eyelink(path)
    raw.apply_function(lambda pupil: np.where(pupil == 0, np.nan, pupil), "pupil")
    assert_as_mne_reads(recording["eyes"], raw)
    assert recording["eyes"].fields["gaze_left"].role == "gaze"
    assert recording["eyes"][:]["gaze_left"].mask.sum() == 2 * 97
    spans = {"BAD_blink": "blinks", "fixation": "fixations", "saccade": "saccades"}
    for onset, length, label in mne_annotations(raw):
        if label in spans:
            starts, ends = seconds(recording[spans[label]]), seconds(recording[spans[label]], "end_ns")
            assert (onset, length) in zip(starts.round(7), (ends - starts).round(7), strict=True)
        else:
            assert (onset, 0, label) in annotations(recording)


def test_eyelink_trials_at_2000_hz_with_messages_between_and_no_end(tmp_path):
    def trial(start):
        head = (
            f"START\t{start} \tRIGHT\tSAMPLES\tEVENTS\nPUPIL\tAREA\nSAMPLES\tGAZE\tRIGHT\tRATE\t2000.00\tTRACKING\tCR\n"
        )
        rows = ["10.0\t20.0\t900.0", "   .\t   .\t0.0", "0.0\t0.0\t901.0", "12.5\t22.5\t902.0"]
        return head + "".join(f"{start + 1 + at // 2}\t{row}\t...\n" for at, row in enumerate(rows))

    text = f"** DATE: Wed Jul  5 13:13:12 2023\n{trial(1000)}END\t1003\n"
    text += f"MSG\t1500 !V TRIAL_VAR word café\n{trial(2001)}2004\t1"
    (tmp_path / "a.asc").write_text(text, "cp1252")
    recording, told = imported(tmp_path / "a.asc", "mne", tmp_path, code=3)
    assert_allclose(seconds(recording["eyes"]) * 1000, [0, 0.5, 1, 1.5, 1001, 1001.5, 1002, 1002.5])
    assert recording["eyes"][:]["gaze_right"].tolist() == [[10, 20], [None, None], [0, 0], [12.5, 22.5]] * 2
    assert recording["eyes"][:]["pupil_right"].tolist() == [900, None, 901, 902] * 2
    assert annotations(recording) == [(0.499, 0, "!V TRIAL_VAR word café")] and "is cut off" in told
