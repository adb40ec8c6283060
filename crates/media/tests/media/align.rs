//! The ladder: what is copied, repeated, left out and re-encoded.

use ca3_media::*;

use crate::support::*;

/// Every frame twice or three times, from the middle of a GOP to the middle of another.
fn repeating() -> Vec<u64> {
    (5..54).flat_map(|frame| std::iter::repeat_n(frame, 2 + frame as usize % 2)).collect()
}

/// Seeded rows with repeats and skips, which must be right whatever the ladder makes of them.
fn any_rows_are_right(camera: &Camera) {
    for seed in 0..SEEDS {
        let frames = Dice(seed).rows(FRAMES, 8 + 20 * (seed % 3));
        let demands = [LOADER, Demands::PLAYER][seed as usize % 2];
        let record = camera.align(&frames, demands, &VideoOptions::default());
        if seed == 0 {
            camera.check_deep(&frames, &record).unwrap();
        }
    }
}

const SEEDS: u64 = 4;

const OPEN_H264: &str = "-c:v libx264 -bf 3 -g 18 -x264-params scenecut=0:b-adapt=0:open-gop=1";
const OPEN_HEVC: &str =
    "-c:v libx265 -preset ultrafast -x265-params keyint=18:scenecut=0:b-adapt=0:log-level=error";

fn repeats_need_no_encoder(source: &str) {
    let camera = Camera::new(source);
    let frames = repeating();
    let record = camera.align(&frames, LOADER, &options(VideoMode::Copy));
    assert_eq!(counts(&record), (49, frames.len() as u64 - 49, 0));
    let record = camera.align(&frames, Demands::PLAYER, &VideoOptions::default());
    // A player gets no lead-in, so the first GOP is encoded, unless it is one frame long.
    assert_eq!(record.reencoded > 0, record.longest_gop > 3);
    any_rows_are_right(&camera);
}

#[test]
fn h264_baseline() {
    repeats_need_no_encoder(BASELINE);
}

#[test]
fn h264_high() {
    repeats_need_no_encoder(HIGH);
}

#[test]
fn h264_with_b_frames() {
    repeats_need_no_encoder(HIGH_B);
}

#[test]
fn h264_with_a_deep_pyramid_in_ten_bits() {
    repeats_need_no_encoder(
        "-c:v libx264 -pix_fmt yuv420p10le -bf 7 -refs 2 -g 25 -x264-params scenecut=0:b-adapt=0",
    );
}

#[test]
fn h264_with_headers_and_delimiters_in_its_packets() {
    repeats_need_no_encoder(
        "-c:v libx264 -pix_fmt yuvj420p -bf 2 -g 20 -x264-params scenecut=0:repeat-headers=1:aud=1",
    );
}

#[test]
fn h264_of_keyframes_only() {
    repeats_need_no_encoder("-c:v libx264 -g 1");
}

#[test]
fn av1_with_low_delay() {
    repeats_need_no_encoder(AV1);
}

#[test]
fn av1_with_hidden_references() {
    repeats_need_no_encoder("-c:v libsvtav1 -preset 8 -g 20");
}

#[test]
fn hevc_is_patched_after_a_repeat() {
    let camera = Camera::new(HEVC);
    assert_eq!(counts(&camera.auto(&all_frames()[7..50])), (43, 0, 0));
    let mut frames = all_frames();
    frames.insert(35, 35);
    let record = camera.auto(&frames);
    assert!(record.copied >= 52 && record.reencoded > 0, "{record:?}");
    assert!(record.reason.unwrap().to_string().contains("frame 35 is repeated"));
    any_rows_are_right(&camera);
}

#[test]
fn streams_that_take_the_next_rung() {
    for source in [
        "-c:v libx264 -g 20 -x264-params scenecut=0:interlaced=1",
        "-c:v libx264 -g 20 -qp 0",
        "-c:v libx264 -g 20 -bf 0 -x264-params intra-refresh=1",
        "-c:v libvpx-vp9 -g 20 -deadline realtime",
        "-c:v mpeg4 -g 20 -bf 2 -q 3",
    ] {
        any_rows_are_right(&Camera::new(source));
    }
}

#[test]
fn open_gops_are_copied_for_players_only() {
    for source in [OPEN_H264, OPEN_HEVC] {
        let camera = Camera::new(source);
        let record = camera.auto(&all_frames()[25..]);
        assert!(record.reencoded == 35 && record.reason.unwrap().to_string().contains("open GOP"));
        assert_eq!(camera.for_player(&all_frames()).copied, FRAMES);
        assert_eq!(
            camera.align(&all_frames()[25..], Demands::PLAYER, &options(VideoMode::Copy)).copied,
            35
        );
        any_rows_are_right(&camera);
    }
}

#[test]
fn hevc_is_copied_from_its_next_open_keyframe_on() {
    let camera = Camera::new(OPEN_HEVC);
    for (first, encoded) in [(1, 17), (17, 1), (18, 0), (25, 11), (35, 1)] {
        let frames = &all_frames()[first..];
        let record = camera.for_player(frames);
        assert_eq!(counts(&record), (frames.len() as u64 - encoded, 0, encoded), "from {first}");
        camera.check_deep(frames, &record).unwrap();
    }
}

#[test]
fn a_player_gets_the_partial_gops_encoded() {
    let camera = Camera::new(HIGH_B);
    for (frames, expected, reason) in [
        (23..60, (20, 0, 17), "it starts between keyframes"),
        (20..47, (25, 0, 2), "it ends among B-frames"),
        (23..30, (0, 0, 7), "it starts between keyframes"),
    ] {
        let frames = &all_frames()[frames];
        let record = camera.for_player(frames);
        assert_eq!(
            (counts(&record), record.reason.as_ref().unwrap().to_string()),
            (expected, reason.into())
        );
        camera.check_deep(frames, &record).unwrap();
    }
}

#[test]
fn a_skip_costs_only_the_rest_of_its_gop() {
    let camera = Camera::new(HIGH);
    assert_eq!(counts(&camera.auto(&without(&[18, 19, 59]))), (57, 0, 0));
    let record = camera.auto(&without(&[5, 52]));
    assert_eq!(counts(&record), (37, 0, 21));
    assert_eq!(record.reason.unwrap().to_string(), "frame 5 is skipped, and others depend on it");
    assert_eq!(counts(&camera.auto(&without(&[20]))), (40, 0, 19));

    let error = camera.write(&[&without(&[5])], LOADER, &options(VideoMode::Copy)).unwrap_err();
    assert!(error.to_string().contains("cam cannot be copied: frame 5 is skipped"), "{error}");
}

#[test]
fn frames_that_nothing_needs_are_left_out() {
    let camera = Camera::new(HIGH_B);
    let record = camera.write(&[&without(&[1, 3, 25])], LOADER, &options(VideoMode::Copy)).unwrap();
    assert_eq!(record.side_packets, 3);
    assert_eq!(counts(&camera.auto(&without(&[1, 3, 25]))), (57, 0, 0));
}

#[test]
fn a_clip_between_b_frames_keeps_what_it_needs() {
    let record = Camera::new(HIGH_B).auto(&all_frames()[23..30]);
    assert_eq!((record.lead_in, record.copied, record.lead_out), (3, 7, 2));
}

#[test]
fn rows_may_go_backwards() {
    let frames = [30, 31, 33, 32, 34, 2, 2, 20, 21, 20, 21, 59, 0];
    for source in [HIGH_B, "-c:v mpeg4 -g 20 -q 3"] {
        Camera::new(source).auto(&frames);
    }
}

#[test]
fn mjpeg_is_copied_unless_a_loaders_tools_must_take_it() {
    let camera = Camera::new("-c:v mjpeg -pix_fmt yuvj420p -q 3");
    let frames = [0, 0, 2, 3, 3, 3, 9];
    assert_eq!(
        counts(&camera.align(&frames, Demands::PLAYER, &VideoOptions::default())),
        (4, 3, 0)
    );
    assert_eq!(camera.align(&frames, LOADER, &options(VideoMode::Copy)).codec, "mjpeg");
    assert_eq!(camera.auto(&frames).codec, "h264");
}

#[test]
fn encoding_takes_codec_and_gop() {
    let camera = Camera::new(HIGH_B);
    let frames = repeating();
    for codec in ["h264", "hevc", "av1"] {
        let mut options = options(VideoMode::Encode);
        (options.codec, options.gop) = (codec.parse().ok(), Some(4));
        let record = camera.align(&frames, LOADER, &options);
        assert_eq!(
            (&*record.codec, record.longest_gop, record.reencoded),
            (codec, 4, frames.len() as u64)
        );
        camera.check_deep(&frames, &record).unwrap();
    }
}

#[test]
fn clips_share_packets_and_the_rest_goes_aside() {
    let camera = Camera::new(HIGH);
    let frames = all_frames();
    let record = camera
        .write(
            &[&frames[3..10], &frames[10..25], &frames[45..50]],
            LOADER,
            &VideoOptions::default(),
        )
        .unwrap();
    assert_eq!(record.clips.iter().map(|clip| clip.lead_in).collect::<Vec<_>>(), [3, 10, 5]);
    assert_eq!(record.side_packets, 15 + 10);

    let store = PacketStore::open(&record, (0..3).map(|clip| camera.path(clip)), None).unwrap();
    assert_eq!(store.locate(47).unwrap(), PacketPlace::Clip { clip: 2, row: Some(2) });
    assert_eq!(store.locate(41).unwrap(), PacketPlace::Clip { clip: 2, row: None });
    assert_eq!(store.locate(30).unwrap(), PacketPlace::Side);
    assert!(store.read(0..25).is_ok() && store.read(0..26).is_err());

    assert_eq!(camera.write(&[], LOADER, &VideoOptions::default()).unwrap().side_packets, FRAMES);
}

#[test]
fn copying_gives_the_same_bytes_each_time() {
    let camera = Camera::new(HIGH_B);
    let write = || {
        let record =
            camera.write(&[&repeating()], Demands::PLAYER, &options(VideoMode::Copy)).unwrap();
        (record, std::fs::read(camera.path(0)).unwrap())
    };
    assert!(write() == write());
}

#[test]
fn a_clip_past_1024_seconds_has_no_visible_lead_in() {
    let camera = Camera::new(HIGH);
    let frames: Vec<u64> = (5..FRAMES).chain([59; 1024 * 30]).collect();
    let record = camera.write(&[&frames], LOADER, &VideoOptions::default()).unwrap();
    assert_eq!((record.clips[0].lead_in, record.clips[0].reencoded), (0, 15));
}

#[test]
fn histograms_count_the_rows_colours() {
    let mean = |counts: &[u64; 256]| {
        (0..256).map(|value| value * counts[value as usize]).sum::<u64>() as f64
            / counts.iter().sum::<u64>() as f64
    };
    for (source, budget, sampled) in
        [(HIGH_B, 100, 50), (HIGH_B, 10, 10), ("-c:v libx264 -g 1", 40, 40)]
    {
        let camera = Camera::new(source);
        let record = camera.auto(&all_frames()[10..]);
        let histograms = pixel_histograms(&camera.path(0), &record, budget).unwrap();
        assert_eq!(histograms.frames, sampled);
        for channel in 0..3 {
            let values = camera.pictures[10..].iter().flatten().skip(channel).step_by(3);
            let expected =
                values.map(|&value| f64::from(value)).sum::<f64>() / (50 * WIDTH * HEIGHT) as f64;
            assert!(
                (mean(&histograms.counts[channel]) - expected).abs() < 3.0,
                "{source}, channel {channel}"
            );
        }
    }
}
