use ca3_core::testing::random_recording;
use ca3_core::{Recording, Select};
use ca3_format::{Error, Importer};

use super::*;

#[test]
fn random_recordings_keep_their_hash_and_give_finite_rows() {
    let mut exported = 0;
    for seed in 0..40 {
        let export = match export(&[&random_recording(seed).unwrap()], json!({})) {
            Err(Error::Unfit(problem)) if problem.contains("no samples") => continue,
            Err(Error::Timesync(_)) => continue,
            other => other.unwrap(),
        };
        for name in export.json("stats.json").as_object().unwrap().keys() {
            assert!(
                export.column(0, name).iter().all(|value| value.is_finite()),
                "seed {seed}, {name}"
            );
        }
        exported += 1;
    }
    assert!(exported >= 25, "only {exported} were exported");
}

#[test]
fn another_recordings_rows_are_caught() {
    let exports = [2.0, 2.5].map(|value| {
        let mut recording = recording();
        add_scalar(&mut recording, "arm", &[1.0, value, 3.0]);
        export(&[&recording], json!({"state": ["arm"]})).unwrap()
    });
    std::fs::copy(exports[1].data_file(0), exports[0].data_file(0)).unwrap();
    let edited =
        Exported::open(&LeRobot, exports[0].folder.path(), exports[0].manifests[0].clone())
            .unwrap();
    let problem = edited.verify_rows(false).unwrap_err().to_string();
    let expected = "file-000.parquet: feature \"observation.state\" (stream \"arm\"), row 1: found 2.5, but the recording gives 2.0";
    assert!(problem.ends_with(expected), "{problem}");
}

#[test]
fn the_rows_alone_give_real_times_and_absence_and_the_same_rows_again() {
    let mut recording = recording();
    add_scalar(&mut recording, "clock", &[0.0; 8]);
    let times: Vec<_> = ticks([0, 2, 4, 6, 8]).iter().map(|tick| tick - 7).collect();
    let values = floats(&[1.0, 2.0, 3.0, f64::NAN, 5.0, 6.0, 7.0, 8.0, 9.0, 10.0], &[2]);
    add(
        &mut recording,
        "/arm",
        vec![vector("q", &["a", "b"])],
        Batch::new(times.clone(), vec![values]),
    );
    let first = export(&[&recording], json!({"state": ["/arm", "clock"]})).unwrap();

    let mut restored = MemoryRecording::default();
    let entries = Importer::open(&LeRobot, first.folder.path(), &Default::default()).unwrap();
    let notes = entries[0].read(&mut restored, first.folder.path()).unwrap();
    assert!(notes.warnings[0].contains("unverified"));
    let arm = restored
        .read_batch(restored.catalog().stream_index("/arm").unwrap(), 0..9, Select::All)
        .unwrap();
    assert_eq!(arm.ticks.values()[..], times);
    assert_eq!(arm.codes(0)[..6], [0, 0, 0, 1, 0, 0]);

    let second = export(&[&restored], json!({})).unwrap();
    for name in ["observation.state", "ca3.valid.arm", "ca3.time_ns.arm"] {
        assert_eq!(second.column(0, name), first.column(0, name), "{name}");
    }
}
