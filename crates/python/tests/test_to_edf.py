"""What MNE and pyEDFlib find in our EDF and BDF files."""

import ca3
import edfio
import mne
import numpy as np
import pyedflib
import pytest
import pyxdf
from ca3.plugins import edf
from device_support import command, real_file
from numpy.testing import assert_allclose, assert_array_equal

mne.set_log_level("ERROR")
LABEL = [ca3.Field("label", "text")]


def exported(path, tmp_path, *flags, code=0):
    """The files, each of which pyEDFlib's strict reader accepts, and what the user was told."""
    told = command("ca3-export", path, "--to", "edf", *flags, "-o", tmp_path / "out", code=code).stderr
    files = sorted((tmp_path / "out").glob("*/*.[eb]df"))
    for file in files:
        pyedflib.EdfReader(str(file)).close()
    return files, told


def notes(raw):
    return [(round(it["onset"], 5), round(it["duration"], 5), it["description"]) for it in raw.annotations]


def eeg(writer, times_ns, values, name="eeg", rate=None, unit="uV", **field):
    names = [f"{name}{at}" for at in range(values.shape[1])]
    described = ca3.Field("data", values.dtype, len(names), unit=unit, element_names=names, **field)
    writer.add_stream(name, [described], rate=rate)
    writer.append(name, times_ns, {"data": values})


@pytest.mark.parametrize("flags", [["--regular", "DSI7"], []])
def test_mne_cuts_the_same_epochs_as_from_the_xdf(flags, tmp_path):
    path = real_file("xdf/bci-essentials/ssvep.xdf")
    [file], _ = exported(path, tmp_path, *flags)
    markers, signal = pyxdf.load_xdf(path)[0]
    labels, stamps = [row[0] for row in markers["time_series"]], signal["time_stamps"]
    codes = {label: at + 1 for at, label in enumerate(sorted(set(labels)))}
    nearest = [np.abs(stamps - time).argmin() for time in markers["time_stamps"]]
    events = np.array([[sample, 0, codes[label]] for sample, label in zip(nearest, labels, strict=True)])
    info = mne.create_info(7, signal["info"]["effective_srate"], "eeg")
    reference, raw = mne.io.RawArray(signal["time_series"][:, :7].T * 1e-6, info), mne.io.read_raw(file)

    found = mne.events_from_annotations(raw, codes)[0]
    assert_array_equal(found, events)
    assert raw.info["sfreq"] == pytest.approx(info["sfreq"], rel=1e-6)
    cut = dict(tmin=-0.2, tmax=1, baseline=None, picks=range(7), event_repeated="drop", preload=True)
    ours, theirs = mne.Epochs(raw, found, **cut), mne.Epochs(reference, events, **cut)
    assert len(ours) > 200
    assert_allclose(ours.get_data(), theirs.get_data(), atol=np.ptp(reference.get_data()) / 2**23, rtol=0)


@pytest.mark.parametrize("name", ["test.edf", "test_bdf_stim_channel.bdf"])
def test_real_files_come_through_unchanged(name, tmp_path):
    path = real_file(f"edf/{name}")
    [file], _ = exported(path, tmp_path, "--from", "neo", "--exclude", "triggers")
    ours, theirs = mne.io.read_raw(file), mne.io.read_raw(path)
    assert (file.suffix, ours.ch_names, ours.info["meas_date"]) == (
        path.suffix,
        theirs.ch_names,
        theirs.info["meas_date"],
    )
    assert_allclose(ours.get_data(), theirs.get_data(), rtol=1e-12, atol=1e-15)
    assert notes(ours) == notes(theirs)


def test_integers_are_kept_and_rates_share_a_file(path, tmp_path):
    values = np.random.default_rng(0).integers(0, 65536, (3000, 2)).astype(np.uint16)
    with ca3.Writer(path, utc_epoch_ns=1_714_555_800_250_000_000) as writer:
        eeg(writer, np.arange(3000) * 10**6, values, conversion=0.195, offset=-32768 * 0.195)
        eeg(writer, np.arange(30) * 10**8, np.arange(30, dtype=np.int16)[:, None], "belt", unit="mm")
        writer.add_stream("markers", LABEL, kind="events")
        writer.append("markers", [0, 1_500_000_000], {"label": ["start", "größer\n" + "x" * 200]})
        writer.add_stream("trials", [ca3.Field("side", "text"), ca3.Field("level", "float64")], kind="intervals")
        writer.append("trials", 10**9, {"side": "left", "level": 2.0}, end=2 * 10**9)
    [file], told = exported(path, tmp_path)
    written, raw = edfio.read_edf(file), mne.io.read_raw(file, include=["eeg0", "eeg1"])
    assert [(it.label, it.sampling_frequency) for it in written.signals] == [
        ("eeg0", 1000),
        ("eeg1", 1000),
        ("belt0", 10),
    ]
    assert_array_equal(written.signals[1].digital, values[:, 1].astype(int) - 32768)
    assert_array_equal(written.signals[2].data, np.arange(30))
    assert_allclose(raw.get_data(units="uV").T, (values - 32768.0) * 0.195, atol=1e-9)
    assert notes(raw) == [(0, 0, "start"), (1, 1, "trials/left/2"), (1.5, 0, "größer " + "x" * 200)]
    assert str(written.startdatetime) == "2024-05-01 09:30:00.250000" and "rounded" not in told


@pytest.mark.parametrize(("flags", "bits"), [([], 24), (["--to-option", "format=EDF"], 16)])
def test_gaps_and_absent_values_are_marked_and_later_samples_keep_their_time(flags, bits, path, tmp_path):
    slots = np.r_[0:100, 101:500, 1500:1777]
    values = np.ma.MaskedArray(np.sin(slots[:, None] * [1, 0.1]) * 1e-4, False)
    values[200:210, 1] = np.ma.masked
    with ca3.Writer(path) as writer:
        eeg(writer, 10**12 + slots * 4 * 10**6, values, unit="V", validity="element")
        writer.add_stream("markers", LABEL, kind="events")
        writer.append("markers", 10**12 + 1600 * 4 * 10**6, {"label": "late"})
    [file], told = exported(path, tmp_path, *flags)
    raw = mne.io.read_raw(file)
    assert raw.info["sfreq"] == 250 and "rounded by up to" in told
    assert_allclose(raw.get_data()[:, slots].T, values.filled(0), atol=1.01e-4 / 2**bits, rtol=0)
    skips = [(0.4, 0.004, "BAD_ACQ_SKIP"), (0.804, 0.04, "BAD_absent/data"), (2, 4, "BAD_ACQ_SKIP")]
    assert notes(raw) == [*skips, (6.4, 0, "late"), (7.108, 0.892, "BAD_ACQ_SKIP")]


def test_a_long_signal_at_an_odd_rate_stays_on_time_beside_another(path, tmp_path):
    count, rate = 400_000, 999.87654
    with ca3.Writer(path) as writer:
        eeg(writer, np.rint(np.arange(count) / rate * 1e9).astype(int), np.arange(count * 4.0).reshape(-1, 4))
        eeg(writer, 123_456_789 + np.arange(100) * 10**7, np.ones((100, 1)), "a rather long näme")
        writer.add_stream("pokes", [], kind="events")
        writer.append("pokes", [523_456_789, round(399_000 / rate * 1e9)], {})
    [main, other], told = exported(path, tmp_path)
    raw = mne.io.read_raw(main)
    assert abs(raw.times[count - 1] - (count - 1) / rate) < 0.02 / rate
    assert_allclose(raw.get_data(units="uV")[:, :count].T.ravel(), np.arange(count * 4), atol=1e-6)
    assert mne.events_from_annotations(raw)[0][:, 0].tolist() == [523, 399_000]
    assert notes(mne.io.read_raw(other)) == [(0.4, 0, "pokes")]
    assert "own file" in told and "is 'a rather long na'" in told


def test_what_edf_cannot_hold_is_named(demo, tmp_path):
    files, told = exported(demo, tmp_path, code=3)
    assert files and "'front'" in told and "'wrist'" in told
    (tmp_path / "again").mkdir()
    assert "has none" in exported(demo, tmp_path / "again", "--streams", "front", code=1)[1]


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("seed", range(40))
def test_any_type_scale_and_rate_comes_back_within_a_step(seed, path, tmp_path, monkeypatch):
    monkeypatch.setattr("ca3.plugins._streams.PIECE_BYTES", 10_000)
    random = np.random.default_rng(seed)
    dtype = random.choice(["bool", "uint8", "int16", "uint16", "int32", "int64", "float32", "float64"])
    rate, count = random.choice([1 / 60, 0.5, 29.97, 256, 1000 / 3, 44100]), random.integers(2, 900)
    size = 10.0 ** random.integers(-14, 14) if "float" in dtype else np.iinfo(dtype.replace("bool", "int8")).max / 8
    values = (np.abs(random.normal(size=(count, 3))) * size * [1, 0, 1e-3]).astype(dtype)
    gain, offset = random.choice([1, -0.195, 1.234567891e-7, 3e4]), random.choice([0, -5.5])
    scale = {} if dtype == "bool" else dict(conversion=gain, offset=offset)
    with ca3.Writer(path) as writer:
        eeg(writer, np.rint(np.arange(count) / rate * 1e9).astype(int), values, unit="N", **scale)
    edf.write(ca3.open(path), tmp_path, {})
    [file] = tmp_path.glob("*.[eb]df")
    signals = (edfio.read_edf if file.suffix == ".edf" else edfio.read_bdf)(file).signals
    for signal, true in zip(signals, ca3.open(path)["eeg"][:].physical("data").T, strict=True):
        assert abs(signal.sampling_frequency / rate - 1) * count < 0.02
        step = abs(signal.physical_max - signal.physical_min) / (signal.digital_max - signal.digital_min)
        assert_allclose(signal.data[:count], true, atol=0.51 * step, rtol=1e-15)
        assert step <= max(abs(gain) * 1.05, 1, np.abs(true).max() / 2**22)


def test_a_signal_of_too_many_channels_is_named_for_that(path, tmp_path):
    with ca3.Writer(path) as writer:
        eeg(writer, np.arange(10) * 10**8, np.zeros((10, 2), np.int16))
        eeg(writer, np.arange(10) * 10**8, np.zeros((10, 9999), np.int16), name="wide")
    files, told = exported(path, tmp_path, code=3)
    assert len(files) == 1 and "'wide': it has 9999 channels, and EDF holds 9998" in told
