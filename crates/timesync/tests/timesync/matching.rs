use arrow_array::cast::AsArray;
use arrow_array::types::{Float64Type, Int64Type};
use ca3_timesync::{Policy, Status};

use super::*;

#[test]
fn picking_policies_agree_with_a_plain_search() {
    for seed in 0..30 {
        let random = &mut Random(seed);
        let times: Vec<_> =
            (0..1 + random.below(60)).map(|_| random.below(200) as i64 * 10 * MS).collect();
        let mut recording = recording();
        add_camera(&mut recording, "cam", &even(0, 10.0, 20));
        let stream = add_signal(&mut recording, "a", &times);
        for (policy, tolerance) in [("nearest", 40 * MS), ("previous", 40 * MS), ("hold", i64::MAX)]
        {
            let mut options = json!({"align": {"a": policy}});
            if policy != "hold" {
                options["tolerance"] = json!({"a": "40ms"});
            }
            let alignment = align_with(&recording, options);
            let expected = alignment.row_times().iter().map(|row| {
                let near = (0..times.len()).filter(|&n| (times[n] - row).abs() <= tolerance);
                let best = match policy {
                    "nearest" => near.min_by_key(|&n| ((times[n] - row).abs(), times[n])),
                    _ => near.filter(|&n| times[n] <= *row).max_by_key(|&n| times[n]),
                };
                best.map_or(-1, |n| n as i64)
            });
            assert_eq!(
                shown(&alignment, stream),
                expected.collect::<Vec<_>>(),
                "{policy}, seed {seed}"
            );
        }
    }
}

#[test]
fn defaults_follow_the_periods_and_sparse_signals_are_held() {
    let mut recording = recording();
    add_camera(&mut recording, "cam", &even(0, 25.0, 250));
    add_signal(&mut recording, "fast", &even(0, 100.0, 1000));
    add_signal(&mut recording, "slow", &even(0, 1.0, 10));
    add_signal(&mut recording, "causal", &even(0, 10.0, 100));
    add_signal(&mut recording, "gripper", &ms(&[500, 2000, 3700, 5100]));
    add_signal(&mut recording, "static", &[0]);
    let mut declared = signal("declared", "host");
    declared.on_change = true;
    add(&mut recording, declared, &even(0, 100.0, 50));
    let alignment =
        align_with(&recording, json!({"align": {"causal": "previous"}, "span": "overlap"}));
    let chosen = |name: &str| {
        let plan = &alignment.plan().streams[name];
        (plan.policy.unwrap(), plan.tolerance_ns)
    };
    assert_eq!(chosen("fast"), (Policy::Nearest, Some(30 * MS)));
    assert_eq!(chosen("slow"), (Policy::Nearest, Some(750 * MS)));
    assert_eq!(chosen("causal"), (Policy::Previous, Some(150 * MS)));
    assert_eq!(["gripper", "static", "declared"].map(chosen), [(Policy::Hold, None); 3]);
    assert_eq!(alignment.row_count(), 226);
}

#[test]
fn a_free_running_camera_skips_little_more_than_it_must() {
    let (mut kept, mut nearest) = (0, 0);
    for seed in 0..5 {
        let times = jittered(even(0, 30.02, 9006), 2 * MS, seed);
        let mut recording = recording();
        add_camera(&mut recording, "a", &even(0, 30.0, 9000));
        let camera = add_camera(&mut recording, "b", &times);
        let signal = add_signal(&mut recording, "same times", &times);
        let summary = align(&recording).summary();
        assert_eq!(summary.streams[camera].gaps, 0);
        kept += summary.streams[camera].skips;
        nearest += summary.streams[signal].skips;
    }
    println!(
        "skips in 5 x 5 minutes, 30 unavoidable: {kept} with the stride, {nearest} by nearest"
    );
    assert!((30..=45).contains(&kept) && nearest > 20 * kept);
}

#[test]
fn a_faster_camera_keeps_its_stride_and_a_slower_one_takes_the_nearest() {
    let mut recording = recording();
    add_camera(&mut recording, "a", &even(0, 30.0, 300));
    let fast = add_camera(&mut recording, "fast", &jittered(even(-8 * MS, 60.0, 602), MS / 2, 1));
    let slow = add_camera(&mut recording, "slow", &even(MS, 20.0, 200));
    let alignment = align(&recording);
    assert!(shown(&alignment, fast).windows(2).all(|both| both[1] - both[0] == 2));
    assert_eq!(shown(&alignment, slow)[..7], [0, 1, 1, 2, 3, 3, 4]);
    assert_eq!(alignment.status(slow, 2), Status::Repeat);
}

#[test]
fn frames_are_numbered_in_presentation_order_without_hidden_ones() {
    let mut recording = recording();
    add_signal(&mut recording, "clock", &even(0, 10.0, 7));
    let mut stream = camera("cam");
    stream.times.push(TimeColumn::new("pts", TimeKind::I64, "1/10".parse().unwrap(), None));
    let cam = recording.add_stream(stream).unwrap();
    let pts = vec![1, 4, 2, 3, 5];
    let batch = packets(
        &ms(&[100, 400, 200, 300, 500]),
        pts.clone(),
        vec![true, false, false, false, false],
    );
    recording.append(cam, &batch.with_times(vec![Arc::new(Int64Array::from(pts))])).unwrap();
    let alignment = align_with(&recording, json!({"reference": "clock"}));
    assert_eq!(shown(&alignment, cam), [-1, -1, 0, 1, 2, 3, -1]);
    assert_eq!(alignment.shown_frames(cam), [0, 0, 0, 1, 2, 3, 3]);
    let matched = alignment.matched(cam, 4).unwrap();
    assert_eq!((matched.sample, matched.pts, matched.capture_ns), (1, 4, 400 * MS));
}

#[test]
fn the_table_names_the_sample_behind_every_row() {
    let mut recording = recording();
    let field = Field::new("x", Scalar::F64).with_validity(Validity::PerField);
    let gaze = recording
        .add_stream(Stream::signal("gaze", "host", "1/1000".parse().unwrap(), vec![field]))
        .unwrap();
    let batch =
        Batch::new(vec![1002, 1190, 1230], vec![Arc::new(Float64Array::from(vec![0.0, 0.0, 1.0]))]);
    recording
        .append(gaze, &batch.with_validity(0, vec![0, Reason::NOT_TRACKED, Reason::CLIPPED]))
        .unwrap();
    add_camera(&mut recording, "cam", &even(SECOND, 20.0, 7));
    add_events(&mut recording, "taps", "host", &[0]);
    let alignment =
        align_with(&recording, json!({"tolerance": {"gaze": "48ms"}, "offset": {"gaze": "1ms"}}));

    let (schema, mut batches) = alignment.table(&["g".into(), "c".into(), "t".into()]);
    let names: Vec<_> = schema.fields().iter().map(|field| field.name().as_str()).collect();
    let cam = "c_frame_number c_pts c_capture_timestamp_ns c_global_time c_offset_ns c_uncertainty_ns c_status";
    assert_eq!(names.join(" "), format!("row time_ns {cam} {}", cam.replace("c_", "g_")));
    let table = batches.next().unwrap().unwrap();
    let statuses: Vec<_> = table["g_status"].as_string::<i32>().iter().flatten().collect();
    assert_eq!(statuses, ["ok", "repeat", "gap", "absent", "absent", "ok", "gap"]);
    let cells = |row: usize| {
        let columns = [
            "row",
            "time_ns",
            "g_frame_number",
            "g_pts",
            "g_capture_timestamp_ns",
            "g_offset_ns",
            "g_uncertainty_ns",
        ];
        columns.map(|name| table[name].as_primitive::<Int64Type>().iter().nth(row).unwrap())
    };
    assert_eq!(cells(5), [5, 1250 * MS, 2, 228, 1230 * MS, -19 * MS, 288_675].map(Some));
    assert_eq!(cells(2), [Some(2), Some(1100 * MS), None, None, None, None, None]);
    assert_eq!(table["g_global_time"].as_primitive::<Float64Type>().value(5), 0.231);
    let summary = &alignment.summary().streams[gaze];
    assert_eq!(
        (summary.gaps, summary.repeats, summary.absent, summary.worst_offset_ns),
        (2, 2, 2, Some(47 * MS))
    );
}

#[test]
fn options_that_do_not_fit_are_usage_errors() {
    let mut recording = recording();
    add_camera(&mut recording, "cam", &even(0, 30.0, 9));
    add_events(&mut recording, "taps", "host", &[0]);
    let error = try_align(&recording, json!({"offset": {"imu": "1ms"}})).unwrap_err();
    assert!(error.is_usage() && error.to_string().ends_with(r#"the streams are "cam", "taps""#));
    for options in [
        json!({"reference": "taps"}),
        json!({"episodes": "cam"}),
        json!({"align": {"cam": "mean"}}),
        json!({"tolerance": {"cam": "-1ms"}}),
        json!({"max-gap": "0s"}),
    ] {
        assert!(try_align(&recording, options).unwrap_err().is_usage());
    }
    assert!(serde_json::from_value::<Options>(json!({"max_gap": "2s"})).is_err());
}
