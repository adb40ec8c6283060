//! Real files, from the folder that `CA3_CORPUS` names.

use std::path::{Path, PathBuf};

use ca3_media::*;

use crate::support::*;

fn videos_in(folder: &Path) -> Vec<PathBuf> {
    let mut paths: Vec<_> =
        std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    paths.sort();
    let found =
        paths.into_iter().flat_map(|path| match path.extension().and_then(|it| it.to_str()) {
            _ if path.is_dir() => videos_in(&path),
            Some("mp4" | "mkv") => vec![path],
            _ => Vec::new(),
        });
    found.collect()
}

#[test]
#[ignore = "needs CA3_CORPUS"]
fn real_videos_align_exactly() {
    let corpus = std::env::var_os("CA3_CORPUS").unwrap();
    for path in videos_in(Path::new(&corpus)) {
        let file = VideoFile::open(&path).unwrap();
        assert_eq!(file.left_behind(), [""; 0]);
        let pts = file.video().unwrap().pts();
        let folder = tempfile::tempdir().unwrap();
        std::fs::copy(&path, folder.path().join("source")).unwrap();
        let listed = ffmpeg(folder.path(), "-copyts -i source -map 0:v:0 -c copy -f framecrc -");
        let listed = String::from_utf8(listed).unwrap();
        let packets = listed.lines().filter(|line| !line.starts_with('#'));
        let mut expected: Vec<i64> =
            packets.map(|line| line.split(',').nth(2).unwrap().trim().parse().unwrap()).collect();
        expected.sort_unstable();
        assert_eq!(pts, expected, "{}", path.display());

        let camera = Camera { folder, recording: import(&path), pictures: Vec::new() };
        let count = pts.len().min(70) as u64;
        let with_repeats = Dice(3).rows(count, u64::MAX);
        let codec = file.video().unwrap().stream("cam", "host").encoding().unwrap().name.clone();
        let demands = Demands { shows_lead_in: true, ..Demands::PLAYER };
        let record = camera
            .write(&[&with_repeats], demands, &VideoOptions::default())
            .unwrap()
            .clips
            .remove(0);
        assert!(record.reencoded == 0 || codec == "hevc", "{}: {record:?}", path.display());
        camera.check_deep(&with_repeats, &record).unwrap();

        let with_a_skip: Vec<u64> =
            (count / 2..count).filter(|&frame| frame != count * 3 / 4).collect();
        let record = camera
            .write(&[&with_a_skip], LOADER, &VideoOptions::default())
            .unwrap()
            .clips
            .remove(0);
        println!("{}: {:?} {:?}", path.display(), counts(&record), record.reason);
        camera.check_deep(&with_a_skip, &record).unwrap();
    }
}
