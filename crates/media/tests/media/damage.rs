//! Damaged files and records are errors, and changes to a clip are named.

use ca3_core::{FrameIndex, Ratio};
use ca3_media::*;

use crate::support::*;

fn wrong_row(result: Result<()>) -> Option<u64> {
    match result {
        Err(Error::Mismatch { row, .. }) => row,
        other => panic!("{other:?} is no mismatch"),
    }
}

/// Where the first packet begins.
fn data_start(file: &[u8]) -> usize {
    file.windows(4).position(|window| window == b"mdat").unwrap() + 12
}

#[test]
fn a_truncated_file_is_refused() {
    for (options, name) in [
        ("", "a.mp4"),
        ("-movflags faststart", "a.mp4"),
        ("-movflags frag_keyframe+empty_moov", "a.mp4"),
        ("", "a.mkv"),
        ("", "a.avi"),
    ] {
        let folder = numbered(&format!("{HIGH_B} {options}"), name);
        let path = folder.path().join(name);
        let file = std::fs::read(&path).unwrap();
        for length in [0, 20, file.len() * 4 / 5] {
            std::fs::write(&path, &file[..length]).unwrap();
            let error =
                VideoFile::open(&path).err().map(|error| error.to_string()).unwrap_or_default();
            assert!(
                error.contains(&format!("{name} is truncated or damaged")),
                "{options} {name} at {length}: {error}"
            );
        }
    }
}

#[test]
fn changed_bytes_never_panic() {
    let fragmented = format!("{HIGH_B} -movflags frag_keyframe+empty_moov");
    for source in [HIGH_B, &fragmented, HEVC, AV1] {
        let folder = numbered(&format!("{source} -frames:v 24 -s 64x64"), "a.mp4");
        let (path, clip) = (folder.path().join("a.mp4"), folder.path().join("clip.mp4"));
        let original = std::fs::read(&path).unwrap();
        let index = original.windows(4).position(|window| window == b"moov").unwrap();
        let mut dice = Dice(1);
        let mut refused = 0;
        for _ in 0..ROUNDS {
            let mut file = original.clone();
            for _ in 0..1 + dice.below(4) {
                let near_index = index + dice.below(1200) as usize;
                let at = if dice.below(2) == 0 { near_index } else { dice.below(1 << 20) as usize }
                    % file.len();
                file[at] = [0, 0xff, 0x7f, dice.below(256) as u8][dice.below(4) as usize];
            }
            std::fs::write(&path, file).unwrap();
            let Ok(video) = VideoFile::open(&path) else {
                refused += 1;
                continue;
            };
            let Some(track) = video.video() else { continue };
            let recording = record(
                track.stream("cam", "host"),
                track.batches(None).unwrap().map(Result::unwrap),
            );
            let clips = [Clip { path: &clip, frames: &[2, 2, 3, 4, 4, 5, 6, 7, 8, 8, 20, 21, 21] }];
            let _ = write_aligned(
                &recording,
                0,
                &clips,
                rate(),
                Demands::PLAYER,
                &options(VideoMode::Copy),
                None,
            );
        }
        assert!(refused > 0);
    }
}

const ROUNDS: usize = 400;

#[test]
fn any_change_to_a_clip_is_caught() {
    let camera = Camera::new(HIGH_B);
    let frames = [3, 4, 4, 5, 6, 7, 8, 10, 11, 20, 21];
    let record = camera.write(&[&frames], Demands::PLAYER, &VideoOptions::default()).unwrap();
    let (path, index) = (camera.path(0), FrameIndex::read(&camera.recording, 0).unwrap());
    let original = std::fs::read(&path).unwrap();
    let index_start = original.windows(4).position(|window| window == b"moov").unwrap() - 4;
    for at in (0..data_start(&original)).chain((data_start(&original)..original.len()).step_by(37))
    {
        let mut file = original.clone();
        file[at] ^= 0x10;
        std::fs::write(&path, file).unwrap();
        let checked =
            check_clip(&index, &Clip { path: &path, frames: &frames }, rate(), &record.clips[0]);
        let _ = PacketStore::open(&record, [&path], None).and_then(|store| store.read(0..9));
        // Readers need neither the file's brands nor the name of the box around its packets.
        let is_unread =
            at < index_start || (data_start(&original) - 12..data_start(&original)).contains(&at);
        assert!(checked.is_err() || is_unread, "byte {at}");
    }
}

#[test]
fn the_first_wrong_row_is_named() {
    let camera = Camera::new(HIGH);
    let frames = [0, 1, 1, 2, 4, 5, 20, 21];
    let record = camera.auto(&frames);
    assert_eq!(counts(&record), (5, 1, 2));
    let (path, index) = (camera.path(0), FrameIndex::read(&camera.recording, 0).unwrap());
    let check =
        |frames: &[u64], rate| check_clip(&index, &Clip { path: &path, frames }, rate, &record);
    for (row, frame) in [(1, 0), (2, 2), (4, 3), (5, 6), (7, 22)] {
        let mut other = frames;
        other[row] = frame;
        assert_eq!(wrong_row(check(&other, rate())), Some(row as u64));
        assert_eq!(wrong_row(camera.check_deep(&other, &record)), Some(row as u64));
    }
    assert_eq!(wrong_row(check(&frames[..6], rate())), Some(6));
    assert_eq!(wrong_row(check(&frames, Ratio::new(15, 1).unwrap())), Some(0));

    let original = std::fs::read(&path).unwrap();
    let sizes = original.windows(4).position(|window| window == b"stsz").unwrap() + 16;
    let mut end = data_start(&original);
    for row in 0..frames.len() {
        end += u32::from_be_bytes(*original[sizes + 4 * row..].first_chunk().unwrap()) as usize;
        let mut file = original.clone();
        file[end - 1] ^= 1;
        std::fs::write(&path, file).unwrap();
        assert_eq!(wrong_row(check(&frames, rate())), Some(row as u64));
    }
}

#[test]
fn a_damaged_record_is_refused() {
    let camera = Camera::new(HIGH);
    let record = camera.write(&[&all_frames()], LOADER, &VideoOptions::default()).unwrap();
    let text = serde_json::to_string(&record).unwrap();
    let index = FrameIndex::read(&camera.recording, 0).unwrap();
    for (old, new) in [
        ("c0+60", "c0+4000000000"),
        ("c0+60", "c1+60"),
        ("c0+60", "c0+60 r4294967295"),
        ("c0+60", "c0+60h4294967295+4294967295"),
        ("c0+60", "c0+sixty"),
        ("\"packets\":60", "\"packets\":18446744073709551615"),
        ("\"side_packets\":0", "\"side_packets\":3"),
    ] {
        let damaged: VideoRecord = serde_json::from_str(&text.replace(old, new)).unwrap();
        let store = PacketStore::open(&damaged, [camera.path(0)], Some(Box::new(Vec::new())));
        assert!(store.and_then(|store| store.read(0..60)).is_err(), "{new}");
        let _ = check_clip(
            &index,
            &Clip { path: &camera.path(0), frames: &all_frames() },
            rate(),
            &damaged.clips[0],
        );
    }
    assert!(PacketStore::open(&record, [camera.path(0)], Some(Box::new(vec![0; 4]))).is_err());
}
