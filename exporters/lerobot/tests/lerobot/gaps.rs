use ca3_core::{Reason, Validity};

use super::*;

/// Absent at first, then a true zero, a NaN, an infinity and a number beyond float32.
fn flawed() -> MemoryRecording {
    let mut recording = recording();
    let values = [0.0, 5.0, 0.0, f64::NAN, 7.0, f64::INFINITY, 1e300, 9.0];
    let codes = vec![Reason::MISSING, 0, 0, 0, Reason::CLIPPED, 0, 0, 0];
    let batch = Batch::new(ticks(0..8), vec![floats(&values, &[])]).with_validity(0, codes);
    add(
        &mut recording,
        "state",
        vec![Field::new("x", Scalar::F64).with_validity(Validity::PerField)],
        batch,
    );
    recording
}

#[test]
fn what_is_filled_in_is_flagged_and_not_counted() {
    let export = export(&[&flawed()], json!({})).unwrap();
    assert_eq!(export.column(0, "observation.state"), [5.0, 5.0, 0.0, 0.0, 7.0, 7.0, 7.0, 9.0]);
    assert_eq!(export.column(0, "ca3.valid.state"), [0.0, 1.0, 1.0, 0.0, 1.0, 0.0, 0.0, 1.0]);
    let stats = &export.json("stats.json")["observation.state"];
    assert_eq!(
        [&stats["count"], &stats["mean"], &stats["q50"]],
        [&json!([4]), &json!([5.25]), &json!([6.0])]
    );
    assert!(export.warnings.contains("4 of 8 rows of state"), "{}", export.warnings);
}

#[test]
fn previous_never_looks_ahead() {
    let export =
        export_aligned(&[&flawed()], json!({}), json!({"align": {"state": "previous"}})).unwrap();
    assert_eq!(export.column(0, "observation.state")[..2], [0.0, 5.0]);
}

#[test]
fn split_leaves_the_rows_out() {
    let export = export(&[&flawed()], json!({"on-gap": "split"})).unwrap();
    let column = |name| [0, 1, 2].map(|episode| export.column(episode, name));
    assert_eq!(column("observation.state"), [vec![5.0, 0.0], vec![7.0], vec![9.0]]);
    assert_eq!(column("ca3.row"), [vec![1.0, 2.0], vec![4.0], vec![7.0]]);
    assert_eq!(column("index"), [vec![0.0, 1.0], vec![2.0], vec![3.0]]);
}

#[test]
fn error_names_the_stream_and_the_row() {
    let problem = failure(export(&[&flawed()], json!({"on-gap": "error"})));
    assert!(problem.contains("state (x)") && problem.contains("row 0"), "{problem}");
}

#[test]
fn values_are_held_and_found_across_batches() {
    let mut recording = recording();
    let value = |row| if row == 9000 || row == 13_000 { row as f64 } else { f64::NAN };
    add_scalar(&mut recording, "state", &(0..20_000).map(value).collect::<Vec<_>>());
    add_scalar(&mut recording, "never", &[f64::NAN; 20_000]);
    let export = export(&[&recording], json!({})).unwrap();
    let expected: Vec<_> =
        (0..20_000).map(|row| if row < 13_000 { 9000.0 } else { 13_000.0 }).collect();
    assert!(export.column(0, "observation.state") == expected);
    assert!(export.column(0, "observation.never").iter().all(|&value| value == 0.0));
    assert_eq!(export.json("stats.json")["observation.never"]["count"], json!([0]));
}
