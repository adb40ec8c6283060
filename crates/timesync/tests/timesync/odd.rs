//! Recordings that are barely timelines at all. They must align, since all must round-trip.

use ca3_timesync::Error;

use super::*;

/// The rate and the number of rows for one stream, which must be the same under every span.
fn shape(add: fn(&mut MemoryRecording, &str, &[i64]) -> usize, times: &[i64]) -> (String, usize) {
    let mut recording = recording();
    add(&mut recording, "a", times);
    let shapes = ["overlap", "reference", "all"].map(|span| {
        let alignment = align_with(&recording, json!({"span": span}));
        alignment.require_every_stream().unwrap();
        assert_eq!(alignment.summary().rows, alignment.row_count() as u64);
        (alignment.rate().to_string(), alignment.row_count())
    });
    assert!(shapes.iter().all(|shape| shape == &shapes[0]));
    shapes[0].clone()
}

#[test]
fn nothing_gives_no_rows() {
    let alignment = align(&MemoryRecording::default());
    assert_eq!(
        (table(&alignment).num_columns(), alignment.row_at(0), alignment.runs().len()),
        (2, None, 0)
    );
    assert_eq!(
        [shape(add_signal, &[]), shape(add_camera, &[])],
        [("30".into(), 0), ("30".into(), 0)]
    );
}

#[test]
fn an_instant_gives_one_row_but_a_camera_keeps_its_frames() {
    assert_eq!(
        [shape(add_signal, &[7]).1, shape(add_camera, &[7]).1, shape(add_signal, &[7; 50]).1],
        [1; 3]
    );
    assert_eq!(shape(add_camera, &[7; 50]).1, 50);
    let log_times: Vec<_> = (0..6000).map(|n| EPOCH + n / 3).collect();
    assert_eq!(shape(add_signal, &log_times), ("30".into(), 1));
}

#[test]
fn events_alone_each_fall_in_a_row() {
    let mut recording = recording();
    let times =
        [EPOCH, EPOCH + 100 * MS, EPOCH + 1790 * MS, EPOCH + 2222 * MS, EPOCH + 86_400 * SECOND];
    add_events(&mut recording, "taps", "host", &times);
    let alignment = align(&recording);
    assert!(
        alignment.row_count() < 100 && times.iter().all(|&time| alignment.row_at(time).is_some())
    );
}

#[test]
fn years_of_quarter_hours_follow_the_data() {
    let mut times: Vec<_> = (0..70_000).map(|n| EPOCH + n * 900 * SECOND).collect();
    times.drain(30_000..40_000);
    times.drain(100..104);
    assert_eq!(shape(add_signal, &times), ("1/900".into(), 60_000));
}

#[test]
fn a_long_fast_stream_is_measured_from_excerpts() {
    let mut recording = recording();
    recording
        .add_stream(Stream::signal("audio", "host", "1/48000".parse().unwrap(), vec![]))
        .unwrap();
    recording.append(0, &Batch::new((0..480_000).collect::<Vec<_>>(), vec![])).unwrap();
    let alignment = align(&recording);
    assert_eq!(
        shown(&alignment, 0),
        (0..=300).map(|row| (row * 1600).min(479_999)).collect::<Vec<_>>()
    );
    assert!((alignment.summary().streams[0].rate_hz.unwrap() - 48_000.0).abs() < 0.01);
}

#[test]
fn times_beyond_64_bits_are_errors() {
    let mut wide = recording();
    add_signal(&mut wide, "a", &[i64::MIN, i64::MAX]);
    assert!(matches!(try_align(&wide, json!({})), Err(Error::SpanTooLong { .. })));

    let mut late = recording();
    add_signal(&mut late, "a", &even(i64::MAX - 900 * MS, 10.0, 10));
    assert_eq!(align(&late).row_at(i64::MAX), Some(9));
    let error = try_align(&late, json!({"offset": {"a": "1ns"}})).unwrap_err();
    assert!(matches!(error, Error::TimeOutOfRange { sample: 9, .. }));
}

#[test]
fn wild_times_and_pairs_never_overflow() {
    let landmarks =
        [i64::MIN, -(1 << 61), -1, 0, 0, 0, 1, SECOND, EPOCH, 1 << 61, 1 << 62, i64::MAX];
    let mut aligned = 0;
    for seed in 0..1500 {
        let random = &mut Random(seed);
        let wild = |random: &mut Random, count: usize| -> Vec<i64> {
            let (origin, step) =
                (random.pick(&landmarks), random.pick(&[0, 1, -7, 10 * MS, SECOND, 1 << 57]));
            let time = |n| {
                if random.below(12) == 0 {
                    random.pick(&landmarks)
                } else {
                    origin.saturating_add(n * step)
                }
            };
            (0..count as i64).map(time).collect()
        };
        let mut recording = recording();
        let mut clock = Clock::against("device", "host");
        let count = random.below(30);
        let pairs = wild(random, count).into_iter().zip(wild(random, count));
        clock.pairs = pairs.map(|(time, other)| SyncPair::new(time, other)).collect();
        recording.add_clock(clock).unwrap();
        for name in ["a", "b"].into_iter().take(1 + random.below(2)) {
            let (count, clock) = (random.below(12), random.pick(&["host", "host", "device"]));
            let stream = add(&mut recording, signal(name, clock), &wild(random, count));
            if random.below(4) == 0 {
                recording.start_segment(stream, 1).unwrap();
                append(&mut recording, stream, &wild(random, 3));
            }
        }
        let options = json!({
            "span": random.pick(&["overlap", "reference"]),
            "align": {"a": random.pick(&["nearest", "hold", "linear", "mean"])},
            "dejitter": {"a": random.below(4) == 0},
            "assume-synced": true,
        });
        if let Ok(alignment) = try_align(&recording, options) {
            assert!(
                alignment.row_times().is_sorted() && alignment.row_count() < 100_000,
                "seed {seed}"
            );
            assert_eq!(
                alignment.values(&recording, 0).map(|batch| batch.unwrap().len()).sum::<usize>(),
                alignment.row_count()
            );
            alignment.summary();
            aligned += 1;
        }
    }
    assert!(aligned > 500, "{aligned}");
}

#[test]
fn a_remedy_gives_a_name_with_a_space_as_one_word() {
    let mut recording = recording();
    add_camera(&mut recording, "camera", &even(0, 30.0, 60));
    add_signal(&mut recording, "left arm", &even(0, 1000.0, 2000));
    add_events(&mut recording, "Jo's $marks", "host", &[3600 * SECOND]);
    let notices = notices(&align(&recording));
    assert!(notices.contains("--align 'left arm'=mean"), "{notices}");
    assert!(notices.contains(r"--offset 'Jo'\''s $marks'=TIME"), "{notices}");

    recording.add_clock(Clock::against("watch", "host")).unwrap();
    add(&mut recording, signal("heart rate", "watch"), &[0]);
    let error = try_align(&recording, json!({})).unwrap_err().to_string();
    assert!(error.contains("--offset 'heart rate'=-12ms"), "{error}");
}
