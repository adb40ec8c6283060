//! Reading video files and video messages.

use ca3_core::{FrameIndex, Kind, MemoryRecording, Ratio, Recording};
use ca3_media::*;

use crate::support::*;

fn numbers(recording: &MemoryRecording) -> Vec<u64> {
    let frames: Vec<u64> =
        (0..FrameIndex::read(recording, 0).unwrap().samples().len() as u64).collect();
    decode_frames(recording, 0, &frames)
        .unwrap()
        .iter()
        .map(|image| read_number(&image.data))
        .collect()
}

#[test]
fn every_container_gives_the_frames_in_order() {
    for (options, name) in [
        (&*format!("{HIGH_B} -movflags frag_keyframe+empty_moov"), "a.mp4"),
        (
            &format!("{HIGH_B} -movflags frag_keyframe+default_base_moof+negative_cts_offsets"),
            "a.mp4",
        ),
        (HIGH_B, "a.mov"),
        (HIGH_B, "a.mkv"),
        (HIGH_B, "a.avi"),
        (HIGH_B, "a.ts"),
        (HEVC, "a.mkv"),
        ("-c:v libvpx -deadline realtime -b:v 400k", "a.webm"),
        ("-c:v libvpx-vp9 -deadline realtime", "a.webm"),
        ("-c:v mpeg4 -bf 2 -q 3", "a.avi"),
        ("-c:v mjpeg -pix_fmt yuvj422p", "a.avi"),
        ("-c:v png -pix_fmt rgb24", "a.mov"),
        ("-c:v prores -pix_fmt yuv422p10le", "a.mov"),
        ("-c:v ffv1", "a.mkv"),
    ] {
        println!("{options} {name}");
        let folder = numbered(options, name);
        assert_eq!(numbers(&import(&folder.path().join(name))), all_frames(), "{options} {name}");
    }
}

#[test]
fn codecs_that_lean_on_their_container_keep_their_colours() {
    for (options, name) in
        [("-c:v rawvideo -pix_fmt bgr24", "a.avi"), ("-c:v huffyuv -pix_fmt rgb24", "a.mkv")]
    {
        let recording = import(&numbered(options, name).path().join(name));
        assert_eq!(recording.sample_count(0), FRAMES);
        assert!(decode_frames(&recording, 0, &[7]).unwrap()[0].data == draw(7), "{options}");
    }
}

#[test]
fn an_edit_hides_the_frames_before_a_cut() {
    let folder = numbered(HIGH_B, "a.mp4");
    ffmpeg(folder.path(), "-ss 0.9 -i a.mp4 -c copy cut.mp4");
    let camera = Camera::from_file(folder, "cut.mp4");
    assert_eq!(camera.recording.sample_count(0), 40);
    assert_eq!(numbers(&camera.recording), all_frames()[27..]);
    assert_eq!(camera.auto(&all_frames()[..33]).lead_in, 7);
}

#[test]
fn some_frames_bring_the_packets_they_need() {
    let folder = numbered(HIGH_B, "a.mp4");
    let file = VideoFile::open(folder.path().join("a.mp4")).unwrap();
    let track = file.video().unwrap();
    assert_eq!(track.stream("cam", "host").rate, Some(rate()));
    let batches =
        track.batches_of([23, 24, 29], Some(&[100, 200, 300])).unwrap().map(Result::unwrap);
    let recording = record(track.stream("cam", "host"), batches);
    assert_eq!(numbers(&recording), [23, 24, 29]);
    let ticks = recording.read_batch(0, 0..99, ca3_core::Select::Timing).unwrap().ticks;
    let index = FrameIndex::read(&recording, 0).unwrap();
    assert_eq!(
        index.samples().iter().map(|&sample| ticks.value(sample as usize)).collect::<Vec<_>>(),
        [100, 200, 300]
    );

    let error = track.batches(Some(&[1, 2])).err().unwrap().to_string();
    assert!(error.contains("60 frames, but there are 2 capture times"), "{error}");
    assert!(track.batches_of(59..61, None).is_err() && track.batches_of([2, 1], None).is_err());
}

#[test]
fn rotation_is_kept_for_players_and_applied_for_loaders() {
    let folder = numbered(HIGH, "a.mp4");
    let original = std::fs::read(folder.path().join("a.mp4")).unwrap();
    let matrix = original.windows(4).rposition(|window| window == b"tkhd").unwrap() + 44;
    for (terms, rotation, mirrored) in
        [([0, 1, -1, 0], 90, false), ([-1, 0, 0, -1], 180, false), ([0, -1, 1, 0], 270, false)]
    {
        let mut turned = original.clone();
        for (at, term) in [0, 4, 12, 16].into_iter().zip(terms) {
            turned[matrix + at..][..4].copy_from_slice(&i32::to_be_bytes(term << 16));
        }
        let folder = tempfile::tempdir().unwrap();
        std::fs::write(folder.path().join("a.mp4"), turned).unwrap();
        let camera = Camera::from_file(folder, "a.mp4");
        let picture = camera.recording.catalog().stream(0).unwrap().picture.clone().unwrap();
        assert_eq!((picture.rotation, picture.mirrored), (rotation, mirrored));
        assert_eq!(
            camera.align(&all_frames(), Demands::PLAYER, &VideoOptions::default()).copied,
            FRAMES
        );

        let record = camera
            .write(&[&all_frames()], LOADER, &VideoOptions::default())
            .unwrap()
            .clips
            .remove(0);
        assert_eq!(
            (record.width, record.reencoded),
            (if rotation == 180 { 128 } else { 64 }, FRAMES)
        );
        let (shown, expected) = (&play(camera.folder.path(), "clip0.mp4")[9], &camera.pictures[9]);
        let difference: usize =
            shown.iter().zip(expected).map(|(one, other)| usize::from(one.abs_diff(*other))).sum();
        assert!(difference < 6 * shown.len(), "{rotation}");
    }
}

#[test]
fn sound_becomes_packets() {
    for (codec, name, encoding) in [
        ("aac", "a.mp4", "aac"),
        ("pcm_s16le", "a.mov", "mp4:sowt"),
        ("pcm_s24le", "a.mkv", "mp4:in24"),
    ] {
        let folder = numbered(HIGH, "video.mp4");
        ffmpeg(
            folder.path(),
            &format!(
                "-i video.mp4 -f lavfi -i sine=duration=2 -ac 2 -c:v copy -c:a {codec} {name}"
            ),
        );
        let file = VideoFile::open(folder.path().join(name)).unwrap();
        let sound = &file.tracks()[1];
        let stream = sound.stream("sound", "host");
        assert_eq!(
            (sound.kind(), stream.kind, &*stream.encoding().unwrap().name),
            (TrackKind::Audio, Kind::Packets, encoding)
        );
        let batches = sound.batches(None).unwrap().map(Result::unwrap);
        let bytes = batches.flat_map(|batch| {
            arrow_array::cast::as_generic_binary_array::<i32>(&batch.values[0])
                .value_data()
                .to_vec()
        });
        assert!(
            bytes.eq(ffmpeg(folder.path(), &format!("-i {name} -map 0:a -c copy -f data -"))),
            "{name}"
        );
    }
}

/// The messages that a camera would send, cut from a bare stream at its delimiters.
fn messages(options: &str, name: &str, delimiter: &[u8]) -> Vec<Vec<u8>> {
    let stream = std::fs::read(numbered(options, name).path().join(name)).unwrap();
    let mut starts: Vec<_> =
        (0..stream.len()).filter(|&at| stream[at..].starts_with(delimiter)).collect();
    starts.push(stream.len());
    starts.windows(2).map(|pair| stream[pair[0]..pair[1]].to_vec()).collect()
}

fn ivf_frames(options: &str) -> Vec<Vec<u8>> {
    let file = std::fs::read(numbered(options, "a.ivf").path().join("a.ivf")).unwrap();
    let mut rest = &file[32..];
    let next = || {
        let size = u32::from_le_bytes(*rest.first_chunk()?) as usize;
        Some(rest.split_off(..12 + size)?[12..].to_vec())
    };
    std::iter::from_fn(next).collect()
}

/// A camera that sent these messages, and shows the numbers `first..`.
fn received(
    format: &str,
    messages: impl IntoIterator<Item = impl AsRef<[u8]>>,
    first: usize,
) -> Camera {
    let (mut video, mut batch) = (VideoMessages::new(format).unwrap(), FrameBatch::default());
    for (tick, message) in (0..).zip(messages) {
        batch.push_packet(tick, &video.push(message.as_ref()).unwrap().unwrap());
    }
    let recording =
        record(video.stream("cam", "host", Ratio::NANOSECOND).unwrap(), [batch.take().unwrap()]);
    assert_eq!(numbers(&recording), all_frames()[first..], "{format}");
    let images = decode_frames(&recording, 0, &all_frames()[..FRAMES as usize - first]).unwrap();
    Camera {
        folder: tempfile::tempdir().unwrap(),
        recording,
        pictures: images.into_iter().map(|image| image.data).collect(),
    }
}

fn h264_messages(options: &str) -> Vec<Vec<u8>> {
    messages(&format!("{options}:aud=1"), "a.h264", &[0, 0, 0, 1, 9])
}

#[test]
fn messages_that_begin_in_mid_gop_become_a_camera() {
    for (format, messages) in [
        ("h264", h264_messages(HIGH_B)),
        (
            "h265",
            messages(&format!("{HEVC}:aud=1:repeat-headers=1"), "a.hevc", &[0, 0, 0, 1, 0x46]),
        ),
        ("av1", ivf_frames(AV1)),
        ("vp9", ivf_frames("-c:v libvpx-vp9 -deadline realtime -g 20 -keyint_min 20")),
    ] {
        let camera = received(format, &messages[7..], 20);
        assert_eq!(
            camera.align(&all_frames()[3..40], LOADER, &options(VideoMode::Copy)).copied,
            37
        );
    }
    assert!(VideoMessages::new("h264").unwrap().push(b"not video").is_err());
    assert!(VideoMessages::new("jpeg").is_err());
}

#[test]
fn headers_that_change_part_way_stay_with_their_pictures() {
    let camera =
        received("h264", h264_messages(BASELINE)[..20].iter().chain(&h264_messages(HIGH)[20..]), 0);
    assert_eq!(counts(&camera.auto(&[3, 3, 4, 6, 20, 21, 21, 23, 40, 41, 41])), (6, 3, 2));
}

/// Many cameras do not say how deeply they reorder pictures, and leave decoders to guess.
#[test]
fn h264_without_a_vui() {
    use h264_reader::nal::sps::SeqParameterSet;
    use h264_reader::nal::{Nal, RefNal, WritableNal};
    use h264_reader::rbsp::{BitWriter, ByteWriter};

    let strip = |mut message: Vec<u8>| {
        let find = |mark: &[u8]| message.windows(mark.len()).position(|window| window == mark);
        if let (Some(sps), Some(pps)) = (find(&[0, 0, 1, 0x67]), find(&[0, 0, 0, 1, 0x68])) {
            let mut set = SeqParameterSet::from_bits(
                RefNal::new(&message[sps + 3..pps], &[], true).rbsp_bits(),
            )
            .unwrap();
            set.vui_parameters = None;
            let mut bits = BitWriter::new(ByteWriter::new(Vec::new()));
            set.write_bits(&mut bits).unwrap();
            message.splice(sps + 4..pps, bits.into_writer().into_writer());
        }
        message
    };
    // The second allows B-frames, but never chooses one.
    for source in [HIGH_B, "-c:v libx264 -bf 1 -g 20 -x264-params scenecut=0:b-bias=-90"] {
        let camera = received("h264", h264_messages(source).into_iter().map(strip), 0);
        for seed in 0..3 {
            let record = camera.auto(&Dice(seed).rows(FRAMES, [u64::MAX, 30, 10][seed as usize]));
            assert!(seed > 0 || record.reencoded == 0);
        }
    }
}
