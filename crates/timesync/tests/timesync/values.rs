use arrow_array::{ArrayRef, Int16Array, StringArray};
use ca3_core::testing::random_recording;

use super::*;

/// The whole aligned view. Writing it to a recording proves that it fits its own description.
fn view(recording: &dyn Recording, alignment: &Alignment, stream: usize) -> Batch {
    let mut copy = MemoryRecording::default();
    copy.add_clock(Clock::reference(alignment.plan().clock.clone().unwrap())).unwrap();
    recording.catalog().frames.iter().for_each(|frame| copy.add_frame(frame.clone()).unwrap());
    copy.add_stream(alignment.aligned_stream(stream).unwrap()).unwrap();
    alignment.values(recording, stream).for_each(|batch| copy.append(0, &batch.unwrap()).unwrap());
    let batch = copy.read_batch(0, 0..u64::MAX, Select::All).unwrap();
    assert_eq!(batch.ticks.values()[..], alignment.row_times()[..]);
    batch
}

fn numbers(batch: &Batch, field: usize) -> Vec<f64> {
    arrays::numbers(&batch.values[field]).unwrap()
}

fn floats(values: &[f64], shape: &[u32]) -> ArrayRef {
    arrays::reshape(Arc::new(Float64Array::from(values.to_vec())), shape).unwrap()
}

/// A 10 Hz camera from time 0 beside one signal, aligned by `policy`.
fn aligned(rows: usize, fields: Vec<Field>, batch: Batch, policy: &str) -> Batch {
    let mut recording = recording();
    recording.add_stream(Stream::signal("a", "host", "1/1000".parse().unwrap(), fields)).unwrap();
    (0..batch.len())
        .step_by(2)
        .for_each(|start| recording.append(0, &batch.slice(start, 2)).unwrap());
    add_camera(&mut recording, "cam", &even(0, 10.0, rows));
    let options = json!({"align": {"a": policy}, "tolerance": {"a": "75ms"}});
    view(&recording, &align_with(&recording, options), 0)
}

#[test]
fn every_type_keeps_its_bits_under_nearest_and_fits_its_description_under_all() {
    for seed in 0..60 {
        let recording = random_recording(seed).unwrap();
        for (index, stream) in
            recording.catalog().streams.iter().enumerate().filter(|(_, s)| s.kind == Kind::Signal)
        {
            for policy in ["previous", "hold", "linear", "mean", "window"] {
                view(
                    &recording,
                    &align_with(&recording, json!({"align": {&stream.name: policy}, "fps": 70})),
                    index,
                );
            }
            let alignment = align(&recording);
            let rows = view(&recording, &alignment, index);
            for row in 0..rows.len() {
                let found = rows.slice(row, 1);
                let Some(matched) = alignment.matched(index, row) else {
                    assert!(
                        found
                            .validity
                            .iter()
                            .flatten()
                            .flat_map(|codes| codes.values())
                            .all(|&code| code == Reason::MISSING)
                    );
                    continue;
                };
                let source = recording
                    .read_batch(index, matched.sample..matched.sample + 1, Select::All)
                    .unwrap();
                for (n, field) in stream.fields.iter().enumerate() {
                    let [a, b] = [&found, &source]
                        .map(|batch| arrays::pack(&field.ty, &batch.values[n]).unwrap().values);
                    assert_eq!(a, b, "seed {seed}");
                    assert_eq!(
                        found.codes(n),
                        if field.validity.is_some() { source.codes(n) } else { &[0] }
                    );
                }
            }
        }
    }
}

#[test]
fn linear_never_crosses_an_absent_value_or_a_gap() {
    let pair = Field::new("xy", Type::array(&[2], Scalar::I16)).with_validity(Validity::PerElement);
    let xy =
        arrays::reshape(Arc::new(Int16Array::from(vec![0, 10, 100, 20, 200, 0, 900, 90])), &[2])
            .unwrap();
    let labels = Arc::new(StringArray::from(vec!["a", "b", "c", "d"]));
    let batch = Batch::new(vec![-25, 75, 175, 440], vec![xy, labels])
        .with_validity(0, vec![0, 0, 0, 0, 128, 3, 0, 0]);
    let rows = aligned(5, vec![pair, Field::new("label", Type::Text)], batch, "linear");
    assert_eq!(numbers(&rows, 0), [25.0, 12.5, 125.0, 20.0, 200.0, 0.0, 0.0, 0.0, 900.0, 90.0]);
    assert_eq!(rows.codes(0), [0, 0, 128, 0, 128, 3, 1, 1, 0, 0]);
    assert_eq!(rows.values[1].as_ref(), &StringArray::from(vec!["a", "b", "c", "", "d"]));
}

#[test]
fn quaternions_blend_the_short_way_and_stay_rotations() {
    let turn = |degrees: f64| {
        [0.0, 0.0, (degrees / 2.0).to_radians().sin(), (degrees / 2.0).to_radians().cos()]
    };
    for (policy, conversion, degrees) in
        [("linear", 1.0, 30.0), ("mean", 1.0, 60.0), ("linear", 0.001, 30.0)]
    {
        let mut field =
            Field::new("q", Type::array(&[4], Scalar::F64)).with_role(Role::QuaternionXyzw);
        field.conversion = vec![conversion];
        let stored =
            [turn(0.0).map(|c| c / conversion), turn(120.0).map(|c| -c / conversion)].concat();
        let rows =
            aligned(2, vec![field], Batch::new(vec![90, 130], vec![floats(&stored, &[4])]), policy);
        for (found, expected) in numbers(&rows, 0)[4..].iter().zip(turn(degrees)) {
            assert!((found * conversion - expected).abs() < 1e-12, "{policy}");
        }
    }
}

#[test]
fn mean_leaves_out_absent_values_and_falls_back_to_the_nearest() {
    let field = Field::new("x", Scalar::F64).with_validity(Validity::PerField);
    let batch = Batch::new(
        vec![40, -50, 0, 50, 149, 150, 360],
        vec![floats(&[1.0, 5.0, 0.0, 7.0, 8.0, 0.0, 4.0], &[])],
    );
    let rows = aligned(6, vec![field], batch.with_validity(0, vec![0, 0, 3, 0, 129, 2, 0]), "mean");
    assert_eq!(numbers(&rows, 0), [3.0, 7.5, 0.0, 4.0, 4.0, 0.0]);
    assert_eq!(rows.codes(0), [0, 129, 2, 0, 0, 1]);
}

#[test]
fn windows_hold_every_sample_exactly_once() {
    let mut recording = recording();
    let gaze = add_signal(&mut recording, "gaze", &jittered(even(3 * MS, 150.0, 1490), MS / 2, 2));
    add_camera(&mut recording, "cam", &jittered(even(0, 30.0, 299), MS / 2, 3));
    let alignment = align_with(&recording, json!({"align": {"gaze": "window"}}));
    assert_eq!(alignment.aligned_fields(gaze)[0].ty, Type::array(&[6], Scalar::F64));
    let rows = view(&recording, &alignment, gaze);
    let kept = numbers(&rows, 0).into_iter().zip(rows.codes(0)).filter(|(_, code)| **code == 0);
    assert!(kept.map(|(value, _)| value).eq((0..1490).map(f64::from)));
    let counts =
        rows.codes(0).chunks(6).map(|codes| codes.iter().take_while(|&&code| code == 0).count());
    let counts: std::collections::BTreeSet<_> = counts.skip(1).take(297).collect();
    assert_eq!(counts, [4, 5, 6].into());

    let wider = align_with(&recording, json!({"align": {"gaze": "window"}, "window": {"gaze": 8}}));
    assert_eq!(view(&recording, &wider, gaze).codes(0).len(), 299 * 8);
}

#[test]
fn batches_of_all_streams_are_cut_alike_even_when_time_runs_backward() {
    let mut recording = recording();
    let forward = add_signal(&mut recording, "forward", &even(0, 100.0, 10_000));
    let reversed: Vec<_> = even(0, 300.0, 30_000).into_iter().rev().collect();
    let backward = add_signal(&mut recording, "backward", &reversed);
    for policy in ["nearest", "mean"] {
        let alignment = align_with(&recording, json!({"align": {"backward": policy}}));
        let lengths = |stream| {
            alignment
                .values_in(&recording, stream, 7..9000)
                .map(|batch| batch.unwrap().len())
                .collect::<Vec<_>>()
        };
        assert_eq!([forward, backward].map(lengths), [[4096, 4096, 801]; 2]);
        let expected = (1..10_000).map(|row| f64::from(29_999 - 3 * row));
        assert!(
            numbers(&view(&recording, &alignment, backward), 0)[1..].iter().copied().eq(expected)
        );
    }
}

#[test]
fn large_values_make_small_batches() {
    let mut recording = recording();
    recording
        .add_stream(Stream::signal(
            "cloud",
            "host",
            Ratio::ONE,
            vec![Field::new("points", Type::Bytes)],
        ))
        .unwrap();
    let points = Arc::new(BinaryArray::from_iter_values([vec![0; 1_000_000]]));
    recording.append(0, &Batch::new(vec![0], vec![points])).unwrap();
    assert_eq!(align(&recording).batch_rows(), 16);
}
