//! Recordings of every shape come back from their file alone.

#![allow(clippy::unwrap_used)]

use std::path::Path;
use std::sync::Arc;

use arrow_array::Int16Array;
use ca3_archive::Exported;
use ca3_core::arrays::reshape;
use ca3_core::testing::{Random, random_recording};
use ca3_core::{
    Attribute, Batch, Clock, Field, MemoryRecording, Ratio, Recording, Role, Scalar, Sink, Stream,
    Type, Unit, Validity, content_hash,
};
use ca3_format::{ExportOptions, Job, Names, Source, View};
use ca3_hdf5_io::File;
use ca3_nwb::Nwb;
use ca3_timesync::{Alignment, Options, Span};
use serde_json::Value as Json;

/// Exports, verifies, and gives the file.
fn round_trip(recording: &dyn Recording, root: &Path) -> File {
    let alignment = Alignment::resolve(recording, &Options::default(), Span::Reference).unwrap();
    let (names, content) =
        (Names::of(recording.catalog()), ca3_archive::content_of(recording).unwrap());
    let source = Source::new("take", recording, &alignment, &names);
    let options = ExportOptions::default();
    Job::run(
        &Nwb,
        root,
        View::of(source, &Default::default()),
        &content,
        &options,
        (&Json::Null, &Json::Null),
    )
    .unwrap();
    let path = root.join("take/take.nwb");
    let exported = Exported::open_file(&Nwb, &path).unwrap().unwrap();
    exported.verify_content().unwrap();
    exported.verify_rows(false).unwrap();
    assert_eq!(exported.additions().unwrap(), Vec::<String>::new());
    assert_eq!(content_hash(&exported).unwrap(), content_hash(recording).unwrap());
    File::open(&path).unwrap()
}

fn signal(fields: Vec<Field>) -> MemoryRecording {
    let mut recording = MemoryRecording::default();
    recording.add_clock(Clock::reference("host")).unwrap();
    let stream = Stream::signal("rig", "host", "1/100".parse::<Ratio>().unwrap(), fields.clone());
    recording.add_stream(stream).unwrap();
    let (mut batch, mut random) =
        (Batch::new((0..40).collect::<Vec<i64>>(), Vec::new()), Random(7));
    for field in &fields {
        let (values, codes) = random.values(field, 40).unwrap();
        batch.values.push(values);
        batch.validity.push(field.validity.map(|_| codes.into()));
    }
    recording.append(0, &batch).unwrap();
    recording
}

fn scale(file: &File, series: &str) -> (String, f64, f64) {
    let data = file.dataset(&format!("{series}/data")).unwrap();
    let number = |name| data.number_attribute(name).unwrap().unwrap();
    (data.text_attribute("unit").unwrap().unwrap(), number("conversion"), number("offset"))
}

fn numbers(file: &File, path: &str) -> Vec<f64> {
    file.dataset(path).unwrap().value().unwrap().numbers().unwrap()
}

#[test]
fn random_recordings_come_back() {
    for seed in 0..60 {
        round_trip(&random_recording(seed).unwrap(), tempfile::tempdir().unwrap().path());
    }
}

#[test]
fn electrodes_stay_together_and_other_channels_are_split_by_their_scales() {
    let mut eeg = Field::new("eeg", Type::array(&[4], Scalar::I16))
        .with_unit(Unit::ucum("mV"))
        .with_element_names(["Fz", "Cz", "Pz", "Oz"])
        .with_validity(Validity::PerElement);
    (eeg.conversion, eeg.offset) = (vec![1.0, 2.0, 3.0, 4.0], vec![0.0, 500.0, 0.0, 0.0]);
    eeg.attributes =
        vec![Attribute::numbers("x", Some(Unit::ucum("mm")), vec![1.0, 2.0, 3.0, 4.0])];
    let mut force = Field::new("force", Type::array(&[3], Scalar::F32))
        .with_unit(Unit::ucum("N"))
        .with_validity(Validity::PerField);
    force.conversion = vec![2.0, 2.0, 8.0];
    let folder = tempfile::tempdir().unwrap();
    let file = round_trip(&signal(vec![eeg, force]), folder.path());

    assert_eq!(scale(&file, "acquisition/rig.eeg"), ("volts".into(), 1e-3, 0.0));
    assert_eq!(numbers(&file, "acquisition/rig.eeg/channel_conversion"), [1.0, 2.0, 3.0, 4.0]);
    let stored = numbers(&file, "processing/misc/rig.samples/eeg");
    let codes = numbers(&file, "processing/misc/rig.samples/eeg.validity");
    for (at, steps) in numbers(&file, "acquisition/rig.eeg/data").into_iter().enumerate() {
        let expected = stored[at] + if at % 4 == 1 { 250.0 } else { 0.0 };
        assert!(if (1.0..128.0).contains(&codes[at]) { steps.is_nan() } else { steps == expected });
    }
    let x = numbers(&file, "general/extracellular_ephys/electrodes/x");
    assert_eq!(x.iter().map(|x| x.round()).collect::<Vec<_>>(), [1e3, 2e3, 3e3, 4e3]);
    assert_eq!(scale(&file, "acquisition/rig.force.0"), ("N".into(), 2.0, 0.0));
    assert_eq!(scale(&file, "acquisition/rig.force.2"), ("N".into(), 8.0, 0.0));
}

#[test]
fn shapes_that_nwb_refuses_are_stored_in_ones_it_takes() {
    let deep = Field::new("deep", Type::array(&[2, 1, 3, 2], Scalar::F32));
    let position = |name, length| {
        let field = Field::new(name, Type::array(&[length], Scalar::F64));
        field.with_unit(Unit::ucum("m")).with_role(Role::Position)
    };
    let fields =
        vec![deep.with_validity(Validity::PerElement), position("tip", 3), position("hand", 6)];
    let folder = tempfile::tempdir().unwrap();
    let file = round_trip(&signal(fields), folder.path());
    assert_eq!(file.dataset("acquisition/rig.deep/data").unwrap().shape(), [40, 12]);
    assert_eq!(scale(&file, "processing/behavior/Position/rig.tip").0, "meters");
    assert_eq!(scale(&file, "acquisition/rig.hand").0, "m");
}

#[test]
fn a_stream_for_each_unit_gives_one_table_with_their_electrodes() {
    let probe = Field::new("data", Type::array(&[2], Scalar::I16)).with_unit(Unit::ucum("uV"));
    let mut recording = signal(vec![probe.with_element_names(["CH1", "CH2"])]);
    let units = [
        ("10", "CH1", 2.0, vec![9000, 3000]),
        ("9", "CH2", 0.5, vec![6000]),
        ("11", "CH1", 1.0, vec![]),
    ];
    for (unit, channel, gain, ticks) in units {
        let mut waveform = Field::new("waveform", Type::array(&[2], Scalar::I16));
        waveform.conversion = vec![gain];
        let tick = "1/30000".parse::<Ratio>().unwrap();
        let mut stream = Stream::events(format!("spikes/{unit}"), "host", tick, vec![waveform]);
        stream.metadata =
            vec![("channel".into(), channel.into()), ("snr".into(), gain.to_string())];
        let index = recording.add_stream(stream).unwrap();
        let shapes = Arc::new(Int16Array::from_iter_values(1..=2 * ticks.len() as i16));
        recording.append(index, &Batch::new(ticks, vec![reshape(shapes, &[2]).unwrap()])).unwrap();
    }
    let folder = tempfile::tempdir().unwrap();
    let file = round_trip(&recording, folder.path());
    assert_eq!(numbers(&file, "units/id"), [9.0, 10.0, 11.0]);
    assert_eq!(numbers(&file, "units/spike_times"), [0.2, 0.1, 0.3]);
    assert_eq!(numbers(&file, "units/spike_times_index"), [1.0, 3.0, 3.0]);
    assert_eq!(numbers(&file, "units/waveform"), [0.5, 1.0, 6.0, 8.0, 2.0, 4.0]);
    assert_eq!(numbers(&file, "units/snr"), [0.5, 2.0, 1.0]);
    assert_eq!(numbers(&file, "units/electrodes"), [1.0, 0.0, 0.0]);
    let resolution = file.dataset("units/spike_times").unwrap().number_attribute("resolution");
    assert_eq!(resolution.unwrap(), Some(1.0 / 30000.0));
}

#[test]
fn gaze_is_found_among_columns_and_channels() {
    let column = |name: &str| Field::new(name, Scalar::F32).with_unit(Unit::ucum("{pixel}"));
    let channels = Field::new("data", Type::array(&[3], Scalar::F32));
    let names = ["gaze origin x", "gaze origin y", "Gaze point X", "Gaze point Y", "x", "y"];
    let mut fields = names.map(column).to_vec();
    fields.push(channels.with_element_names(["LeftGazeY", "blink", "LeftGazeX"]));
    let folder = tempfile::tempdir().unwrap();
    let file = round_trip(&signal(fields), folder.path());
    let eyes = file.group("processing/behavior/EyeTracking").unwrap();
    assert_eq!(eyes.names().unwrap(), ["rig.gaze_point", "rig.left_gaze"]);
    let every = |path, step| {
        let all = numbers(&file, path).into_iter().skip(step - 1).step_by(step);
        all.filter(|number| !number.is_nan()).collect::<Vec<_>>()
    };
    let ys = every("processing/behavior/EyeTracking/rig.gaze_point/data", 2);
    assert_eq!(ys, every("acquisition/rig.Gaze point Y/data", 1));
}
