"""Electrophysiology files, against what their generator wrote and what Neo reads."""

from fractions import Fraction

import ca3
import numpy as np
import pytest
from ca3.plugins._neo.device import Device
from ca3.plugins._streams import Streams
from device_support import channels, command, imported, seconds, ticks

# isort: split
import ephys_rigs as rigs
from ephys_rigs import BOARD, OpenEphys, noise
from neo import rawio
from neo.rawio.examplerawio import ExampleRawIO
from numpy.testing import assert_allclose, assert_array_equal
from pynwb import NWBHDF5IO

ELECTRODES = {"CH1": (0.195, "uV"), "CH2": (0.39, "uV")}


def as_neo_reads(raw, index):
    raw.parse_header()
    stored = raw.get_analogsignal_chunk(stream_index=index)
    times = raw.get_signal_t_start(0, 0, index) + np.arange(len(stored)) / raw.get_signal_sampling_rate(index)
    return times, raw.rescale_signal_raw_to_float(stored, "float64", index)


def recording_in(folder, experiment=1, recording=1):
    return OpenEphys(folder / f"ephys/Record Node 101/experiment{experiment}/recording{recording}")


def test_open_ephys_keeps_integers_gains_lines_messages_and_spikes(tmp_path):
    made, numbers, values = recording_in(tmp_path), 9000 + np.arange(6000), noise(6000, 4)
    made.signal(BOARD, 30000, numbers, values, ELECTRODES | {"AUX1": (3.74e-5, ""), "ADC1": (1.5e-4, "V")})
    # Line 1 is high at the start, and line 3 at the end. Neo drops both of those pulses.
    made.edges(BOARD, 30000, np.array([9100, 9500, 9600, 9550, 9560, 14000]), np.array([-1, 1, -1, 3, -3, 3]))
    made.messages(BOARD, 30000, {9999: "süß, 1"})
    shapes = noise(3, 80).reshape(3, 2, 40)
    made.spikes(BOARD, 30000, np.array([9010, 9020, 9030]), np.array([1, 2, 1], np.uint16), shapes)
    recording, _ = imported(tmp_path / "ephys", "neo", tmp_path)

    signal = recording["Rhythm_Data"]
    assert signal.rate == 30000 and signal.fields["data"].dtype == "int16"
    assert signal.units == {"data": "uV", "AUX1": "V"}
    assert_array_equal(signal[:]["data"], values[:, :2])
    times, physical = as_neo_reads(rawio.OpenEphysBinaryRawIO(tmp_path / "ephys"), 0)
    assert_allclose(signal[:].physical("data"), physical[:, :2], rtol=1e-15)
    assert_allclose(seconds(signal), times, atol=1e-9, rtol=0)
    assert_allclose(channels(recording["Rhythm_Data_ADC"])["ADC1"][0], values[:, 3] * 1.5e-4)
    assert ticks(recording["Rhythm_Data_ttl1"]) == [[9000, 9100], [9500, 9600]]
    assert ticks(recording["Rhythm_Data_ttl3"]) == [[9550, 9560], [14000, 15000]]
    assert (ticks(recording["messages"]), recording["messages"][0]["label"]) == ([9999], "süß, 1")
    unit = recording["spikes/Rhythm_Data_Stereotrode_1_1"]
    assert ticks(unit) == [9010, 9030]
    assert_allclose(unit[:].physical("waveform"), shapes[[0, 2]] * 0.195)
    assert dict(recording.metadata)["datetime"] == "2024-05-01T09:30:00.250000+00:00"
    assert imported(made.folder / "structure.oebin", "neo", tmp_path)[0].hash == recording.hash


def test_open_ephys_gaps_pauses_and_restarts_keep_their_times(tmp_path):
    parts = {
        (1, 1): np.r_[1000:2000, 2500:3000],
        (1, 2): np.arange(9000, 10000),
        (2, 1): np.arange(500, 1500),
    }
    for place, numbers in parts.items():
        made = recording_in(tmp_path, *place)
        made.signal(BOARD, 1000, numbers, np.stack([numbers, -numbers], 1), ELECTRODES)
        made.edges(BOARD, 1000, numbers[[700, 710]], np.array([1, -1]))
        made.signal(
            "NI-DAQmx-102.card",
            100,
            numbers[::10] // 10 + 7,
            noise(len(numbers) // 10, 2),
            ELECTRODES,
            numbers[::10] / 1000,
        )
    recording, told = imported(tmp_path / "ephys", "neo", tmp_path)
    assert ticks(recording["Rhythm_Data"]) == np.concatenate(list(parts.values())).tolist()
    assert "starts again 1 time" in told and len(recording["segments"]) == 3

    command("ca3-export", recording.path, "--to", "nwb", "-o", tmp_path / "out")
    with NWBHDF5IO(next((tmp_path / "out").glob("*/*.nwb"))) as io:
        nwb = io.read()
        series, pulses = nwb.acquisition["Rhythm_Data"], nwb.intervals["Rhythm_Data_ttl1"]["start_time"][:]
        times = series.get_timestamps()[:]
        assert np.all(np.diff(times) > 0)
        assert_allclose(pulses, times[[700, 2200, 3200]], atol=1e-9)
        assert_allclose(nwb.acquisition["card"].get_timestamps()[:], times[::10], atol=1e-6)


def test_open_ephys_0_5(tmp_path):
    made, name, numbers = OpenEphys(tmp_path / "ephys/experiment1/recording1"), "Rhythm_FPGA-100.0", np.r_[50:90, 95:99]
    made.signal(name, 1000, numbers, noise(len(numbers), 2), ELECTRODES)
    made.edges(name, 1000, np.array([60, 70]), np.array([2, -2]))
    for old, new in (
        ("timestamps", "synchronized_timestamps"),
        ("sample_numbers", "timestamps"),
        ("states", "channel_states"),
    ):
        for file in list(made.folder.rglob(f"{old}.npy")):
            file.rename(file.with_stem(new))
    rigs.save(made.folder / "events" / name / "TTL", channels=np.array([2, 2], np.uint16))
    structure = made.folder / "structure.oebin"
    structure.write_text(structure.read_text().replace('"stream_name": "0", ', ""))
    recording, _ = imported(tmp_path / "ephys", "neo", tmp_path)
    assert ticks(recording[name]) == numbers.tolist() and ticks(recording[f"{name}_ttl2"]) == [[60, 70]]


def test_a_folder_of_open_ephys_sessions_is_a_batch(tmp_path):
    for count, day in enumerate(["monday", "tuesday"], 1):
        made = OpenEphys(tmp_path / "days" / day / "Record Node 101/experiment1/recording1")
        made.signal(BOARD, 1000, np.arange(10 * count), noise(10 * count, 2), ELECTRODES)
    command("ca3-import", tmp_path / "days", "--from", "neo", "-o", tmp_path / "out")
    assert [len(ca3.open(tmp_path / f"out/{day}.ca3")["Rhythm_Data"]) for day in ("monday", "tuesday")] == [10, 20]


def test_open_ephys_after_a_crash(tmp_path):
    made, numbers = recording_in(tmp_path), 500 + np.arange(100)
    made.signal(BOARD, 1000, numbers, noise(100, 2), ELECTRODES)
    path = made.folder / "continuous" / BOARD / "sample_numbers.npy"
    path.write_bytes(path.read_bytes().replace(b"(100,)", b"(0,)  ")[:-80])
    recording, told = imported(tmp_path / "ephys", "neo", tmp_path)
    assert ticks(recording["Rhythm_Data"]) == numbers.tolist() and "fewer sample numbers" in told


@pytest.mark.parametrize("is_synchronised", [True, False])
def test_open_ephys_streams_have_their_own_clocks(is_synchronised, tmp_path):
    made, fast, slow, card = recording_in(tmp_path), np.arange(36000), np.arange(3000), np.arange(700, 12000)
    true = 0.25 + card / 1000 * (1 - 80e-6)
    made.signal("Neuropix-PXI-100.ProbeA-AP", 3000, fast, noise(len(fast), 2), ELECTRODES, 4 + fast / 3000)
    made.signal("Neuropix-PXI-100.ProbeA-LFP", 250, slow, noise(len(slow), 2), ELECTRODES, 4 + slow / 250)
    common = 4 + true if is_synchronised else np.full(len(card), -1.0)
    made.signal("NI-DAQmx-102.PXIe-6341", 1000, card, noise(len(card), 1), {"AI0": (3e-4, "V")}, common)
    made.edges("NI-DAQmx-102.PXIe-6341", 1000, card[[5000, 5100]], np.array([2, -2]))
    recording, told = imported(tmp_path / "ephys", "neo", tmp_path)
    assert recording["ProbeA-AP"].clock == recording["ProbeA-LFP"].clock != recording["PXIe-6341"].clock
    expected = true if is_synchronised else card / 1000
    assert_allclose(seconds(recording["PXIe-6341"]), expected, atol=1e-6, rtol=0)
    assert_allclose(seconds(recording["PXIe-6341_ttl2"]), expected[5000], atol=1e-6, rtol=0)
    assert ("did not synchronise" in told) != is_synchronised


def test_legacy_open_ephys_has_no_zeros_in_its_pauses(tmp_path):
    folder, stamps, values = tmp_path / "old", 2048 + 1024 * np.array([0, 1, 2, 50, 51]), noise(5120, 3)
    folder.mkdir()
    for at, (name, gain) in enumerate({"CH1": 0.195, "CH2": 0.195, "ADC1": 1.5e-4}.items()):
        rigs.legacy_continuous(folder / f"100_{name}.continuous", stamps, values[:, at], gain)
    events = [(3000, 0, 3, 100, 1, 0, 0), (3001, 0, 5, 100, 1, 0, 0), (3300, 0, 3, 100, 0, 0, 0)]
    (folder / "all_channels.events").write_bytes(
        rigs.legacy_header() + np.array(events, "i8,i2,u1,u1,u1,u1,u2").tobytes()
    )
    (folder / "messages.events").write_text("77 Software time: 77@1000000Hz\n4000 lever\n")
    spikes = np.zeros(3, "u1,i8,i8,(6,)u2,(3,)u1,(2,)f4,u2,(40,)u2,f4,u2,u2")
    spikes["f1"], spikes["f3"], spikes["f7"], spikes["f8"] = [2100, 2200, 2300], [0, 1, 40, 7, 0, 0], 32768 + 10, 5000
    (folder / "SE0.spikes").write_bytes(rigs.legacy_header("header.num_channels = 1;") + spikes.tobytes())
    recording, _ = imported(folder, "neo", tmp_path)
    assert ticks(recording["CH"]) == (stamps[:, None] + np.arange(1024)).ravel().tolist()
    assert_allclose(recording["CH"][:].physical("data"), values[:, :2] * 0.195)
    assert channels(recording["ADC"])["ADC1"][1] == "V"
    assert ticks(recording["ttl1"]) == [[3000, 3300]] and list(recording["messages"][:]["label"]) == ["lever"]
    assert_allclose(seconds(recording["spikes/SE0_7"]), np.array([2100, 2200, 2300]) / 30000, atol=1e-9)
    assert_allclose(recording["spikes/SE0_7"][:].physical("waveform"), 2, atol=1e-3)


@pytest.mark.parametrize("sync", ["digital", "analog", None])
def test_spikeglx_links_its_devices_by_the_sync_wave(sync, tmp_path):
    """The card runs 300 ppm slower than it says, and its file starts 4 ms after the probe's."""
    rate, first, count, folder = 30000.271, 600_000, 240_000, tmp_path / "run_g0"
    probe_times = (first + np.arange(count)) / rate
    card_times = probe_times[0] + 0.004 + np.arange(79_000) / 10_000 * (1 + 300e-6)
    probe, card = noise(count, 3), noise(len(card_times), 2)
    probe[:, 2] = 64 * (probe_times % 1 > 0.5)
    wave = card_times % 1 > 0.5
    card[:, 0], card[:, 1] = 20000 * wave, 8 * wave * (sync == "digital")
    card[3000:3100, 1] |= np.int16(-32768)
    meta, gains = rigs.neuropixels([500, 500, 1000] * 128, "2,0,1"), np.array([500, 1000])
    path = folder / "run_g0_imec0/run_g0_t0.imec0.ap.bin"
    rigs.spikeglx(path, str(rate), first, probe, ["AP0", "AP2", "SY0"], **meta)
    slow, names = probe[::12], ["LF0", "LF2", "SY0"]
    rigs.spikeglx(path.with_name("run_g0_t0.imec0.lf.bin"), f"{rate / 12:.9f}", first // 12, slow, names, **meta)
    settings = dict(
        snsMnMaXaDw="0,0,1,1", niMNGain=200, niMAGain=1, niAiRangeMax=5, niXDChans1="0:15", syncNiThresh=1.1
    )
    settings |= dict(syncNiChanType=1, syncNiChan=0) if sync == "analog" else dict(syncNiChanType=0, syncNiChan=3)
    rigs.spikeglx(folder / "run_g0_t0.nidq.bin", "10000", 190_000, card, ["XA0", "XD0"], **settings)
    recording, told = imported(folder, "neo", tmp_path)

    ap = recording["imec0.ap"]
    assert ap.rate == Fraction("30000.271") and ap.units == {"data": "uV"}
    assert_array_equal(ap[:]["data"], probe[:, :2])
    assert_allclose(ap[:].physical("data"), probe[:, :2] * 0.6 / 512 / gains * 1e6)
    times, physical = as_neo_reads(rawio.SpikeGLXRawIO(folder), 0)
    assert_allclose(seconds(ap), times, atol=1e-9, rtol=0)
    assert_allclose(ap[:].physical("data")[:, 0], physical[:, 0])
    assert_allclose(recording["imec0.lf"][:].physical("data"), slow[:, :2] * 0.6 / 512 / 250 * 1e6)
    assert_allclose(seconds(recording["imec0.lf"]), probe_times[::12], atol=1e-8, rtol=0)
    assert_allclose(seconds(recording["imec0_sync"]), [first / rate, *(20.5 + np.arange(8))], atol=1 / rate, rtol=0)
    assert_allclose(channels(recording["nidq"])["XA0"][0], card[:, 0] / 32768 * 5)
    assert ticks(recording["nidq_XD15"]) == [[193_000, 193_100]]
    error = np.abs(seconds(recording["nidq"]) - card_times).max()
    assert error < 2e-4 if sync else ("share no sync pulse" in told and error < 0.01)


def test_intan_files_of_one_session_are_joined(tmp_path):
    folder, stamps, values = tmp_path / "mouse", np.r_[256:768, 1024:1536], noise(1024, 2).astype(int) + 32768
    auxiliary, digital = np.arange(256), np.zeros(1024, int)
    digital[100:200], digital[600:610] = 8, 9
    folder.mkdir()
    for name, half in ("m_240501_093000", slice(512)), ("m_240501_093100", slice(512, None)):
        slow = auxiliary[:128] if half.stop else auxiliary[128:]
        rigs.intan(folder / f"{name}.rhd", stamps[half], values[half], slow, digital[half])
    assert ticks(imported(folder / "m_240501_093100.rhd", "neo", tmp_path)[0]["amplifier"]) == stamps[512:].tolist()
    alone, _ = imported(folder / "m_240501_093000.rhd", "neo", tmp_path, "following=False")
    assert ticks(alone["amplifier"]) == stamps[:512].tolist()
    assert "true or false" in imported(folder / "m_240501_093000.rhd", "neo", tmp_path, "following=no", code=1)[1]
    recording, _ = imported(folder / "m_240501_093000.rhd", "neo", tmp_path, "following=true")
    amplifier = recording["amplifier"]
    assert ticks(amplifier) == stamps.tolist() and ticks(recording["auxiliary"]) == stamps[::4].tolist()
    assert (amplifier.rate, recording["auxiliary"].rate) == (20000, 5000)
    assert_allclose(amplifier[:].physical("data"), (values - 32768) * 0.195, atol=1e-9)
    _, physical = as_neo_reads(rawio.IntanRawIO(folder / "m_240501_093000.rhd"), 0)
    assert_allclose(amplifier[:512].physical("data"), physical, atol=1e-9)
    assert ticks(recording["DIGITAL-IN-03"]) == [[356, 456], [1112, 1122]]
    assert ticks(recording["DIGITAL-IN-00"]) == [[1112, 1122]]


def test_blackrock_goes_through_neo_as_it_is(tmp_path):
    values = noise(300, 2)
    rigs.blackrock(tmp_path / "utah.ns2", {45: values[:200], 90_015: values[200:]})
    recording, _ = imported(tmp_path / "utah.ns2", "neo", tmp_path)
    assert recording["nsx2"].rate == 1000 and recording["nsx2"].units == {"data": "uV"}
    assert_allclose(recording["nsx2"][:].physical("data"), values / 4)
    assert_allclose(seconds(recording["nsx2"]), np.r_[1.5:201, 3000.5:3100] / 1000, atol=1e-9)


def test_blackrock_samples_keep_their_ptp_times(tmp_path):
    values, stamps = noise(300, 2), 1_714_555_800 * 10**9 + np.arange(300) * 1_000_050
    rigs.blackrock(tmp_path / "hub.ns2", dict(zip(stamps.tolist(), values[:, None], strict=True)), ptp=True)
    recording, _ = imported(tmp_path / "hub.ns2", "neo", tmp_path)
    assert_array_equal(recording["nsx2"][:]["data"], values)
    assert np.abs(ticks(recording["nsx2"]) - stamps).max() < 500


def test_any_readers_blocks_events_epochs_and_waveforms(path):
    with ca3.Writer(path) as writer, pytest.warns(UserWarning, match="starts again"):
        Device(ExampleRawIO, path.with_suffix(".fake"), {}).copy(Streams(writer))
    recording, raw = ca3.open(path), ExampleRawIO("a.fake")
    raw.parse_header()
    parts = [(block, segment) for block in range(2) for segment in range(raw.segment_count(block))]
    events, epochs = (recording[name] for name in recording if name.startswith("events/"))
    for index, stream in enumerate([events, epochs]):
        stamps, lengths, labels = zip(*(raw.get_event_timestamps(*part, index) for part in parts), strict=True)
        assert_allclose(
            ticks(stream) if stream is events else np.array(ticks(stream))[:, 0], np.concatenate(stamps) * 1e9
        )
        assert list(stream[:]["label"]) == list(np.concatenate(labels))
    assert_allclose(np.diff(ticks(epochs))[:, 0], np.concatenate(lengths) * 1e9)
    spikes = np.concatenate([raw.rescale_spike_timestamp(raw.get_spike_timestamps(*part, 0)) for part in parts])
    assert_allclose(ticks(recording["spikes/unit0"]), spikes * 1e9)
    assert recording["spikes/unit0"].fields["waveform"].shape == (1, 50)


def test_each_sorted_unit_is_a_stream(tmp_path):
    times, units = np.array([[10], [30], [45000]], np.uint64), np.array([4, 9, 4])
    rigs.save(tmp_path / "sorted", spike_times=times, spike_templates=units)
    (tmp_path / "sorted/params.py").write_text("sample_rate = 30000.0\n")
    (tmp_path / "sorted/cluster_group.tsv").write_text("cluster_id\tgroup\n4\tgood\n9\tmua\n")
    recording, _ = imported(tmp_path / "sorted", "neo", tmp_path)
    assert list(recording) == ["spikes/unit_4", "spikes/unit_9"]
    assert ticks(recording["spikes/unit_4"]) == [333_333, 1_500_000_000]
    assert ["group", "good"] in recording["spikes/unit_4"].descriptor["metadata"]


def test_a_reader_can_be_named_and_given_arguments(tmp_path):
    values, path = noise(50, 3), tmp_path / "flat.xyz"
    values.tofile(path)
    assert "reader=NAME" in imported(path, "neo", tmp_path, code=1)[1]
    assert "no reader 'spam'" in imported(path, "neo", tmp_path, "reader=spam", code=1)[1]
    assert "flat.xyz" in imported(path, "neo", tmp_path, "reader=intan", code=1)[1]
    recording, _ = imported(path, "neo", tmp_path, "reader=RawBinarySignal", "nb_channel=3", "sampling_rate=250")
    [signal] = recording.streams.values()
    assert signal.rate == 250
    assert_array_equal(signal[:]["data"], values)
