//! Other containers, by having ffmpeg copy each track's packets into an MP4 of its own.

use std::fs::File;
use std::io::{self, BufReader, Read};
use std::path::Path;

use tempfile::TempDir;

use super::steady;
use crate::ffmpeg::{self, Abilities, Ffmpeg};
use crate::mp4::{Layout, Movie, Timing, Writer, entry};
use crate::{Error, Result};

/// The codecs whose packets mean the same in an MP4. Others lean on their container for a palette or
/// the order of their colours, so their pictures are kept as lossless FFV1 instead.
const COPIED_CODECS: [&str; 12] = [
    "h264",
    "hevc",
    "av1",
    "vp9",
    "vp8",
    "mjpeg",
    "png",
    "mpeg4",
    "mpeg2video",
    "mpeg1video",
    "prores",
    "ffv1",
];

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Container {
    Matroska,
    Avi,
    TransportStream,
}

impl Container {
    pub fn of(head: &[u8]) -> Option<Self> {
        let has_packets =
            |first: usize, size: usize| (0..3).all(|n| head.get(first + n * size) == Some(&0x47));
        if head.starts_with(&[0x1a, 0x45, 0xdf, 0xa3]) {
            Some(Self::Matroska)
        } else if head.starts_with(b"RIFF") && head.get(8..12) == Some(b"AVI ") {
            Some(Self::Avi)
        } else if (has_packets(0, 188) || has_packets(4, 192)) && head.contains(&0) {
            Some(Self::TransportStream)
        } else {
            None
        }
    }

    /// Naming the demuxer keeps ffmpeg from taking a file for a playlist of other files.
    fn demuxer(self) -> &'static str {
        match self {
            Self::Matroska => "matroska",
            Self::Avi => "avi",
            Self::TransportStream => "mpegts",
        }
    }
}

pub(super) struct Remuxed {
    pub folder: TempDir,
    pub movies: Vec<Movie>,
    pub left_behind: Vec<String>,
    pub asides: Vec<String>,
}

/// A line of ffmpeg's description of its input: `Stream #0:1(eng): Audio: aac (LC), ...`.
struct Listed<'a> {
    number: u32,
    kind: &'a str,
    codec: &'a str,
    is_cover: bool,
}

impl<'a> Listed<'a> {
    fn parse(line: &'a str) -> Option<Self> {
        let line = line.trim_start().strip_prefix("Stream #0:")?;
        let number = line.split(|it: char| !it.is_ascii_digit()).next()?.parse().ok()?;
        let mut parts = line.split(": ").skip(1);
        let (kind, codec) = (parts.next()?, parts.next()?.split([' ', ',']).next()?);
        Some(Self { number, kind, codec, is_cover: line.contains("(attached pic)") })
    }
}

pub(super) fn remux(
    path: &Path,
    container: Container,
    head: &[u8],
    is_steady: bool,
) -> Result<Remuxed> {
    let size = std::fs::metadata(path).map_err(Error::io(path))?.len();
    let stated =
        head.get(4..).and_then(<[u8]>::first_chunk).map_or(0, |size| u32::from_le_bytes(*size));
    // A writer that could not seek back leaves the largest size there.
    if container == Container::Avi && stated != u32::MAX && u64::from(stated) > size {
        return Err(Error::damaged(
            path,
            format!("it should have {stated} bytes, but ends at {size}"),
        ));
    }
    let folder = ffmpeg::scratch(None)?;
    let (purpose, url) = (format!("read {}", path.display()), ffmpeg::file_url(path)?);
    let open = |flags: &str| {
        let ffmpeg = Ffmpeg::new(&purpose, folder.path()).words(flags);
        ffmpeg.words("-protocol_whitelist file -f").arg(container.demuxer()).arg("-i").arg(&url)
    };
    let description = open("-hide_banner").ask()?;
    let tracks: Vec<_> = description.log.lines().filter_map(Listed::parse).collect();
    if tracks.is_empty() {
        return Err(Error::damaged(path, description.last_words()));
    } else if tracks.iter().all(|it| it.number != 0) {
        // Only the end of a log is kept.
        let problem =
            "it has megabytes of tags; copy it without them, with ffmpeg's -map_metadata -1";
        return Err(Error::unsupported(path, problem));
    }

    let mut asides = tags(&description.log);
    let styled = tracks.iter().filter(|it| it.kind == "Subtitle" && it.codec != "subrip");
    asides.extend(styled.map(|it| format!("the styles of track {}", it.number + 1)));

    let (mut movies, mut left_behind) = (Vec::new(), Vec::new());
    for Listed { number, kind, codec, is_cover } in tracks {
        let (options, formats): (_, &[_]) = match kind {
            _ if is_cover => ("", &[]),
            "Video" if codec == "vp8" => ("-c copy", &["ivf"]),
            "Video" if !COPIED_CODECS.contains(&codec) && Abilities::get(&purpose)?.before_5_1 => {
                ("-c ffv1 -level 3 -g 1 -vsync passthrough", &["mov"])
            }
            "Video" if !COPIED_CODECS.contains(&codec) => {
                ("-c ffv1 -level 3 -g 1 -fps_mode passthrough", &["mov"])
            }
            // Only newer versions put it in an MP4.
            "Video" if codec == "ffv1" && is_steady && container == Container::Matroska => {
                ("-c copy -video_track_timescale 1000", &["mov"])
            }
            "Video" if codec == "ffv1" && is_steady => ("-c copy", &["mov"]),
            "Video" if container == Container::Matroska => {
                ("-c copy -video_track_timescale 1000", &["mp4", "mov"])
            }
            "Audio" if codec.starts_with("pcm_") => ("-c copy", &["mov"]),
            "Video" | "Audio" => ("-c copy", &["mp4", "mov"]),
            "Subtitle" => ("-c mov_text", &["mp4"]),
            _ => ("", &[]),
        };
        // ffmpeg's guess at missing times is wrong for these two. Their order is read from the packets.
        let flags = if matches!(codec, "h264" | "hevc") { "" } else { "-fflags +genpts" };
        let mut outcome = Err(Error::Invalid("no MP4 can hold it".into()));
        for format in formats {
            let name = format!("track-{number}.{format}");
            let output = format!(
                "-map 0:{number} {options} -copyts -strict -2 -map_chapters -1 -map_metadata -1"
            );
            let steadying = is_steady.then(|| steady::options(codec, format, &purpose));
            let log = open(flags)
                .words(&output)
                .words(&steadying.transpose()?.unwrap_or_default())
                .words("-fflags +bitexact -flags +bitexact")
                .arg(&name)
                .run(None);
            outcome = log.map(|log| (log, folder.path().join(name)));
            if outcome.is_ok() {
                break;
            }
        }
        match outcome {
            Ok((log, copy)) => {
                let tag = format!("[{}", container.demuxer());
                let is_damage = |line: &&str| line.starts_with(&tag) || line.starts_with("[in#");
                if let Some(line) = log.lines().find(is_damage) {
                    return Err(Error::damaged(
                        path,
                        line.split_once("] ").map_or(line, |parts| parts.1),
                    ));
                }
                let copy = if codec == "vp8" { vp8_to_mp4(&copy)? } else { copy };
                let mut movie = Movie::open(&copy)?;
                // These containers hide nothing, but an edit would cut off a last packet of unknown length.
                for window in movie.tracks.iter_mut().filter_map(|track| track.windows.last_mut()) {
                    window.media.end = i64::MAX;
                }
                if is_steady {
                    steady::settle(&mut movie, &copy, container, codec)?;
                }
                movies.push(movie);
            }
            Err(error @ (Error::FfmpegIo { .. } | Error::Core(_))) => return Err(error),
            Err(error) if kind == "Video" && !is_cover => return Err(error),
            Err(error) => {
                left_behind.push(format!("track {} ({kind}, {codec}): {error}", number + 1))
            }
        }
    }
    Ok(Remuxed { folder, movies, left_behind, asides })
}

/// The chapters and the tags in ffmpeg's description of a file, but for those that only tell how it was stored.
fn tags(description: &str) -> Vec<String> {
    const STORAGE: [&str; 12] = [
        "encoder",
        "software",
        "duration",
        "bps",
        "bitsps",
        "number_of_",
        "_statistics_",
        "handler_name",
        "vendor_id",
        "major_brand",
        "minor_version",
        "compatible_brands",
    ];
    const PLACEHOLDERS: [&str; 2] = ["Service01", "FFmpeg"];
    let (mut tags, mut heading_indent) = (Vec::new(), None);
    for line in description.lines() {
        let text = line.trim_start();
        let indent = line.len() - text.len();
        heading_indent = heading_indent.filter(|&heading| indent > heading);
        match text.split_once(':').map(|(key, value)| (key.trim(), value.trim())) {
            Some((key, value)) if heading_indent.is_some() => {
                let is_storage = STORAGE.iter().any(|it| key.to_lowercase().starts_with(it));
                if !key.is_empty() && !is_storage && !PLACEHOLDERS.contains(&value) {
                    tags.push(format!("the tag {key:?}"));
                }
            }
            Some(("Metadata", _)) => heading_indent = Some(indent),
            Some(("Chapter #0", _)) => tags.push("its chapters".into()),
            _ => {}
        }
    }
    tags
}

/// Rewrites an IVF file as an MP4 beside it.
fn vp8_to_mp4(path: &Path) -> Result<std::path::PathBuf> {
    let broken = || Error::damaged(path, "ffmpeg wrote no usable VP8 stream");
    let mut header = [0; 32];
    File::open(path).and_then(|mut file| file.read_exact(&mut header)).map_err(Error::io(path))?;
    let short = |at: usize| u16::from_le_bytes([header[at], header[at + 1]]);
    let long = |at: usize| u32::from(short(at)) | u32::from(short(at + 2)) << 16;
    let mut frames = Vec::new();
    each_ivf_frame(path, |time, frame| {
        frames.push((
            time.saturating_mul(long(20).into()),
            frame.first().is_some_and(|tag| tag & 1 == 0),
        ));
        Ok(())
    })?;
    let start = frames.first().ok_or_else(broken)?.0;
    let timings = frames.iter().enumerate().map(|(index, &(time, is_sync))| {
        let next = frames.get(index + 1).map_or(time, |next| next.0);
        let duration = next.checked_sub(time)?.try_into().ok()?;
        Some(Timing { duration, delay: start.max(0).try_into().ok()?, is_sync })
    });
    let entry = entry::write_vp8(short(12), short(14)).ok_or_else(broken)?;
    let layout = Layout::bare(entry, long(16), timings.collect::<Option<_>>().ok_or_else(broken)?);
    let copy = path.with_extension("mp4");
    let mut writer = Writer::create(&copy, layout)?;
    each_ivf_frame(path, |_, frame| writer.write(frame))?;
    writer.finish(None)?;
    Ok(copy)
}

fn each_ivf_frame(path: &Path, mut visit: impl FnMut(i64, &[u8]) -> Result<()>) -> Result<()> {
    let mut file = BufReader::new(File::open(path).map_err(Error::io(path))?);
    file.seek_relative(32).map_err(Error::io(path))?;
    let (mut size, mut time, mut frame) = ([0; 4], [0; 8], Vec::new());
    loop {
        match file.read_exact(&mut size).and_then(|()| file.read_exact(&mut time)) {
            Err(error) if error.kind() == io::ErrorKind::UnexpectedEof => return Ok(()),
            read => read.map_err(Error::io(path))?,
        }
        frame.clear();
        file.by_ref()
            .take(u32::from_le_bytes(size).into())
            .read_to_end(&mut frame)
            .map_err(Error::io(path))?;
        visit(i64::from_le_bytes(time), &frame)?;
    }
}
