//! Clocks that step with no sync pair to show it, and disorder that only looks so.

use super::*;

fn times_of(recording: &dyn Recording, alignment: &Alignment, stream: usize) -> Vec<i64> {
    let batch = recording.read_batch(stream, 0..u64::MAX, Select::Timing).unwrap();
    alignment.reference_times(stream, 0, &batch)
}

fn worst_error(times: &[i64], truth: &[i64]) -> i64 {
    times.iter().zip(truth).map(|(time, truth)| (time - truth).abs()).max().unwrap()
}

/// What a clock reads that steps by each amount just after each time.
fn stepped(truth: &[i64], steps: &[(i64, i64)]) -> Vec<i64> {
    let passed =
        |time: i64| steps.iter().filter(|step| time > step.0).map(|step| step.1).sum::<i64>();
    truth.iter().map(|&time| time + passed(time)).collect()
}

#[test]
fn steps_back_of_any_size_are_undone_in_every_stream_of_the_clock() {
    for (seed, size) in (0..).zip([15, 40, 300, 950, 4000, 15_000, 3_600_000].map(|ms| ms * MS)) {
        for (jitter, count) in [(0, 1), (0, 2), (MS / 5, 1), (MS / 5, 2)] {
            let steps = &[(10_004 * MS, -size), (22_304 * MS, -size / 3 * 4)][..count];
            let truths = [(30.0, 900), (100.0, 3000), (0.5, 15)]
                .map(|(hertz, count)| jittered(even(0, hertz, count), jitter, seed + count as u64));
            let mut recording = recording();
            add_camera(&mut recording, "cam", &stepped(&truths[0], steps));
            add_signal(&mut recording, "arm", &stepped(&truths[1], steps));
            add_signal(&mut recording, "slow", &stepped(&truths[2], steps));
            let marks = ms(&[1000, 3000, 16_000, 29_000]);
            add_events(&mut recording, "marks", "host", &stepped(&marks, steps));

            let (alignment, case) = (align(&recording), format!("{size} {jitter} {count}"));
            assert_eq!(shown(&alignment, 0), (0..900).collect::<Vec<_>>(), "{case}");
            assert_eq!(doubts(&alignment), ["clock-step"], "{case}");
            for (stream, truth) in truths.iter().chain([&marks]).enumerate() {
                let error = worst_error(&times_of(&recording, &alignment, stream), truth);
                // A mark within the stretch that the clock covers twice could be on either side.
                let is_open = stream == 3 && count == 2 && size == 15 * SECOND;
                assert!(error <= 10 + 8 * jitter || is_open, "{case}: {error} in {stream}");
            }
        }
    }
}

#[test]
fn a_step_of_one_device_leaves_the_others_where_they_are() {
    let (truth, marks) = (even(0, 30.0, 600), ms(&[2000, 17_000]));
    let mut recording = recording();
    add_camera(&mut recording, "cam", &stepped(&truth, &[(10 * SECOND, -300 * MS)]));
    add_signal(&mut recording, "arm", &even(0, 100.0, 2000));
    add_events(&mut recording, "marks", "host", &marks);
    let alignment = align(&recording);
    assert!(worst_error(&times_of(&recording, &alignment, 0), &truth) < 5);
    assert!(["arm", "marks"].iter().all(|&name| alignment.plan().streams[name].shifts.is_empty()));
    let uncertainty = |row| alignment.uncertainty(0, &alignment.matched(0, row).unwrap());
    assert_eq!((uncertainty(0), uncertainty(400), alignment.plan().version), (Some(0), None, 2));

    let kept = align_with(&recording, json!({"keep-steps": true}));
    assert_eq!((kept.plan().version, doubts(&kept)), (1, vec!["mixed-times"]));
}

#[test]
fn a_linked_clock_follows_a_step_of_the_reference() {
    let (truth, steps) = (even(0, 50.0, 1500), [(12_345 * MS, -700 * MS)]);
    let mut recording = recording();
    let mut clock = Clock::against("device", "host");
    let instants = even(0, 1.0, 31);
    let pairs = instants.iter().zip(stepped(&instants, &steps));
    clock.pairs = pairs.map(|(time, host)| SyncPair::new(EPOCH + time, host)).collect();
    recording.add_clock(clock).unwrap();
    add_signal(&mut recording, "arm", &stepped(&truth, &steps));
    add(&mut recording, signal("imu", "device"), &even(EPOCH, 50.0, 1500));
    let alignment = align(&recording);
    assert_eq!(
        [0, 1].map(|stream| times_of(&recording, &alignment, stream)),
        [truth.clone(), truth]
    );
}

#[test]
fn takes_that_each_count_from_zero_become_runs() {
    let mut recording = recording();
    add_camera(&mut recording, "cam", &[90, 60, 120].map(|n| even(0, 30.0, n)).concat());
    add_signal(&mut recording, "arm", &[330, 200, 400].map(|n| even(0, 100.0, n)).concat());
    let alignment = align(&recording);
    assert_eq!(alignment.runs(), [0..90, 90..150, 150..270]);
    assert_eq!([0, 90, 150].map(|row| shown(&alignment, 1)[row]), [0, 330, 530]);
}

#[test]
fn a_stretch_with_wrong_stamps_is_put_back_alone() {
    let truth = even(0, 100.0, 2000);
    for size in [700 * MS, -700 * MS] {
        let mut recording = recording();
        add_signal(
            &mut recording,
            "arm",
            &stepped(&truth, &[(5 * SECOND, size), (9 * SECOND, -size)]),
        );
        assert_eq!(times_of(&recording, &align(&recording), 0), truth);
    }
}

#[test]
fn samples_that_were_only_stored_out_of_order_keep_their_times() {
    let times = even(0, 100.0, 1000);
    let mut recording = recording();
    let late = [&times[..100], &times[111..131], &times[100..111], &times[131..]].concat();
    add_signal(&mut recording, "late block", &late);
    let two_publishers =
        times.iter().zip([0, 80 * MS].iter().cycle()).map(|(time, lag)| time - lag);
    add_signal(&mut recording, "two publishers", &two_publishers.collect::<Vec<_>>());
    for (name, sigma) in [("jitter", 3 * MS), ("much jitter", 30 * MS)] {
        add_signal(&mut recording, name, &jittered(times.clone(), sigma, 1));
    }
    add_events(&mut recording, "by label", "host", &[&times[..500], &times[..500]].concat());
    assert_eq!(doubts(&align(&recording)), [""; 0]);

    let twice = [&times[..500], &times[450..]].concat();
    let values = Arc::new(Float64Array::from_iter_values(twice.iter().map(|&time| time as f64)));
    let stream = recording.add_stream(signal("sent twice", "host")).unwrap();
    recording.append(stream, &Batch::new(twice, vec![values])).unwrap();
    assert_eq!(align(&recording).plan().version, 1);
}

#[test]
fn a_few_wild_stamps_are_put_back_between_their_neighbours() {
    let truth = jittered(even(EPOCH, 100.0, 1000), MS / 5, 1);
    for error in [-3004 * MS, -503 * MS, -47 * MS, 503 * MS] {
        let edge = if error < 0 { 998..1000 } else { 0..2 };
        for strays in [500..501, 500..502, 500..504, edge] {
            let mut stamps = truth.clone();
            stamps[strays.clone()].iter_mut().for_each(|stamp| *stamp += error);
            let mut recording = recording();
            add_signal(&mut recording, "arm", &stamps);
            let alignment = align(&recording);
            let worst = worst_error(&times_of(&recording, &alignment, 0), &truth);
            assert!(worst < MS, "{error} at {strays:?}: {worst}");
            assert_eq!(doubts(&alignment), ["stray-times"], "{error} at {strays:?}");
        }
    }
}

#[test]
fn single_samples_that_were_stored_elsewhere_are_no_strays() {
    let changes: [fn(&mut Vec<i64>); 5] = [
        |times| times.swap(100, 700),
        |times| times[100..700].rotate_left(1),
        |times| times[100..].rotate_left(1),
        |times| times.rotate_right(1),
        |times| times.push(times[500]),
    ];
    for (case, change) in changes.into_iter().enumerate() {
        let (mut times, mut recording) = (even(0, 100.0, 1000), recording());
        change(&mut times);
        add_signal(&mut recording, "arm", &times);
        assert_eq!(align(&recording).plan().version, 1, "{case}");
    }
}

#[test]
fn times_that_stand_still_are_named() {
    let truth = even(0, 100.0, 2000);
    for (from, to) in [(1000, 1100), (1500, 2000)] {
        let (mut stamps, mut recording) = (truth.clone(), recording());
        stamps[from..to].fill(truth[from]);
        add_camera(&mut recording, "cam", &even(0, 30.0, 600));
        add_signal(&mut recording, "arm", &stamps);
        assert!(doubts(&align(&recording)).contains(&"stuck-times"), "{from}");
    }
}

#[test]
fn steps_too_many_to_undo_are_named() {
    let steps: Vec<_> = (1..13).map(|n| (n * 1504 * MS, -100 * MS)).collect();
    let mut recording = recording();
    add_signal(&mut recording, "arm", &stepped(&even(0, 100.0, 2000), &steps));
    assert_eq!(doubts(&align(&recording)), ["mixed-times"]);
}

#[test]
fn a_stream_in_bursts_does_not_measure_the_step() {
    let (truth, steps) = (even(0, 30.0, 600), [(10_004 * MS, -950 * MS)]);
    let bursts: Vec<_> = (0..2000).map(|n| n / 5 * 50 * MS).collect();
    let mut recording = recording();
    add_camera(&mut recording, "cam", &stepped(&truth, &steps));
    add_signal(&mut recording, "arm", &stepped(&bursts, &steps));
    assert!(worst_error(&times_of(&recording, &align(&recording), 0), &truth) < 5);
}

fn logged(stamps: Vec<i64>, log_times: Vec<i64>) -> MemoryRecording {
    let mut recording = recording();
    let mut stream = Stream::signal("arm", "host", Ratio::NANOSECOND, vec![]);
    let clock = Some("host".into());
    stream.times.push(TimeColumn::new("log_time", TimeKind::I64, Ratio::NANOSECOND, clock));
    recording.add_stream(stream).unwrap();
    let batch = Batch::new(stamps, vec![]).with_times(vec![Arc::new(Int64Array::from(log_times))]);
    recording.append(0, &batch).unwrap();
    recording
}

#[test]
fn log_times_tell_which_side_of_a_step_is_right() {
    for hertz in [2.0, 100.0] {
        let truth = even(EPOCH, hertz, 20 * hertz as usize);
        let arrivals = jittered(even(EPOCH + 4 * MS, hertz, truth.len()), MS, 1);
        let at = EPOCH + 7 * SECOND;
        let cases =
            [(0, 100), (0, -100), (0, 5000), (0, -5000), (800, -800), (-3_600_000, 3_600_000)];
        for (before, step) in cases.map(|(before, step)| (before * MS, step * MS)) {
            let recording = logged(stepped(&truth, &[(0, before), (at, step)]), arrivals.clone());
            let alignment = align(&recording);
            assert_eq!(times_of(&recording, &alignment, 0), truth, "{hertz} {before} {step}");
            assert_eq!(doubts(&alignment), ["clock-step"]);
        }
    }
}

#[test]
fn a_step_of_stamps_and_log_times_alike_is_one_doubt() {
    let (truth, steps) = (even(EPOCH, 100.0, 1000), [(EPOCH + 5004 * MS, -953 * MS)]);
    let arrivals = stepped(&even(EPOCH + MS, 100.0, 1000), &steps);
    let recording = logged(stepped(&truth, &steps), arrivals);
    let alignment = align(&recording);
    assert_eq!(
        (times_of(&recording, &alignment, 0), doubts(&alignment)),
        (truth, vec!["clock-step"])
    );
}

#[test]
fn stamps_in_whole_seconds_are_no_steps() {
    let truth = even(0, 100.0, 1000);
    let recording = logged(truth.iter().map(|time| time / SECOND * SECOND).collect(), truth);
    assert_eq!(doubts(&align(&recording)), ["coarse-times"]);
}

#[test]
fn stalls_and_losses_of_the_transport_are_no_steps() {
    let truth = even(0, 100.0, 2000);
    let stalled =
        |time: &i64| MS + if (5 * SECOND..7 * SECOND).contains(time) { 7 * SECOND } else { *time };
    let held_up = logged(truth.clone(), truth.iter().map(stalled).collect());
    let kept = [&truth[..500], &truth[700..]].concat();
    let lost = logged(kept.clone(), kept.iter().map(|time| time + MS).collect());
    for recording in [held_up, lost] {
        assert_eq!(doubts(&align(&recording)), [""; 0]);
    }
}

#[test]
fn a_leap_ahead_is_doubted_unless_lost_samples_explain_it() {
    let truths = [even(0, 30.0, 600), even(0, 100.0, 2000)].map(|it| jittered(it, MS / 5, 1));
    let rig = |change: &dyn Fn(usize, &[i64]) -> Vec<i64>| {
        let mut recording = recording();
        add_camera(&mut recording, "cam", &change(0, &truths[0]));
        add_signal(&mut recording, "arm", &change(1, &truths[1]));
        recording
    };
    let leap = |times: &[i64], size| stepped(times, &[(10_004 * MS, size)]);
    let all = rig(&|_, times| leap(times, 950 * MS));
    assert_eq!(doubts(&align(&all)), ["clock-leap"]);
    assert_eq!(doubts(&align_with(&all, json!({"max-gap": "855ms"}))), [""; 0]);
    for (leaping, size) in [(0, 950 * MS), (1, 500 * MS), (1, 3600 * SECOND)] {
        let one = rig(&|stream, times| leap(times, if stream == leaping { size } else { 0 }));
        assert_eq!(doubts(&align(&one)), ["clock-leap"], "{leaping} {size}");
    }
    for losing in [0..1, 1..2, 0..2] {
        let lost = rig(&|stream, times| {
            let is_lost = |time| losing.contains(&stream) && (9004 * MS..9954 * MS).contains(&time);
            times.iter().copied().filter(|&time| !is_lost(time)).collect()
        });
        assert_eq!(doubts(&align(&lost)), [""; 0], "{losing:?}");
    }
}
