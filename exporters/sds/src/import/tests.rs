use std::path::Path;

use ca3_core::{MemoryRecording, Recording, Scalar};
use ca3_format::{ImportOptions, Result};
use proptest::prelude::*;
use proptest::sample::Index;
use proptest::test_runner::RngSeed;
use serde_json::{Value as Json, json};

use crate::layout::array_record::{Chunk, Writer};
use crate::layout::record::{Record, Tensor};

fn record() -> Vec<u8> {
    let tensor = |scalar: Scalar, is_complex: bool, axes: Json| {
        let (axes, metadata) = (serde_json::from_value(axes).unwrap(), Default::default());
        let empty = Tensor { scalar, is_complex, axes, metadata, bytes: Default::default() };
        let size =
            empty.shape().iter().product::<usize>() * (scalar.size() << u8::from(is_complex));
        Tensor { bytes: vec![1; size].into(), ..empty }
    };
    let time = |coordinate: Json| json!({ "name": "time", "length": 3, "coordinate": coordinate });
    let channel = json!({ "name": "c", "length": 2, "coordinate": { "values": ["a", "b"] } });
    let even = time(json!({ "start": 10, "step": 0.25, "unit": "s" }));
    let referring = time(json!({ "reference": "at", "unit": "ms" }));
    let fields = [
        ("iq", tensor(Scalar::F32, true, json!([channel, even]))),
        ("at", tensor(Scalar::I16, false, json!([referring]))),
        ("on", tensor(Scalar::Bool, false, json!([referring, channel]))),
        ("gain", tensor(Scalar::F16, false, json!([channel]))),
    ];
    let fields = fields.map(|(name, tensor)| (name.to_owned(), tensor)).into();
    Record { id: "r".into(), scene_id: None, metadata: Default::default(), fields }
        .encode()
        .unwrap()
}

/// A record, its summary, and the three documents.
fn parts(data_path: &str) -> [Vec<u8>; 5] {
    let object = |path: &str, size: u64| json!({ "path": path, "stored_bytes": size });
    let counted = |mut json: Json| {
        let counts =
            [("first_ordinal", 0), ("record_count", 1), ("shard_count", 1), ("stored_bytes", 0)];
        counts.into_iter().for_each(|(key, count)| json[key] = count.into());
        json
    };
    let document = |format: &str, json: Json| {
        let mut json = counted(json);
        (json["format"], json["layout_version"]) =
            (json!(format!("signal-dataset.{format}")), json!("0.1"));
        json.to_string().into_bytes()
    };
    let shard = json!({ "data": object(data_path, 1 << 17), "metadata": object("about", 1 << 17) });
    let page = document("manifest", json!({ "shards": [counted(shard)] }));
    let entry = counted(json!({ "object": object("page", page.len() as u64) }));
    let snapshot = document("snapshot", json!({ "snapshot_id": "s", "manifests": [entry] }));
    let root = json!({
        "dataset_id": "d",
        "record_codec": { "name": "safetensors" },
        "shard_format": { "name": "array_record" },
        "snapshot": object("snapshot", snapshot.len() as u64),
    });
    [record(), br#"{"id":"r"}"#.into(), page, snapshot, document("dataset", root)]
}

fn save(folder: &Path, parts: &[Vec<u8>; 5]) {
    std::fs::create_dir_all(folder).unwrap();
    for (name, record) in ["data", "about"].iter().zip(parts) {
        let mut writer = Writer::create(folder.join(name)).unwrap();
        writer.push(&Chunk::compress(record).unwrap()).unwrap();
        writer.finish().unwrap();
    }
    for (name, bytes) in ["page", "snapshot", "root.json"].iter().zip(&parts[2..]) {
        std::fs::write(folder.join(name), bytes).unwrap();
    }
}

/// The number of samples in all streams.
fn import(folder: &Path) -> Result<u64> {
    let mut samples = 0;
    for entry in super::open(folder, &ImportOptions::default())? {
        let mut recording = MemoryRecording::default();
        entry.read(&mut recording, folder)?;
        let streams = 0..recording.catalog().streams.len();
        samples += streams.map(|stream| recording.sample_count(stream)).sum::<u64>();
    }
    Ok(samples)
}

#[test]
fn no_path_leads_outside_the_folder() {
    let folder = tempfile::tempdir().unwrap();
    let (inner, other) = (folder.path().join("inner"), folder.path().join("objects"));
    save(&other, &parts("data"));
    assert_eq!(import(&other).unwrap(), 7);
    let absolute = other.join("data").display().to_string();
    for path in ["../objects/data", &absolute, "/x/objects/../../objects/data", "/data"] {
        save(&inner, &parts(path));
        assert!(import(&inner).unwrap_err().to_string().contains("outside it"), "{path}");
    }
}

#[test]
fn a_page_that_is_listed_twice_is_refused() {
    let (folder, mut parts) = (tempfile::tempdir().unwrap(), parts("data"));
    let [mut snapshot, mut root] =
        [3, 4].map(|at| serde_json::from_slice::<Json>(&parts[at]).unwrap());
    snapshot["manifests"] = json!([snapshot["manifests"][0], snapshot["manifests"][0]]);
    parts[3] = snapshot.to_string().into();
    root["snapshot"]["stored_bytes"] = parts[3].len().into();
    parts[4] = root.to_string().into();
    save(folder.path(), &parts);
    assert!(import(folder.path()).unwrap_err().to_string().contains("page twice"));
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    /// Changing a digit keeps the JSON whole, and so reaches the checks behind the parser.
    #[test]
    fn a_damaged_dataset_imports_or_names_a_file(
        part in prop_oneof![3 => Just(0), 1 => 1..5_usize],
        digits in prop::collection::vec((any::<Index>(), b'0'..=b'9'), 1..3),
        byte in prop::option::weighted(0.3, any::<(Index, u8)>()),
    ) {
        let mut parts = parts("data");
        let bytes = &mut parts[part];
        let places: Vec<_> = (0..bytes.len()).filter(|&at| bytes[at].is_ascii_digit()).collect();
        for (place, digit) in digits.iter().filter(|_| !places.is_empty()) {
            bytes[*place.get(&places)] = *digit;
        }
        byte.iter().for_each(|(place, byte)| *place.get_mut(bytes) = *byte);
        let folder = tempfile::tempdir().unwrap();
        save(folder.path(), &parts);
        match import(folder.path()) {
            Ok(samples) => prop_assert!(samples <= 7),
            Err(error) => prop_assert!(error.to_string().contains(folder.path().to_str().unwrap())),
        }
    }
}
