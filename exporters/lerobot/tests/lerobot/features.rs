use arrow_array::{BooleanArray, Int16Array, StringArray, StructArray};
use ca3_core::Unit;

use super::*;

fn arm(joints: &[&str], positions: &[f64]) -> MemoryRecording {
    let mut recording = recording();
    let width = [joints.len() as u32];
    let rows = (positions.len() / joints.len()) as i64;
    let velocities: Vec<_> = positions.iter().map(|position| -position).collect();
    let batch =
        Batch::new(ticks(0..rows), vec![floats(positions, &width), floats(&velocities, &width)]);
    add(
        &mut recording,
        "/joint_states",
        vec![vector("position", joints), vector("velocity", joints)],
        batch,
    );
    recording
}

#[test]
fn state_joins_fields_and_the_rest_stays_an_observation() {
    let mut recording = arm(&["hip", "knee"], &[1.0, 2.0, 3.0, 4.0]);
    add_scalar(&mut recording, "grip", &[8.0, 9.0]);
    let export = export(
        &[&recording],
        json!({"state": ["grip", "/joint_states.position"], "action": ["grip"]}),
    )
    .unwrap();
    assert_eq!(export.column(0, "observation.state"), [8.0, 1.0, 2.0, 9.0, 3.0, 4.0]);
    assert_eq!(
        export.feature("observation.state")["names"],
        json!(["grip.x", "joint_states.hip", "joint_states.knee"])
    );
    assert_eq!(export.column(0, "action"), [8.0, 9.0]);
    assert_eq!(export.column(0, "observation.joint_states"), [-1.0, -2.0, -3.0, -4.0]);
    assert_eq!(export.feature("ca3.valid.joint_states")["shape"], json!([4]));
    assert_eq!(export.feature("observation.grip"), Json::Null);
}

#[test]
fn an_unknown_field_is_named_with_the_known() {
    let problem =
        failure(export(&[&arm(&["a"], &[1.0, 2.0])], json!({"state": ["/joint_states.effort"]})));
    assert!(problem.contains("--state") && problem.contains("position, velocity"), "{problem}");
}

#[test]
fn elements_are_matched_by_name_across_recordings() {
    let (one, swapped) =
        (arm(&["a", "b"], &[1.0, 2.0, 1.0, 2.0]), arm(&["b", "a"], &[20.0, 10.0, 20.0, 10.0]));
    let settings = json!({"state": ["/joint_states.position"]});
    let both = export(&[&one, &swapped], settings.clone()).unwrap();
    assert_eq!(both.column(1, "observation.state"), [10.0, 20.0, 10.0, 20.0]);
    assert_eq!(both.column(1, "index"), [2.0, 3.0]);
    let problem = failure(export(&[&one, &arm(&["a", "c"], &[0.0; 4])], settings));
    assert!(problem.contains("\"r1\"") && problem.contains("[\"a\", \"c\"]"), "{problem}");
}

#[test]
fn another_rate_or_stream_does_not_fit() {
    let (mut one, mut slow, mut more) = (recording(), recording(), recording());
    add_scalar(&mut one, "a", &[0.0; 9]);
    let batch = Batch::new(ticks((0..9).map(|row| 2 * row)), vec![floats(&[0.0; 9], &[])]);
    add(&mut slow, "a", vec![Field::new("x", Scalar::F64)], batch);
    assert!(failure(export(&[&one, &slow], json!({}))).contains("--fps 10"));
    add_scalar(&mut more, "a", &[0.0; 9]);
    add_scalar(&mut more, "b", &[0.0; 9]);
    assert!(failure(export(&[&one, &more], json!({}))).contains("it adds the stream \"b\""));
}

#[test]
fn names_are_legal_and_distinct() {
    let mut recording = recording();
    for (value, name) in
        ["a/b", "a_b", "/image/stats", "state", "action", "index"].into_iter().enumerate()
    {
        add_scalar(&mut recording, name, &[value as f64; 2]);
    }
    let export = export(&[&recording], json!({})).unwrap();
    let features = [
        "observation.a_b_2",
        "observation.a_b",
        "observation.img_stats",
        "observation.state",
        "action",
        "observation.index",
    ];
    assert_eq!(features.map(|name| export.column(0, name)[0]), [0.0, 1.0, 2.0, 3.0, 4.0, 5.0]);
    let all = export.json("info.json")["features"].as_object().unwrap().clone();
    assert!(all.keys().all(|name| !name.contains('/') && !name.contains("image")), "{all:?}");
}

#[test]
fn values_are_physical_and_what_is_no_number_is_named() {
    let mut recording = recording();
    let mut counts = Field::new("counts", Scalar::I16).with_unit(Unit::ucum("N"));
    (counts.conversion, counts.offset) = (vec![0.5], vec![1.0]);
    let members = vec![Field::new("x", Scalar::F64), Field::new("frame", Type::Text)];
    let texts = Arc::new(StringArray::from(vec!["a", "b"])) as ArrayRef;
    let pose =
        StructArray::try_from(vec![("x", floats(&[7.0, 8.0], &[])), ("frame", texts)]).unwrap();
    let batch =
        Batch::new(ticks(0..2), vec![Arc::new(Int16Array::from(vec![2, 4])), Arc::new(pose)]);
    add(&mut recording, "s", vec![counts, Field::new("pose", Type::Struct(members))], batch);
    let done = Batch::new(ticks(0..2), vec![Arc::new(BooleanArray::from(vec![false, true]))]);
    add(&mut recording, "next.done", vec![Field::new("done", Scalar::Bool)], done);
    let export = export(&[&recording], json!({})).unwrap();
    assert_eq!(export.column(0, "observation.s"), [2.0, 7.0, 3.0, 8.0]);
    assert_eq!(export.feature("observation.s")["names"], json!(["counts", "pose.x"]));
    assert_eq!(export.feature("next.done")["dtype"], "bool");
    assert!(export.warnings.contains("s.pose.frame (text)"), "{}", export.warnings);
}

#[test]
fn windows_of_all_recordings_get_one_width() {
    let with_samples = |times: Vec<i64>| {
        let mut recording = recording();
        add_scalar(&mut recording, "slow", &[0.0; 3]);
        let values: Vec<_> = (1..=times.len()).map(|sample| sample as f64).collect();
        let batch = Batch::new(
            times.iter().map(|ms| ms * 1_000_000).collect::<Vec<_>>(),
            vec![floats(&values, &[])],
        );
        add(&mut recording, "fast", vec![Field::new("x", Scalar::F64)], batch);
        recording
    };
    let (sparse, dense) = (
        with_samples((0..5).map(|at| at * 50).collect()),
        with_samples((0..9).map(|at| at * 25).collect()),
    );
    let timesync = json!({"reference": "slow", "align": {"fast": "window"}});
    let export = export_aligned(&[&sparse, &dense], json!({"on-gap": "error"}), timesync).unwrap();
    assert_eq!(
        export.column(0, "observation.fast"),
        [1., 1., 1., 1., 1., 2., 3., 3., 3., 3., 4., 5., 5., 5., 5.]
    );
    assert_eq!(
        export.column(0, "ca3.valid.fast"),
        [1., 0., 0., 0., 0., 1., 1., 0., 0., 0., 1., 1., 0., 0., 0.]
    );
    assert_eq!(export.column(1, "observation.fast")[5..10], [3., 4., 5., 6., 6.]);
}

#[test]
fn a_missing_task_is_warned_about() {
    let mut recording = MemoryRecording::default();
    recording.add_clock(Clock::reference("host")).unwrap();
    add_scalar(&mut recording, "state", &[1.0, 2.0]);
    assert!(export(&[&recording], json!({})).unwrap().warnings.contains("\"unspecified task\""));
    assert!(!export(&[&recording], json!({"task": "wave"})).unwrap().warnings.contains("task"));
}
