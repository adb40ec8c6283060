use ca3_timesync::{Error, Spacing};

use super::*;

fn filming(times: &[i64]) -> MemoryRecording {
    let mut recording = recording();
    add_camera(&mut recording, "cam", times);
    recording
}

#[test]
fn ntsc_is_never_floored_nor_confused_with_thirty() {
    for (hertz, name) in [(30_000.0 / 1001.0, "30000/1001"), (30.0, "30")] {
        for seed in 0..20 {
            let mut times = jittered(even(EPOCH, hertz, 300), 2 * MS, seed);
            times.drain(100..103);
            let in_whole_ms: Vec<_> = times.iter().map(|time| time / MS * MS).collect();
            for times in [times, in_whole_ms] {
                let alignment = align(&filming(&times));
                assert_eq!(
                    (alignment.rate().to_string(), alignment.row_count()),
                    (name.into(), 300)
                );
            }
        }
    }
}

#[test]
fn a_drop_leaves_even_fillers_and_a_late_frame_none() {
    let times = ms(&[
        0, 100, 200, 390, 400, 500, 600, 903, 1000, 1100, 1200, 1300, 1400, 1500, 1600, 1700, 1800,
    ]);
    let alignment = align(&filming(&times));
    assert_eq!(alignment.row_times()[..10], ms(&[0, 100, 200, 390, 400, 500, 600, 701, 802, 903]));
    assert_eq!(shown(&alignment, 0)[..10], [0, 1, 2, 3, 4, 5, 6, -1, -1, 7]);
    assert_eq!(alignment.shown_frames(0)[..10], [0, 1, 2, 3, 4, 5, 6, 6, 6, 7]);
    assert_eq!(alignment.summary().filler_rows, 2);
}

#[test]
fn jitter_makes_no_fillers_and_hides_no_drop() {
    for seed in 0..10 {
        let random = &mut Random(seed + 100);
        let all = jittered(even(0, 30.0, 1800), 3 * MS, seed);
        let kept: Vec<_> = (0..1800).filter(|n| n % 1799 == 0 || uniform(random) > 0.02).collect();
        let alignment = align(&filming(&kept.iter().map(|&n| all[n]).collect::<Vec<_>>()));
        let rows = (0..alignment.row_count()).filter(|&row| alignment.matched(0, row).is_some());
        assert_eq!(rows.collect::<Vec<_>>(), kept, "seed {seed}");
    }
}

#[test]
fn a_long_pause_ends_a_run() {
    let recording = filming(&[even(0, 30.0, 60), even(5 * SECOND, 30.0, 30)].concat());
    let alignment = align(&recording);
    assert_eq!(alignment.runs(), [0..60, 60..90]);
    assert_eq!(
        alignment.episodes().iter().map(|episode| episode.rows.len()).collect::<Vec<_>>(),
        [60, 30]
    );
    assert_eq!(
        [1980, 1990, 4980, 4990].map(|time| alignment.row_at(time * MS)),
        [Some(59), None, None, Some(60)]
    );
    for options in [json!({"max-gap": "4s"}), json!({"fps": 30})] {
        let bridged = align_with(&recording, options);
        assert_eq!(
            (bridged.runs().len(), bridged.row_count(), bridged.summary().streams[0].gaps),
            (1, 180, 90)
        );
    }
}

#[test]
fn a_grid_does_not_drift() {
    let alignment = align_with(&filming(&[EPOCH, EPOCH + 1001 * SECOND]), json!({"fps": 29.97}));
    assert_eq!(alignment.row_count(), 30_001);
    assert_eq!(
        [1, 30_000].map(|row| alignment.row_times()[row] - EPOCH),
        [33_366_667, 1001 * SECOND]
    );
}

#[test]
fn the_reference_is_a_camera_else_the_fastest_regular_signal_that_is_slow_enough() {
    let mut recording = recording();
    add_signal(&mut recording, "imu", &even(0, 1000.0, 3000));
    add_signal(&mut recording, "gripper", &ms(&[100, 1300, 2900]));
    let alignment = align(&recording);
    assert_eq!((alignment.plan().rows.reference.clone(), alignment.row_count()), (None, 90));
    assert!(notices(&alignment).contains("--align imu=mean"));

    let reference = |recording: &MemoryRecording| align(recording).summary().reference.unwrap();
    add_signal(&mut recording, "battery", &even(0, 5.0, 15));
    add_signal(&mut recording, "joints", &even(0, 250.0, 750));
    assert_eq!(reference(&recording), "joints");
    add_camera(&mut recording, "wrist", &even(0, 60.0, 180));
    add_camera(&mut recording, "top", &even(0, 15.0, 45));
    assert_eq!(reference(&recording), "top");
}

#[test]
fn a_camera_in_bursts_gets_a_grid_unless_it_is_dejittered() {
    let times: Vec<_> = (0..300).map(|n| n / 3 * 100 * MS + n % 3 * MS).collect();
    let recording = filming(&times);
    let alignment = align(&recording);
    assert_eq!(
        (alignment.plan().rows.spacing, alignment.rate().to_string()),
        (Spacing::UniformRuns, "30".into())
    );
    assert!(notices(&alignment).contains("too irregular"));

    let evened = align_with(&recording, json!({"dejitter": {"cam": true}}));
    assert_eq!(shown(&evened, 0), (0..300).collect::<Vec<_>>());
    assert_eq!(evened.rate().to_string(), "30");
    assert!(
        evened.row_times().windows(2).all(|both| (32 * MS..35 * MS).contains(&(both[1] - both[0])))
    );
    assert_eq!(evened.matched(0, 4).unwrap().time_ns, times[4]);
}

#[test]
fn spans_trim_or_extend_and_say_by_whom() {
    let mut recording = filming(&even(SECOND, 10.0, 30));
    add_signal(&mut recording, "early", &even(0, 100.0, 300));
    add_signal(&mut recording, "late", &even(1450 * MS, 100.0, 356));
    add_signal(&mut recording, "gripper", &ms(&[2000, 2700]));
    let ends = |span: &str| {
        let alignment = align_with(&recording, json!({"span": span}));
        let times = alignment.row_times();
        assert!(times.windows(2).all(|both| both[1] - both[0] == 100 * MS));
        let summary = alignment.summary();
        let trims = [summary.trimmed_start, summary.trimmed_end];
        (
            times[0] / MS,
            times[times.len() - 1] / MS,
            trims.map(|trim| trim.map(|trim| (trim.duration_ns / MS, trim.by.unwrap()))),
        )
    };
    assert_eq!(
        ends("overlap"),
        (1500, 2900, [Some((1450, "late".into())), Some((2010, "early".into()))])
    );
    assert_eq!(
        ends("reference"),
        (1000, 3900, [Some((1000, "cam".into())), Some((1100, "cam".into()))])
    );
    assert_eq!(ends("all"), (0, 5000, [None, None]));
}

#[test]
fn streams_that_never_run_together_are_an_error_only_if_overlap_was_asked_for() {
    let mut recording = filming(&even(0, 10.0, 30));
    add_signal(&mut recording, "a", &even(0, 100.0, 100));
    add_signal(&mut recording, "b", &even(2 * SECOND, 100.0, 100));
    let error = try_align(&recording, json!({"span": "overlap"})).unwrap_err();
    assert!(matches!(error, Error::NoOverlap { starts, ends } if starts == "b" && ends == "a"));
    let alignment = Alignment::resolve(&recording, &Options::default(), Span::Overlap).unwrap();
    assert_eq!((alignment.plan().span, alignment.row_count()), (Span::Reference, 30));
    assert!(notices(&alignment).contains("not cut to an overlap"));
}

#[test]
fn a_stream_on_the_wrong_clock_is_reported_and_cuts_nothing() {
    let mut recording = filming(&even(EPOCH, 10.0, 30));
    add_signal(&mut recording, "empty", &[]);
    align(&recording).require_every_stream().unwrap();
    let uptime = add_signal(&mut recording, "uptime", &even(0, 100.0, 300));
    let alignment = align_with(&recording, json!({"span": "overlap"}));
    assert_eq!(alignment.row_count(), 30);
    assert!(
        alignment.summary().streams[uptime].meets_no_row
            && notices(&alignment).contains("wrong clock")
    );
    assert!(
        matches!(alignment.require_every_stream(), Err(Error::MeetsNoRow { stream }) if stream == "uptime")
    );
}

#[test]
fn a_stray_timestamp_is_named_where_it_would_make_empty_rows() {
    for stray in [0, EPOCH + 86_400 * SECOND] {
        let mut times = even(EPOCH, 100.0, 300);
        times[123] = stray;
        let mut recording = filming(&even(EPOCH, 30.0, 90));
        add_signal(&mut recording, "imu", &times);
        assert_eq!(align(&recording).row_count(), 90);
        for options in [
            json!({"span": "all"}),
            json!({"reference": "imu", "fps": 30}),
            json!({"reference": "imu", "max-gap": "999999h"}),
        ] {
            let error = try_align(&recording, options).unwrap_err();
            assert!(
                matches!(&error, Error::StrayTime { stream, sample: 123, .. } if stream == "imu"),
                "{error}"
            );
        }
    }
}

#[test]
fn episodes_are_half_open_and_cut_at_pauses() {
    let mut recording = filming(&[even(0, 10.0, 20), even(10 * SECOND, 10.0, 10)].concat());
    let takes = recording
        .add_stream(Stream::intervals("takes", "host", "1/1000".parse().unwrap(), vec![]))
        .unwrap();
    let ends = Arc::new(Int64Array::from(vec![500, 590, 10_250, 0]));
    let batch = Batch::new(vec![100, 510, 1500, 700], vec![]).with_times(vec![ends]);
    recording.append(takes, &batch).unwrap();
    let alignment = align_with(&recording, json!({"episodes": "takes"}));
    let episodes: Vec<_> =
        alignment.episodes().iter().map(|e| (e.rows.clone(), e.sample.unwrap())).collect();
    assert_eq!(episodes, [(1..5, 0), (15..20, 2), (20..23, 2)]);
    assert_eq!(alignment.summary().empty_episodes, [1, 3]);
    assert_eq!(alignment.reference_end_times(takes, 0, &batch), ms(&[500, 590, 10_250, 0]));
    assert!(!alignment.is_matched(takes));
}

#[test]
fn a_wrong_clock_shows_without_a_reference_too() {
    let mut recording = recording();
    add_signal(&mut recording, "force", &even(0, 500.0, 500));
    add_signal(&mut recording, "imu", &even(EPOCH, 1000.0, 1000));
    let alignment = Alignment::resolve(&recording, &Options::default(), Span::Overlap).unwrap();
    assert_eq!((alignment.row_times()[0], alignment.row_count()), (EPOCH, 30));
    assert!(
        matches!(alignment.require_every_stream(), Err(Error::MeetsNoRow { stream }) if stream == "force")
    );
}

#[test]
fn heavy_jitter_never_costs_the_reference_camera_a_frame() {
    for seed in 0..10 {
        let mut times = jittered(even(0, 30.0, 1800), 8 * MS, seed);
        times.sort_unstable();
        let alignment = align(&filming(&times));
        assert!(shown(&alignment, 0).into_iter().filter(|&frame| frame >= 0).eq(0..1800));
        assert!(alignment.rate().to_string() == "30" && alignment.summary().filler_rows <= 3);
    }
}
