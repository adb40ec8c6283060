//! Numbered videos, and an account of what a clip shows that owes nothing to the crate under test.

use std::path::{Path, PathBuf};
use std::process::Command;

use arrow_array::cast::AsArray;
use ca3_core::{Batch, Clock, FrameIndex, MemoryRecording, Ratio, Recording, Select, Sink, Stream};
use ca3_media::*;
use tempfile::TempDir;

/// A loader of single frames, which is told where row 0 is.
pub const LOADER: Demands = Demands {
    shows_lead_in: true,
    lead_in_horizon: 1024.0,
    seeks: true,
    joins: true,
    upright: true,
    codecs: Some(&[VideoCodec::H264, VideoCodec::Hevc, VideoCodec::Av1]),
    gop: 2,
    ..Demands::PLAYER
};

pub const WIDTH: usize = 128;
pub const HEIGHT: usize = 64;
pub const FRAMES: u64 = 60;

pub const BASELINE: &str =
    "-c:v libx264 -profile:v baseline -g 20 -x264-params scenecut=0:slices=2";
pub const HIGH: &str = "-c:v libx264 -bf 0 -refs 3 -g 20 -x264-params scenecut=0";
pub const HIGH_B: &str = "-c:v libx264 -bf 3 -g 20 -x264-params scenecut=0:b-adapt=0";
pub const HEVC: &str =
    "-c:v libx265 -preset ultrafast -x265-params keyint=20:scenecut=0:open-gop=0:log-level=error";
pub const AV1: &str =
    "-c:v libaom-av1 -usage realtime -cpu-used 8 -g 20 -lag-in-frames 0 -b:v 300k";

pub fn rate() -> Ratio {
    Ratio::new(30, 1).unwrap()
}

/// Runs ffmpeg in `folder`, and returns its output.
pub fn ffmpeg(folder: &Path, arguments: &str) -> Vec<u8> {
    let program = std::env::var_os("CA3_FFMPEG").unwrap_or("ffmpeg".into());
    let mut command = Command::new(program);
    command
        .current_dir(folder)
        .args(["-v", "error", "-y", "-nostdin"])
        .args(arguments.split_whitespace());
    let output = command.output().unwrap();
    assert!(output.status.success(), "{arguments}: {}", String::from_utf8_lossy(&output.stderr));
    output.stdout
}

/// Eight bars that spell `number` above a moving pattern, in RGB.
pub fn draw(number: u64) -> Vec<u8> {
    let pixel = |at: usize| {
        let (x, y, step) = (at % WIDTH, at / WIDTH, number as usize);
        match y < HEIGHT / 2 {
            true => [if number >> (x / 16) & 1 == 1 { 230 } else { 20 }; 3],
            false => [((x + 3 * step) * 5 % 256) as u8, ((y + step) * 7 % 256) as u8, 90],
        }
    };
    (0..WIDTH * HEIGHT).flat_map(pixel).collect()
}

pub fn read_number(picture: &[u8]) -> u64 {
    (0..8).map(|bar| u64::from(picture[3 * (12 * WIDTH + 16 * bar + 8) + 1] > 128) << bar).sum()
}

/// Every picture of a file, as a player shows them one after another.
pub fn play(folder: &Path, name: &str) -> Vec<Vec<u8>> {
    let pixels = ffmpeg(
        folder,
        &format!(
            "-i {name} -map 0:v:0 -vf scale={WIDTH}:{HEIGHT} -pix_fmt rgb24 -c:v rawvideo -f rawvideo -"
        ),
    );
    pixels.chunks(WIDTH * HEIGHT * 3).map(<[u8]>::to_vec).collect()
}

/// A folder with a numbered video called `name`.
pub fn numbered(options: &str, name: &str) -> TempDir {
    let folder = TempDir::new().unwrap();
    std::fs::write(folder.path().join("in.rgb"), (0..FRAMES).flat_map(draw).collect::<Vec<_>>())
        .unwrap();
    let input = format!("-f rawvideo -pix_fmt rgb24 -s {WIDTH}x{HEIGHT} -r 30 -i in.rgb");
    ffmpeg(folder.path(), &format!("{input} -pix_fmt yuv420p {options} {name}"));
    folder
}

pub fn record(stream: Stream, batches: impl IntoIterator<Item = Batch>) -> MemoryRecording {
    let mut recording = MemoryRecording::default();
    recording.add_clock(Clock::reference("host")).unwrap();
    recording.add_stream(stream).unwrap();
    batches.into_iter().for_each(|batch| recording.append(0, &batch).unwrap());
    recording
}

pub fn import(path: &Path) -> MemoryRecording {
    let file = VideoFile::open(path).unwrap();
    let track = file.video().unwrap();
    record(track.stream("cam", "host"), track.batches(None).unwrap().map(Result::unwrap))
}

pub fn options(mode: VideoMode) -> VideoOptions {
    let mut options = VideoOptions::default();
    options.mode = mode;
    options
}

/// A camera, and a folder for its clips.
pub struct Camera {
    pub folder: TempDir,
    pub recording: MemoryRecording,
    /// The source's pictures, where they are numbered.
    pub pictures: Vec<Vec<u8>>,
}

impl Camera {
    pub fn new(options: &str) -> Self {
        Self::from_file(numbered(options, "source.mp4"), "source.mp4")
    }

    pub fn from_file(folder: TempDir, name: &str) -> Self {
        Self {
            recording: import(&folder.path().join(name)),
            pictures: play(folder.path(), name),
            folder,
        }
    }

    pub fn path(&self, clip: usize) -> PathBuf {
        self.folder.path().join(format!("clip{clip}.mp4"))
    }

    /// Writes clips, checks them without decoding, and checks that the source packets come back.
    pub fn write(
        &self,
        clips: &[&[u64]],
        demands: Demands,
        options: &VideoOptions,
    ) -> Result<VideoRecord> {
        let paths: Vec<_> = (0..clips.len()).map(|clip| self.path(clip)).collect();
        let clips: Vec<_> =
            paths.iter().zip(clips).map(|(path, frames)| Clip { path, frames }).collect();
        let mut side = Vec::new();
        let aligned =
            write_aligned(&self.recording, 0, &clips, rate(), demands, options, Some(&mut side))?;
        let record: VideoRecord =
            serde_json::from_str(&serde_json::to_string(&aligned.record).unwrap()).unwrap();
        let index = FrameIndex::read(&self.recording, 0).unwrap();
        for (clip, record) in clips.iter().zip(&record.clips) {
            check_clip(&index, clip, rate(), record).unwrap();
        }
        let store = PacketStore::open(&record, &paths, Some(Box::new(side))).unwrap();
        let source = self.recording.read_batch(0, 0..record.packets, Select::All).unwrap();
        let source = source.values[Stream::DATA].as_binary::<i32>();
        let restored: Vec<_> = store.batches(0..record.packets).map(Result::unwrap).collect();
        assert!(restored.iter().flatten().eq(source), "the packets differ from the source's");
        let middle = record.packets as usize / 2;
        assert!(
            store
                .read(middle as u64..record.packets)
                .unwrap()
                .iter()
                .eq(source.iter().skip(middle))
        );
        Ok(record)
    }

    /// Writes one clip, and checks by playing it that each row shows its frame, exactly unless re-encoded.
    pub fn align(&self, frames: &[u64], demands: Demands, options: &VideoOptions) -> ClipRecord {
        let record = self.write(&[frames], demands, options).unwrap().clips.remove(0);
        let played = play(self.folder.path(), "clip0.mp4");
        let may_hide = options.mode == VideoMode::Copy;
        assert!(record.lead_in_visible || may_hide || record.lead_in + record.lead_out == 0);
        let lead_out = if record.lead_in_visible { record.lead_out } else { 0 };
        let rows = &played[record.first_frame() as usize..played.len() - lead_out as usize];
        let intended: Vec<_> = frames.iter().map(|&frame| &self.pictures[frame as usize]).collect();
        let numbers: Vec<_> = intended.iter().map(|picture| read_number(picture)).collect();
        assert_eq!(
            rows.iter().map(|picture| read_number(picture)).collect::<Vec<_>>(),
            numbers,
            "{record:?}"
        );
        let exact = rows.iter().zip(intended).filter(|(shown, intended)| shown == intended).count();
        assert!(
            exact as u64 >= record.copied + record.repeated,
            "{exact} rows are exact in {record:?}"
        );
        record
    }

    pub fn auto(&self, frames: &[u64]) -> ClipRecord {
        self.align(frames, LOADER, &VideoOptions::default())
    }

    pub fn for_player(&self, frames: &[u64]) -> ClipRecord {
        self.align(frames, Demands::PLAYER, &VideoOptions::default())
    }

    pub fn check_deep(&self, frames: &[u64], record: &ClipRecord) -> Result<()> {
        check_clip_deep(&self.recording, 0, &Clip { path: &self.path(0), frames }, record)
    }
}

pub fn counts(record: &ClipRecord) -> (u64, u64, u64) {
    (record.copied, record.repeated, record.reencoded)
}

pub fn all_frames() -> Vec<u64> {
    (0..FRAMES).collect()
}

pub fn without(skipped: &[u64]) -> Vec<u64> {
    (0..FRAMES).filter(|frame| !skipped.contains(frame)).collect()
}

/// A seeded generator.
pub struct Dice(pub u64);

impl Dice {
    pub fn below(&mut self, limit: u64) -> u64 {
        self.0 =
            self.0.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1_442_695_040_888_963_407);
        (self.0 >> 33) % limit
    }

    /// Rows over part of `count` frames, with repeats, and with one skip in about `skip_every` frames.
    pub fn rows(&mut self, count: u64, skip_every: u64) -> Vec<u64> {
        let frames = self.below(count / 2)..count - self.below(count / 4 + 1);
        let mut rows = vec![frames.start];
        for frame in frames {
            let times = if self.below(skip_every) == 0 {
                0
            } else {
                [1, 1, 1, 1, 2, 4][self.below(6) as usize]
            };
            rows.extend(std::iter::repeat_n(frame, times));
        }
        rows
    }
}
