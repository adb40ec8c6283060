//! Recordings of every shape come back from their file alone.

#![allow(clippy::unwrap_used)]

use std::path::Path;

use ca3_archive::Exported;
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
fn channels_are_split_where_one_series_cannot_scale_them() {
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

    assert_eq!(scale(&file, "acquisition/rig.eeg.Fz"), ("volts".into(), 1e-3, 0.0));
    assert_eq!(numbers(&file, "acquisition/rig.eeg.Fz/channel_conversion"), [1.0, 3.0, 4.0]);
    assert_eq!(scale(&file, "acquisition/rig.eeg.Cz"), ("volts".into(), 2e-3, 0.5));
    assert_eq!(numbers(&file, "acquisition/rig.eeg.Cz/electrodes"), [3.0]);
    let x = numbers(&file, "general/extracellular_ephys/electrodes/x");
    assert_eq!(x.iter().map(|x| x.round()).collect::<Vec<_>>(), [1e3, 3e3, 4e3, 2e3]);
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
