use arrow_array::cast::AsArray;
use arrow_array::types::Int64Type;
use ca3_timesync::Error;

use super::*;

fn times_of(
    recording: &dyn Recording,
    alignment: &Alignment,
    stream: usize,
) -> (Vec<i64>, Vec<Option<i64>>) {
    let batch = recording.read_batch(stream, 0..u64::MAX, Select::Timing).unwrap();
    (alignment.reference_times(stream, 0, &batch), alignment.uncertainties(stream, 0, &batch))
}

fn link(recording: &mut MemoryRecording, name: &str, against: &str, pairs: &[(u32, i64, i64)]) {
    let mut clock = Clock::against(name, against);
    for &(segment, time, other) in pairs {
        clock.pairs.push(SyncPair::new(time, other));
        clock.pairs.last_mut().unwrap().segment = segment;
    }
    recording.add_clock(clock).unwrap();
}

#[test]
fn an_unlinked_clock_needs_the_users_word_even_for_events() {
    let mut recording = recording();
    recording.add_clock(Clock::unlinked("phone")).unwrap();
    add_camera(&mut recording, "cam", &even(0, 30.0, 30));
    add(&mut recording, signal("empty", "phone"), &[]);
    align(&recording);
    let taps = add_events(&mut recording, "taps", "phone", &[112 * MS]);

    let error = try_align(&recording, json!({})).unwrap_err();
    assert!(
        matches!(&error, Error::UnlinkedClock { stream, .. } if stream == "taps")
            && !error.is_usage()
    );
    let assumed = align_with(&recording, json!({"assume-synced": true}));
    assert_eq!(times_of(&recording, &assumed, taps), (vec![112 * MS], vec![None]));
    let shifted = align_with(&recording, json!({"offset": {"taps": "-12ms"}}));
    assert_eq!(times_of(&recording, &shifted, taps), (vec![100 * MS], vec![None]));
}

#[test]
fn a_recording_on_one_clock_needs_no_link() {
    let mut recording = recording();
    recording.add_clock(Clock::unlinked("phone")).unwrap();
    add(&mut recording, signal("a", "phone"), &even(0, 50.0, 20));
    add_events(&mut recording, "taps", "phone", &[5]);
    assert_eq!(align(&recording).plan().clock.as_deref(), Some("phone"));
}

#[test]
fn chained_clocks_add_their_offsets_and_variances() {
    let mut recording = recording();
    for (name, against, offset, asymmetry) in
        [("hub", "host", EPOCH, 3000.0), ("imu", "hub", 70, 4000.0)]
    {
        let mut clock = Clock::against(name, against);
        clock.pairs = (0..3).map(|n| SyncPair::new(n * SECOND, n * SECOND + offset)).collect();
        (clock.asymmetry_ns, clock.wander_ppm) = (Some(asymmetry), Some(0.0));
        recording.add_clock(clock).unwrap();
    }
    let imu = add(&mut recording, signal("imu", "imu"), &[SECOND]);
    let alignment = align(&recording);
    assert_eq!(
        times_of(&recording, &alignment, imu),
        (vec![EPOCH + SECOND + 70], vec![Some(5000)])
    );
    assert_eq!(alignment.matched(imu, 0).unwrap().capture_ns, SECOND);
}

#[test]
fn on_the_reference_clock_only_the_tick_is_uncertain() {
    let mut recording = recording();
    let mut stream = signal("coarse", "host");
    stream.tick = "1/1000".parse().unwrap();
    add(&mut recording, stream.clone(), &[7]);
    (stream.name, stream.nominal_times) = ("nominal".into(), true);
    add(&mut recording, stream, &[7]);
    let alignment = align(&recording);
    assert_eq!(times_of(&recording, &alignment, 0), (vec![7 * MS], vec![Some(288_675)]));
    assert_eq!(times_of(&recording, &alignment, 1).1, [None]);
}

#[test]
fn each_segment_has_its_own_fit_and_one_without_pairs_meets_no_row() {
    let mut recording = recording();
    link(&mut recording, "device", "host", &[(0, 0, 0), (0, SECOND, SECOND), (2, 0, 2 * SECOND)]);
    add_camera(&mut recording, "cam", &even(0, 10.0, 30));
    let device = recording.add_stream(signal("device", "device")).unwrap();
    for segment in 0..3 {
        recording.start_segment(device, segment).unwrap();
        append(&mut recording, device, &even(0, 10.0, 10));
    }
    let alignment = align(&recording);
    let expected: Vec<_> = (0..30).map(|n| if (10..20).contains(&n) { -1 } else { n }).collect();
    assert_eq!(shown(&alignment, device), expected);
    let (times, uncertainties) = times_of(&recording, &alignment, device);
    assert!(times.is_sorted() && times[20] == 2 * SECOND && uncertainties[15].is_none());
    assert!(notices(&alignment).contains("segment 1 of the clock \"device\" has no sync pair"));
}

#[test]
fn a_reset_of_the_only_clock_never_mixes_its_two_sides() {
    let mut recording = recording();
    let stream = add_signal(&mut recording, "a", &even(0, 10.0, 10));
    recording.start_segment(stream, 1).unwrap();
    append(&mut recording, stream, &even(3 * MS, 10.0, 10));
    let alignment = align(&recording);
    assert_eq!(shown(&alignment, stream), (0..20).collect::<Vec<_>>());
    assert_eq!(alignment.runs(), [0..10, 10..20]);
    assert_eq!(alignment.matched(stream, 10).unwrap().capture_ns, 3 * MS);
}

#[test]
fn a_step_that_shows_in_the_ticks_is_placed_to_the_sample() {
    for jump in [3 * SECOND, -3 * SECOND, -40 * SECOND] {
        let device = |time: i64| 50 * SECOND + time + if time > 30_900 * MS { jump } else { 0 };
        let mut recording = recording();
        let pairs: Vec<_> = (0..13).map(|n| (0, device(n * 5 * SECOND), n * 5 * SECOND)).collect();
        link(&mut recording, "device", "host", &pairs);
        let truth = even(0, 50.0, 3000);
        let ticks: Vec<_> = truth.iter().map(|&time| device(time)).collect();
        let imu = add(&mut recording, signal("imu", "device"), &ticks);
        let alignment = align(&recording);
        let (times, uncertainties) = times_of(&recording, &alignment, imu);
        assert_eq!(times, truth);
        assert!(uncertainties.iter().all(|uncertainty| uncertainty.unwrap() < MS));
        assert!(notices(&alignment).contains("steps by"));
    }
}

#[test]
fn another_time_column_can_stand_in_for_the_ticks() {
    let mut recording = recording();
    let mut stream = Stream::signal("a", "host", Ratio::NANOSECOND, vec![]);
    stream.times.push(TimeColumn::new("logged", TimeKind::F64, Ratio::ONE, Some("host".into())));
    recording.add_stream(stream).unwrap();
    let logged = Arc::new(Float64Array::from(vec![5.0, 5.1, 5.2]));
    recording.append(0, &Batch::new(vec![9, 9, 9], vec![]).with_times(vec![logged])).unwrap();

    let alignment = align_with(&recording, json!({"time": {"a": "logged"}}));
    assert_eq!(times_of(&recording, &alignment, 0).0, ms(&[5000, 5100, 5200]));
    let captured = table(&alignment)["a_capture_timestamp_ns"].as_primitive::<Int64Type>().clone();
    assert_eq!(captured.values()[..], alignment.row_times()[..]);
    let error = try_align(&recording, json!({"time": {"a": "log"}})).unwrap_err();
    assert!(error.is_usage() && error.to_string().contains("\"logged\""));
}

/// A host that restarts its count after 30 s, beside a device that runs on and is compared with it
/// every 2 s until `last_pair`.
fn restarted_host(last_pair: i64) -> (MemoryRecording, usize, usize) {
    let mut recording = recording();
    let pairs = (0..=last_pair / 2).map(|n| n * 2 * SECOND);
    let pairs: Vec<_> = pairs.map(|time| (0, EPOCH + time, time % (30 * SECOND))).collect();
    link(&mut recording, "device", "host", &pairs);
    let host = add_signal(&mut recording, "a", &even(0, 10.0, 300));
    recording.start_segment(host, 1).unwrap();
    append(&mut recording, host, &even(0, 10.0, 300));
    let device = add(&mut recording, signal("b", "device"), &even(EPOCH, 10.0, 600));
    (recording, host, device)
}

#[test]
fn linked_clocks_follow_a_reset_of_the_reference() {
    let (recording, host, device) = restarted_host(58);
    let alignment = align(&recording);
    assert_eq!(shown(&alignment, host), (0..600).collect::<Vec<_>>());
    assert_eq!(alignment.runs(), [0..300, 300..600]);
    // Between the pairs at 28 s and 30 s the side is not known, so a row there may be a gap.
    for (row, sample) in (0..).zip(shown(&alignment, device)) {
        assert!(sample == row || (sample == -1 && (280..300).contains(&row)), "{row}: {sample}");
    }
    assert!(!notices(&alignment).contains("mix samples"));
}

#[test]
fn a_reset_that_cannot_be_followed_is_named() {
    let expected = "\"a\" go back by 29.900 s at sample 300";
    assert!(notices(&align(&restarted_host(20).0)).contains(expected));

    let mut undeclared = recording();
    add_signal(&mut undeclared, "a", &[even(0, 10.0, 300), even(0, 10.0, 50)].concat());
    assert!(notices(&align(&undeclared)).contains(expected));
}

#[test]
fn disorder_that_sorting_repairs_is_not_taken_for_a_reset() {
    let mut recording = recording();
    let mut stray = even(0, 10.0, 300);
    stray[200] = 50 * MS;
    add_signal(&mut recording, "stray", &stray);
    add_signal(
        &mut recording,
        "reversed",
        &(0..15).map(|n| (28 - 2 * n) * SECOND).collect::<Vec<_>>(),
    );
    add_signal(
        &mut recording,
        "swapped",
        &[even(15 * SECOND, 10.0, 150), even(0, 10.0, 150)].concat(),
    );
    add_signal(&mut recording, "jittery", &jittered(even(0, 100.0, 3000), 20 * MS, 1));
    assert!(!notices(&align(&recording)).contains("go back"));
}

#[test]
fn times_too_coarse_for_their_samples_are_named() {
    let mut recording = recording();
    add_signal(&mut recording, "a", &(0..300).map(|n| n / 30 * SECOND).collect::<Vec<_>>());
    assert!(
        notices(&align(&recording)).contains("300 samples of \"a\" have only 10 different times")
    );
}
